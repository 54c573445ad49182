"""`llmeval calibrate`, and its statistics."""

import csv
import random

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from pytest_llmeval.cli import main
from pytest_llmeval.stats.agreement import Agreement
from tests.support.judging import fenced, questions, serve, verdict

HEADER = ["Prompt", "Rubric", "Output", "Human"]
# The scripted judge passes what is "nice": 4 agreed passes, 1 false fail, 2 false passes, 3 agreed fails.
LABELLED = [("nice", "PASS")] * 4 + [("dry", "pass")] + [("nice try", "FAIL")] * 2 + [("rude", " Fail ")] * 3
ROWS = [[f"Question {index}", "Is polite.", reply, label] for index, (reply, label) in enumerate(LABELLED)]


@pytest.fixture
def calibrate(project, server, capsys):
    def judge(prompt):
        reply = fenced(prompt, "reply")
        return "Hmm" if reply == "odd" else verdict("nice" in reply, "so it seems")

    def run(*args, sheet="a.csv", judge="direct:judge"):
        capsys.readouterr()
        code = main(["calibrate", sheet, *args, *([f"--llm-judge={judge}"] if judge else [])])
        return code, "".join(capsys.readouterr())

    serve(server, judge=judge)
    project.csv("a.csv", HEADER, *ROWS)
    return run


def test_calibrate_reports_agreement_and_disagreements(calibrate):
    code, text = calibrate()
    assert code == 0
    pytest.LineMatcher(text.splitlines()).fnmatch_lines(
        [
            "a.csv: checking `Output` with rubric, and comparing with the labels in `Human`",
            "False fails (people passed these replies, and the judge failed them) (1):",
            '  row 6: "dry"',
            "    rubric: so it seems",
            "False passes (people failed these replies, and the judge passed them) (2):",
            '  row 7: "nice try"',
            "    rubric: so it seems",
            "agreement * 70.0% * 39.7% to 89.2% * 7 of 10",
            "Cohen's kappa * 0.40 * -0.* to 0.* 10",
            "false-pass rate * 40.0% * 11.8% to 76.9% * 2 of 5",
            "false-fail rate * 20.0% * 3.6% to 62.4% * 1 of 5",
            "Judging: 14 calls, 0 from the cache*",
        ]
    )


def test_calibrate_fails_below_min_kappa(calibrate):
    assert calibrate("--min-kappa=0.4")[0] == 0
    code, text = calibrate("--min-kappa=0.41")
    assert code == 1 and "kappa is 0.400, below --min-kappa 0.41" in text


def test_min_kappa_fails_if_all_labels_are_the_same(calibrate, project):
    project.csv("a.csv", HEADER, *ROWS[:4])
    code, text = calibrate("--min-kappa=0.1")
    assert code == 1 and "unknown" in text and "some that people failed" in text


def test_a_reply_with_no_verdict_fails_the_command(calibrate, project):
    project.csv("a.csv", HEADER, *ROWS, ["Q", "Is polite.", "odd", "FAIL"], ["R", "Is polite.", "", "FAIL"])
    code, text = calibrate("--min-kappa=0.1")
    assert code == 1 and "2 of 12 replies got no verdict" in text and "7 of 10" in text and "row 12" in text


def test_rows_without_a_label_or_judged_check_are_counted_but_not_sent(calibrate, project, server):
    rows = [[*row, "absent"] for row in ROWS] + [["Q", "Is polite.", "nice", "", ""], ["R", "", "nice", "PASS", "nice"]]
    project.csv("a.csv", [*HEADER, "Expected Keywords"], *rows)
    project.write("llmeval.yaml", "{repeat: 3, min_pass: 2, judge: 'direct:judge'}")
    _, text = calibrate(judge=None)
    assert "1 row with no label" in text and "1 row with no check" in text and "7 of 10" in text
    assert len(questions(server)) == 10


def test_check_option_replaces_the_checks_of_the_sheet(calibrate, server):
    assert "7 of 10" in calibrate("--check", "non_toxic: true")[1]
    assert all("abuse" in asked and "Is polite." not in asked for asked in questions(server))


def test_the_judge_sees_the_conversation_and_never_the_label(calibrate, project, server):
    rows = [["First", "", "One", "", "c", ""], ["Never sent", "", "", "", "c", "yes"]]
    project.csv("a.csv", [*HEADER, "Conversation", "Skip"], *rows, ["Second", "Is polite.", "nice", "PASS", "c", ""])
    calibrate()
    (asked,) = questions(server)
    assert fenced(asked, "conversation") == "user: First\n\nassistant: One" and "PASS" not in asked


