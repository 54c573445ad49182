"""`answer_relevancy`, `context_precision` and `context_recall`, with a scripted judge."""

import pytest

from tests.support.judging import fenced, questions, serve, verdict, write_cases
from tests.support.project import turn_of

BOT = """
def bot(prompt, vars):
    return {"text": vars.get("says", "Soon."), "context": vars.get("finds")}
"""


@pytest.fixture
def run(project, server):
    """Runs cases by id. The judge passes a text that is in its reference, or else one about returns."""

    def judge(prompt):
        text, source = fenced(prompt, "reply"), fenced(prompt, "reference")
        if "odd" in text:
            return "Hmm"
        if "evade" in prompt:
            return verdict("ask someone" not in text, "it dodges")
        return verdict(text in source if "is stated in the reference" in prompt else "return" in text, "as I see it")

    def run(**cases):
        serve(server, judge=judge)
        project.write("rag.py", BOT)
        write_cases(project, *({"id": name, "prompt": "When?", **case} for name, case in cases.items()))
        records = project.run(model="python:rag:bot").records
        return {record["case_id"]: turn_of(record)["checks"][-1] for record in records}

    return run


def outcomes(checks):
    return " ".join(check["outcome"] for check in checks.values())


def test_answer_relevancy_names_each_stray_statement_and_fails_an_evasion(run):
    def says(text, value=True):
        return {"vars": {"says": text}, "expect": {"answer_relevancy": value}}

    stray = "You can return it today. Cats purr."
    checks = run(
        polite=says("Hello! You can return it today. Anything else?"),
        stray=says(stray),
        allowed=says(stray, {"min": 0.5}),
        evasive=says("About returns, ask someone else."),
        unreadable=says("You can return it. That is odd.", {"min": 0.1}),
    )
    assert outcomes(checks) == "PASS FAIL PASS FAIL ERROR"
    assert 'statement 2 fails, "Cats purr."' in checks["stray"]["reason"] and checks["stray"]["score"] == 0.5
    assert [each["outcome"] for each in checks["stray"]["data"]["verdicts"]] == ["PASS", "FAIL"]


def test_context_precision_judges_each_passage(run):
    precise = {"expect": {"context_precision": {"min": 0.6}}}
    checks = run(
        enough={"vars": {"finds": ["return A", "cats", "return B"]}, **precise},
        noisy={"vars": {"finds": ["return A", "cats"]}, **precise},
        empty={"vars": {"finds": []}, "context": "return A", **precise},
        given={"context": "return A\n\ncats\n\ndogs", **precise},
        unknown={"expect": {"not": precise["expect"]}},
    )
    assert outcomes(checks) == "PASS FAIL FAIL FAIL ERROR"
    assert 'passage 2 fails, "cats"' in checks["noisy"]["reason"] and "1 of 3 passages" in checks["given"]["reason"]


def test_context_recall_takes_its_reference_then_the_answer_then_the_evidence(run, server):
    found, both = (
        {"vars": {"finds": ["It is free.", "Cats purr."]}, "evidence": "It is free."},
        "It is free. It is fast.",
    )
    checks = run(
        evidence={**found, "expect": {"context_recall": True}},
        answer={**found, "expect": [{"answer": both}, {"context_recall": True}]},
        own={**found, "expect": [{"answer": both}, {"context_recall": {"reference": "Cats purr."}}]},
        empty={**found, "vars": {"finds": []}, "expect": {"context_recall": True}},
        none={"vars": found["vars"], "expect": {"context_recall": True}},
    )
    assert outcomes(checks) == "PASS FAIL PASS FAIL ERROR"
    assert 'statement 2 fails, "It is fast."' in checks["answer"]["reason"]
    assert not any("Soon." in asked for asked in questions(server) if "is stated in the reference" in asked)
