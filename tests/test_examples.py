"""The example suites run, here against a scripted bot. `make demo` runs the quickstart on a real model."""

import shutil

import pytest

from tests.support.paths import ROOT

EXAMPLES = ROOT / "example_suites"
# These have tests of their own.
ELSEWHERE = {"agent", "chatbots", "classification", "extension", "metrics"}


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.iterdir() if path.is_dir()} - ELSEWHERE))
def test_it_is_collected_and_judged_without_an_error_or_a_warning(project, name):
    shutil.copytree(EXAMPLES / name, project.path / name)
    result = project.run(name)
    assert set(result.outcomes.values()) in ({"PASS", "FAIL"}, {"PASS"}, {"FAIL"}), result.text
    assert not any(record["warnings"] for record in result.records)


def test_the_shop_agent_passes_and_its_planted_fault_is_caught(project):
    shutil.copytree(EXAMPLES / "agent", project.path / "agent")
    project.run("agent/eval_own_agent.yaml", model=None).assert_outcomes(passed=4)
    hasty = project.run("agent/eval_own_agent.yaml", model="hasty")
    assert [case for case, outcome in hasty.outcomes.items() if outcome != "PASS"] == ["refunds-once"]
    mocked = project.run("agent/eval_mocked.yaml", "--llm-user=direct:user")
    assert set(mocked.outcomes.values()) == {"PASS", "FAIL"}, mocked.text
