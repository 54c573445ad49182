"""One contract for `direct` and litellm, both over real HTTP."""

import json
import socket

import PIL.Image
import pytest

from tests.support.project import turn_of
from tests.support.scripted import DROP, Raw, completion

TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
QUOTA = {"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}}
# name: (responses in turn, outcome, calls made, words in the reason)
CONTRACT = {
    "plain": (["ok 你好"], "PASS", 1, ""),
    "thinks": ([completion("ok", reasoning_content="hmm")], "PASS", 1, ""),
    "tool": ([completion(None, "tool_calls", tool_calls=[TOOL_CALL])], "FAIL", 1, "missing"),
    "refusal": ([completion(None, refusal="I will not.")], "FAIL", 1, "missing"),
    "uncounted": ([completion("ok", usage=None)], "PASS", 1, ""),
    "cut": ([completion("", "length")], "ERROR", 1, "token limit"),
    "filtered": ([completion("ok", "content_filter")], "ERROR", 1, "content filter"),
    "aborted": ([completion("ok", "error")], "ERROR", 1, "part of the way"),
    "choiceless": ([Raw(200, {**completion("").body, "choices": []})], "ERROR", 1, ""),
    "html": ([Raw(200, b"<html>login</html>", {"Content-Type": "text/html"})], "ERROR", 1, ""),
    "400": ([Raw(400)], "ERROR", 1, "HTTP 400"),
    "401": ([Raw(401)], "ERROR", 1, "the key was rejected"),
    "403": ([Raw(403)], "ERROR", 1, "HTTP 403"),
    "404": ([Raw(404)], "ERROR", 1, "HTTP 404"),
    "quota": ([Raw(429, QUOTA)], "ERROR", 1, "the quota is used up"),
    "later": (
        [Raw(429, headers={"Retry-After": "3600"})],
        "ERROR",
        1,
        "wait 3,600 s (Retry-After), which is over the limit of 120 s",
    ),
    "429": ([Raw(429), "ok"], "PASS", 2, ""),
    "503": ([Raw(503), "ok"], "PASS", 2, ""),
    "502-in-200": ([Raw(200, {"error": {"code": 502, "message": "upstream"}}), "ok"], "PASS", 2, ""),
    "402-for-now": ([Raw(402, headers={"Retry-After": "0"}), "ok"], "PASS", 2, ""),
    "500": ([Raw(500)], "ERROR", 2, "tried 2 times"),
    "dropped": ([DROP], "ERROR", 2, "the connection was dropped"),
    "dead": ([], "ERROR", 0, "cannot connect"),
}


@pytest.fixture
def dead_url():
    with socket.socket() as ours:  # bound and not listening, so it refuses
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}/v1"


