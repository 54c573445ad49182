"""A model's reasoning and signatures go back to it in the form that its provider requires."""

import json

import pytest

from tests.support.project import turn_of
from tests.support.providers import anthropic, bedrock, gemini, output_message, responses_api, text
from tests.support.scripted import Raw, completion
from tests.support.tool_scripts import TOOLS, write_suite

CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
THINKING = [{"type": "thinking", "thinking": "hm", "signature": "SIG"}, {"type": "redacted_thinking", "data": "XX"}]
USE = {"type": "tool_use", "id": "c1", "name": "refund", "input": {}}
DETAILS = [{"type": "reasoning.encrypted", "data": "SIG", "id": "c1", "format": "google-gemini-v1", "index": 0}]
SIGNED = {"extra_content": {"google": {"thought_signature": "SIG"}}}
MISTRAL_THINKING = {"type": "thinking", "thinking": [text("hm")]}
BEDROCK_THINKING = {"reasoningContent": {"reasoningText": {"text": "hm", "signature": "SIG"}}}
BEDROCK_USE = {"toolUse": {"toolUseId": "c1", "name": "refund", "input": {}}}


def chat(**fields):
    """A server in OpenAI's format that must get back exactly the message that it sent."""
    fields = {"tool_calls": [CALL], **fields}

    def is_returned(body):
        sent = {name: value for name, value in body["messages"][1].items() if value is not None and name != "content"}
        return sent == {"role": "assistant", **fields}

    return completion(None, "tool_calls", **fields), completion("Done."), is_returned


CLAUDE = (
    anthropic("tool_use", *THINKING, text("One moment."), USE),
    anthropic("end_turn", text("Done.")),
    lambda body: body["messages"][1]["content"] == [*THINKING, text("One moment."), USE],
)
# name: (model, the response with a call, the answer, whether a request returns the reasoning)
LIGHT = {
    "deepseek": ("openai/deepseek-flash", *chat(reasoning_content="hm")),
    "deepseek-empty": ("openai/deepseek-flash", *chat(reasoning_content="")),
    "gemini": ("openai/gemini-3.8-flash", *chat(tool_calls=[CALL | SIGNED])),
    "openrouter": ("openai/google/gemini", *chat(reasoning="hm", reasoning_details=DETAILS)),
    "plain": ("openai/gpt-5.4-mini", *chat()),
    "claude": ("anthropic/claude-haiku-4-5", *CLAUDE),
}
LITELLM = {
    "deepseek": ("deepseek/deepseek-reasoner", *chat(reasoning_content="hm")),
    "renamed": ("hosted_vllm/gpt-oss-20b", *chat(reasoning="hm")),
    "mistral": (
        "mistral/magistral-medium-latest",
        completion([MISTRAL_THINKING], "tool_calls", tool_calls=[CALL]),
        completion("Done."),
        lambda body: body["messages"][1]["content"] == [MISTRAL_THINKING],
    ),
    "openrouter": ("openrouter/a/b", *chat(reasoning="hm", reasoning_details=DETAILS)),
    "gemini-openai": ("openai/gemini-3.8-flash", *chat(tool_calls=[CALL | SIGNED])),
    "claude": ("anthropic/claude-haiku-4-5", *CLAUDE),
    "gemini": (
        "gemini/gemini-3.8-flash",
        gemini("STOP", {"functionCall": {"name": "refund", "args": {}}, "thoughtSignature": "U0lH"}),
        gemini("STOP", {"text": "Done."}),
        lambda body: body["contents"][1]["parts"][0].get("thoughtSignature") == "U0lH",
    ),
    "bedrock": (
        "bedrock/converse/anthropic.claude-haiku-4-5-20251001-v1:0",
        bedrock("tool_use", BEDROCK_THINKING, BEDROCK_USE),
        bedrock("end_turn", {"text": "Done."}),
        lambda body: body["messages"][1]["content"] == [BEDROCK_THINKING, BEDROCK_USE],
    ),
    "responses": (
        "openai/responses/gpt-5.4-mini",
        responses_api(
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIG"},
            output_message("One moment.", "commentary"),
            {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "refund", "arguments": "{}"},
        ),
        responses_api(output_message("Nearly there.", "commentary"), output_message("Done.", "final_answer")),
        lambda body: any(item.get("encrypted_content") == "SIG" for item in body["input"]),
    ),
}


def write_conversation(project, server, providers, kind):
    def script(call):
        _, calling, answer, is_returned = providers[call.path.split("/")[2]]
        if len(call.body.get("messages") or call.body.get("contents") or call.body["input"]) == 1:
            return calling
        return answer if is_returned(call.body) else Raw(400, {"error": {"message": "The thinking must come back."}})

    server.script = script
    targets = {
        name: {"type": kind, "model": model, "base_url": f"{server.url}/{name}", "api_key": "key"}
        for name, (model, *_) in providers.items()
    }

    def with_result(result):
        turns = [{"prompt": "Go.", "expect": {"tool_calls": ["refund"], "equals": "Done."}}, {"prompt": "And?"}]
        mocks = {"refund": {"returns": result}}
        write_suite(project, [{"turns": turns}], tools=TOOLS, mocks=mocks, targets=targets, models=list(targets))

    return with_result


def reasons_by_model(result):
    return {record["model"]: record["reason"] for record in result.records if record["outcome"] != "PASS"}


def test_light_clients_return_reasoning_in_later_steps_and_turns_also_after_a_cached_step(project, server):
    with_result = write_conversation(project, server, LIGHT, "auto")
    for result, calls in (("first", 3), ("second", 2), ("second", 0)):
        with_result(result)
        server.calls.clear()
        run = project.run("--llm-cache=reuse", model=None)
        assert (reasons_by_model(run), len(run.records), len(server.calls)) == ({}, len(LIGHT), calls * len(LIGHT))
    assert "SIG" not in json.dumps(run.records)


def test_litellm_returns_reasoning_and_keeps_a_preamble_out_of_the_answer(project, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    write_conversation(project, server, LITELLM, "litellm")("ok")
    result = project.run(model=None, subprocess=True)
    assert (reasons_by_model(result), len(result.records)) == ({}, len(LITELLM))


def test_the_reasoning_of_an_answer_goes_back_only_to_the_model_that_gave_it(project, server):
    server.script = lambda call: completion("ok", reasoning_content="hm")
    targets = {"bot": {"type": "direct", "model": "a", "modes": {"other": {"model": "b"}}}}
    project.write("llmeval.yaml", json.dumps({"targets": targets}))
    project.csv("eval_a.csv", ["Conversation", "Prompt", "Mode"], ["c", "1", ""], ["c", "2", ""], ["c", "3", "other"])
    assert turn_of(project.run(model="bot").records[0])["reasoning"] == "hm"
    assert [call.messages[1].get("reasoning_content") for call in server.calls[1:]] == ["hm", None]


@pytest.mark.parametrize("name", ["deepseek", "claude"])
def test_a_step_that_was_cached_without_its_reasoning_is_dropped_once_it_is_refused(project, server, name):
    write_conversation(project, server, {name: LIGHT[name]}, "auto")("ok")
    script = server.script
    unsigned = {"deepseek": chat()[0], "claude": anthropic("tool_use", text("One moment."), USE)}[name]
    server.in_turn(unsigned, Raw(403))
    project.run(model=None)
    server.script = script
    assert "run again" in project.run("--llm-cache=reuse", model=None).record["reason"]
    assert project.run("--llm-cache=reuse", model=None).record["outcome"] == "PASS"
