"""What a record keeps of a judged check, for the reports."""

import pytest

from tests.support.judging import serve, verdict, write_cases
from tests.support.project import turn_of
from tests.support.scripted import Raw


def test_the_criterion_every_vote_and_the_whole_reason_are_kept(project, server):
    long_reason = "It goes on. " * 60 + "That is the end."
    serve(server, a=verdict(True, long_reason), b=verdict(True), c=verdict(False, "too curt"))
    checks = [{"rubric": {"text": "Polite."}}, {"not": {"rubric": "Rude."}}, {"mentions": ["price", "date"]}]
    write_cases(project, {"prompt": "Hi", "expect": checks}, judge=[f"{name}=direct:{name}" for name in "abc"])
    rubric, negated, mentions = turn_of(project.run().record)["checks"]
    assert rubric["reason"] == f"{long_reason} (2 of 3 judges)"
    assert [check["data"]["criterion"] for check in (rubric, negated, mentions)] == ["Polite.", "Rude.", "price\ndate"]
    assert rubric["data"]["votes"]["c"] == negated["data"]["votes"]["c"] == "FAIL (too curt)"
    assert mentions["data"]["votes"]['c on "date"'] == "FAIL (too curt)"


@pytest.mark.parametrize("check", ["rubric", "answer"])
def test_a_judge_that_is_down_leaves_the_criterion(project, server, check):
    serve(server, judge=Raw(400))
    write_cases(project, {"prompt": "Hi", "expect": {check: "A greeting."}})
    (kept,) = turn_of(project.run().record)["checks"]
    assert (kept["outcome"], kept["data"]) == ("ERROR", {"criterion": "A greeting."})