@pytest.mark.parametrize(("kind", "model"), [("direct", "gpt-4o-mini"), ("litellm", "openai/gpt-4o-mini")])
def test_direct_and_litellm_give_the_same_outcome_for_each_response(project, server, dead_url, kind, model):
    def script(call):
        responses = CONTRACT[call.body["user"]][0]
        seen = sum(other.body["user"] == call.body["user"] for other in server.calls)
        return responses[min(seen, len(responses)) - 1]

    server.script = script
    targets = {name: {"type": kind, "model": model, "params": {"user": name}} for name in CONTRACT}
    targets["dead"]["base_url"] = dead_url
    tools = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
    case = {"system": "S", "prompt": "P", "image": "a.png", "tools": tools, "expect": {"keywords": "ok"}}
    PIL.Image.new("RGB", (4, 4)).save(project.path / "a.png")
    project.write("eval_a.yaml", json.dumps({"targets": targets, "models": list(targets), "cases": [case]}))
    result = project.run("--llm-retries=1", model=None, subprocess=kind == "litellm")

    records = {record["model"]: record for record in result.records}
    for name, (_, outcome, calls, words) in CONTRACT.items():
        made = sum(call.body["user"] == name for call in server.calls)
        assert (name, records[name]["outcome"], made) == (name, outcome, calls), records[name]["reason"]
        assert words in records[name]["reason"]
    usage = records["plain"]["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["cost"]) == (10, 5, pytest.approx(4.5e-6))
    assert (records["uncounted"]["usage"]["input_tokens"], records["uncounted"]["usage"]["cost"]) == (None, None)
    assert turn_of(records["plain"])["reply"] == "ok 你好"
    assert turn_of(records["thinks"])["reasoning"] == "hmm"
    assert turn_of(records["tool"])["tool_calls"] == [{"name": "weather", "arguments": {"city": "Oslo"}}]
    sent = server.calls[0].body
    assert sent.keys() == {"model", "messages", "tools", "user"}
    assert (sent["model"], sent["tools"], sent["messages"][0]["content"]) == ("gpt-4o-mini", tools, "S")
    assert sent["messages"][1]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,")
    assert "Give Feedback" not in result.text


def test_a_call_that_times_out_is_tried_again(project, server):
    server.delay = 600
    project.numbered(1)
    flags = ["--llm-retries=1", "--llm-timeout=0.5", "--llm-model=direct:a"]
    reasons = [record["reason"] for record in project.run(*flags, model="litellm:openai/b", subprocess=True).records]
    assert ["timed out" in reason and "tried 2 times" in reason for reason in reasons] == [True, True], reasons
    assert len(server.calls) <= 4


# Refuses and notes every connection that is not to loopback, so that the test itself reaches nothing.
GUARD = """
    import pathlib, sys

    def guard(event, args):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else None
        if host not in (None, "127.0.0.1"):
            pathlib.Path("contacted").write_text(str(host))
            raise OSError("refused by the test")

    sys.addaudithook(guard)
"""


def test_litellm_contacts_only_the_chosen_endpoint_and_is_not_imported_for_a_replay(project, server):
    project.write("conftest.py", GUARD)
    project.numbered(3)
    result = project.run("-W", "error", model="litellm:openai/unpriced", subprocess=True)
    result.assert_outcomes(passed=3)
    assert result.records[0]["usage"]["cost"] is None
    assert not (project.path / "contacted").exists()
    project.write("test_z.py", "import sys\ndef test_z(): assert 'litellm' not in sys.modules")
    project.run("--llm-cache=replay", model="litellm:openai/unpriced", subprocess=True).assert_outcomes(passed=4)


@pytest.mark.parametrize("cache", ["refresh", "reuse"])
def test_importing_litellm_beside_a_quicker_target_raises_no_warning(project, cache):
    project.numbered(40)
    result = project.run(
        "-W", "error", f"--llm-cache={cache}", "--llm-model=direct:a", model="litellm:openai/b", subprocess=True
    )
    result.assert_outcomes(passed=80, warnings=0)


def test_missing_key_and_unknown_model_are_each_reported_once(project, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    project.write("conftest.py", GUARD)
    project.numbered(20)
    others = ["--llm-model=openai/gpt-4o", "--llm-model=anthropic/claude-haiku-4-5", "--llm-model=nonsense"]
    result = project.run(*others, "-rN", model="direct:gpt-4o", subprocess=True)
    result.assert_outcomes(errors=80)
    assert result.text.count("no API key. Set OPENAI_API_KEY") == 2
    assert result.text.count("no API key. Set ANTHROPIC_API_KEY") == 1
    assert result.text.count("is neither a name under `targets:`") == 1
    assert not (project.path / "contacted").exists()


def test_run_without_a_model_gives_one_usage_error(project):
    project.numbered(20)
    result = project.run(model=None)
    assert (result.ret, result.text.count("No model is chosen")) == (4, 1)


def test_missing_extra_is_reported_once_with_the_install_command(project):
    project.write("conftest.py", "import sys\nsys.modules['mistralrs'] = None")
    project.numbered(20)
    assert project.run("-rN", model="local:any").text.count('pytest-llmeval[local]"') == 1


def test_judge_that_cannot_start_stops_the_case_before_the_bot_is_asked(project, server):
    project.write("llmeval.yaml", "judge: j\ntargets: {j: {type: direct, model: j, api_key: '${UNSET_KEY}'}}")
    project.write("eval_a.yaml", "cases: [{prompt: a, expect: {rubric: kind}}]")
    assert "UNSET_KEY is not set" in project.run().record["reason"]
    assert not server.calls


def test_the_environments_key_goes_only_to_the_environments_address(project, server, dead_url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-server")
    monkeypatch.setenv("OPENAI_BASE_URL", dead_url)
    targets = {kind: {"type": kind, "model": "openai/x", "base_url": server.url} for kind in ("direct", "litellm")}
    project.write("llmeval.yaml", json.dumps({"targets": targets, "models": list(targets)}))
    project.numbered(1)
    project.run(model=None, subprocess=True).assert_outcomes(passed=2)
    assert "another" not in str([call.headers for call in server.calls])
