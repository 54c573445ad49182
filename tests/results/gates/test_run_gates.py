"""--llm-repeat and --llm-min-pass-rate, and what no gate may do."""

import pytest

from tests.support.scripted import Raw


def test_repeats_are_independent_samples_of_one_item(project, server):
    server.in_turn("yes", "no", "yes", "yes", "yes")
    project.write("eval_a.yaml", "cases: [{id: a, prompt: q, repeat: 5, min_pass: 4, expect: {keywords: yes}}]")
    for cache in ("refresh", "replay"):
        result = project.run("--llm-repeat=2", f"--llm-cache={cache}")
        result.assert_outcomes(passed=1)
        result.stdout.fnmatch_lines(["Passed only some of the time (1):", "*a[[]bot]: passed 4 of 5"])
    assert len(server.calls) == 5


def test_by_default_every_sample_must_pass(project, server):
    server.in_turn("w0", "w0", "nope")
    project.numbered(1)
    assert project.run("--llm-repeat=3").record["reason"].startswith("2 of 3 passed, 3 needed")


def test_an_error_in_one_sample_is_an_error_though_enough_passed(project, server):
    server.in_turn(Raw(400), "yes")
    project.write("eval_a.yaml", "cases: [{prompt: q, repeat: 3, min_pass: 1, expect: {keywords: yes}}]")
    project.run().assert_outcomes(errors=1)


def test_min_pass_above_repeat_is_refused(project, server):
    project.write("eval_a.yaml", "cases: [{prompt: q, min_pass: 2, expect: {keywords: yes}}]")
    project.run().stdout.fnmatch_lines(["eval_a.yaml:1: `min_pass` is 2*"])
    assert not server.calls


@pytest.mark.parametrize("flags", [["-x"], ["-n", "2"]])
def test_failures_within_the_rate_are_tolerated_and_visible(project, flags):
    project.numbered(10, failing=[0, 4, 7])
    result = project.run("--llm-min-pass-rate=0.7", *flags)
    assert result.ret == 0
    result.assert_outcomes(passed=8, xfailed=3)
    result.stdout.fnmatch_lines(
        ["Failures that a gate allows (3):", "Gate pass_rate[[]bot] passed: bot passed 7 of 10*"]
    )
    assert list(result.junit_kinds.items())[-1] == ("pass_rate[bot]", "passed")
    assert not result.junit.findall(".//failure")
    assert (project.out / "eval_rows.results.csv").read_text("utf-8").count("FAIL (tolerated)") == 3


def test_each_model_must_reach_the_rate_and_xfails_count_as_failed(project, server):
    server.script = lambda call: "no" if (call.model, call.prompt) == ("weak", "b") else "yes"
    project.write("eval_a.yaml", "expect: {keywords: yes}\ncases: [{prompt: a}, {prompt: b, xfail: known}]")
    result = project.run("--llm-min-pass-rate=0.6", "--llm-model=weak=direct:weak")
    assert result.ret == 1
    assert (result.junit_kinds["pass_rate[weak]"], result.junit_kinds["pass_rate[bot]"]) == ("failure", "passed")


@pytest.mark.parametrize(("own", "code"), [("critical: true", 1), ("tags: Critical", 1), ("min_pass: 1", 1), ("", 0)])
def test_a_case_that_must_pass_cannot_hide_in_the_average(project, own, code):
    project.write(
        "eval_a.yaml", f"min_pass: 1\nexpect: {{keywords: yes}}\ncases: [{{prompt: yes}}, {{prompt: no, {own}}}]"
    )
    assert project.run("--llm-min-pass-rate=0.5").ret == code


def test_a_gate_cannot_be_deselected_and_says_partial(project):
    project.numbered(4, failing=[1])
    result = project.run("--llm-min-pass-rate=0.7", "-k", "r1")
    assert result.ret == 1
    assert result.junit.find(".//failure").text.startswith("partial: ")
    assert "not all cases ran" not in project.run("--llm-min-pass-rate=0.7").text


@pytest.mark.parametrize("trouble", ["error", "ordinary", "python", "interrupt", "unjudged", "no cases"])
def test_no_gate_tolerates_an_error_or_an_interrupted_run(project, server, trouble):
    project.numbered(3)
    if trouble == "error":
        server.in_turn(Raw(400), "w0 w1 w2")
    elif trouble == "unjudged":
        project.csv("eval_rows.csv", ["Prompt"], ["hi"])
    elif trouble == "no cases":
        (project.path / "eval_rows.csv").unlink()
    bodies = {
        "ordinary": "(): assert 0",
        "python": "(llm): assert 0",
        "interrupt": "(): __import__('pytest').exit('x')",
    }
    project.write("test_z.py", "def test_z" + bodies.get(trouble, "(): pass"))
    assert project.run("--llm-min-pass-rate=0", "--llm-record-only").ret != 0


def test_a_gate_in_the_ini_file_leaves_other_runs_alone(project):
    project.write("pytest.ini", "[pytest]\nllm_min_pass_rate = 0.9")
    project.write("test_unit.py", "def test_it(): pass")
    project.numbered(2, failing=[0])
    assert project.run("test_unit.py").ret == 0
    assert project.run().junit_kinds["pass_rate[bot]"] == "failure"


def test_last_failed_reruns_every_case_after_a_missed_pass_rate(project, server):
    project.numbered(4, failing=[0, 1])
    server.script = lambda call: Raw(400) if call.prompt == "say w3" else call.prompt
    project.run("--llm-min-pass-rate=0.9")
    server.script = lambda call: call.prompt
    result = project.run("--llm-min-pass-rate=0.9", "--lf")
    assert (result.ret, len(result.records)) == (1, 4)


def test_last_failed_reruns_only_the_errors_of_a_rate_that_was_met(project, server):
    project.numbered(4, failing=[0])
    server.script = lambda call: Raw(400) if call.prompt == "say w3" else call.prompt
    project.run("--llm-min-pass-rate=0.5")
    server.script = lambda call: call.prompt
    result = project.run("--llm-min-pass-rate=0.5", "--lf")
    assert (result.ret, result.outcomes) == (0, {"r3": "PASS"})
