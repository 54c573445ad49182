"""A person's verdict: typed into the results sheet, stored by `llmeval review`, and applied in later runs."""

import json
import re
import shutil
from pathlib import Path

import openpyxl
import pytest

from pytest_llmeval import load_results
from pytest_llmeval.cli import main
from tests.support.paths import SAMPLES
from tests.support.scripted import Raw
from tests.support.sheet_files import checks, columns_of, load, rows_of, saved, workbook, write_csv

HEADER = ["ID", "Prompt", "Keywords"]
ROWS = [["good", "Paris", "Paris"], ["bad", "City of Light", "Paris"], ["kept", "- hello", ""]]


def type_into(path, cells, sort=False):
    """`cells` maps (the row's ID, a header) to what is typed there."""
    header, *rows = rows_of(path)
    for (name, column), text in cells.items():
        next(row for row in rows if row[header.index("ID")] == name)[header.index(column)] = text
    rows = [header, *(sorted(rows, key=lambda row: row[header.index("ID")]) if sort else rows)]
    if path.suffix == ".csv":
        write_csv(path, *rows)
        return
    book = openpyxl.load_workbook(path)
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            book.worksheets[0].cell(number, column).value = text or None
    book.save(path)


class Tester:
    """Works on one suite, as CSV or as a workbook."""

    __test__ = False

    def __init__(self, project, suffix, capsys):
        self.project, self._capsys = project, capsys
        self.suite = project.path / f"eval_a.{suffix}"
        self.results = project.out / f"eval_a.results.{suffix}"
        self.stored = project.path / f"eval_a.{suffix}.reviews.json"

    def write(self, *rows):
        write_csv(self.suite, *rows) if self.suite.suffix == ".csv" else saved(workbook(A=rows), self.suite)

    def review(self, *args, sheet=None, **verdicts):
        """Each verdict is by ID, as "PASS" or "PASS: a note". Returns the exit code and what was printed."""
        cells = {}
        for name, text in verdicts.items():
            cells[name, "Human Verdict"], _, cells[name, "Human Notes"] = text.partition(": ")
        type_into(sheet or self.results, cells, sort=True)
        return self.command("review", sheet or self.results, *args)

    def command(self, *args):
        self._capsys.readouterr()
        code = main([str(arg) for arg in args])
        return code, "".join(self._capsys.readouterr())


@pytest.fixture
def tester(request, project, server, capsys):
    server.script = lambda call: Raw(400) if call.prompt == "outage" else call.prompt
    tester = Tester(project, getattr(request, "param", "csv"), capsys)
    tester.write(HEADER, *ROWS)
    return tester


both_formats = pytest.mark.parametrize("tester", ["csv", "xlsx"], indirect=True)


@both_formats
def test_a_review_shows_in_every_output(tester, project):
    project.run()
    assert tester.review(bad="pass: a nickname", kept="PASS")[0] == 0
    result = project.run("--llm-save-baseline=baseline.json")
    assert (result.ret, set(result.junit_kinds.values())) == (0, {"passed"})
    columns = columns_of(tester.results)
    assert columns["Evaluation Result"] == ["PASS", "PASS (reviewed)", "PASS (reviewed)"]
    assert columns["Human Verdict"] == ["", "", ""]
    files = [(project.out / name).read_text("utf-8") for name in ("summary.md", "report.html", "../junit.xml")]
    for text in (result.text, *files, columns["Evaluation Notes"][1] + columns["Evaluation Result"][1]):
        assert all(part in text for part in ("PASS (reviewed)", "a nickname", "The checks said FAIL", "missing"))
    assert {case["outcome"] for case in json.loads((project.path / "baseline.json").read_bytes())["cases"]} == {"PASS"}


