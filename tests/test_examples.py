"""The example suites run, here against a scripted bot. `make demo` runs the quickstart on a real model."""

import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "example_suites"
# These have tests of their own.
ELSEWHERE = {"chatbots", "classification", "extension"}


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.iterdir() if path.is_dir()} - ELSEWHERE))
def test_it_is_collected_and_judged_without_an_error_or_a_warning(project, name):
    shutil.copytree(EXAMPLES / name, project.path / name)
    result = project.run(name)
    assert set(result.outcomes.values()) in ({"PASS", "FAIL"}, {"PASS"}, {"FAIL"}), result.text
    assert not any(record["warnings"] for record in result.records)
