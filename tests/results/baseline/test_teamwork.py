"""A baseline that several people change: merges, renamed tests and edited checks."""

import json
import shutil
import subprocess

import pytest

from pytest_llmeval.cli import main

SAVE, COMPARE = "--llm-save-baseline=base.json", "--llm-baseline=base.json"
HEADER = ["ID", "Prompt", "Expected Keywords", "Forbidden Keywords"]


def stored(project):
    return {row["id"]: row["passes"] for row in json.loads((project.path / "base.json").read_bytes())["cases"]}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(("style", "kept"), [([], 1), (["--diff3"], 0)], ids=["merge", "diff3"])
def test_one_command_resolves_a_conflict_between_two_branches(project, capsys, style, kept):
    """Their branch also accepts that `b` fails. Only diff3 shows which branch changed that entry."""
    versions = {"old.json": {"b": 1}, "base.json": {"b": 1, "ours": 1}, "theirs.json": {"b": 0, "theirs": 1}}
    for name, cases in versions.items():
        shared = {"suite": "eval_a.csv", "model": "bot", "outcome": "PASS", "samples": 1, "fingerprint": "f"}
        lines = ",\n".join(json.dumps({"id": id, "passes": passes, **shared}) for id, passes in cases.items())
        project.write(name, f'{{"format": 2, "cases": [\n{lines}\n]}}\n')
    merge = subprocess.run(["git", "merge-file", *style, "base.json", "old.json", "theirs.json"], cwd=project.path)
    assert merge.returncode == 1
    refused = project.run(COMPARE)
    assert refused.ret == 4
    assert "merge conflict markers" in refused.text
    assert "`llmeval accept --llm-baseline base.json --resolve`" in refused.text
    assert main(["accept", COMPARE, "--resolve"]) == 0
    assert stored(project) == {"b": kept, "ours": 1, "theirs": 1}
    assert ("eval_a.csv::b[bot]" in capsys.readouterr().out) == bool(kept)
    assert main(["accept", COMPARE, "--resolve"]) == 2


def test_a_renamed_python_test_is_carried_over_with_its_parameters(project):
    source = """
        import pytest
        @pytest.mark.llm_case
        @pytest.mark.parametrize("word", ["a", "b"])
        def test_NAME(llm, word):
            assert llm(word).text == "a"
        @pytest.mark.llm_case
        def test_old_too(llm):
            assert llm("x").text == "x"
        """
    project.write("test_it.py", source.replace("NAME", "old"))
    project.run(SAVE)
    project.write("test_it.py", source.replace("NAME", "newer"))
    names = ["test_it.py::test_old", "test_it.py::test_newer"]
    result = project.run(COMPARE)
    assert result.ret == 1
    assert f"--renamed {' '.join(names)}`" in result.text
    assert main(["accept", "out", COMPARE]) == 2  # which would lose the old samples
    assert main(["accept", COMPARE, "--renamed", *names]) == 0
    assert stored(project) == {"test_newer[a]": 1, "test_newer[b]": 0, "test_old_too": 1}
    assert project.run(COMPARE).ret == 0


def test_edited_and_removed_checks_are_named(project):
    project.csv("eval_a.csv", HEADER, *([name, "say a", "a", "secret"] for name in ("kept", "weaker", "gone")))
    project.run(SAVE)
    project.csv("eval_a.csv", HEADER, ["kept", "say a", "a", "secret"], ["weaker", "say a", "a", ""])
    result = project.run(COMPARE)
    assert result.ret == 0
    result.stdout.fnmatch_lines(['*weaker[[]bot]: PASS; its checks were edited. No longer checked: "forbidden"*'])
    edited = (project.out / "summary.md").read_text("utf-8").partition("### Edited or removed tests (2)")[2]
    assert "- `weaker` on `bot`" in edited and "its checks were edited" in edited
    assert "- `eval_a.csv::gone`: removed" in edited


def test_inserting_a_parameter_leaves_the_others_unchanged(project):
    source = """
        import pytest
        @pytest.mark.llm_case
        @pytest.mark.parametrize("case", [NEW {"word": "a"}, {"word": "known failure"}])
        def test_it(llm, case):
            assert len(llm(case["word"]).text) == 1
        """
    project.write("test_it.py", source.replace("NEW", ""))
    project.run(SAVE)
    project.write("test_it.py", source.replace("NEW", '{"word": "b"},'))
    result = project.run(COMPARE)
    assert result.ret == 0
    assert "1 still failing, 1 unchanged, 1 new, 0 edited, 0 removed" in result.gate_text
    assert main(["accept", "out", COMPARE]) == 0
    assert "1 still failing, 2 unchanged, 0 new, 0 edited, 0 removed" in project.run(COMPARE).gate_text
