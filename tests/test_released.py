"""Programs and suites that were written for 1.0 keep working. The sample was recorded with 1.0; never edit it."""

import json

import pytest

from tests.support.released import SAMPLE, SUITES, behaviour, surface


def test_every_name_argument_flag_fixture_and_key_is_still_there(pytester):
    recorded = set((SAMPLE / "surface.txt").read_text("utf-8").splitlines())
    assert sorted(recorded - surface(pytester)) == []


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_has_the_same_tests_and_outcomes_and_sends_the_same_requests(project, server, suite):
    assert behaviour(project, server, suite) == json.loads((SAMPLE / f"{suite}.json").read_bytes())