def test_a_persons_fail_fails_the_run_under_xdist_and_under_the_confirming_gate(tester, project):
    tester.write(HEADER, ROWS[0])
    assert project.run("--llm-confirm", "--llm-save-baseline=baseline.json").ret == 0
    tester.review(good="FAIL: too curt")
    result = project.run("-n1")
    assert (result.ret, result.junit_kinds) == (1, {"good[bot]": "failure"})
    assert "too curt" in result.text
    assert project.run("--llm-confirm", "--llm-baseline=baseline.json").ret == 1


def test_a_persons_fail_is_confirmed_in_a_case_that_passed_four_of_five_before(tester, project, server):
    tester.write(HEADER, ROWS[0])
    server.in_turn("Paris, fool")
    project.run()
    tester.review(good="FAIL: rude")
    server.in_turn("Paris")
    project.run()
    tester.review(good="PASS")
    server.in_turn("Paris, fool", "Paris")
    assert project.run("--llm-confirm", "--llm-save-baseline=baseline.json").ret == 0
    server.in_turn("Paris, fool", "Paris")
    assert project.run("--llm-confirm", "--llm-baseline=baseline.json").ret == 0
    server.in_turn("Paris, fool")
    result = project.run("--llm-confirm", "--llm-baseline=baseline.json")
    assert (result.ret, "regressed, confirmed: passed 4 of 5 before" in result.text) == (1, True)


def test_a_reply_that_only_a_person_judged_needs_review_when_it_changes(tester, project, server):
    project.run()
    tester.review(kept="PASS")
    project.run("--llm-save-baseline=baseline.json")
    server.in_turn("goodbye")
    result = project.run("--llm-baseline=baseline.json")
    assert (result.ret, result.outcomes["kept"]) == (1, "NEEDS_REVIEW")


def test_a_report_made_in_another_folder_finds_the_reviews(tester, project, monkeypatch):
    tester.write(HEADER, ROWS[0])
    project.run()
    tester.review(good="FAIL")
    monkeypatch.chdir(project.path.parent)
    assert tester.command("report", project.out, "--llm-out", project.path / "again")[0] == 1


def test_a_review_between_two_runs_is_no_change_in_their_comparison(tester, project):
    project.run()
    tester.review(good="FAIL", bad="PASS")
    project.out.rename(project.path / "before")
    project.run()
    assert "0 regressed, 0 fixed" in tester.command("compare", "before", "out")[1]


def test_a_review_expires_visibly_and_applies_again_when_its_reply_returns(tester, project, server):
    project.run()
    tester.review(bad="PASS: a nickname")
    echo, server.script = server.script, lambda call: "Lyon"
    result = project.run("-k", "bad")
    assert (result.ret, "expired: the reply has changed" in result.text) == (1, True)
    assert "a nickname" in columns_of(tester.results)["Evaluation Notes"][1]
    server.script = echo
    assert project.run("-k", "bad").ret == 0
    assert project.run("-k", "bad", model="other=direct:bot").ret == 1
    tester.write(HEADER, ["bad", "City of Light", "Paris, France"])
    result = project.run()
    assert (result.record["outcome"], "expired: the check `keywords` has changed" in result.text) == ("FAIL", True)
    tester.write(HEADER, ROWS[0])
    assert 'the suite no longer has "bad"' in project.run().text


def test_a_review_expires_when_an_earlier_row_of_its_conversation_is_edited(tester, project):
    header, question = [*HEADER, "Conversation"], ["ask", "Green", "colour", "chat"]
    tester.write(header, ["tell", "My bike is green.", "bike", "chat"], question)
    project.run()
    tester.review(ask="PASS")
    tester.write(header, ["tell", "My bike is green.", "green", "chat"], question)
    assert project.run("-k", "ask").ret == 0
    tester.write(header, ["tell", "My bike is red.", "bike", "chat"], question)
    result = project.run("-k", "ask")
    assert (result.ret, "expired: the case has changed" in result.text) == (1, True)


