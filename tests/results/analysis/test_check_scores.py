"""The mean of each check's scores, and its change since the baseline."""

import json

import pytest
from scipy import stats

from pytest_llmeval import load_results
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Sample
from pytest_llmeval.reports.scores import score_table
from pytest_llmeval.stats.intervals import mean_of
from tests.support.judging import fenced, serve, verdict, write_cases
from tests.support.reported import record, run_of, turn


def scored(*scores):
    return Sample([turn(checks=[CheckRecord("similar", Outcome.PASS, "", score) for score in scores])])


@pytest.mark.parametrize("size", [2, 3, 6, 7, 8, 30, 500])
def test_the_mean_score_has_a_t_interval(size):
    values = [(n * 37 % 11) / 10 for n in range(size)]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_of(values).interval == pytest.approx(tuple(expected), abs=5e-4)


def test_a_case_counts_once_and_what_is_no_score_does_not_count():
    run = run_of(
        record("repeated", samples=[scored(1), scored(1), scored(1, 1)]),
        record("once", samples=[scored(0.5, None, float("nan"), "high")]),
        record("lost", "ERROR", samples=[scored(0)]),
        record("alone", model="other", samples=[scored(-3)]),
    )
    assert score_table(run)[1:] == [
        ["similar", "bot", "2", "0.75", "0.00 to 1.00"],
        ["similar", "other", "1", "-3.00", "-"],
    ]
    assert score_table(run_of(record("no-score"))) == []


def test_every_report_has_the_mean_score_and_its_change_on_unedited_cases(project, server):
    def run(scores, last_rubric, *flags):
        serve(server, judge=lambda prompt: verdict(True, score=scores[fenced(prompt, "reply")]))
        rubrics = {"a": "Kind.", "b": "Kind.", "c": "Kind.", "d": last_rubric}
        write_cases(project, *({"id": n, "prompt": n, "expect": {"rubric": text}} for n, text in rubrics.items()))
        return project.run(*flags)

    run({"a": 0.9, "b": 0.9, "c": 0.9, "d": 0.5}, "Kind.", "--llm-save-baseline=baseline.json")
    assert json.loads((project.path / "baseline.json").read_bytes())["cases"][0]["scores"] == {"rubric": 0.9}
    result = run({"a": 0.8, "b": 0.7, "c": 0.6, "d": 0.9}, "Edited.", "--llm-baseline=baseline.json", "-v")
    result.stdout.fnmatch_lines(["rubric *bot *4 *0.75 *0.54 to 0.96 *-0.20 *-0.45 to +0.05 *3"])
    summary = (project.out / "summary.md").read_text("utf-8")
    assert "| `rubric` | `bot` | 4 | 0.75 | -0.20 | 3 |" in summary
    assert "95% interval 0.54 to 0.96, and -0.45 to +0.05 for its change" in summary
    assert list(load_results("out").scores) == [{"rubric": score} for score in (0.8, 0.7, 0.6, 0.9)]
    (figures,) = load_results("out", per="check", baseline="baseline.json").values.tolist()
    assert figures == pytest.approx(["rubric", "bot", 4, 0.75, 0.545, 0.955, 3, -0.2, -0.448, 0.048], abs=1e-3)
    assert load_results("out", per="check").change.isna().all()
    for wrong in ({"per": "model"}, {"baseline": "baseline.json"}):
        with pytest.raises(ValueError, match="check"):
            load_results("out", **wrong)
