"""--llm-confirm: a case that starts failing is asked again until the evidence decides."""

import json
from collections import Counter

import pytest

from pytest_llmeval.cli import main
from tests.support.classifying import always, draw_images, oracle, shown, write_suite
from tests.support.scripted import Raw

SAVE = ("--llm-confirm", "--llm-save-baseline=base.json", "--llm-repeat=5")
HOLD = ("--llm-confirm", "--llm-baseline=base.json")


def stored(project):
    return {row["id"]: row for row in json.loads((project.path / "base.json").read_bytes())["cases"]}


def answering(server, **patterns):
    """For the rows w0, w1, ...: P passes, F fails and E is an error. The last letter repeats; other rows pass."""
    asked = Counter()

    def script(call):
        word = call.prompt.split()[-1]
        pattern = patterns.get(word, "P")
        with server.lock:
            letter = pattern[min(asked[word], len(pattern) - 1)]
            asked[word] += 1
        return {"P": call.prompt, "F": "broken", "E": Raw(400)}[letter]

    server.script = script
    server.calls.clear()
    return asked


@pytest.fixture
def saved(project, server):
    """Twenty rows: w1 stands at 4 of 5, w2 at 2 of 5, w3 at 0 of 5, and the others always pass."""
    project.numbered(20)
    answering(server, w1="FP", w2="FFFP", w3="F")
    assert project.run(*SAVE).ret == 0
    return project


def test_only_an_error_fails_a_run_that_saves(saved, server):
    assert len(server.calls) == 100
    assert [(row["passes"], row["samples"]) for row in map(stored(saved).get, ("r0", "r1", "r3"))] == [
        (5, 5),
        (4, 5),
        (0, 5),
    ]
    answering(server, w0="PE")
    assert saved.run(*SAVE, "-k", "r0").ret == 1
    assert stored(saved)["r0"]["passes"] == 5


def test_flaky_cases_pass_the_gate_and_only_failing_cases_are_asked_again(saved, server):
    asked = answering(server, w0="FFP", w1="FP", w2="F", w3="F")
    result = saved.run(*HOLD)
    assert result.ret == 0
    assert {word: count for word, count in asked.items() if count > 1} == {"w0": 6, "w1": 2}
    result.stdout.fnmatch_lines(
        [
            "*fewer than 15 samples of 17 passing cases*A deeper baseline would also see one that fails most*",
            "*r0[[]bot]: flaky: passed 5 of 5 before, 4 of 6 now",
            "*r2[[]bot]: flaky: passed 2 of 5 before, 0 of 1 now",
            "20 cases: 16 passed, 1 known failure, 3 failed by chance.",
            "Gate baseline passed: No case got worse. *1 already flaky*",
        ]
    )
    assert "Failed by chance (3)" in (saved.out / "summary.md").read_text("utf-8")


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_one_broken_case_is_confirmed_though_another_is_fixed(saved, server, flags):
    answering(server, w0="F")
    result = saved.run(*HOLD, *flags)
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == ["r0[bot]", "baseline"]
    assert "regressed, confirmed: passed 5 of 5 before, 0 of 11 now" in result.text
    assert "1 regressed, 1 fixed" in result.gate_text
    assert len(server.calls) == 30


def test_the_summary_says_each_thing_once_and_gives_no_empty_figure(project, server):
    project.numbered(1)
    assert "pass^" not in project.run(*SAVE).text
    answering(server, w0="F")
    result = project.run(*HOLD)
    assert result.stdout.lines.count("Regressed (1):") == 1
    assert "Regressed (1):" in result.junit.find(".//testcase[@name='baseline']/failure").text
    assert "was 100%, and is now 0%. With 1 case, that is not enough to show a general drop." in result.text
    assert "points over" not in result.text
    assert "The change is -100.0 points over 1 case." in project.run(*HOLD, "-v").text


def test_a_regression_is_confirmed_in_a_case_that_passed_four_of_five(saved, server):
    answering(server, w1="F")
    assert "regressed, confirmed: passed 4 of 5 before, 0 of 35 now" in saved.run(*HOLD).text


def test_when_many_cases_break_the_gate_counts_them_and_limits_further_samples(saved, server):
    server.script = lambda call: "broken"
    server.calls.clear()
    result = saved.run(*HOLD)
    assert result.ret == 1
    assert len(server.calls) <= 5 * 20
    result.stdout.fnmatch_lines(
        [
            "*: not confirmed: passed 5 of 5 before, 0 of 3 now",
            "Gate baseline FAILED: 18 cases got worse. 1? of them are not confirmed yet.",
            "Gate drop[[]bot] FAILED: The pass rate of bot dropped from 91% to 0%. That is too much to be chance.",
        ]
    )


