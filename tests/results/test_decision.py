"""NEEDS REVIEW, from a check to the exit code, and the rule that combines samples."""

import pytest

from pytest_llmeval.cli import main
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from pytest_llmeval.results.decision import outcome_of
from pytest_llmeval.results.withdrawing import with_withdrawals
from tests.support.reported import record as record_of

CONFTEST = """
    from pytest_llmeval import CheckType, Verdict
    from pytest_llmeval.core.errors import NeedsReview

    def check(exchange):
        if "maybe" in exchange.reply.text:
            raise NeedsReview("it hedges", 0.5)
        return Verdict("yes" in exchange.reply.text)

    def pytest_llmeval_checks():
        return [CheckType("sure", lambda value, setup: check)]
"""


@pytest.mark.parametrize(
    ("samples", "min_pass", "expected"),
    [("PN", None, "N"), ("NF", None, "F"), ("NE", None, "E"), ("PPN", 2, "P"), ("PNF", 2, "N"), ("NFF", 2, "F")],
)
def test_samples_need_review_only_if_a_review_could_make_the_case_pass(samples, min_pass, expected):
    outcomes = {outcome[0]: outcome for outcome in Outcome}
    turns = [TurnRecord(prompt="", checks=[CheckRecord("a", outcomes[letter], "")]) for letter in samples]
    record = Record(samples=[Sample([turn]) for turn in turns], min_pass=min_pass)
    assert outcome_of(record)[0] is outcomes[expected]


def test_an_undecided_check_needs_review_in_every_kind_of_test(project, server):
    project.write("conftest.py", CONFTEST)
    project.write(
        "eval_a.yaml",
        """
        cases:
          - {id: alone, prompt: maybe, expect: {sure: true}}
          - {id: negated, prompt: maybe, expect: {not: {sure: true}}}
          - {id: beside, prompt: maybe, expect: {sure: true, contains: never}}
          - {id: reprompted, prompt: maybe later, reprompt: true, expect: {sure: true}}
        """,
    )
    test = "def test_%s(llm): llm('maybe').expect(sure=True)"
    project.write("test_a.py", f"import pytest\n{test % 'plain'}\n@pytest.mark.llm_case\n{test % 'marked'}")
    result = project.run()
    assert result.outcomes == dict.fromkeys(result.outcomes, "NEEDS_REVIEW") | {"beside": "FAIL"}
    assert (result.ret, set(result.junit_kinds.values()), len(server.calls)) == (1, {"failure"}, 6)
    assert next(result.junit.iter("failure")).get("message") == "needs review: sure: it hedges"
    result.stdout.fnmatch_lines(["NEEDS REVIEW eval_a.yaml::alone*", "FAILED: A case failed. Some cases need review."])
    assert main(["report", "out"]) == 1


@pytest.mark.parametrize("flags", [[], ["--llm-confirm"]])
def test_a_baseline_tolerates_needs_review_only_where_nothing_got_worse(project, server, flags):
    project.write("conftest.py", CONFTEST)
    project.write("eval_a.yaml", "expect: {sure: true}\ncases: [{id: a, prompt: a}, {id: b, prompt: b}]")

    def run(a, b, flag="--llm-baseline=base.json"):
        server.script = lambda call: {"a": a, "b": b}[call.prompt]
        return project.run(flag, *flags)

    run("yes", "maybe", "--llm-save-baseline=base.json")
    same = run("yes", "maybe")
    assert same.ret == 0 and "cannot guard 1 of 2 cases: 1 waiting for review" in same.text
    unsure = run("maybe", "maybe")
    assert unsure.ret == 1 and "0 regressed" in unsure.gate_text and "1 needs review" in unsure.gate_text
    wrong = run("yes", "no")
    assert wrong.ret == 1 and "1 regressed" in wrong.gate_text


def test_a_withdrawn_reply_leaves_another_models_equal_reply_alone():
    withdraws = [{"prompt": "about a", "reply": "a reply", "reason": "it grew"}]
    finder = record_of("b", "ERROR", "page", details={"withdraws": withdraws})
    records = with_withdrawals([record_of("a", model="page"), record_of("a", model="api"), finder])
    assert [record.outcome for record in records] == ["ERROR", "PASS", "ERROR"]
