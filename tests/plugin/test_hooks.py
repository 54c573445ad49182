"""The hooks, through the example package, installed as its metadata says."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support.paths import ROOT

EXAMPLE = ROOT / "example_suites/extension"


@pytest.fixture
def extended(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    described = tomllib.loads((project.path / "pyproject.toml").read_text("utf-8"))["project"]
    ((name, module),) = described["entry-points"]["pytest11"].items()
    project.write("faq-1.dist-info/METADATA", f"Name: faq\nVersion: 1\nRequires-Dist: {described['dependencies'][0]}\n")
    project.write("faq-1.dist-info/entry_points.txt", f"[pytest11]\n{name} = {module}\n")
    return project


def test_a_package_adds_a_check_and_a_target_type(extended):
    extended.write(
        "eval_more.yaml", "cases: [{id: out, prompt: How do I return a bike, expect: {links_within: other.example}}]"
    )
    assert extended.run(model="faq:faq.csv", subprocess=True).outcomes == {"returns": "PASS", "out": "FAIL"}


def test_llmeval_command_sees_added_checks_and_target_types(extended):
    command = [sys.executable, "-c", "from pytest_llmeval.cli import main; main(['schema'])"]
    definitions = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["$defs"]
    assert "links_within" in definitions["checks"]["properties"]
    assert "faq" in definitions["target"]["properties"]["type"]["enum"]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("[CheckType('mine', lambda value, setup: lambda exchange: True)]", "It must return Verdict"),
        ("[CheckType('mine', lambda value, setup: lambda exchange: 1 / 0)]", "the check raised ZeroDivisionError"),
        ("[CheckType('keywords', None)]", "adds `keywords`, but that name is taken"),
        ("'mine'", "must return a list of CheckType"),
    ],
)
def test_a_broken_extension_never_passes(project, returned, message):
    project.write(
        "conftest.py", f"from pytest_llmeval import CheckType\ndef pytest_llmeval_checks(): return {returned}"
    )
    project.write("eval_a.yaml", "cases: [{prompt: x, expect: {not: {mine: 1}}}]")
    result = project.run()
    assert result.ret != 0
    assert message in result.text


def test_an_added_check_works_in_a_sheet_and_in_expect(project):
    name = "max_tool_calls"
    project.write(
        "conftest.py",
        f"""
        from pytest_llmeval import CheckType, Verdict

        def build(limit, setup):
            return lambda exchange: Verdict(limit == 2, f"mine saw {{limit!r}}", data={{"calls": ["lookup"]}})

        def pytest_llmeval_checks():
            return [CheckType("{name}", build, schema={{"type": "integer"}})]
        """,
    )
    project.write("llmeval.yaml", f"columns: {{{name}: Limit}}")
    project.write("eval_a.csv", "Prompt,Limit\nx,2\ny,3\n")
    project.write("test_a.py", f"def test_it(llm): llm('x').expect({name}=2)")
    result = project.run()
    result.assert_outcomes(passed=2, failed=1)
    assert "mine saw 3" in result.text
