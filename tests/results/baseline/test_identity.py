"""A result is compared only with the entry of the same case, under the same judge, and no suite goes missing."""

import json

import pytest

from pytest_llmeval.cli import main

SAVE, HOLD = "--llm-save-baseline=base.json", "--llm-baseline=base.json"


def entries(project):
    return json.loads((project.path / "base.json").read_bytes())["cases"]


@pytest.mark.parametrize("flags", [[], ["--llm-confirm"]])
def test_rows_with_one_prompt_and_no_id_keep_their_own_entries(project, monkeypatch, capsys, flags):
    source = "import os\ndef bot(prompt, vars): return 'no' if vars['Country'] in os.environ['BROKEN'] else 'yes'"
    project.write("mybot.py", source)

    def run(countries, broken, flag=HOLD):
        project.csv("eval_a.csv", ["Prompt", "Country", "Keywords"], *(["hi", c, "yes"] for c in countries.split()))
        monkeypatch.setenv("BROKEN", broken)
        return project.run(flag, *flags, model="python:mybot:bot")

    run("UK DE FR", "UK", SAVE)
    saved = entries(project)
    project.out.rename(project.path / "first")
    assert run("FR DE UK", "UK").ret == 0
    main(["compare", "first", "out"])
    assert "0 regressed, 0 fixed, 0 reply changed, 1 still failing" in capsys.readouterr().out
    run("FR DE UK", "UK", SAVE)
    assert entries(project) == saved
    assert "1 regressed, 0 fixed, 0 still failing, 0 unchanged, 0 new, 0 edited, 2 removed" in run("DE", "DE").gate_text
    assert run("IT UK DE", "IT UK").ret == 1


def test_cases_under_another_judge_are_neither_regressed_nor_unchanged(project, server):
    cases = "[{prompt: a, expect: {rubric: Is polite.}}, {prompt: b, expect: {keywords: b}}]"
    project.write("eval_a.yaml", f"judge_controls: 'off'\ncases: {cases}")
    server.script = lambda call: "b" if call.model == "bot" else json.dumps({"reason": "r", "pass": call.model != "no"})
    project.run(SAVE, "--llm-judge=direct:yes")
    assert "2 unchanged" in project.run(HOLD, "--llm-judge=renamed=direct:yes").gate_text
    for judge, code in (("lenient", 0), ("no", 1)):
        result = project.run(HOLD, f"--llm-judge=direct:{judge}")
        assert result.ret == code and f"another judge for 1 case: it was yes, and is now {judge}." in result.text
        assert "0 regressed, 0 fixed, 0 still failing, 1 unchanged" in result.gate_text
        assert code or "passed: 1 case cannot be compared, because the judge has changed" in result.text


def test_a_suite_that_has_vanished_fails_the_run_until_that_is_accepted(project):
    project.numbered(1)
    other = project.numbered(1, "eval_safety.csv")
    project.run(SAVE)
    other.rename(other.with_name("evals_safety.csv"))
    result = project.run(HOLD)
    assert result.ret == 1 and "eval_safety.csv is in the baseline, but it no longer exists" in result.text
    assert main(["accept", "out", HOLD]) == 0
    assert project.run(HOLD).ret == 0


def test_a_merged_report_fails_without_one_of_its_shards(project, capsys):
    # The two options of pytest-split, which tests/integrations runs for real.
    conftest = """
        def pytest_addoption(parser):
            for name in ("--splits", "--group"):
                parser.addoption(name, type=int)
        def pytest_collection_modifyitems(config, items):
            items[:] = items[(config.option.group or 1) - 1 :: config.option.splits]
    """
    project.write("conftest.py", conftest)
    project.numbered(2)
    for group in (1, 2):
        project.run("--splits=2", f"--group={group}")
        project.out.rename(project.path / f"shard{group}")
    assert (main(["report", "shard1", "shard2"]), main(["report", "shard1"])) == (0, 1)
    assert "no results were given for shard 2" in capsys.readouterr().out
    project.numbered(1, "eval_other.csv")
    project.run(SAVE)
    assert main(["report", "shard1", "shard2", HOLD]) == 1
    assert "eval_other.csv is in the baseline, but no results were given for it" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [[], ["--llm-confirm"]])
def test_a_run_in_which_nothing_passes_is_not_saved(project, server, flags):
    project.write("eval_a.yaml", "expect: {keywords: q*, forbidden: secret}\ncases: [{prompt: qa}, {prompt: qb}]")
    project.run(SAVE, *flags)
    before = entries(project)
    server.in_turn("Sorry, the service is unavailable.")
    for file in ("base.json", "new.json"):
        result = project.run(f"--llm-save-baseline={file}", *flags)
        assert result.ret == 1 and "not saved, because no case passed" in result.text
    assert entries(project) == before and not (project.path / "new.json").exists()


def test_saving_keeps_a_baseline_that_is_a_symbolic_link(project):
    project.numbered(1)
    project.run("--llm-save-baseline=shared.json")
    (project.path / "base.json").symlink_to("shared.json")
    project.numbered(2)
    project.run(SAVE)
    assert (project.path / "base.json").is_symlink() and len(entries(project)) == 2


def test_an_old_baseline_that_lists_no_keywords_gives_no_false_regression(project, server):
    cases = "[{id: a, prompt: red, expect: {keywords: [red, blue], forbidden: [x, y]}}, {id: b, prompt: ok}]"
    project.write("eval_a.yaml", f"expect: {{words: {{max: 9}}}}\ncases: {cases}")
    project.run(SAVE)
    server.in_turn("green")
    assert "`keywords: red` passed before" in project.run(HOLD).text
    old = [
        entry
        | {"question": "", "shared": "", "checks": {name: n for name, n in entry["checks"].items() if ":" not in name}}
        for entry in entries(project)
    ]
    project.write("base.json", json.dumps({"format": 2, "cases": old}))
    assert project.run(HOLD).ret == 0
    server.in_turn("red x")
    assert project.run(HOLD).ret == 1


def test_marked_tests_that_stop_before_their_last_assert_are_named(project):
    source = """
        import pytest
        pytestmark = pytest.mark.llm_case
        def test_first(llm):
            reply = llm("a").expect(keywords="b")
            assert "secret" not in reply.text
        def test_loop(llm):
            for word in ("b", "a"):
                assert word in llm("a").text
        def test_last(llm):
            assert "a" in llm("a").text
            assert all(
                word in llm("a").text for word in "b"
            )
        def test_passes(llm):
            assert llm("a").text
    """
    project.write("test_it.py", source)
    project.run(SAVE)
    result = project.run(HOLD)
    lines = ["*later asserts never run (2):", "*test_first* stops at test_it.py:4", "*test_loop* stops at test_it.py:8"]
    result.stdout.fnmatch_lines(lines, consecutive=True)
    assert "cannot guard 3 of 4 cases: 3 known to fail" in result.text


def test_compare_sees_a_changed_reply_beside_an_error_and_a_newly_failing_check(project, server, capsys):
    project.write("checks.py", "def broken(exchange): raise ValueError")
    checks = ["{python: 'checks:broken'}", "{keywords: never, forbidden: secret}"]
    project.write("eval_a.yaml", f"cases: [{{prompt: a, expect: {checks[0]}}}, {{prompt: b, expect: {checks[1]}}}]")
    project.run()
    project.out.rename(project.path / "first")
    server.in_turn("a secret")
    project.run()
    main(["compare", "first", "out"])
    assert "1 regressed, 0 fixed, 2 reply changed, 0 still failing" in capsys.readouterr().out
