"""Scores of labels: against scikit-learn, and for a sheet with an Expected Label column."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from pytest_llmeval import SetupError, score_labels
from pytest_llmeval.stats.guessing import guessing_warning
from pytest_llmeval.stats.thresholds import thresholds_of
from tests.support.scripted import Raw


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "c", "d", None])), min_size=1))
def test_the_scores_are_scikit_learns(pairs):
    expected, predicted = zip(*pairs, strict=True)
    ours = score_labels(expected, predicted)
    labels = sorted({*expected, *predicted} - {None})
    theirs = [label or "(none)" for label in predicted]
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(expected, theirs))
    table = metrics.precision_recall_fscore_support(expected, theirs, labels=labels, average=None, zero_division=0)
    for name, column in zip(("precision", "recall", "f1", "support"), table, strict=True):
        assert [ours.per_class[label][name] for label in labels] == pytest.approx(list(column))
    macro = metrics.f1_score(expected, theirs, labels=labels, average="macro", zero_division=0)
    assert ours.macro_f1 == pytest.approx(macro)
    columns = [*labels, "(none)"]
    matrix = [[ours.confusion.get(row, {}).get(column, 0) for column in columns] for row in columns]
    assert matrix == metrics.confusion_matrix(expected, theirs, labels=columns).tolist()


def test_scores_are_held_to_thresholds():
    scores = score_labels([1, 1, 0], [1, 0, 0])
    scores.expect(accuracy=0.66, precision={1: 1}, recall=0.5)
    with pytest.raises(AssertionError, match=r"accuracy: 0.6667 \(2 out of 3\); 0.667 needed; recall of 1: 0.500"):
        scores.expect(accuracy=0.667, recall=0.6)
    for unusable in ({}, {"acuracy": 1}, {"accuracy": 75}, {"accuracy": None}, {"recall": {}}, {"recall": {2: 1}}):
        with pytest.raises(SetupError):
            scores.expect(**unusable)
    with pytest.raises(SetupError, match="2 expected labels and 1 predicted"):
        score_labels("ab", "a")


def test_many_classes_show_their_commonest_confusions_instead_of_a_matrix():
    labels = [f"c{n}" for n in range(20)]
    assert "c1 as c0" in str(score_labels(labels, ["c0", "c0", *labels[2:]]))


@pytest.mark.parametrize(
    ("expected", "expect", "warning"),
    [
        ("AB" * 4, {"accuracy": 0.75}, "one time in 7"),
        ("AB" * 4, {"macro_f1": 0.7}, "one time in 7"),
        ("A" * 90 + "B" * 10, {"accuracy": 0.9}, "always answers `A`"),
        ("AB" * 12, {"accuracy": 0.75}, None),
        ("AB" * 1500, {"accuracy": 0.55}, None),
    ],
    ids=range(5),
)
def test_guessing(expected, expect, warning):
    found = guessing_warning(thresholds_of(expect, "AB"), expected, "AB")
    assert warning in found if warning else found is None


@pytest.fixture
def sheet(project):
    """The bot echoes, so 3 of the 4 are right."""
    rows = [["r1", "Spam.", "spam"], ["r2", "spam", "Spam"], ["r3", "ham", "ham"], ["r4", "ham or spam", "ham"]]
    project.csv("eval_mail.csv", ["ID", "Prompt", "Expected Label"], *rows)


def test_without_thresholds_each_row_counts_and_the_scores_are_shown(project, sheet):
    result = project.run()
    assert (result.ret, result.junit_kinds["r4[bot]"]) == (1, "failure")
    result.stdout.fnmatch_lines(
        ["bot on eval_mail.csv: 3 out of 4 *macro F1 0.83", "*predicted  ham  spam  (none)", "*ham * 1 * 0 * 1"]
    )


@pytest.mark.parametrize(("expect", "code"), [("accuracy: 0.75", 0), ("accuracy: 0.76", 1), ("recall: {HAM: 0.6}", 1)])
def test_with_thresholds_the_score_decides(project, sheet, expect, code):
    project.write("llmeval.yaml", f"expect: {{{expect}}}")
    result = project.run()
    assert (result.ret, result.junit_kinds["r4[bot]"]) == (code, "skipped")
    assert result.junit_kinds["labels[eval_mail.csv-bot]"] == ("failure" if code else "passed")


def test_each_model_has_its_own_score_also_under_xdist(project, server, sheet):
    server.script = lambda call: "spam" if call.model == "lazy" else call.prompt
    project.write("llmeval.yaml", "files: {eval_mail.csv: {expect: {macro_f1: 0.7}}}")
    kinds = project.run("-n2", "--llm-model=lazy=direct:lazy").junit_kinds
    assert (kinds["labels[eval_mail.csv-bot]"], kinds["labels[eval_mail.csv-lazy]"]) == ("passed", "failure")


def test_only_a_wrong_label_is_tolerated(project, server):
    server.script = lambda call: Raw(400) if call.prompt == "outage" else call.prompt
    project.write(
        "eval_mail.yaml",
        """
        labels: [spam, ham]
        expect: {accuracy: 0.1, forbidden: [rude]}
        cases:
          - {id: right, prompt: spam, expect: {label: spam}}
          - {id: wrong, prompt: ham, expect: {label: spam}}
          - {id: rude, prompt: rude ham, expect: {label: spam}}
          - {id: vital, prompt: ham, expect: {label: spam}, critical: true}
          - {id: denied, prompt: ham, expect: [{label: spam}, {not: {label: ham}}]}
          - {id: down, prompt: outage, expect: {label: ham}}
        """,
    )
    result = project.run()
    assert list(result.junit_kinds.values()) == ["passed", "skipped", *["failure"] * 3, "error", "failure"]
    assert "1 out of 5" in result.text


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ("expect: {accuracy: 0.5}\ncases: [{prompt: a}]", "eval_x.yaml:1: `accuracy` scores labels, but no case"),
        ("expect: {recall: {spem: 1}}\ncases: [{prompt: a, expect: {label: spam}}]", "Did you mean `spam`?"),
        ("cases: [{prompt: a, expect: {label: spam, accuracy: 0.5}}]", "unknown key `accuracy`"),
    ],
)
def test_thresholds_that_cannot_work_are_refused(project, server, suite, message):
    project.write("eval_x.yaml", suite)
    result = project.run()
    assert (result.ret, server.calls) == (2, [])
    assert message in result.text
