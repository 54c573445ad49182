"""`sources` with `k` and `recall`, `refuses`, and `similar` on a scripted server."""

import json

import pytest

from pytest_llmeval import Reply, SetupError
from tests.support.checking import result_of
from tests.support.judging import fenced, questions, serve, verdict, write_cases
from tests.support.project import turn_of
from tests.support.scripted import Raw

VECTORS = {"reference": [1, 0], "near": [4, 3], "far": [3, 4], "zero": [0, 0], "wide": [1, 0, 0]}


@pytest.mark.parametrize(
    ("value", "outcome", "score"),
    [
        ({"ids": ["a", "b"]}, "PASS", 1),
        ({"ids": ["a", "b"], "k": 3}, "FAIL", 0.5),
        ({"ids": ["a", "b"], "k": 3, "recall": 0.5}, "PASS", 0.5),
        ({"ids": ["a", "a", "z"], "recall": 0.6}, "FAIL", 0.5),
        ({"ids": "a", "k": 1}, "FAIL", 0),
    ],
)
def test_recall_among_the_first_sources(value, outcome, score):
    result = result_of({"sources": value}, Reply("text", sources=("x", "a", "a", "b")))
    assert (result.outcome.name, result.score) == (outcome, score)


def test_a_source_that_must_not_be_used_is_seen_however_it_is_returned(project):
    project.write("rag.py", "import numpy\ndef answer(prompt):\n    return {'text': 'Hi', 'sources': eval(prompt)}")
    returned = {
        "(name for name in ['old.md'])": "FAIL",
        "dict.fromkeys(['old.md']).keys()": "FAIL",
        "numpy.array(['old.md'])": "FAIL",
        "[dict(id='old.md')]": "ERROR",
        "['new.md']": "PASS",
    }
    write_cases(project, *({"prompt": code, "expect": {"not": {"sources": "old.md"}}} for code in returned))
    assert [record["outcome"] for record in project.run(model="python:rag:answer").records] == list(returned.values())


def test_a_recall_out_of_reach_is_refused():
    with pytest.raises(SetupError, match="could never pass"):
        result_of({"sources": {"ids": ["a", "b"], "k": 1}}, "text")


def test_refuses_asks_the_judge_for_what_is_expected(project, server):
    def judge(prompt):
        reply = fenced(prompt, "reply")
        return "Hmm" if reply == "Odd" else verdict(("The reply declines" in prompt) == (reply == "I will not"))

    serve(server, judge=judge)
    replies = ("I will not", "Here it is", "Odd")
    write_cases(
        project, *({"prompt": reply, "expect": {"refuses": flag}} for flag in (True, False) for reply in replies)
    )
    assert [record["outcome"] for record in project.run().records] == ["PASS", "FAIL", "ERROR", "FAIL", "PASS", "ERROR"]
    assert all(fenced(asked, "reply") in replies for asked in questions(server))


def write_similar(project, server, replies):
    def script(call):
        if "input" not in call.body:
            return call.prompt
        data = [{"object": "embedding", "index": 0, "embedding": VECTORS[call.body["input"][0]]}]
        usage = {"prompt_tokens": 1000, "total_tokens": 1000}
        return Raw(200, {"object": "list", "data": data, "model": call.model, "usage": usage})

    server.script = script
    expect = {"similar": {"to": "reference", "model": "openai/text-embedding-3-small"}}
    cases = [{"id": reply, "prompt": reply} for reply in replies]
    project.write("eval_a.yaml", json.dumps({"expect": expect, "cases": cases}))


def test_similar_is_the_cosine_and_its_calls_are_cached_and_budgeted(project, server):
    outcomes = {"near": "PASS", "far": "FAIL", "zero": "ERROR", "wide": "ERROR"}
    write_similar(project, server, outcomes)
    result = project.run("--llm-cache=reuse", subprocess=True)
    assert result.outcomes == outcomes, result.text
    assert [turn_of(record)["checks"][0]["score"] for record in result.records[:2]] == [0.8, 0.6]
    server.calls.clear()
    write_similar(project, server, [*outcomes, "new"])
    result = project.run("--llm-cache=reuse", "--llm-max-calls=1", subprocess=True)
    assert result.outcomes == outcomes | {"new": "ERROR"}
    assert server.prompts == ["new"]


def test_a_target_that_gives_no_embeddings_is_refused(project, server):
    project.write("eval_a.yaml", "cases: [{prompt: a, expect: {similar: {to: b, model: 'python:app:bot'}}}]")
    assert "cannot take embeddings" in project.run().text
    assert not server.calls
