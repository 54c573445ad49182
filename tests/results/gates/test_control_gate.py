"""--llm-control: a case that fails is compared with a trusted version."""

import itertools
import json
from collections import Counter, defaultdict

import pytest

from pytest_llmeval.cli import main
from tests.support.scripted import Raw

CONTROL = "--llm-control=production=direct:production"


def answering(server, **patterns):
    """For names such as bot_w0 or production_w0: P passes, F fails and E is an error. A pattern repeats."""
    asked, letters = Counter(), defaultdict(lambda: itertools.repeat("P"))
    letters |= {name: itertools.cycle(pattern) for name, pattern in patterns.items()}

    def script(call):
        name = f"{call.model}_{call.prompt.split()[-1]}"
        with server.lock:
            asked[name] += 1
            return {"P": call.prompt, "F": "broken", "E": Raw(400)}[next(letters[name])]

    server.script = script
    return asked


def test_the_control_is_asked_only_about_failures_and_excuses_those_that_it_shares(project, server):
    project.numbered(5)
    asked = answering(server, bot_w0="F", production_w0="F", bot_w1="FPPPPPPP")
    result = project.run(CONTROL)
    assert result.ret == 0
    assert {name: n for name, n in asked.items() if "production" in name} == {"production_w0": 2, "production_w1": 5}
    assert {record["model"] for record in result.records} == {"bot"}
    result.stdout.fnmatch_lines(
        [
            "(control) *",
            "Gate control passed: No case is worse than on the control. The control cannot guard 1 case that*",
        ]
    )


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["one process", "xdist"])
def test_a_case_that_fails_half_of_the_time_is_confirmed_with_no_baseline(project, server, flags):
    project.numbered(5)
    answering(server, bot_w0="FP")
    result = project.run(CONTROL, *flags)
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == ["r0[bot]", "control"]
    result.stdout.fnmatch_lines(
        ["*regressed, confirmed: * on production, * now", "Gate control FAILED: 1 case got worse."]
    )
    assert main(["report", "out", CONTROL, "--llm-out=again"]) == 1


def test_a_control_that_cannot_answer_is_an_error(project, server):
    project.numbered(2)
    answering(server, bot_w0="F", production_w0="E")
    result = project.run(CONTROL)
    assert (result.ret, result.outcomes) == (1, {"r0": "ERROR", "r1": "PASS"})
    assert "it failed, and asking the control ended in an error: production: " in result.text


def test_a_control_that_fails_everything_does_not_pass_a_broken_bot(project, server):
    project.numbered(3)
    server.script = lambda call: "broken"
    result = project.run(CONTROL)
    assert result.ret == 1
    assert "No case passed, and the control fails too." in result.text


def test_a_control_among_the_models_is_not_tested_and_cannot_be_the_only_one(project, server):
    project.numbered(1)
    assert (
        project.run(CONTROL, "--llm-model=production=direct:production", "--llm-model=bot=direct:bot").record["model"]
        == "bot"
    )
    result = project.run("--llm-control=bot")
    assert result.ret == 2
    assert "is also the only model" in result.text


def test_with_a_baseline_the_control_tells_drift_from_a_regression(project, server):
    project.numbered(12)
    answering(server, bot_w0="F")
    project.run("--llm-confirm", "--llm-repeat=5", "--llm-save-baseline=base.json")
    drift = {f"{model}_w{number}": "F" for model in ("bot", "production") for number in range(1, 7)}
    asked = answering(server, bot_w0="F", **drift)
    result = project.run(CONTROL, "--llm-baseline=base.json")
    assert (result.ret, asked["production_w0"]) == (0, 0)
    assert "r1[bot]: the control now fails too: passed 0 of 5 on production" in result.text
    assert "Warning: In 6 cases that passed in the baseline, the control now fails too." in result.text
    answering(server, bot_w7="FP", **drift)
    result = project.run(CONTROL, "--llm-baseline=base.json")
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == ["r7[bot]", "baseline"]