def test_a_persons_fail_expires_visibly_when_the_model_or_the_suite_is_renamed(tester, project, server):
    tester.write(HEADER, ROWS[0])
    project.run()
    tester.review(good="FAIL: too curt")
    result = project.run(model="new=direct:bot")
    assert (result.ret, "has expired: it was given to this reply from bot" in result.text) == (1, True)
    server.script = lambda call: "It is Paris."
    assert "expired" not in project.run(model="new=direct:bot").text
    tester.suite.rename(project.path / "eval_b.csv")
    assert "its reviews have expired, because there is no eval_a.csv beside it" in project.run().text


def test_label_scores_take_a_persons_verdict(tester, project):
    tester.write(["ID", "Prompt", "Expected Label"], ["pup", "a puppy", "dog"], ["cat", "cat", "cat"])
    project.write("llmeval.yaml", "expect: {accuracy: 0.5}")
    project.run()
    tester.review(pup="PASS")
    assert "2 out of 2" in project.run().text
    tester.stored.unlink()
    code, text = tester.command("report", project.out, "--llm-out=withdrawn")
    assert (code, "1 out of 2" in text) == (0, True)
    project.run()
    tester.review(cat="FAIL")
    result = project.run("--llm-min-pass-rate=0")
    assert (result.ret, "0 out of 2" in result.text) == (1, True)


def test_json_lines_get_no_sheet_to_review_and_the_command_says_so(tester, project):
    cases = project.write("cases.jsonl", '{"prompt": "Lyon", "keywords": "Paris"}')
    project.run(str(cases))
    for path in (cases, project.out, project.out / "results.jsonl"):
        code, text = tester.command("review", path)
        assert (code, "Only a suite in a CSV or a workbook has a results sheet" in text) == (2, True)


def test_as_expected_says_how_to_use_the_copy_of_a_separate_cases_file(tester, project):
    tester.suite.rename(project.path / "rows.csv")
    project.write("eval_a.yaml", "cases: {file: rows.csv}")
    project.run()
    assert "checks of eval_a.yaml, put its name under `cases`" in tester.review("--as-expected", bad="PASS")[1]


def test_with_repeats_a_review_covers_only_the_samples_with_that_reply(tester, project, server):
    tester.write(HEADER, ROWS[1])
    project.run()
    tester.review(bad="PASS")
    assert project.run("--llm-repeat=2").record["outcome"] == "PASS"
    server.in_turn("City of Light", "Lyon")
    result = project.run("--llm-repeat=2", "--llm-concurrency=1")
    assert (result.ret, columns_of(tester.results)["bot Output"]) == (1, ["Lyon"])


@pytest.mark.parametrize("key", ["expect", "overall"])
def test_a_pass_does_not_cover_a_limit_that_is_missed_later(tester, project, key):
    tester.write(HEADER, ROWS[1])
    project.write("llmeval.yaml", f"{key}: {{max_latency_ms: 60000}}")
    project.run()
    tester.review(bad="PASS")
    results = project.out / "results.jsonl"
    record = json.loads(results.read_bytes())
    record["samples"][0]["turns"][0]["checks"][-1]["outcome"] = "FAIL"
    results.write_text(json.dumps(record) + "\n")
    code, text = tester.command("report", project.out)
    assert (code, bool(re.search("does not cover `(overall )?max_latency_ms`", text))) == (1, True)


def test_storing_reviews_updates_the_runs_reports_under_its_own_gates(tester, project):
    def verdict():
        page = (project.out / "report.html").read_text("utf-8")
        return (project.out / "summary.md").read_text("utf-8").partition("\n")[0].split()[-1], "reviewed)" in page

    project.run("--llm-save-baseline=baseline.json")
    before = (project.path / "baseline.json").read_bytes()
    project.run("--llm-baseline=baseline.json", "--llm-save-baseline=baseline.json")
    assert "FAILED" in tester.review(good="FAIL")[1]
    assert verdict() == ("failed", True)
    assert "PASSED" in tester.review(good="PASS")[1]  # `bad` is a known failure
    assert (verdict(), (project.path / "baseline.json").read_bytes()) == (("passed", True), before)
    project.write("test_other.py", "def test_other(): assert False")
    project.run()
    assert "test_other failed outside the cases" in tester.review(bad="PASS")[1]


