"""Sends a grid of requests through the light client and then through litellm, and prints what each did as JSON.

It is a script because the choice of a client depends on litellm not being imported yet.
"""

import asyncio
import dataclasses
import itertools
import json
import os
import sys
from pathlib import Path
from unittest import mock

from pytest_llmeval.core.errors import CallError
from pytest_llmeval.core.model.messages import Image, Message, Request, ToolCall
from pytest_llmeval.core.model.targets import TargetSetup
from pytest_llmeval.core.secrets import Secrets
from pytest_llmeval.targets import AUTO, LITELLM
from pytest_llmeval.targets.litellm.target import QUIET_IMPORT
from tests.support.scripted import Raw, ScriptedServer, completion

MODELS = [
    *("openai/gpt-4o-mini", "gpt-4.1", "gpt-4", "gpt-3.5-turbo", "o1", "openai/o3-mini", "gpt-5-mini", "gpt-5.1"),
    *("openai/gpt-5.4", "gpt-6-sol", "openai/my-model", "openai/meta-llama/Llama-3.1-8B"),
    *("gpt-5-pro", "openai/responses/gpt-4o", "gpt-4o-search-preview", "ft:gpt-4o-2024-08-06:a::b", "claude-haiku-4-5"),
]
FORMAT = {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": {"type": "object"}}}
PARAMS = [
    {"temperature": 0},
    {"max_tokens": 50, "seed": 1},
    {"max_completion_tokens": 50, "user": "u"},
    {"top_p": 0.5, "stop": ["a"], "presence_penalty": 1, "frequency_penalty": 1, "logit_bias": {"1": 2}},
    {"response_format": FORMAT},
    {"reasoning_effort": "low"},
    *({"temperature": None}, {"stop": list("abcde")}, {"extra_body": {"a": 1}}, {"mock_response": "a"}, {"new": 1}),
]


def tool(**schema):
    parameters = {"type": "object", "properties": {"id": {"type": "string", **schema}}, "additionalProperties": False}
    return {"type": "function", "function": {"name": "refund", "strict": True, "parameters": parameters}}


STEPS = (Message("assistant", (), (ToolCall("refund", {"id": "é"}, id="c1"),)), Message("tool", ("ok",), call_id="c1"))
HISTORY = (Message("user", ("a",)), Message("assistant", ("b",)))
REQUESTS = {
    "chat": Request(parts=("你好", Image(b"png", "image/png")), system="S", context="C", history=HISTORY, max_tokens=9),
    "tools": Request(parts=("P",), tools=[tool()], steps=STEPS),
    "pattern": Request(parts=("P",), tools=[tool(pattern=r"\p{L}")]),
}
VARIABLES = [
    {"OPENAI_BASE_URL": "", "OPENAI_API_BASE": "{url}/gateway"},
    {"OPENAI_API_BASE": "{url}/other"},
    {"OPENAI_API_KEY": ""},
    {"OPENAI_ORGANIZATION": "org", "OPENAI_PROJECT_ID": "project"},
    {"OPENAI_ORG_ID": "org"},
    {"LITELLM_LOCAL_MODEL_COST_MAP": "true", "OPENAI_MODEL": "a", "SSL_VERIFY": "False"},
    {"HTTP_PROXY": "{url}", "OPENAI_BASE_URL": "http://provider.invalid/v1"},
    {"ALL_PROXY": "{host}", "OPENAI_BASE_URL": "http://all.invalid/v1"},
    {"HTTP_PROXY": "{url}", "NO_PROXY": "other.invalid"},
    *({"OPENAI_CUSTOM_HEADERS": "a: b"}, {"LITELLM_MODE": "DEV"}, {"SSL_CERTIFICATE": "a.pem"}),
]
SETTINGS = [{"base_url": "{url}/own"}, {"api_key": "own", "headers": {"X-Team": "a"}}]


def answer(usage=(), **fields):
    body = completion("ok").body
    return Raw(200, {**body, "usage": body["usage"] | dict(usage), **fields})


def choice(**fields):
    return answer(choices=[completion("half", None).body["choices"][0] | fields])


RESPONSES = {
    "cached": answer({"prompt_tokens_details": {"cached_tokens": 4}}),
    "reasoning within": answer({"completion_tokens_details": {"reasoning_tokens": 3}}),
    "reasoning apart": answer({"completion_tokens_details": {"reasoning_tokens": 30}, "total_tokens": 45}),
    "long": answer({"prompt_tokens": 300_000, "total_tokens": 300_005}),
    "billed": answer({"cost": 0.25}),
    "flex": answer(service_tier="flex"),
    "another model": answer(answered_by="gpt-4o-2024-05-13"),
    "uncounted": completion("ok", usage=None),
    "citations": answer(citations=["https://a.example"]),
    "refusal": completion(None, refusal="No."),
    "tool": completion(None, "tool_calls", tool_calls=[STEPS[0].tool_calls[0].as_openai()]),
    "legacy": completion(None, "function_call", function_call={"name": "refund", "arguments": "{}"}),
    "custom": completion(
        None, "tool_calls", tool_calls=[{"id": "1", "type": "custom", "custom": {"name": "a", "input": "b"}}]
    ),
    **{reason: completion("half", reason) for reason in ("model_length", "content_filter: X", "error", "sunset")},
    "error in choice": choice(error={"code": 502, "message": "down"}),
    "error in 200": Raw(200, {"error": {"code": 429, "message": "slow down"}}),
    "503": Raw(503),
}


def cells():
    """Name, settings, request, variables and response."""
    plain, ok = Request(parts=("P",)), completion("ok")
    for model, params in itertools.product(MODELS, PARAMS):
        yield (
            f"{model} {' '.join(params)}={next(iter(params.values()))}",
            {"model": model, "params": params},
            plain,
            {},
            ok,
        )
    for model, name in itertools.product(MODELS, REQUESTS):
        yield f"{model} {name}", {"model": model}, REQUESTS[name], {}, ok
    params = {"tool_choice": "required", "parallel_tool_calls": False}
    yield "tool_choice", {"model": MODELS[0], "params": params}, REQUESTS["tools"], {}, ok
    for index, variables in enumerate(VARIABLES):
        # litellm keeps a client for each key, with the variables that it saw first.
        yield " ".join(variables), {"model": MODELS[0]}, plain, {"OPENAI_API_KEY": f"key{index}"} | variables, ok
    for settings in SETTINGS:
        yield " ".join(settings), {"model": MODELS[0], **settings}, plain, {}, ok
    for model, name in itertools.product(("openai/gpt-4o-mini", "gpt-5.4", "openai/my-model"), RESPONSES):
        yield f"{model} gets {name}", {"model": model}, plain, {}, RESPONSES[name]


async def exchange(server, kind, settings, request, response):
    server.script, server.calls = lambda call: response, []
    target = kind.build(TargetSetup("bot", settings, Path(), 30, Secrets(), None, print))
    await target.open()
    try:
        reply = dataclasses.asdict(await target.send(request))
        reply["cost"] = reply["cost"] and round(reply["cost"], 12)
    except CallError as error:
        reply = error.fault.name
    if kind is not LITELLM:
        await target.close()
    names = ("authorization", "openai-organization", "openai-project", "x-team")
    sent = [[call.path, call.body, {name: call.headers.get(name) for name in names}] for call in server.calls]
    return {"sent": sent, "reply": reply}


async def main():
    server = ScriptedServer()
    address = {"url": server.url.removesuffix("/v1"), "host": f"127.0.0.1:{server.server_port}"}
    results = {}
    for client in ("light", "litellm"):
        for name, settings, request, variables, response in cells():
            variables = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"} | variables
            settings = {key: value.format(**address) if key == "base_url" else value for key, value in settings.items()}
            with mock.patch.dict(os.environ, {key: value.format(**address) for key, value in variables.items()}):
                kind = AUTO.client_for(settings, request)
                if client == "light":
                    results[name] = {}
                if (client == "light" and kind is not LITELLM) or results[name]:
                    assert (kind is LITELLM) == (client == "litellm")
                    results[name][client] = await exchange(server, kind, settings, request, response)
        os.environ.update(QUIET_IMPORT)
        __import__("litellm")
    Path(sys.argv[1]).write_text(json.dumps(results), "utf-8")


def refuse_other_hosts(event, args):
    host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else None
    if host not in (None, "127.0.0.1"):
        raise OSError(f"{host} is not loopback")


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    asyncio.run(main())
