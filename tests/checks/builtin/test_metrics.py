"""`name` and `min` on `python` and `rubric`."""

from tests.support.judging import fenced, serve, verdict, write_cases
from tests.support.project import turn_of

METRICS = """
import os
from pytest_llmeval import Verdict
def evaluated(exchange): return eval(exchange.prompt)
def steady(exchange): return 1
def drifting(exchange): return float(os.environ["SCORE"])
"""


def test_min_decides_on_the_score_of_a_function(project):
    project.write("metrics.py", METRICS)
    outcomes = {
        "0.8": "PASS",
        "0.79999": "FAIL",
        "0": "FAIL",
        "Verdict(True, 'fine', 0.6)": "FAIL",
        "Verdict(False, 'bad', 0.9)": "FAIL",
        "False": "FAIL",
        "Verdict(True)": "ERROR",
        "float('nan')": "ERROR",
        "'0.9'": "ERROR",
    }
    check = {"python": {"function": "metrics:evaluated", "name": "fidelity", "min": 0.8}}
    cases = [{"prompt": result, "expect": check} for result in outcomes]
    write_cases(project, *cases, {"prompt": "0.9", "expect": {"python": "metrics:evaluated"}})
    *records, without_min = project.run().records
    assert [record["outcome"] for record in records] == list(outcomes.values())
    assert {turn_of(record)["checks"][0]["name"] for record in records} == {"fidelity"}
    assert "give the check a `min`" in without_min["reason"]


def test_rubric_with_min_needs_a_pass_and_the_score(project, server):
    answers = {"a": verdict(True, score=0.9), "b": verdict(True, score=0.6), "c": verdict(False, score=0.9)}
    serve(server, judge=lambda prompt: answers.get(fenced(prompt, "reply"), verdict(True)))
    check = {"rubric": {"text": "Is friendly.", "name": "tone", "min": 0.8}}
    write_cases(project, *({"prompt": prompt, "expect": check} for prompt in "abcd"))
    result = project.run()
    assert [record["outcome"] for record in result.records] == ["PASS", "FAIL", "FAIL", "NEEDS_REVIEW"]
    assert "tone: the score 0.6 is below 0.8" in result.text


def test_each_metric_is_followed_under_its_own_name(project, monkeypatch):
    project.write("metrics.py", METRICS)
    cells = [f'{{function: "metrics:{name}", name: {name}, min: 0.8}}' for name in ("steady", "drifting")]
    project.write("llmeval.yaml", f"columns: {{python: Metric}}\nexpect:\n  python: {cells[0]}")
    project.csv("eval_a.csv", ["Prompt", "Metric"], ["hello", cells[1]])
    monkeypatch.setenv("SCORE", "0.95")
    assert project.run("--llm-save-baseline=base.json").ret == 0
    monkeypatch.setenv("SCORE", "0.60")
    result = project.run("--llm-baseline=base.json")
    assert result.ret == 1
    result.stdout.re_match_lines([r".*drifting .*0\.60.*-0\.35", r".*steady .*1\.00"])