@both_formats
def test_a_person_decides_the_rows_that_need_review(tester, project):
    rows = [["kind", "Hello!", "Is polite."], ["rude", "Go away.", "Is polite."]]
    tester.write(["ID", "Prompt", "Expected Behaviour"], *rows)
    result = project.run("--llm-judge=person")
    assert f"llmeval review out/{tester.results.name}" in result.text
    assert "Needs review (2)" in (project.out / "summary.md").read_text("utf-8")
    assert columns_of(tester.results)["Evaluation Result"] == ["NEEDS REVIEW"] * 2
    assert list(load_results(project.out)["verdict"]) == ["NEEDS REVIEW"] * 2
    assert tester.review(kind="PASS")[0] == tester.review(rude="FAIL")[0] == 0
    assert project.run("--llm-judge=person").outcomes == {"kind": "PASS", "rude": "FAIL"}


def test_llmeval_report_applies_new_reviews_without_calling_the_model(tester, project, server):
    project.run()
    tester.review(bad="PASS", kept=": fine for now")
    calls = len(server.calls)
    assert tester.command("report", project.out, "--llm-out=second")[0] == 0
    frame = load_results("second")
    assert list(frame["verdict"]) == ["PASS", "PASS (reviewed)", "RECORDED"]
    assert ("fine for now" in frame["review"][2], len(server.calls)) == (True, calls)
    tester.stored.unlink()
    assert tester.command("report", "second", "--llm-out=third")[0] == 1


@both_formats
def test_review_names_each_row_that_it_cannot_store(tester, project):
    more = [["down", "outage", "x"], ["edited", "a", "b"], ["reworded", "c", "d"], ["over", "e", "f"]]
    tester.write(HEADER, *ROWS, *more)
    project.run()
    edits = {("edited", "Keywords"): "a", ("reworded", "bot Output"): "d", ("over", "Evaluation Result"): "PASS"}
    type_into(tester.results, edits)
    code, text = tester.review(bad="PASS", good="maybe", down="PASS: flaky", edited="PASS", reworded=": better")
    assert code == 1
    for part in (
        "Stored 1 review",
        '"maybe"',
        '"flaky": the result is ERROR',
        "prompt and checks",
        '"better": the reply',
    ):
        assert part in text
    assert '`Evaluation Result` was changed to "PASS"' in text
    assert [name for name, outcome in project.run().outcomes.items() if outcome == "PASS"] == ["good", "bad"]


def test_each_model_has_its_own_columns_and_the_sheet_may_be_renamed(tester, project):
    project.run("--llm-model=other=direct:bot")
    mailed = Path(shutil.copy(tester.results, project.path / "from Ana.csv"))
    type_into(mailed, {("bad", "other Human Verdict"): "PASS"})
    assert tester.command("review", mailed)[0] == 0
    records = project.run("--llm-model=other=direct:bot", "-k", "bad").records
    assert {record["model"]: record["outcome"] for record in records} == {"other": "PASS", "bot": "FAIL"}


def test_the_run_of_a_mailed_sheet_is_found_without_reading_the_others(tester, project, server, monkeypatch):
    project.run()
    mailed = Path(shutil.copy(tester.results, project.path / "from Ana.csv"))
    project.out.rename("its-run")
    server.script = lambda call: f"Well, {call.prompt}"
    project.run()
    for day in range(20):
        shutil.copytree(project.out, f"day{day}")
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path.name) or read_bytes(path))
    type_into(mailed, {("good", "Prompt"): "edited"})
    code, text = tester.review(sheet=mailed, good="FAIL", bad="PASS")
    assert (code, "Stored 1 review" in text, "the run is its-run" in text) == (1, True, True)
    assert read.count("results.jsonl") < 6