@pytest.mark.parametrize("case", ["row", "marked"])
def test_a_control_cannot_excuse_an_edit_that_it_gets_too(project, server, case):
    def write(days):
        if case == "row":
            project.write("eval_a.yaml", f"system: {days} days\ncases: [{{prompt: a, expect: {{keywords: 30 days}}}}]")
        else:
            project.write("policy.txt", f"{days} days")

    if case == "marked":
        test = "def test_it(llm): assert '30' in llm('a', system=open('policy.txt').read()).text"
        project.write("test_it.py", f"import pytest\n@pytest.mark.llm_case\n{test}")
    server.script = lambda call: call.messages[0]["content"]
    write(30)
    project.run("--llm-confirm", "--llm-save-baseline=base.json")
    write(14)
    result = project.run(CONTROL, "--llm-baseline=base.json")
    assert result.ret == 1 and "The control was not used for 1 case" in result.text
    write(30)
    server.script = lambda call: "Another model."
    assert "the control now fails too" in project.run(CONTROL, "--llm-baseline=base.json").text


def test_a_variant_can_be_the_control_of_the_others(project, server):
    project.write(
        "eval_a.yaml",
        """
        variants: {old: {system: Old}, new: {system: New}}
        cases: [{id: a, prompt: a, expect: {keywords: a}}, {id: b, prompt: b, expect: {keywords: b}}]
        """,
    )
    server.script = lambda call: "no" if (call.messages[0]["content"], call.prompt) == ("New", "a") else call.prompt
    result = project.run("--llm-control=old")
    assert result.junit_kinds == {"a[bot-new]": "failure", "b[bot-new]": "passed", "control": "failure"}
    result.stdout.fnmatch_lines(["*regressed, confirmed: * on old, 0 of * now"])


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_marked_test_runs_on_the_control_too(project, server, concurrent):
    project.write(
        "test_it.py",
        f"""
        import pytest
        @pytest.mark.llm_case(concurrent={concurrent})
        @pytest.mark.parametrize("word", ["w0", "w1", "w2"])
        def test_it(llm, word):
            assert llm(word).text == word
        @pytest.mark.llm_case
        def test_with_no_model():
            assert False
        """,
    )
    answering(server, bot_w0="F", bot_w1="F", production_w1="F")
    result = project.run(CONTROL)
    assert list(result.junit_kinds.values()) == ["failure", "skipped", "passed", "failure", "failure"]
    assert {record["model"] for record in result.records} == {"bot", ""}
    assert "regressed, confirmed" in result.text


def test_each_sample_of_the_control_gets_fresh_fixtures(project):
    project.write(
        "bots.py",
        """
        stock = []
        def trusted(prompt): return stock.pop()
        def changed(prompt): return "none left"
        """,
    )
    project.write(
        "conftest.py",
        """
        import bots, pytest
        @pytest.fixture(autouse=True)
        def one_in_stock(): bots.stock[:] = ["w0"]
        """,
    )
    project.numbered(1)
    result = project.run("--llm-control=python:bots:trusted", model="python:bots:changed")
    assert "regressed, confirmed" in result.text


def test_a_control_is_refused_where_a_fixture_wraps_the_model(project):
    project.numbered(1)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef llm_target(llm_target): return llm_target")
    result = project.run(CONTROL)
    assert result.ret == 4
    assert "wraps the chosen model" in result.text


def test_a_forbidden_call_that_the_control_never_makes_needs_no_confirming(project):
    project.write(
        "bots.py",
        """
        calls = [{"name": "refund", "arguments": {}}]
        def trusted(prompt): return {"text": "ok", "tool_calls": []}
        def changed(prompt): return {"text": "ok", "tool_calls": [calls.pop()] if calls else []}
        """,
    )
    project.write(
        "eval_a.yaml", json.dumps({"cases": [{"prompt": "a", "expect": {"tool_calls": {"never": "refund"}}}]})
    )
    result = project.run("--llm-control=python:bots:trusted", model="python:bots:changed")
    assert result.ret == 1
    assert "a forbidden tool call that was never seen before" in result.text
