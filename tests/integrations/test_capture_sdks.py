"""--llm-capture with the providers' own SDKs: sync and async, streamed or not. The server is scripted."""

import json

from tests.support.scripted import Raw

APP = """
import asyncio, os, anthropic, openai
from google import genai

URL = os.environ["OPENAI_BASE_URL"]
def chat(prompt): return [{"role": "user", "content": prompt}]
def google(): return genai.Client(http_options={"base_url": URL})

def openai_stream(prompt):
    options = dict(model="gpt-5.4-mini", messages=chat(prompt), stream=True, stream_options={"include_usage": True})
    parts = openai.OpenAI().chat.completions.create(**options)
    return "".join(part.choices[0].delta.content for part in parts if part.choices)

async def openai_responses(prompt):
    return (await openai.AsyncOpenAI().responses.create(model="gpt-5.4-mini", input=prompt)).output_text

def anthropic_plain(prompt):
    client = anthropic.Anthropic(base_url=URL)
    return client.messages.create(model="claude-haiku-4-5", max_tokens=9, messages=chat(prompt)).content[0].text

async def anthropic_stream(prompt):
    client = anthropic.AsyncAnthropic(base_url=URL)
    async with client.messages.stream(model="claude-haiku-4-5", max_tokens=9, messages=chat(prompt)) as stream:
        return await stream.get_final_text()

def google_plain(prompt):
    with google() as client:
        return client.models.generate_content(model="gemini-3.8-flash", contents=prompt).text

async def google_stream(prompt):
    client = google()
    parts = await client.aio.models.generate_content_stream(model="gemini-3.8-flash", contents=prompt)
    return "".join([part.text async for part in parts])
"""
FUNCTIONS = [
    "openai_stream",
    "openai_responses",
    "anthropic_plain",
    "anthropic_stream",
    "google_plain",
    "google_stream",
]
KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
TEXT = {"type": "text", "text": "Paris"}
MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "stop_reason": "end_turn"}
TOKENS = {"input_tokens": 10, "output_tokens": 5}


def as_json(body):
    return Raw(200, json.dumps(body).encode())


def as_events(*events):
    lines = (f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e)}\n\n" for e in events)
    return Raw(200, "".join(lines).encode(), {"Content-Type": "text/event-stream"})


def gemini(text, **usage):
    return {
        "candidates": [{"content": {"parts": [{"text": text}]}}],
        "usageMetadata": {"promptTokenCount": 10, **usage},
    }


def answer(call):
    thinking = {"candidatesTokenCount": 2, "thoughtsTokenCount": 3}
    if ":streamGenerateContent" in call.path:
        return as_events(gemini("Pa"), gemini("ris", **thinking))
    if ":generateContent" in call.path:
        return as_json(gemini("Paris", **thinking))
    if call.path.endswith("/responses"):
        output = [{"type": "message", "content": [{"type": "output_text", "text": "Paris"}]}]
        return as_json({"output": output, "usage": TOKENS, "error": None})
    if call.path.endswith("/completions"):
        pieces = ({"choices": [{"index": 0, "delta": {"content": text}}], "usage": None} for text in ("Pa", "ris"))
        return as_events(*pieces, {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
    if not call.body.get("stream"):
        return as_json(MESSAGE | {"content": [TEXT], "usage": TOKENS})
    return as_events(
        {"type": "message_start", "message": MESSAGE | {"content": [], "usage": TOKENS | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": TEXT | {"text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": TEXT | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    )


def test_each_sdk_is_recorded_counted_and_replayed_with_no_key(project, server, monkeypatch):
    server.script = answer
    project.write("app.py", APP)
    models = [f"python:app:{name}" for name in FUNCTIONS]
    project.write(
        "eval_a.yaml", json.dumps({"models": models, "cases": [{"prompt": "?", "expect": {"equals": "Paris"}}]})
    )
    for name in KEYS:
        monkeypatch.setenv(name, f"key-of-{name}")
    recorded = project.run("--llm-capture", model=None, subprocess=True)
    recorded.assert_outcomes(passed=6)
    for record in recorded.records:
        (call,) = record["details"]["calls"]
        assert (call["input_tokens"], call["output_tokens"], call["response"]) == (10, 5, "Paris"), record["model"]
        assert record["usage"]["cost"] > 0, record["model"]
    for name in KEYS:
        monkeypatch.delenv(name)
    project.run("--llm-capture", "--llm-cache=replay", model=None, subprocess=True).assert_outcomes(passed=6)
    assert len(server.calls) == 6
