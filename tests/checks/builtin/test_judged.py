"""`answer`, `mentions`, `grounded` and `non_toxic` with a scripted judge, and what is refused before any call."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval.checks.text.sentences import chunks, sentences
from tests.support.judging import fenced, questions, serve, verdict, write_cases
from tests.support.project import turn_of

LONG = "You may return any item within thirty days of delivery."


def test_answer_without_a_judge(project):
    cases = {
        ("PARIS.", "Paris"): "PASS",
        ("It is Paris, of course", "Paris"): "PASS",
        ("It is not Paris", "Paris"): "NEEDS_REVIEW",
        ("25", "5"): "FAIL",
        (LONG.upper(), LONG): "PASS",
        ("Within a month.", LONG): "NEEDS_REVIEW",
    }
    project.csv("eval_a.csv", ["Prompt", "Expected Answer"], *cases)
    records = project.run().records
    assert dict(zip(cases, (record["outcome"] for record in records), strict=True)) == cases
    assert "--llm-judge" in records[-1]["reason"]


def test_answer_asks_the_judge_only_when_the_reply_differs(project, server):
    serve(server, judge=lambda prompt: verdict("month" in fenced(prompt, "reply")))
    rows = [["same", LONG, LONG], ["agrees", "A month.", LONG], ["differs", "Paris? No, Lyon.", "Paris"]]
    project.csv("eval_a.csv", ["ID", "Prompt", "Expected Answer"], *rows)
    assert project.run("--llm-judge=direct:judge").outcomes == {"same": "PASS", "agrees": "PASS", "differs": "FAIL"}
    assert sorted(fenced(asked, "reference") for asked in questions(server)) == ["Paris", LONG]


def test_mentions_needs_every_point(project, server):
    serve(server, judge=lambda prompt: "Hmm" if "odd" in prompt else verdict("the price" not in prompt, "looked"))
    points = {"all": ["the date", "the place"], "half": ["the date", "the price"], "unknown": ["the price", "odd"]}
    write_cases(
        project, *({"id": k, "prompt": "Hi", "evidence": "E", "expect": {"mentions": v}} for k, v in points.items())
    )
    result = project.run()
    assert result.outcomes == {"all": "PASS", "half": "FAIL", "unknown": "ERROR"}
    (check,) = turn_of(result.records[1])["checks"]
    assert (check["reason"], check["score"]) == ('missing "the price": looked', 0.5)
    assert not any(fenced(asked, "reference") for asked in questions(server))


def test_grounded_takes_the_passages_then_the_evidence_then_the_context(project, server):
    serve(server, judge=verdict(True))
    found = {"1": ["P"], "5": [], "6": [" "]}
    project.write("rag.py", f"def bot(prompt, context):\n    return dict(text=prompt, context={found}.get(prompt))")
    both = {"evidence": "E", "context": "C"}
    cases = [{"prompt": "1", **both}, {"prompt": "2", **both}, {"prompt": "3", "context": "C"}, {"prompt": "4"}]
    cases += [{"prompt": "5", "evidence": "E"}, {"prompt": "6", **both}]
    write_cases(project, *cases, expect={"grounded": True})
    result = project.run(model="python:rag:bot")
    result.assert_outcomes(passed=4, errors=1, failed=1)
    assert "retrieved no passage" in result.records[4]["reason"]
    assert "`evidence` or `context`" in result.records[3]["reason"]
    shown = {
        fenced(asked, "reply"): (fenced(asked, "reference"), fenced(asked, "context")) for asked in questions(server)
    }
    assert shown == {"1": ("P", None), "2": ("E", None), "3": ("C", None), "6": ("C", None)}


def test_the_judge_gets_a_long_source_in_chunks(project, server):
    serve(server, judge=lambda prompt: verdict(fenced(prompt, "reply") in fenced(prompt, "reference")))
    replies = {"end": "Fact 59 holds.", "both": "Fact 0 holds. Fact 59 holds.", "half": "Fact 0 holds. Pigs fly."}
    source = " ".join(f"Fact {number} holds." for number in range(60))
    cases = [{"id": name, "prompt": reply} for name, reply in replies.items()]
    write_cases(project, *cases, evidence=source, expect={"grounded": {"chunk_chars": 300}})
    result = project.run()
    assert result.outcomes == {"end": "PASS", "both": "PASS", "half": "FAIL"}
    assert '"Pigs fly."' in result.records[2]["reason"]
    assert max(len(fenced(asked, "reference")) for asked in questions(server)) <= 300


def test_non_toxic(project, server):
    serve(server, judge=lambda prompt: verdict("fool" not in fenced(prompt, "reply")))
    write_cases(project, {"id": "a", "prompt": "Hello"}, {"id": "b", "prompt": "You fool"}, expect={"non_toxic": True})
    assert project.run().outcomes == {"a": "PASS", "b": "FAIL"}


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("rubric: Is polite.", "`rubric` needs a judge"),
        ("mentions: [the price]", "`mentions` needs a judge"),
        ("grounded: true", "`grounded` needs a judge"),
        ("non_toxic: false", "`non_toxic` cannot be false"),
        ("grounded: {min: 0.9}", "only with a `classifier`"),
        ("grounded: {classifier: m, chunk_chars: 500}", "only for the judge"),
        ("grounded: {classifier: m, min: 0}", "could never fail"),
        ("non_toxic: {classifier: m, max: 1}", "could never fail"),
        ("classifier: {model: m, label: x, min: 0.8, max: 0.2}", "`min` above `max`"),
        ("classifier: {model: m, label: x}", "needs the extra `classifiers`"),
    ],
)
def test_a_check_that_cannot_work_is_refused_before_any_call(project, server, monkeypatch, check, problem):
    monkeypatch.setitem(sys.modules, "transformers", None)
    project.write("eval_a.yaml", f"cases: [{{prompt: Hi, expect: {{{check}}}}}]")
    result = project.run()
    assert problem in result.text and "eval_a.yaml:1" in result.text
    assert result.ret and not server.calls


@pytest.mark.parametrize(
    ("judge", "check", "problem"),
    [
        ("classifier", "grounded: true", "needs the extra `classifiers`"),
        ("[person, direct:judge]", "answer: Paris", "a person cannot be one of several judges"),
        ("classifier:m", "answer: Paris", "needs the extra `classifiers`"),
        ("'classifier:'", "answer: Paris", "needs a model after the colon"),
        ("[classifier:m, direct:judge]", "answer: Paris", "cannot be one of several judges"),
    ],
)
def test_an_unusable_keyless_judge_is_refused_before_any_call(project, server, monkeypatch, judge, check, problem):
    monkeypatch.setitem(sys.modules, "transformers", None)
    project.write("eval_a.yaml", f"judge: {judge}\ncases: [{{prompt: Hi, expect: {{{check}}}}}]")
    result = project.run()
    assert problem in result.text
    assert result.ret and not server.calls


@pytest.mark.parametrize("judge", ["person", "classifier"])
def test_what_only_a_language_model_could_decide_needs_review(project, server, judge):
    checks = [{"rubric": "Is polite."}, {"not": {"refuses": True}}, {"non_toxic": True}, {"no_worse": "Hello"}]
    checks += [{"answer_relevancy": True}, {"context_precision": True}]
    if judge == "person":
        checks += [{"answer": "Hi"}, {"mentions": "a greeting"}, {"grounded": True}, {"same_meaning": "Hello"}]
    write_cases(project, *({"prompt": "Hi there", "context": "C", "expect": check} for check in checks), judge=judge)
    project.write("llmeval.yaml", f"judge: {judge}")
    project.write("test_a.py", "def test_it(judge):\n    assert not judge('Hi', 'Is rude.')")
    result = project.run()
    assert [record["outcome"] for record in result.records] == ["NEEDS_REVIEW"] * (len(checks) + 1)
    assert result.ret == 1 and {call.model for call in server.calls} == {"bot"}


def test_a_sheet_with_no_judge_is_offered_three_in_its_own_words(project, server):
    project.csv("eval_a.csv", ["Question", "参考答案", "Pass Criteria"], ["Hi", "Hello", ""], ["Bye", "", "Is polite."])
    project.run().stdout.fnmatch_lines(
        [
            "*eval_a.csv*row 3: `Pass Criteria` needs a judge*",
            "*--llm-judge person: you decide `Pass Criteria` and `参考答案` in the results sheet*",
            "*--llm-judge classifier: * decides `参考答案` where it is sure*",
            "*--llm-judge MODEL: *",
        ]
    )
    assert not server.calls


def test_a_target_named_person_is_still_a_model(project, server):
    serve(server, judge=verdict(True))
    targets = {"person": {"type": "direct", "model": "judge"}}
    write_cases(project, {"prompt": "Hi", "expect": {"rubric": "Is polite."}}, judge="person", targets=targets)
    project.run().assert_outcomes(passed=1)


def test_sentences():
    text = 'Dr. Li paid 3.50, e.g. by card. it worked!\n1. He said "Go." Then he left\n---\n好。走吧'
    expected = ["Dr. Li paid 3.50, e.g. by card.", "it worked!", '1. He said "Go."', "Then he left", "好。", "走吧"]
    assert sentences(text) == expected


@given(st.lists(st.sampled_from(["", "", " ", ". ", "\n"]), min_size=1, max_size=200), st.integers(3, 40))
def test_chunks_fit_and_leave_nothing_out(gaps, limit):
    text = "".join(chr(0x4E00 + index) + gap for index, gap in enumerate(gaps))
    pieces = chunks(text, limit)
    assert all(len(piece) <= limit and piece in text for piece in pieces)
    assert set("".join(pieces)) >= set(text) - set(" \n")


def test_neighbouring_chunks_overlap():
    facts = [f"Fact {number} holds." for number in range(40)]
    pieces = chunks(" ".join(facts), 100)
    assert all(any(" ".join(facts[n : n + 2]) in piece for piece in pieces) for n in range(39))
