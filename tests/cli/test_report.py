"""`llmeval report`: shards become one verdict."""

import pytest

from pytest_llmeval.cli import main


@pytest.fixture
def shards(project):
    project.numbered(4, failing=[3])
    for name, selected in (("a", "r0 or r1"), ("b", "r2 or r3")):
        project.run("-k", selected, "--llm-min-pass-rate=0")
        project.out.rename(project.path / name)
    return project


def test_shards_merge_into_one_verdict_and_one_set_of_reports(shards, capsys):
    assert main(["report", "a", "b/results.jsonl", "--llm-min-pass-rate=0.75", "--llm-out=all"]) == 0
    assert "Gate pass_rate[bot] passed: bot passed 3 of 4" in capsys.readouterr().out
    assert all(f"say w{i}" in (shards.path / "all/eval_rows.results.csv").read_text("utf-8") for i in range(4))
    assert main(["report", "a", "b", "--llm-min-pass-rate=0.8"]) == 1
    assert main(["report", "a", "b"]) == 1
    assert "Give the same flags here" in capsys.readouterr().out


def test_a_missing_shard_makes_the_gate_partial(shards, capsys):
    main(["report", "a", "--llm-min-pass-rate=0.75"])
    assert "passed (not all cases ran)" in capsys.readouterr().out


def test_report_saves_a_baseline_and_compares_with_it(shards):
    main(["report", "a", "b", "--llm-save-baseline=base.json"])
    assert main(["report", "a", "b", "--llm-baseline=base.json"]) == 0
    assert shards.run("--llm-baseline=base.json").ret == 0


def test_a_cut_off_file_opens_but_never_passes(shards, capsys):
    path = shards.path / "a/results.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    assert main(["report", "a", "--llm-out=rebuilt"]) == 1
    assert "stopped before the end" in capsys.readouterr().out
    assert "say w0" in (shards.path / "rebuilt/results.jsonl").read_text()


def test_a_later_pass_hides_no_failure(shards, server):
    server.in_turn("absent")
    shards.run("-k", "r3")
    assert main(["report", "b", "out"]) == 1


def test_a_newer_format_is_refused_by_name(shards, capsys):
    shards.write("new.jsonl", '{"format": 7}\n')
    assert main(["report", "new.jsonl"]) == 2
    assert "new.jsonl:1: this is results format 7" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "results.jsonl", "--llm-min-pass-rate=90"],
        ["calibrate", "labels.csv", "--llm-retries=-1"],
        ["experiment", "eval_a.yaml", "--llm-concurrency=0"],
    ],
)
def test_a_command_validates_flags_as_pytest_does(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert f"{arguments[-1].partition('=')[0]}: must be" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["out", "rebuilt"])
def test_report_keeps_the_results_that_a_later_resume_needs(project, server, folder):
    project.numbered(3)
    project.run()
    project.out.rename(project.path / "first")
    project.run("--llm-resume=first", "-k", "r0")
    assert main(["report", "out", f"--llm-out={folder}"]) == 0
    (project.path / folder).rename(project.path / "second")
    server.calls.clear()
    assert len(project.run("--llm-resume=second").records) == 3
    assert not server.calls
