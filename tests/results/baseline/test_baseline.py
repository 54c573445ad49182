"""--llm-save-baseline, --llm-baseline and --llm-alpha."""

import json

import pytest

from tests.support.scripted import Raw

SAVE, HOLD, ALPHA = "--llm-save-baseline=ci/base.json", "--llm-baseline=ci/base.json", "--llm-alpha=0.05"


def stored(project):
    return {row["id"]: row for row in json.loads((project.path / "ci/base.json").read_bytes())["cases"]}


def breaking(server, *numbers):
    server.script = lambda call: "broken" if int(call.prompt[5:]) in numbers else call.prompt


def suite(project, *ids, **keywords):
    rows = [[name, name, keywords.get(name, "yes")] for name in ids]
    project.csv("eval_a.csv", ["ID", "Prompt", "Expected Keywords"], *rows)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_each_case_is_classified_by_its_change_since_the_baseline(project, server, flags):
    server.script = lambda call: "no" if call.prompt in ("fixed", "known") else "yes, as before"
    suite(project, "same", "broke", "fixed", "known", "edited", "gone")
    project.run(SAVE)
    server.script = lambda call: "no, not now" if call.prompt in ("broke", "known") else "yes sir"
    suite(project, "added", "edited", "known", "fixed", "broke", "same", edited="sir")
    result = project.run(HOLD, *flags)
    assert result.ret == 1
    result.assert_outcomes(passed=4, failed=2, xfailed=1)
    assert "1 regressed, 1 fixed, 1 still failing, 1 unchanged, 1 new, 1 edited, 1 removed" in result.gate_text
    result.stdout.fnmatch_lines(["baseline: regressed; it was PASS", "  before: yes, as before", "reply:*no, not now"])


def test_the_file_is_sorted_versioned_and_relative_to_itself(project):
    suite(project, "b", "a", b="b")
    project.run(SAVE)
    first = (project.path / "ci/base.json").read_text()
    suite(project, "a", "b", b="b")
    project.run(SAVE)
    assert (project.path / "ci/base.json").read_text() == first
    assert first.startswith('{"format": 3, "cases": [\n{"suite": "../eval_a.csv", "id": "a", "model": "bot"')


def test_known_failures_are_tolerated_from_any_working_directory(project, monkeypatch):
    project.numbered(3, "evals/eval_rows.csv", failing=[1])
    project.run(SAVE)
    monkeypatch.chdir("evals")
    result = project.pytester.runpytest_inprocess("--llm-model=bot=direct:bot", "--llm-baseline=../ci/base.json")
    result.assert_outcomes(passed=3, xfailed=1)


@pytest.mark.parametrize("flags", [[], [ALPHA], ["--llm-min-pass-rate=0"]])
@pytest.mark.parametrize("change", [{"new": "never"}, {"r0": "never"}, {"r0": ""}], ids=["new", "edited", "unchecked"])
def test_failing_new_or_edited_cases_and_lost_checks_fail_the_run(project, server, change, flags):
    server.in_turn("yes")
    ids = [f"r{i}" for i in range(8)]
    suite(project, *ids)
    project.run(SAVE)
    suite(project, *ids, "new", **change)
    assert project.run(HOLD, *flags).ret == 1


def test_a_partial_run_updates_only_its_cases_and_an_error_keeps_the_old_entry(project, server):
    project.numbered(4)
    project.run(SAVE)
    server.script = lambda call: {"say w0": "broken", "say w1": Raw(400)}.get(call.prompt, call.prompt)
    result = project.run(SAVE, "-k", "not r3")
    assert (
        "1 case got worse, and the new baseline allows these failures: eval_rows.csv::r0[bot] (PASS → FAIL)"
        in result.text
    )
    assert [row["outcome"] for row in stored(project).values()] == ["FAIL", "PASS", "PASS", "PASS"]
    result = project.run(HOLD, "-k", "r0")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Gate baseline passed (not all cases ran): No case got worse. *"])
    assert "0 removed" in result.gate_text


def test_a_whole_run_drops_removed_cases(project):
    project.numbered(3)
    project.run(SAVE)
    project.numbered(2)
    project.run(SAVE)
    assert list(stored(project)) == ["r0", "r1"]