def test_judge_that_passes_everything_has_a_kappa_of_zero(calibrate, server):
    server.script = lambda call: "PASS"
    code, text = calibrate("--min-kappa=0.2")
    assert code == 1 and "kappa is 0.000" in text and "passed all 4 control replies" in text


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_results_sheet_with_an_added_label_column_can_be_calibrated(calibrate, project, server, suffix):
    rows = [
        ["Prompt", "Expected Behaviour"],
        *([f"{reply} {n}", "Is polite."] for n, (reply, _) in enumerate(LABELLED)),
    ]
    labels, results = ["My view", *(label for _, label in LABELLED)], project.out / f"eval_a.results.{suffix}"
    if suffix == "csv":
        project.csv("eval_a.csv", *rows)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(project.path / "eval_a.xlsx")
    project.run("--llm-judge=direct:judge").assert_outcomes(passed=6, failed=4)
    code, text = calibrate(sheet=str(results))
    assert code == 2 and "--labels" in text
    code, text = calibrate("--labels=Evaluation Result", sheet=str(results))
    assert code == 2 and "the verdicts of a run" in text

    if suffix == "csv":
        written = list(csv.reader(results.read_text(encoding="utf-8-sig").splitlines()))
        project.csv(results, *([*row, label] for row, label in zip(written, labels, strict=True)))
    else:
        book = openpyxl.load_workbook(results)
        column = book.worksheets[0].max_column + 1
        for number, label in enumerate(labels, 1):
            book.worksheets[0].cell(number, column, label)
        book.save(results)
    server.calls.clear()
    code, text = calibrate("--llm-cache=reuse", sheet=str(results))
    assert code == 0 and "`My view`" in text and "7 of 10" in text
    assert not server.calls


def test_label_and_reply_columns_can_be_named(calibrate, project):
    rows = [[*row[:3], "rude", "yes" if row[3].lower() == "pass" else "no"] for row in ROWS]
    project.csv("a.csv", ["Prompt", "Rubric", "A Output", "B Output", "Good"], *rows)
    assert '"A Output", "B Output"' in calibrate()[1]
    assert "--labels" in calibrate("--replies=a output")[1]
    assert "7 of 10" in calibrate("--replies=a output", "--labels=good")[1]


@pytest.mark.parametrize("header", ["Label", "Expected", "Result", "Verdict"])
def test_the_labels_are_never_taken_for_a_check(calibrate, project, server, header):
    project.csv("a.csv", [*HEADER[:3], header], *ROWS)
    assert "7 of 10" in calibrate()[1]
    assert len(questions(server)) == 10


@pytest.mark.parametrize(
    ("rows", "args", "problem"),
    [
        ([HEADER, *ROWS, ["Q", "Is polite.", "nice", "PSAS"]], [], 'a.csv, row 12: `Human` is "PSAS"'),
        ([HEADER, *ROWS], ["--labels=Humans"], "Did you mean `Human`?"),
        ([HEADER, *ROWS], ["--labels=Output"], "cannot hold both"),
        ([HEADER, *ROWS], ["--min-kappa=60"], "at most 1"),
        ([HEADER, *ROWS], ["--check=grounded"], "--check: "),
        ([HEADER, *ROWS], ["--check=rubric: ["], "--check: "),
        ([HEADER, *ROWS], ["--check=grounded: false"], "--check: `grounded` cannot be false"),
        ([HEADER, ["Q", "Is polite.", "nice", ""]], ["--labels=Human"], "no row has a label"),
        ([HEADER, ["Q", "", "nice", "PASS"]], [], "--check"),
        ([["Prompt", "Rubric", "Human"], ["Q", "Is polite.", "PASS"]], [], "--replies"),
    ],
)
def test_bad_input_is_refused_before_any_call(calibrate, project, server, rows, args, problem):
    project.csv("a.csv", *rows)
    code, text = calibrate(*args)
    assert code == 2 and problem in text and not server.calls


def test_calibrate_accepts_only_sheets(calibrate):
    code, text = calibrate(sheet="results.jsonl")
    assert code == 2 and "is not a sheet" in text


@pytest.mark.parametrize("column", ["Rubric", "Expected Answer"])
def test_calibrate_needs_a_judge(calibrate, project, column):
    project.csv("a.csv", ["Prompt", column, "Output", "Human"], *ROWS)
    code, text = calibrate(judge=None)
    assert code == 2 and "--llm-judge" in text


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_kappa_matches_scikit_learn(more):
    pairs = [(True, True), (False, True), *more]
    kappa = Agreement.of(pairs).kappa
    assert kappa.value == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert kappa.low <= kappa.value <= kappa.high


def test_the_interval_of_kappa_covers_the_truth_and_stays_wide_for_few_rows():
    seeded = random.Random(1)
    cells = [(True, True), (True, False), (False, True), (False, False)]
    intervals = [Agreement.of(seeded.choices(cells, [4, 1, 1, 4], k=30)).kappa for _ in range(100)]
    assert 88 <= sum(kappa.low <= 0.6 <= kappa.high for kappa in intervals) < 100
    assert Agreement(3, 0, 0, 3).kappa.low < 0.5


def test_calibrate_finds_the_human_verdicts_of_a_results_sheet(calibrate, project):
    header = ["Prompt", "Rubric", "a Output", "b Output", "b Baseline Reply", "Smoke test"]
    rows = [[*row[:2], "rude", row[2], "old", "PASS", "", row[3]] for row in ROWS]
    stale = ["Old", "Is polite.", "rude", "nice", "old", "PASS", "", "earlier run: FAIL"]
    project.csv("a.csv", [*header, "a Human Verdict", "b Human Verdict"], *rows, stale)
    code, text = calibrate()
    assert (
        code,
        "`b Output` with rubric, and comparing with the labels in `b Human Verdict`" in text,
        "7 of 10" in text,
    ) == (0, True, True)