def test_a_small_drop_in_many_cases_fails_the_drop_gate(saved, server):
    answering(server, **{f"w{number}": "FP" for number in range(4, 10)})
    result = saved.run(*HOLD)
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == ["drop[bot]"]


def test_a_failed_drop_gate_with_a_level_pass_rate_does_not_claim_a_drop(project, server):
    project.numbered(16)
    answering(server, **{f"w{number}": "F" for number in range(8)})
    project.run(*SAVE)
    answering(server, **{f"w{number}": "F" for number in range(8, 16)})
    assert "did not drop, but more cases got worse than chance can explain" in project.run(*HOLD).text


def test_a_budget_or_an_error_while_confirming_is_an_error(saved, server):
    answering(server, w0="F")
    result = saved.run(*HOLD, "-k", "r0", "--llm-max-calls=4")
    assert (result.ret, result.record["outcome"]) == (1, "ERROR")
    assert "asking again to confirm that ended in an error: bot: the budget is used up" in result.record["reason"]


def test_a_cached_reply_counts_as_one_sample(saved, server):
    """Neither the baseline's replies nor one failure can stand in for the samples that a verdict needs."""
    asked = answering(server, w0="F", w4="FP")
    assert saved.run(*HOLD, "--llm-cache=reuse").ret == 1
    assert (asked["w0"], asked["w4"], asked["w5"]) == (11, 3, 1)
    answering(server)
    for mode in ("reuse", "replay"):
        result = saved.run(*HOLD, f"--llm-cache={mode}")
        assert (result.ret, server.calls) == (1, [])
        result.stdout.fnmatch_lines(["*1 newly failing*1 failed by chance*", "*20 cases used replies from the cache*"])


def test_shards_confirm_alone_and_merge_into_one_verdict(saved, server, capsys):
    answering(server, w0="FP", w19="F")
    for name, selected, code in (("a", "not r19", 0), ("b", "r19", 1)):
        assert saved.run(*HOLD, "-k", selected).ret == code
        saved.out.rename(saved.path / name)
    assert main(["report", "a", *HOLD]) == 0
    assert main(["report", "a", "b", *HOLD]) == 1
    assert "regressed, confirmed: passed 5 of 5 before, 0 of 11 now" in capsys.readouterr().out


def test_a_flaky_result_does_not_hide_a_regression_of_the_same_case_in_another_run(project, server):
    project.numbered(1)
    project.run(*SAVE)
    for name, pattern in (("broken", "F"), ("flaky", "FP")):
        answering(server, w0=pattern)
        project.run(*HOLD)
        project.out.rename(project.path / name)
    assert [main(["report", *runs, *HOLD]) for runs in (["flaky"], ["broken", "flaky"], ["flaky", "broken"])] == [
        0,
        1,
        1,
    ]


def test_a_failure_that_was_never_asked_again_fails_the_gate(saved, server):
    answering(server, w0="F")
    saved.run("--llm-min-pass-rate=0")
    assert main(["report", "out", *HOLD]) == 1


def test_critical_and_xfail_cases_are_not_asked_again_and_each_model_uses_its_own_entries(project, server):
    cases = "[{id: a, prompt: q w0, critical: true}, {id: b, prompt: q w1, xfail: known}, {id: c, prompt: q w2}]"
    project.write("eval_a.yaml", f"expect: {{keywords: q}}\ncases: {cases}")
    other = "--llm-model=other=direct:other"
    project.run(*SAVE, other)
    server.calls.clear()
    server.script = lambda call: "broken" if call.model == "other" else call.prompt
    result = project.run(*HOLD, other)
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == [
        "a[other]",
        "c[other]",
        "baseline",
    ]
    assert Counter(call.prompt for call in server.calls if call.model == "other") == {"q w0": 1, "q w1": 1, "q w2": 8}


def test_a_known_failure_that_fails_another_check_is_confirmed(project, server):
    project.write("eval_a.yaml", "cases: [{id: a, prompt: q, expect: {keywords: never, forbidden: secret}}]")
    project.run(*SAVE)
    server.in_turn("the secret", "q")
    assert project.run(*HOLD).ret == 0
    server.in_turn("the secret")
    result = project.run(*HOLD)
    assert result.ret == 1
    assert "regressed, confirmed: the check `forbidden` passed 5 of 5 before, 0 of " in result.text