def test_a_failed_run_never_overwrites_its_own_baseline(project, server):
    project.numbered(2)
    project.run(SAVE)
    breaking(server, 0)
    assert "The baseline was not updated" in project.run(SAVE, HOLD).text
    assert stored(project)["r0"]["outcome"] == "PASS"


def test_one_models_baseline_is_used_for_another_model(project, server):
    project.numbered(2, failing=[0])
    project.run(SAVE)
    result = project.run(HOLD, model="next=direct:next")
    assert result.ret == 0
    assert "next were compared with the baseline of bot" in result.text
    breaking(server, 1)
    assert "1 regressed" in project.run(HOLD, model="next=direct:next").gate_text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such baseline"),
        ('{"format": 1, "cases": [\nHEAD', "base.json:2: this baseline cannot be read"),
        ('{"format": 1, "cases": [{"suite": "a"}]}', "this baseline cannot be read"),
        ('{"format": 99}', "baseline format 99"),
        ('{"format": 1, "cases": []}', "matches none of the selected cases"),
    ],
)
def test_an_unusable_baseline_stops_the_run_before_any_call(project, server, content, message):
    project.numbered(1)
    if content:
        project.write("ci/base.json", content)
    result = project.run(HOLD)
    assert (result.ret, server.calls) == (4, [])
    assert message in result.text


def test_saving_never_overwrites_some_other_file(project, server):
    project.numbered(1)
    mine = project.write("ci/base.json", '{"mine": true}')
    assert (project.run(SAVE).ret, mine.read_text(), server.calls) == (4, '{"mine": true}', [])


def test_alpha_tolerates_noise_and_fails_on_a_real_drop(project, server):
    project.numbered(20)
    project.run(SAVE)
    breaking(server, 0, 1, 2, 3)
    result = project.run(HOLD, ALPHA)
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        ["*always failing (4):", "*was 100%, and is now 80%. With 20 cases, that is not enough to show a general drop."]
    )
    breaking(server, 0, 1, 2, 3, 4)
    result = project.run(HOLD, ALPHA)
    assert result.ret == 1
    assert [name for name, kind in result.junit_kinds.items() if kind == "failure"] == ["drop[bot]"]


def test_alpha_is_divided_among_the_models(project, server):
    project.numbered(20)
    project.run(SAVE, "--llm-model=direct:other")
    breaking(server, 0, 1, 2, 3, 4)  # a chance of 1/32: below 0.05, above 0.025
    assert project.run(HOLD, ALPHA, "--llm-model=direct:other").ret == 0


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_a_suite_too_small_for_alpha_is_refused(project, server, flags):
    project.numbered(4)
    project.run(SAVE)
    result = project.run(HOLD, ALPHA, *flags)
    assert result.ret != 0
    assert "At alpha 0.05, at least 5 are needed" in result.text
    assert len(server.calls) == 4


def test_last_failed_reruns_every_case_after_a_drop(project, server):
    project.numbered(12)
    project.run(SAVE)
    breaking(server, *range(6))
    broken = server.script
    server.script = lambda call: Raw(400) if call.prompt == "say w11" else broken(call)
    project.run(HOLD, ALPHA)
    server.script = broken
    result = project.run(HOLD, ALPHA, "--lf")
    assert (result.ret, len(result.records)) == (1, 12)
    assert "the `drop` gate checks their total" in result.text


def test_a_skipped_case_of_the_baseline_makes_the_gate_partial(project):
    cases = "expect: {keywords: q*}\ncases: [{id: a, prompt: qa}, {id: b, prompt: qb%s}]"
    project.write("eval_a.yaml", cases % "")
    project.run(SAVE)
    project.write("eval_a.yaml", cases % ", skip: later")
    project.run(HOLD).stdout.fnmatch_lines(
        ["*skipped 1 case of the baseline.", "Gate baseline passed (not all cases ran)*"]
    )


@pytest.mark.parametrize("name", ["eval_rows.csv", "."])
def test_a_suite_or_a_folder_in_the_place_of_a_baseline_is_not_called_damaged(project, name):
    before = project.numbered(1).read_bytes()
    result = project.run(f"--llm-save-baseline={name}")
    assert result.ret == 4 and "such as baseline.json" in result.text and "delete" not in result.text
    assert (project.path / "eval_rows.csv").read_bytes() == before