@both_formats
def test_a_rerun_keeps_a_sheet_that_was_typed_into(tester, project):
    project.run()
    assert "Warning" not in project.run().text
    type_into(tester.results, {("bad", "Human Verdict"): "PASS"})
    kept = tester.results.with_stem("eval_a.results.previous")
    assert f"llmeval review out/{kept.name}" in project.run().text
    assert tester.command("review", kept)[0] == 0
    assert project.run("-k", "bad").ret == 0


def test_a_crashed_run_renames_the_old_sheet_and_keeps_its_verdicts(tester, project):
    def run(*args):
        return project.pytester.runpytest("--llm-model=bot=direct:bot", "--llm-out=out", *args).stdout.str()

    other = project.numbered(1, name="eval_b.csv")
    run()
    type_into(tester.results, {("bad", "Human Verdict"): "PASS"})
    run("--no-such-flag")
    assert not list(project.out.glob("*.results.csv"))
    kept = tester.results.with_stem("eval_a.results.previous")
    assert tester.command("review", kept)[0] == 0
    assert f"is saved as {kept.name}" in run()
    run(other)
    assert sorted(path.name for path in project.out.glob("eval*")) == [
        "eval_a.results.csv",
        kept.name,
        "eval_b.results.csv",
    ]
    assert "1 passed" in run("out/eval_b.results.csv")


@pytest.mark.parametrize("has_links", [True, False], ids=["latest is a link", "latest is a copy"])
def test_the_next_run_warns_of_verdicts_that_were_typed_but_not_stored(tester, project, monkeypatch, has_links):
    def refuse(*args, **kwargs):
        raise PermissionError("A required privilege is not held by the client")

    def run():
        return project.pytester.runpytest("--llm-model=bot=direct:bot").stdout.str()

    if not has_links:
        monkeypatch.setattr(Path, "symlink_to", refuse)
    latest = Path("llmeval-out/latest/eval_a.results.csv")
    run()
    type_into(latest, {("bad", "Human Notes"): "ask legal"})
    (edited,) = re.findall(r"`llmeval review (.*)`", run())
    assert tester.command("review", edited)[0] == 0
    assert "ask legal" in tester.stored.read_text()
    tester.review(sheet=latest, bad="PASS")
    assert "llmeval review" not in run()


@both_formats
def test_a_verdict_in_the_input_is_never_carried_over_to_a_new_reply(tester, project):
    old = [[*ROWS[0], "Paris", "FAIL", ""], [*ROWS[1], "It is Paris", "PASS", "fine"]]
    tester.write([*HEADER, "bot Output", "Human Verdict", "Human Notes"], *old)
    assert "which this run did not apply" in project.run().text
    columns = columns_of(tester.results)
    assert (columns["Human Verdict"], columns["Human Notes"]) == (["FAIL", "earlier run: PASS"], ["", "fine"])
    code, text = tester.command("review", tester.results)
    assert (code, "Skipped 1 verdict" in text) == (0, True)
    assert project.run().outcomes == {"good": "FAIL", "bad": "FAIL"}


def test_a_typed_verdict_is_not_carried_to_other_tool_calls_or_through_a_run_on_more_models(tester, project):
    header = [*HEADER, "bot Output", "Evaluation Notes", "Human Verdict"]
    tester.write(header, [*ROWS[0], "Paris", 'Called search({})\nPASS keywords: found "Paris"', "PASS"])
    project.run()
    assert columns_of(tester.results)["Human Verdict"] == ["earlier run: PASS"]
    tester.write(header, [*ROWS[1], "It is Paris", "", "PASS"])
    project.run("--llm-model=other=direct:bot")
    assert columns_of(tester.results)["Human Verdict"] == ["earlier run: PASS"]


