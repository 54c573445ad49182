"""`llm_expect`: checks on a text that no target gave."""

import pytest

from tests.support.judging import fenced, questions, serve, verdict
from tests.support.project import turn_of

TESTS = """
import dataclasses, pytest
pytestmark = MARK

@dataclasses.dataclass
class Sum: total: int

def test_pass(llm_expect):
    llm_expect("It is 30 days.", context=["30 days", "No sale items"], rubric="Agrees.", not_={"keywords": "60"})
    assert llm_expect(Sum(3), json_schema={"type": "object", "required": ["total"]}).text == '{"total": 3}'
def test_fail(llm_expect): llm_expect("one two three", prompt="Be brief", words={"max": 2})
def test_empty(llm_expect): llm_expect(" ", forbidden="secret")
def test_none(llm_expect): llm_expect(None, forbidden="secret")
def test_no_check(llm_expect): llm_expect("text")
def test_not_awaited(llm_expect): llm_expect.ask("text", keywords="absent")
"""


@pytest.mark.parametrize("mark", ["[]", "pytest.mark.llm_case(repeat=2)", "pytest.mark.llm_case(concurrent=True)"])
def test_llm_expect_checks_any_text_without_a_model(project, server, mark):
    serve(server, judge=verdict(True))
    project.write("test_a.py", TESTS.replace("MARK", mark))
    result = project.run("--llm-judge=direct:judge", model=None)
    assert [record["outcome"] for record in result.records] == ["PASS", "FAIL", *["ERROR"] * 4]
    failed = turn_of(result.records[1])
    assert (failed["prompt"], failed["reply"], failed["checks"][0]["name"]) == ("Be brief", "one two three", "words")
    assert fenced(questions(server)[0], "context") == "30 days\n\nNo sale items"


def test_each_text_of_a_test_has_its_own_reference_in_the_baseline(project, server):
    serve(server, judge=verdict(False))
    test = """
        import pytest
        @pytest.mark.llm_case
        def test_two(llm_expect):
            for text in ("Red.", "Blue."):
                llm_expect(text, same_meaning={"as": "baseline"})
    """
    project.write("test_a.py", test)
    for flag in ("--llm-save-baseline=base.json", "--llm-baseline=base.json"):
        assert project.run("--llm-judge=direct:judge", flag, model=None).record["outcome"] == "PASS"
