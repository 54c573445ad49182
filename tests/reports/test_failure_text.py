"""The text of a failed case: what changed since the baseline, its tool calls, and its model calls."""

import pytest

AGENT = """
import pathlib

def answer(prompt, messages):
    is_broken = pathlib.Path("broken").exists()
    if prompt == "policy":
        return {"text": f"Returns take {90 if is_broken else 30} days.", "tool_calls": []}
    calls = [("lookup", {}), ("refund", {"note": "x " * 150 + ("late" if is_broken and prompt == "note" else "bent")})]
    if is_broken and prompt == "order":
        calls.reverse()
    if is_broken and prompt == "never":
        calls.append(("delete", {}))
    return {"text": "Done.", "tool_calls": [{"name": name, "arguments": given, "result": 1} for name, given in calls]}
"""
CASES = f"""
cases:
  - id: chat
    turns: [{{prompt: hello}}, {{prompt: policy}}, {{prompt: bye}}]
    overall: {{keywords: [30 days]}}
  - id: note
    prompt: note
    expect: {{tool_calls: {{all: [{{name: refund, arguments: {{note: {"x " * 150}bent}}}}]}}}}
  - id: order
    prompt: order
    expect: {{tool_calls: {{all: [lookup, refund], ordered: true, requires: {{refund: lookup}}}}}}
  - id: never
    turns: [{{prompt: hello}}, {{prompt: never}}]
    overall: {{tool_calls: {{never: [delete]}}}}
"""
TWO_CALLS = """
import pytest

@pytest.mark.llm_case
def test_two(llm):
    policy, _ = llm("policy"), llm("bye")
    assert "30" in policy.text
"""


def test_a_regression_shows_the_turn_or_call_that_changed(project):
    project.write("shop_agent.py", AGENT)
    project.write("eval_a.yaml", CASES)
    project.write("test_two.py", TWO_CALLS)
    assert project.run("--llm-save-baseline=baseline.json", model="bot=python:shop_agent:answer").ret == 0
    project.write("broken", "")
    result = project.run("--llm-baseline=baseline.json", model="bot=python:shop_agent:answer")
    changed = ["*before: Returns take 30 days.", "*now: Returns take 90 days."]
    result.stdout.fnmatch_lines(["*test_two*PASS → FAIL", "*turn 1: policy", *changed], consecutive=True)
    expected = {
        "chat": ["*turn 2: policy", *changed, '*why: overall*missing "30 days"'],
        "note": ["*tool calls before: …*x bent*", "*tool calls now: …*x late*", "*why: *x late*, not …*x bent*"],
        "order": [
            "call 1: *refund*",
            "wrong: *needs the result of lookup first*",
            "call 2: *lookup*",
            "*> - *1. refund*",
        ],
        "never": ["call 3 (call 5 of the conversation): delete*", "wrong: *must never be called", "FAIL:*call 5 is*"],
    }
    for case, lines in expected.items():
        text = result.junit.find(f".//testcase[@name='{case}[bot]']/failure").text
        pytest.LineMatcher(text.splitlines()).fnmatch_lines(lines)


def test_logged_model_calls_are_counted_and_shown_in_full_with_v(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "c4pT" * 10)
    project.write("eval_a.yaml", f"cases: [{{prompt: hi, system: Use {key}, expect: {{keywords: absent}}}}]")
    assert "This case made 1 model call. Add -v" in project.run("--llm-capture").text
    result = project.run("--llm-capture", "-v")
    result.stdout.fnmatch_lines(["model call 1: bot asked *", "request:  {", '*| *"content": "hi"*', "response: hi"])
    assert key not in result.text
