"""The default baseline of --llm-confirm: up to 15 samples of a case that keeps passing, and what they show."""

import itertools

import pytest

from tests.results.gates.test_confirm_gate import HOLD, answering, stored

SAVE = ("--llm-confirm", "--llm-save-baseline=base.json")


def counts(project):
    return [(row["passes"], row["samples"]) for row in stored(project).values()]


@pytest.fixture
def saved(project, server):
    """Four rows, which stand at 15 of 15, 7 of 8, 4 of 5 and 0 of 5."""
    project.numbered(4)
    answering(server, w1="PPPPPPPFP", w2="FP", w3="F")
    result = project.run(*SAVE, "-q")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["llmeval: Saving the baseline takes 5 samples*about 20 to 60 calls*", "*[[]100%]"])
    return project


def test_saving_goes_on_while_a_case_passes_unless_a_repeat_is_set(saved, server):
    assert counts(saved) == [(15, 15), (7, 8), (4, 5), (0, 5)]
    assert len(server.calls) == 33
    saved.write("eval_own.yaml", "cases: [{id: a, prompt: q, repeat: 6, expect: {keywords: q}}]")
    saved.run(*SAVE, "eval_own.yaml")
    assert counts(saved)[0] == (6, 6)


def test_a_mostly_failing_case_is_confirmed_and_a_single_failure_is_not(saved, server):
    answering(server, w0="FP")
    assert saved.run(*HOLD).ret == 0
    answering(server, w0="FPFFPFFFPF" * 10)
    result = saved.run(*HOLD)
    assert result.ret == 1
    assert "regressed, confirmed: passed 15 of 15 before, 3 of " in result.text
    assert "deeper baseline" not in result.text


def test_a_budget_or_a_replay_that_runs_out_in_the_extra_samples_is_no_error(project, server):
    project.numbered(6)
    result = project.run(*SAVE, "--llm-max-calls=45", "--llm-concurrency=1")
    assert (result.ret, counts(project)) == (0, [(7, 7)] * 6)
    assert "the budget or the stored replies ran out" in result.text
    assert (project.run(*SAVE, "--llm-cache=replay").ret, counts(project)) == (0, [(7, 7)] * 6)
    answering(server, w0="PPPPPPE")
    assert "it passed, but a further sample ended in an error" in project.run(*SAVE, "-k", "r0").record["reason"]


def test_a_dry_run_counts_the_extra_samples_as_possible(project):
    project.numbered(2)
    project.run(*SAVE, "--llm-dry-run").stdout.fnmatch_lines(["bot  * 10 to 30 *"])


def test_a_passing_run_that_saves_takes_a_fix_and_weakens_no_entry(saved, server):
    asked = answering(server, w0="FPFP")
    assert saved.run(*HOLD, *SAVE).ret == 0
    assert counts(saved) == [(15, 15), (7, 8), (4, 5), (15, 15)]  # a flaky case does not become reliable by luck
    assert (asked["w1"], asked["w3"]) == (5, 15)
    assert saved.run("--llm-baseline=base.json", "--llm-save-baseline=base.json").ret == 0
    assert counts(saved) == [(15, 15), (7, 8), (4, 5), (15, 15)]


def test_identical_new_replies_are_pointed_out_where_the_old_ones_differed(project, server):
    project.numbered(2)
    numbers = itertools.count()
    server.script = lambda call: f"{call.prompt} {next(numbers)}"
    project.run(*SAVE)
    server.script = lambda call: "cached" if call.prompt == "say w0" else call.prompt
    assert "all new replies are identical, but the old ones were not" in project.run(*HOLD).text
    server.script = lambda call: f"broken {next(numbers)}"
    assert "are identical" not in project.run(*HOLD).text


@pytest.mark.parametrize("rule", ["never: refund", "requires: {refund: lookup}, max: 3"])
def test_a_forbidden_call_that_the_baseline_never_saw_needs_no_confirming(project, monkeypatch, rule):
    project.write(
        "agent.py",
        """
        import os
        def answer(prompt):
            calls = [{"name": "refund", "arguments": {}}] if os.environ.pop("SLIP", "") else []
            return {"text": "ok", "tool_calls": calls}
        """,
    )
    project.write("eval_a.yaml", f"cases: [{{prompt: q, expect: {{tool_calls: {{{rule}}}}}}}]")
    project.run(*SAVE, model="python:agent:answer")
    monkeypatch.setenv("SLIP", "once")
    result = project.run(*HOLD, model="python:agent:answer")
    assert (result.ret, result.record["usage"]["calls"]) == (1, 1)
    assert "a forbidden tool call that was never seen before" in result.text


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("json.loads(reply)", "FAIL"),
        ("jsonschema.validate(reply, {'const': '1'})", "FAIL"),
        ("int(reply)", "FAIL"),
        ("{'1': 1}[reply]", "ERROR"),
    ],
)
def test_a_reply_that_a_marked_test_cannot_parse_is_asked_again(project, server, code, outcome):
    source = (
        "import json, jsonschema, pytest\n@pytest.mark.llm_case\ndef test_it(llm):\n    reply = llm('1').text\n    "
    )
    project.write("test_it.py", source + code)
    project.run(*SAVE, "--llm-repeat=5")
    server.in_turn("Sure!", "1")
    result = project.run(*HOLD)
    assert (result.record["outcome"], result.ret) == (outcome, 0 if outcome == "FAIL" else 1)
