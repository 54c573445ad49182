"""Runs that went wrong must not pass, or leave an old passing report behind."""

import errno
import os
import sys

import openpyxl
import pytest

from pytest_llmeval.cli import main
from tests.support.scripted import Raw

SAVE, HOLD = "--llm-save-baseline=base.json", "--llm-baseline=base.json"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("eval_a.csv", "Alpha,Beta\nx,y\n", []),
        ("eval_a.csv", POINTER, ["-n", "2"]),
        ("eval_b.yaml", POINTER, []),
        ("eval_b.yaml", "tests: [x]", ["-k", "r0"]),
    ],
)
def test_an_unreadable_baselined_suite_fails_the_run(project, name, text, flags):
    project.numbered(1, "evals/eval_a.csv")
    project.write("evals/eval_b.yaml", "cases: [{prompt: hi, expect: {keywords: hi}}]")
    project.run(SAVE)
    project.write(f"evals/{name}", text)
    result = project.run("evals", HOLD, *flags)
    assert result.ret in (1, 2)
    assert f"ERROR collecting evals/{name}" in result.text


def test_an_unreadable_baselined_suite_fails_a_run_that_also_has_unit_tests(project):
    project.numbered(1)
    project.run(SAVE)
    project.write("eval_rows.csv", POINTER)
    project.write("test_unit.py", "def test_it(): pass")
    project.write("pytest.ini", "[pytest]\nllm_baseline = base.json")
    assert project.run().ret == 2
    assert project.run("test_unit.py").ret == 0


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_dangling_link_to_a_baselined_suite_fails_the_run(project):
    project.numbered(1)
    linked = project.numbered(1, "store/rows.csv")
    (project.path / "eval_linked.csv").symlink_to(linked)
    project.run(SAVE)
    linked.unlink()
    result = project.run(HOLD)
    assert result.ret == 1
    assert "eval_linked.csv is a link that leads nowhere" in result.text


@pytest.mark.parametrize("is_hidden", [False, True])
def test_an_unreadable_baselined_sheet_of_a_workbook_fails_the_run(project, is_hidden):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Second")):
        sheet.append(["Prompt", "Expected Keywords"])
        sheet.append(["hi", "hi"])
    book.save(project.path / "eval_a.xlsx")
    project.run(SAVE)
    if is_hidden:
        book["Second"].sheet_state = "hidden"
    else:
        book["Second"]["A1"], book["Second"]["B1"] = "Alpha", "Beta"
    book.save(project.path / "eval_a.xlsx")
    result = project.run(HOLD)
    assert result.ret == 2
    assert "the baseline has its cases" in result.text


@pytest.mark.parametrize(
    "death", ["--no-such-flag", "--llm-repeat=x", "-knothing", "--llm-baseline=missing.json", "kill"]
)
def test_a_rerun_that_dies_early_leaves_no_old_verdict(project, death, capsys):
    project.numbered(1)
    project.run()
    if death == "kill":
        project.write("conftest.py", "import os; os._exit(9)")
        project.pytester.runpytest_subprocess("--llm-out=out")
    else:
        project.pytester.runpytest_inprocess("--llm-model=direct:bot", "--llm-out=out", death)
    assert not any((project.out / name).exists() for name in ("summary.md", "report.html", "results.jsonl"))
    assert main(["report", "out"]) == 2
    assert "the last run here ended before its first result" in capsys.readouterr().err


def test_other_runs_leave_the_folder_as_it_was_and_a_rerun_leaves_no_backup(project):
    project.numbered(1)
    project.write("test_unit.py", "def test_it(): pass")
    project.run()
    before = sorted(project.out.iterdir())
    for flag in ("--collect-only", "--markers", "test_unit.py", "eval_rows.csv"):
        project.pytester.runpytest_inprocess("-o", "llm_model=direct:bot", "--llm-out=out", flag)
        assert sorted(project.out.iterdir()) == before


@pytest.mark.parametrize("flags", [[], ["--llm-min-pass-rate=0.5"]])
def test_pytest_exit_with_code_0_does_not_pass_a_run_that_was_cut_short(project, flags):
    project.numbered(1)
    project.write("test_z.py", "import pytest\ndef test_z(llm): pytest.exit('enough', returncode=0)")
    result = project.run(*flags)
    assert result.ret == 1
    assert "PASSED" not in result.text


