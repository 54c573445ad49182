"""Tests for reading providers' responses, and for deciding whether a reply may be judged."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import turn_of
from tests.support.scripted import Raw, completion

HALF = "Refunds are allowed"


def with_choice(response=None, **fields):
    body = (response or completion(HALF, None)).body
    return Raw(200, {**body, "choices": [{**body["choices"][0], **fields}]})


def run_each(project, server, responses, *args, expect=None):
    """Run one case for each response, by name."""
    server.script = lambda call: responses[call.prompt]
    cases = [{"id": name, "prompt": name, "expect": expect or {"forbidden": ["sorry"]}} for name in responses]
    project.write("eval_a.yaml", json.dumps({"cases": cases}))
    result = project.run("--llm-retries=0", *args)
    return result, {record["case_id"]: record for record in result.records}


def test_partial_reply_is_an_error_for_every_spelling_of_its_finish_reason(project, server):
    reasons = [
        *("content_filter: PROHIBITED_CONTENT", "content-filter", "SAFETY", "ERROR_TOXIC", "refusal", "SPII"),
        *("MALFORMED_RESPONSE", "function_call_filter: MALFORMED_FUNCTION_CALL", "ERROR", "abort", "model_error"),
        *("content_policy_violation", "USER_CANCEL", "failure"),
    ]
    responses = {f"r{index}": completion(HALF, reason) for index, reason in enumerate(reasons)}
    responses["in-choice"] = with_choice(error={"code": 502, "message": "upstream died"})
    responses["in-choice-text"] = with_choice(finish_reason="stop", error="upstream died")
    responses["in-message"] = completion(HALF, None, error={"message": "upstream died"})
    responses["beside-choices"] = Raw(200, {**completion(HALF).body, "error": {"message": "upstream died"}})
    responses["native"] = with_choice(finish_reason="stop", native_finish_reason="MALFORMED_FUNCTION_CALL")
    responses["then-refusal"] = completion(HALF, refusal="I cannot go on.")
    responses["refusal-part"] = completion([{"type": "text", "text": HALF}, {"type": "refusal", "refusal": "No."}])
    result, records = run_each(project, server, responses)
    assert result.outcomes == dict.fromkeys(responses, "ERROR")
    assert "upstream died" in records["in-choice"]["reason"]
    assert "content_filter: PROHIBITED_CONTENT" in records["r0"]["reason"]


def test_an_unknown_ending_is_judged_with_a_warning_also_from_the_cache(project, server):
    responses = {name: completion(HALF, name) for name in ("sunset", "end_turn", "STOP", "eos")}
    responses["blank-error"] = Raw(200, {**completion(HALF).body, "error": {"message": "", "code": None}})
    for cache in ("refresh", "replay"):
        result, _ = run_each(project, server, responses, f"--llm-cache={cache}")
        result.assert_outcomes(passed=5)
        assert result.text.count("unknown finish reason") == 1
        assert "`sunset`" in result.text


def test_unreadable_usage_does_not_lose_the_reply(project, server):
    counts = {"text": "12", "words": "many", "mapping": {"total": 12}}
    usages = {name: {"prompt_tokens": count, "completion_tokens": 2} for name, count in counts.items()}
    responses = {name: Raw(200, {**completion(HALF).body, "usage": usage}) for name, usage in usages.items()}
    result, records = run_each(project, server, responses)
    result.assert_outcomes(passed=3)
    assert [record["usage"]["input_tokens"] for record in records.values()] == [12, None, None]


def test_each_providers_form_of_a_reply_is_read(project, server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see."}]}
    responses = {
        "legacy": completion(None, "function_call", function_call={"name": "refund", "arguments": '{"id": 1}'}),
        "custom": completion(None, tool_calls=[{"id": "1", "type": "custom", "custom": {"name": "sql", "input": "1"}}]),
        "nested": completion([thinking, {"type": "text", "text": HALF}]),
        "cut": completion(HALF, "model_length"),
    }
    _, records = run_each(project, server, responses, expect={"not": {"tool_call": "refund"}})
    outcomes = {name: record["outcome"] for name, record in records.items()}
    assert outcomes == {"legacy": "FAIL", "custom": "PASS", "nested": "PASS", "cut": "ERROR"}
    assert turn_of(records["custom"])["tool_calls"][0]["name"] == "sql"
    assert turn_of(records["nested"])["reasoning"] == "Let me see."
    assert turn_of(records["cut"])["cut_off"]


def test_a_searching_models_citations_are_its_sources(project, server):
    responses = {
        "citations": Raw(200, {**completion(HALF).body, "citations": ["https://a.example/1"]}),
        "results": Raw(200, {**completion(HALF).body, "search_results": [{"url": "https://a.example/1"}]}),
        "other": Raw(200, {**completion(HALF).body, "citations": ["https://b.example"]}),
        "none": completion(HALF),
    }
    result, _ = run_each(project, server, responses, expect={"sources": ["https://a.example/1"]})
    assert result.outcomes == {"citations": "PASS", "results": "PASS", "other": "FAIL", "none": "ERROR"}


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<think>a</think> b <THINKING>c</THINKING>", "b", "a\n\nc"),
        ("a\n</think>\nb", "b", "a"),
        (" <think>a", "", "a"),
        ("<think>a</think>\n<think>b", "", "a\n\nb"),
        ("Close it with </think> and go on.", None, ""),
        ("Write `<think>` and then `</think>`.", None, ""),
        ("b <think> is a tag", None, ""),
        ("b " + "<think>" * 100_000, None, ""),  # would take minutes if each tag were searched from
        ("<think>a</think>" * 50_000 + "b", "b", "\n\n".join("a" * 50_000)),
    ],
    ids=range(9),
)
def test_reasoning_is_separated_from_the_answer(text, answer, reasoning):
    from pytest_llmeval import Reply
    from pytest_llmeval.calls.replies import finished

    reply = finished(Reply(text), {}, None)
    assert (reply.text, reply.reasoning) == (text if answer is None else answer, reasoning)


@given(st.lists(st.sampled_from(["data: a", "data: 你", "", ": note", "\r", "\n", "\r\n"])), st.integers(1, 5))
def test_a_streams_lines_do_not_depend_on_how_it_arrives(parts, size):
    from pytest_llmeval.targets.http.streams import LineSplitter, lines_of

    text, splitter = "".join(parts), LineSplitter()
    data = text.encode()
    lines = [line for start in range(0, len(data), size) for line in splitter.take(data[start : start + size])]
    assert lines == lines_of(text)[:-1]
