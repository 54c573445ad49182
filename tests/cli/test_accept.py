"""`llmeval accept`, and suites under a new name."""

import json
import re
import shlex
import shutil

import openpyxl
import pytest

from pytest_llmeval.cli import main
from tests.support.scripted import Raw

SAVE = ("--llm-confirm", "--llm-save-baseline=base.json", "--llm-repeat=5")
HOLD = ("--llm-confirm", "--llm-baseline=base.json")
ACCEPT = ["accept", "out", "--llm-baseline=base.json"]


def counts(project):
    rows = json.loads((project.path / "base.json").read_bytes())["cases"]
    return {row["id"]: (row["passes"], row["samples"]) for row in rows}


@pytest.fixture
def changed(project, server):
    """A run in which r0 broke, r1 was flaky, r2 was an ERROR, r3 was fixed and r7 was removed."""
    project.numbered(8)
    server.script = lambda call: "no" if call.prompt == "say w3" else call.prompt
    project.run(*SAVE)
    project.numbered(7)
    once = {"say w1": "no"}
    always = {"say w0": "no", "say w2": Raw(400)}
    server.script = lambda call: always.get(call.prompt) or once.pop(call.prompt, call.prompt)
    project.run(*HOLD)
    server.calls.clear()
    return project


def test_accept_takes_real_changes_and_leaves_out_flaky_cases_and_errors(changed, server, capsys):
    capsys.readouterr()
    assert main(ACCEPT) == 0
    assert not server.calls
    assert counts(changed) == {"r0": (0, 9), "r3": (1, 1)} | {f"r{number}": (5, 5) for number in (1, 2, 4, 5, 6)}
    pytest.LineMatcher(capsys.readouterr().out.splitlines()).fnmatch_lines(
        [
            "Accepted (3):",
            "Not accepted*error*",
            "*r2[[]bot]",
            "*now have too few samples*(1):",
            "*r3[[]bot]",
            "Run `pytest*",
        ]
    )
    assert changed.run(*HOLD, "-k", "not r2").ret == 0


def test_accept_from_another_folder_finds_the_suites_or_refuses(changed, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    baseline, before = f"--llm-baseline={changed.path / 'base.json'}", counts(changed)
    shutil.copytree(changed.out, "downloaded")
    assert main(["accept", "downloaded", baseline]) == 2
    assert "--rootdir" in capsys.readouterr().err
    assert counts(changed) == before
    assert main(["accept", str(changed.out), baseline]) == 0
    assert "Accepted (3)" in capsys.readouterr().out


def test_accept_selects_cases_with_k_as_pytest_does(changed):
    assert main([*ACCEPT, "-k", "(R0 or r3) and not r3[bot]"]) == 0
    assert [counts(changed)[name] for name in ("r0", "r3", "r7")] == [(0, 9), (0, 5), (5, 5)]
    before = counts(changed)
    for expression in ("nothing", "r0 r3", "r0 and"):
        assert main([*ACCEPT, "-k", expression]) == 2
    assert counts(changed) == before


@pytest.mark.parametrize("has_neighbour", [False, True])
def test_a_renamed_suite_gets_the_command_that_moves_its_entries(project, has_neighbour):
    old = project.numbered(3, failing=[1])
    if has_neighbour:
        project.write("eval_other.yaml", "cases: [{prompt: hi, expect: {keywords: hi}}]")
    project.run(*SAVE)
    book = openpyxl.Workbook()
    book.active.title = "My cases"
    for line in old.read_text("utf-8").splitlines():
        book.active.append(line.split(","))
    book.save(project.path / "eval_new.xlsx")
    old.unlink()
    result = project.run(*HOLD)
    assert result.ret != 0 and "OLD=NEW" not in result.text
    assert main(ACCEPT) == 2
    command = re.search(r"update the baseline with `llmeval (.*)`", result.text)[1]
    assert main(shlex.split(command)) == 0
    result = project.run(*HOLD)
    assert result.ret == 0
    assert "1 still failing" in result.gate_text and "0 new, 0 edited, 0 removed" in result.gate_text