def test_a_missing_shard_of_whole_files_shows_as_partial(project, capsys):
    for name in "abc":
        project.numbered(2, f"evals/eval_{name}.csv")
    for name in "abc":
        project.run(f"evals/eval_{name}.csv")
        project.out.rename(project.path / name)
    for shards, is_partial in (("ab", True), ("abc", False)):
        capsys.readouterr()
        main(["report", *shards, "--llm-min-pass-rate=1"])
        assert ("passed (not all cases ran)" in capsys.readouterr().out) == is_partial


def test_last_failed_reruns_a_case_that_lost_its_checks_beside_an_error(project, server):
    project.numbered(3)
    project.run(SAVE)
    project.csv("eval_rows.csv", ["ID", "Prompt", "Expected Keywords"], ["r0", "say w0", ""], ["r1", "say w1", "w1"])
    server.script = lambda call: Raw(400) if call.prompt == "say w1" else call.prompt
    project.run(HOLD)
    server.script = lambda call: call.prompt
    assert project.run(HOLD, "--lf").ret == 1


def test_a_critical_case_with_no_checks_is_named(project):
    project.write("eval_a.yaml", "cases: [{id: a, prompt: a, critical: true}, {prompt: b, expect: {keywords: b}}]")
    project.run().stdout.fnmatch_lines(["Warning: These `critical` cases have no checks*eval_a.yaml::a[[]bot]*"])


def test_a_models_gate_counts_only_its_own_errors_and_other_failures_are_named(project, server):
    project.numbered(2)
    project.write("test_unit.py", "def test_sums(): assert 1 + 1 == 3")
    server.script = lambda call: Raw(400) if call.model == "down" else call.prompt
    result = project.run("--llm-min-pass-rate=1", "--llm-model=down=direct:down")
    assert (result.junit_kinds["pass_rate[bot]"], result.junit_kinds["pass_rate[down]"]) == ("passed", "failure")
    result.stdout.fnmatch_lines(
        ["FAILED: Some cases ended in an error. test_unit.py::test_sums failed outside the cases."]
    )


@pytest.mark.parametrize(
    "flags", [["--llm-out=file/out"], ["--llm-out=file", "-n", "2"], ["--llm-save-baseline=file/base.json"]]
)
def test_an_unwritable_output_path_is_refused_before_any_call(project, server, flags):
    project.numbered(1)
    project.write("file", "not a folder")
    result = project.pytester.runpytest_inprocess("--llm-model=direct:bot", *flags)
    assert result.ret != 0 and not server.calls
    text = result.stdout.str() + result.stderr.str()
    assert "cannot write results" in text or "the baseline cannot be written" in text
    assert "Traceback" not in text


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_disk_that_fills_up_ends_in_a_message(project):
    project.numbered(30)
    project.write("conftest.py", "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))")
    arguments = ("--llm-model=direct:bot", "--llm-out=out", "--junitxml=junit.xml", "-q")
    result = project.pytester.runpytest_subprocess(*arguments)
    text = result.stdout.str() + result.stderr.str()
    assert result.ret == 4 and "Traceback" not in text
    assert f"out: {os.strerror(errno.EFBIG)}. Make room there" in text


@pytest.mark.parametrize("refused", [["replace"], ["symlink_to"], ["symlink_to", "rename", "copytree"]])
def test_latest_is_never_stale_when_links_behave_as_on_windows(project, monkeypatch, server, refused):
    project.numbered(1)
    project.pytester.runpytest_inprocess("--llm-model=direct:bot")
    latest, kind = project.path / "llmeval-out/latest", type(project.path)

    def refusing(original):
        def method(*args, **options):
            if any(str(argument) == str(latest) for argument in args):
                raise PermissionError(errno.EACCES, "Access is denied")
            return original(*args, **options)

        return method

    for name in refused:
        owner = sys.modules["shutil"] if name == "copytree" else kind
        monkeypatch.setattr(owner, name, refusing(getattr(owner, name)))
    server.in_turn("second")
    result = project.pytester.runpytest_inprocess("--llm-model=direct:bot")
    if "copytree" in refused:
        assert not latest.exists()
        result.stdout.fnmatch_lines(["Warning: *latest could not be replaced: Access is denied. This run is in *"])
    else:
        assert "second" in (latest / "results.jsonl").read_text("utf-8")
