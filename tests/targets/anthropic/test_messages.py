"""The light client for Anthropic's Messages API, over real HTTP."""

import PIL.Image
import pytest

from tests.support.project import turn_of
from tests.support.providers import anthropic, text
from tests.support.scripted import Raw
from tests.support.tool_scripts import NAMES, TOOLS, write_suite

MODEL = "anthropic/claude-haiku-4-5"


@pytest.fixture(autouse=True)
def _served_locally(project, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-made-up-1")


def test_a_whole_request_is_sent_in_anthropics_form(project, server):
    uses = [
        {"type": "tool_use", "id": "toolu_1", "name": "lookup_order", "input": {"order": "A100"}},
        {"type": "tool_use", "id": "toolu_2", "name": "refund", "input": {"id": 1234567890123456789}},
    ]
    server.in_turn(anthropic("tool_use", text("\n"), *uses), anthropic("end_turn", text("It is "), text("40.")))
    PIL.Image.new("RGB", (4, 4)).save(project.path / "a.png")
    params = {"max_completion_tokens": 99, "stop": "END", "thinking": {"type": "adaptive"}}
    calls = ["lookup_order", {"name": "refund", "arguments": {"id": 1234567890123456789}}]
    mocks = {"lookup_order": {"returns": {"total": 40}}, "refund": {"error": "no such order"}}
    case = {"system": "S", "prompt": "Go.", "image": "a.png", "expect": {"tool_calls": calls, "equals": "It is 40."}}
    targets = {"claude": {"type": "auto", "model": MODEL, "params": params}}
    write_suite(project, [case], tools=TOOLS, mocks=mocks, targets=targets)

    result = project.run(model="claude")

    assert result.record["outcome"] == "PASS", result.text
    sent = server.calls[1]
    asked, called, answered = sent.body.pop("messages")
    assert (sent.path, sent.headers["x-api-key"]) == ("/v1/messages", "sk-ant-made-up-1")
    assert sent.headers["anthropic-version"] == "2023-06-01"
    assert sent.body == {
        "model": "claude-haiku-4-5",
        "system": "S",
        "max_tokens": 99,
        "stop_sequences": ["END"],
        "thinking": {"type": "adaptive"},
        "tools": [{"name": name, "input_schema": {"type": "object"}} for name in NAMES],
    }
    assert [block.get("text") or block["source"]["media_type"] for block in asked["content"]] == ["Go.", "image/png"]
    assert called == {"role": "assistant", "content": uses}
    assert answered["content"] == [
        {"type": "tool_result", "tool_use_id": "toolu_1", "content": '{"total": 40}'},
        {"type": "tool_result", "tool_use_id": "toolu_2", "content": "Error: no such order"},
    ]


RESPONSES = {
    "end_turn": (anthropic("end_turn", text("ok")), "PASS", ""),
    "stop_sequence": (anthropic("stop_sequence", text("ok")), "PASS", ""),
    **{
        reason: (anthropic(reason, {"type": "thinking", "thinking": "hm", "signature": "s"}), "ERROR", "cut off")
        for reason in ("max_tokens", "model_context_window_exceeded", "pause_turn", "compaction")
    },
    **{
        reason: (anthropic(reason, text("ok")), "ERROR", reason)
        for reason in ("refusal", "schema_enforcement_failed", "server_timeout")
    },
    "server tool": (anthropic("end_turn", {"type": "server_tool_use"}, text("ok")), "ERROR", "`server_tool_use` block"),
    "error": (Raw(200, {"type": "error", "error": {"type": "overloaded_error"}}), "ERROR", "overloaded_error"),
    "page": (Raw(200, b"<html>"), "ERROR", "is not a message"),
}


def test_every_stop_reason_gets_its_outcome(project, server):
    server.script = lambda call: RESPONSES[call.prompt][0]
    write_suite(project, [{"id": name, "prompt": name, "expect": {"forbidden": ["sorry"]}} for name in RESPONSES])
    result = project.run(model=MODEL)
    assert result.outcomes == {name: outcome for name, (_, outcome, _) in RESPONSES.items()}
    assert all(RESPONSES[record["case_id"]][2] in record["reason"] for record in result.records)
    assert "unknown finish reason" not in result.text
    assert server.calls[0].body["max_tokens"] == 64_000


def test_cost_counts_cached_tokens_and_thinking_is_not_part_of_the_reply(project, server):
    thinking = {"type": "thinking", "thinking": "sorry", "signature": "s"}
    server.in_turn(
        anthropic("end_turn", thinking, text("w0"), cache_read_input_tokens=100, cache_creation_input_tokens=20)
    )
    project.numbered(1)
    record = project.run(model="claude-haiku-4-5").record
    assert (turn_of(record)["reply"], turn_of(record)["reasoning"]) == ("w0", "sorry")
    cost = (10 * 1 + 100 * 0.1 + 20 * 1.25 + 5 * 5) / 1e6
    assert (record["usage"]["input_tokens"], record["usage"]["cost"]) == (130, pytest.approx(cost))


def test_cached_replies_are_shared_with_litellm_and_an_auth_token_can_replace_the_key(project, server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    server.in_turn(anthropic("end_turn", text("w0")))
    project.numbered(1)
    project.run(model=MODEL).assert_outcomes(passed=1)
    project.run("--llm-cache=replay", model=f"litellm:{MODEL}").assert_outcomes(passed=1)
    assert [call.headers["authorization"] for call in server.calls] == ["Bearer made-up-token"]