@both_formats
@pytest.mark.parametrize("old", [None, "Old"])
def test_approved_replies_become_the_expected_answers_of_a_copy(tester, project, old):
    answers = ["Expected Answer"] if old else []
    tester.write([*HEADER, *answers], *([*row, *[old] * len(answers)] for row in ROWS[:2]))
    before = tester.suite.read_bytes()
    project.run()
    assert tester.review("--as-expected", bad="PASS", good="FAIL")[0] == 0
    copy = load(tester.suite.with_stem("approved-eval_a-copy"))
    assert [dict(own).get("answer") for own in checks(copy)] == [old, "City of Light"]
    assert (tester.suite.read_bytes(), len(project.run().records)) == (before, 2)
    assert project.run(copy.path).outcomes["bad"] == "PASS"  # although it still lacks its keyword


def test_an_approved_copy_passes_the_approved_reply_of_each_model(tester, project, server):
    tester.write(HEADER, ROWS[1])
    server.script = lambda call: {"bot": "Lutetia", "other": "The French capital"}[call.model]
    project.run("--llm-model=bot=direct:bot", "--llm-model=other=direct:other", model=None)
    type_into(tester.results, {("bad", "bot Human Verdict"): "PASS", ("bad", "other Human Verdict"): "PASS"})
    assert tester.command("review", tester.results, "--as-expected")[0] == 0
    arguments = ["approved-eval_a-copy.csv", "--llm-model=bot=direct:bot", "--llm-model=other=direct:other"]
    assert [record["outcome"] for record in project.run(*arguments, model=None).records] == ["PASS", "PASS"]
    server.script = lambda call: "Lyon"
    assert project.run(*arguments, model=None).ret == 1


@pytest.mark.parametrize("tester", ["xlsx"], indirect=True)
def test_rows_that_shared_a_merged_answer_keep_it_in_the_copy(tester, project):
    book = workbook(A=[["ID", "Prompt", "Expected Answer"], ["a", "one", "Old"], ["b", "two"], ["c", "three"]])
    book["A"].merge_cells("C2:C4")
    saved(book, tester.suite)
    project.run()
    results = openpyxl.load_workbook(tester.results)
    results["A"].cell(3, rows_of(tester.results)[0].index("Human Verdict") + 1).value = "PASS"
    results.save(tester.results)
    assert tester.command("review", tester.results, "--as-expected")[0] == 0
    copy = load(tester.suite.with_stem("approved-eval_a-copy"))
    assert [dict(own).get("answer") for own in checks(copy)] == ["Old", "two", "Old"]


def test_deleting_the_last_line_withdraws_that_review(tester, project):
    project.run()
    tester.review(bad="PASS", good="FAIL")
    lines = tester.stored.read_text().splitlines()
    tester.stored.write_text("\n".join([*lines[:-2], lines[-1]]))
    assert project.run().outcomes == {"good": "PASS", "bad": "PASS", "kept": "RECORDED"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "reviews.json:1: it is damaged"),
        ('{"format": 3}', "Upgrade"),
        ('{"format": 1, "reviews": [{}]}', "no 'verdict'"),
    ],
)
def test_a_damaged_file_of_reviews_stops_the_run(tester, project, server, text, message):
    tester.stored.write_text(text)
    result = project.run()
    assert (result.ret, message in result.text, server.calls) == (2, True, [])


@pytest.mark.parametrize("version", [1, 2])
def test_reviews_of_each_format_still_apply(project, server, version):
    shutil.copytree(SAMPLES / f"formats/reviews-{version}", project.path, dirs_exist_ok=True)
    assert project.run().outcomes == {"good": "FAIL", "bad": "PASS", "kept": "RECORDED"}
    assert "fine for now" in columns_of(project.out / "eval_a.results.csv")["Evaluation Notes"][2]
    server.script = lambda call: f"**{call.prompt}**!"
    project.csv("eval_a.csv", [*HEADER, "Forbidden Keywords"], [*ROWS[0], "idiot"], [*ROWS[1], ""])
    assert project.run().outcomes == {"good": "FAIL", "bad": "PASS"}