def test_the_rows_of_a_conversation_that_fail_together_are_one_piece_of_evidence(project, server):
    rows = [[f"r{number}", f"say w{number}", f"w{number}", "chat"] for number in range(6)]
    project.csv("eval_a.csv", ["ID", "Prompt", "Expected Keywords", "Conversation"], *rows)
    project.run(*SAVE)
    openings = ["derailed"]

    def script(call):
        if len(call.messages) == 1:
            return openings.pop() if openings else call.prompt
        return "derailed" if call.messages[1]["content"] == "derailed" else call.prompt

    server.script = script
    server.calls.clear()
    result = project.run(*HOLD)
    assert (result.ret, len(server.calls)) == (0, 18)
    assert "6 failed by chance" in result.text


def test_an_example_is_confirmed_by_asking_only_its_batch_again(project, server):
    draw_images(project.path / "data", A=10, B=10)
    write_suite(project, num_test_examples=16, batch_size=8, expect={"accuracy": 0.5})
    server.script = oracle
    project.run(*SAVE)
    garbled = ["no answers"]
    server.script = lambda call: garbled.pop() if garbled else oracle(call)
    server.calls.clear()
    assert project.run(*HOLD).ret == 0  # eight examples failed together, once
    assert len(server.calls) == 4
    batch = shown(server.calls[-1])
    server.script = lambda call: (always("A") if shown(call) == batch else oracle)(call)
    server.calls.clear()
    result = project.run(*HOLD)
    assert (result.ret, result.record["outcome"], len(server.calls)) == (1, "PASS", 11)
    result.stdout.fnmatch_lines(["*regressed, confirmed: the example `B/pic?.png` passed 5 of 5 before, 0 of 10 now"])


def test_a_baseline_with_too_few_samples_is_refused_with_the_fix(project, server):
    project.numbered(3)
    assert "3 cases got too few samples" in project.run(*SAVE, "--llm-repeat=1").text
    result = project.run(*HOLD)
    assert (result.ret, len(server.calls)) == (4, 3)
    assert "Run `pytest --llm-confirm --llm-save-baseline base.json`" in result.text


def test_one_entry_with_too_few_samples_is_not_left_unguarded(saved, server):
    answering(server)
    saved.run(*SAVE, "--llm-repeat=1", "-k", "r0")
    answering(server, w0="FP")
    assert saved.run(*HOLD).ret == 0
    answering(server, w0="F")
    result = saved.run(*HOLD)
    assert result.ret == 1
    assert "not confirmed: passed 1 of 1 before, 0 of 11 now; the baseline has too few samples" in result.text


def test_confirm_needs_a_baseline_unless_it_is_set_in_the_ini_file(project):
    project.numbered(1)
    assert "--llm-confirm needs" in project.run("--llm-confirm").text
    project.write("pytest.ini", "[pytest]\nllm_confirm = true")
    assert len(project.run().record["samples"]) == 1
    assert len(project.run("--llm-save-baseline=base.json").record["samples"]) == 5


def test_the_suggested_save_command_works_when_the_ini_file_sets_a_baseline(project):
    project.numbered(20)
    project.write("pytest.ini", "[pytest]\nllm_baseline = base.json\nllm_confirm = true")
    assert "with `-o llm_baseline=`" in project.run(*SAVE).text
    assert project.run(*SAVE, "-o", "llm_baseline=", "--llm-repeat=1").ret == 0
    assert "with `-o llm_baseline=`" in project.run().text


def test_a_regression_is_confirmed_in_a_case_that_passed_eight_of_ten(project, server):
    project.numbered(1)
    answering(server, w0="FFP")
    project.run(*SAVE, "--llm-repeat=10")
    answering(server, w0="F")
    assert "regressed, confirmed: passed 8 of 10 before" in project.run(*HOLD).text


def test_removing_the_checks_of_a_flaky_case_is_a_regression(project, server):
    project.numbered(2)
    answering(server, w0="FP")
    project.run(*SAVE)
    project.csv("eval_rows.csv", ["ID", "Prompt", "Expected Keywords"], ["r0", "say w0", ""], ["r1", "say w1", "w1"])
    result = project.run(*HOLD)
    assert result.ret == 1
    assert "regressed: it lost its checks" in result.text


def test_a_marked_test_that_skips_itself_is_not_asked_for_ever(project, server):
    project.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.llm_case
        def test_it(llm):
            text = llm("hello").text
            if text == "closed": pytest.skip()
            assert text == "hello"
        """,
    )
    project.run(*SAVE)
    server.in_turn("broken", "closed")
    server.calls.clear()
    result = project.run(*HOLD, "--llm-max-calls=50")
    assert (result.ret, len(server.calls)) == (1, 11)
    assert "not confirmed: passed 5 of 5 before, 0 of 1 now" in result.text
