"""The results sheet: a copy of the input, with the replies and verdicts."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from pytest_llmeval.core.model.records import Outcome, Record, Sample, TurnRecord
from pytest_llmeval.core.text import printable
from pytest_llmeval.reports.sheets import write_sheets
from pytest_llmeval.results.run import RunResults
from pytest_llmeval.tables.grid import trimmed
from tests.support.scripted import Raw
from tests.support.sheet_files import (
    checks,
    columns_of,
    load,
    parts,
    prompts,
    rewrite,
    rows_of,
    saved,
    workbook,
    write_csv,
)

SHEET = "xl/worksheets/sheet1.xml"
HEADER = ["ID", "Prompt", "Keywords"]
HUMAN = ["Human Verdict", "Human Notes"]
ROWS = [["good", "Paris 巴黎", "Paris"], ["bad", "Lyon", "Paris"], ["down", "outage", "x"], ["kept", "hi", ""]]


@pytest.fixture(params=["csv", "xlsx"])
def suffix(request):
    return request.param


@pytest.fixture
def sheet(project, server, suffix):
    """Writes a suite in each format, and returns where its results will be."""
    server.script = lambda call: Raw(400) if call.prompt == "outage" else call.prompt

    def write(*rows, folder="."):
        path = project.path / folder / f"eval_a.{suffix}"
        path.parent.mkdir(exist_ok=True)
        write_csv(path, *rows) if suffix == "csv" else saved(workbook(A=rows), path)
        return project.out / folder / f"eval_a.results.{suffix}"

    return write


def test_the_results_sheet_has_the_replies_and_verdicts(project, sheet, suffix):
    results = sheet(HEADER, *ROWS)
    before = (project.path / f"eval_a.{suffix}").read_bytes()
    project.run()
    columns = columns_of(results)
    assert set(columns) == {*HEADER, "S/N", "bot Output", "Evaluation Result", "Evaluation Notes", *HUMAN}
    assert columns["S/N"] == ["1", "2", "3", "4"]
    assert columns["bot Output"] == ["Paris 巴黎", "Lyon", "", "hi"]
    assert columns["Evaluation Result"] == ["PASS", "FAIL", "ERROR", "RECORDED"]
    assert columns["Evaluation Notes"][:2] == ['PASS keywords: found "Paris"', 'FAIL keywords: missing "Paris"']
    assert "400" in columns["Evaluation Notes"][2]
    assert (project.path / f"eval_a.{suffix}").read_bytes() == before
    assert len(project.run().records) == 4  # the results file is not discovered


def test_each_target_gets_its_columns_and_a_compare_only_target_gets_no_verdict(project, server, sheet):
    project.write(
        "llmeval.yaml",
        """
        models: [A, B, C]
        targets:
          A: {type: direct, model: a, modes: {Legal: {}}}
          B: {type: direct, model: b}
          C: {type: direct, model: c, compare_only: true, modes: {Deep: {}}, mode_from: {A: {Legal: Deep}}}
        """,
    )
    results = sheet(["No.", "Prompt", "Keywords", "A Mode"], [7, "one", "a", "Legal"], [8, "outage", "a", ""])
    server.script = lambda call: Raw(400) if (call.model, call.prompt) == ("c", "outage") else call.model
    project.run(model=None)
    columns = columns_of(results)
    assert list(columns)[4:8] == ["A Output", "B Output", "C Output", "C Mode"]
    assert (columns["A Mode"], columns["C Mode"]) == (["Legal", ""], ["Deep", ""])
    assert (columns["A Evaluation Result"], columns["B Evaluation Result"]) == (["PASS"] * 2, ["FAIL"] * 2)
    assert [note[:5] for note in columns["C Evaluation Notes"]] == ["", "ERROR"]
    assert not {"C Evaluation Result", "Evaluation Result", "S/N"} & set(columns)


def test_notes_explain_samples_skips_and_expected_failures(project, server, sheet):
    results = sheet(
        ["Prompt", "Keywords", "Repeat", "Min Pass", "Skip", "Xfail"],
        ["a", "yes", 3, 2, "", ""],
        ["b", "x", "", "", "not yet", ""],
        ["c", "x", "", "", "", "known gap"],
    )
    server.in_turn("no", "yes")
    project.run("--llm-concurrency=1")
    columns = columns_of(results)
    assert columns["Evaluation Result"] == ["PASS", "SKIPPED", "FAIL (expected)"]
    for note, part in zip(columns["Evaluation Notes"], ["2 of 3 passed", "not yet", "known gap"], strict=True):
        assert part in note


def test_results_are_a_valid_input_and_show_nothing_stale(project, sheet):
    results = sheet(HEADER, *ROWS)
    project.run()
    first = results.read_bytes()
    again = project.run(results, "-k", "bad")
    assert (again.outcomes, results.read_bytes()) == ({"bad": "FAIL"}, first)
    columns = columns_of(results.with_stem("eval_a.results.2"))
    assert list(columns) == list(columns_of(results))
    assert columns["Evaluation Result"] == ["NOT RUN", "FAIL", "NOT RUN", "NOT RUN"]
    assert (columns["bot Output"][0], columns["Evaluation Notes"][0]) == (
        "Paris 巴黎",
        "The output is from an earlier run.",
    )


def test_rows_after_an_interruption_are_not_run(project, sheet):
    results = sheet([*HEADER, "Evaluation Result"], [*ROWS[1], "PASS"], [*ROWS[0], "PASS"])
    project.write("conftest.py", "def pytest_runtest_setup(item):\n    if 'good' in item.name: raise KeyboardInterrupt")
    assert project.run(subprocess=True).ret == 2
    assert columns_of(results)["Evaluation Result"] == ["FAIL", "NOT RUN"]


def test_the_verdicts_of_other_targets_and_sheets_are_marked_as_earlier(project):
    rows = [[*HEADER, "old Evaluation Result"], [*ROWS[0], "FAIL"]]
    saved(workbook(First=rows, Second=rows), project.path / "eval_a.xlsx")
    project.run("-k", "First")
    for name in ("First", "Second"):
        assert columns_of(project.out / "eval_a.results.xlsx", name)["old Evaluation Result"] == ["earlier run: FAIL"]


def test_the_latest_results_can_be_run_again(project, sheet, suffix):
    sheet(HEADER, *ROWS[:2])
    latest = Path("llmeval-out", "latest", f"eval_a.results.{suffix}")
    project.pytester.runpytest("--llm-model=bot=direct:bot")
    result = project.pytester.runpytest(latest, "--llm-model=new=direct:bot")
    assert "Warning" not in result.stdout.str()
    assert {"bot Output", "new Output"} < set(columns_of(latest))


@pytest.mark.parametrize("model", ["column:bot Output", "old=column:bot Output"])
def test_replies_that_are_judged_in_place_stay_as_they_are(project, sheet, model):
    results = sheet([*HEADER, "bot Output"], ["a", "new", "old", "old"])
    project.run(f"--llm-model={model}")
    columns = columns_of(results)
    assert {name: cells for name, cells in columns.items() if name.endswith("Output")} == {
        "bot Output": ["old"],
        "bot (new) Output": ["new"],
    }
    assert columns["bot Evaluation Result"] == ["FAIL"]


def test_replies_stay_text(project, server, sheet, suffix):
    replies = ["=1+1", "@x", "-5", "a\x00\x1b[0m\r\nb", "😀" * 20_000]
    results = sheet(["Prompt", "Forbidden"], *([f"p{index}", "zzz"] for index in range(5)))
    server.script = lambda call: replies[int(call.prompt[1])]
    result = project.run()
    *shown, long = columns_of(results)["bot Output"]
    guard = "'" if suffix == "csv" else ""
    assert shown == [f"{guard}=1+1", f"{guard}@x", "-5", "a\\x00\\x1b[0m\nb"]
    assert long.endswith("results.jsonl]")
    assert len(long.encode("utf-16-le")) <= 2 * 32_767
    assert result.records[4]["samples"][0]["turns"][0]["reply"] == replies[4]
    judged_again = project.run(results, model="column:bot Output").records
    assert judged_again[0]["samples"][0]["turns"][0]["reply"] == "=1+1"
    assert "was cut" in judged_again[4]["reason"]


@pytest.mark.parametrize("fate", ["sorted", "deleted"])
def test_no_reply_is_lost_if_the_input_changes_during_the_run(project, server, sheet, suffix, fate):
    results = sheet(HEADER, *ROWS[:2])
    path = project.path / f"eval_a.{suffix}"
    other = project.path / "other" / path.name
    sheet(HEADER, *ROWS[1::-1], folder="other")

    def answer(call):
        shutil.copy(other, path) if fate == "sorted" else path.unlink(missing_ok=True)
        return call.prompt

    server.script = answer
    assert "has only the rows that ran" in project.run(path).text
    columns = columns_of(results)
    assert (columns["ID"], columns["Evaluation Result"]) == (["good", "bad"], ["PASS", "FAIL"])
    assert prompts(load(results)) == columns["bot Output"]


def test_two_suites_with_one_name_get_separate_sheets_under_xdist(project, sheet):
    first, second = sheet(HEADER, ROWS[0], folder="a"), sheet(HEADER, ROWS[1], folder="b")
    project.run("-n2")
    assert [columns_of(path)["Evaluation Result"] for path in (first, second)] == [["PASS"], ["FAIL"]]


def test_a_locked_results_sheet_is_written_under_another_name(project, sheet):
    results = sheet(HEADER, ROWS[0])
    results.mkdir(parents=True)  # refuses to be replaced on every system, as an open workbook does on Windows
    beside = results.with_stem("eval_a.results.2")
    assert f"is locked, so the results are in {beside.name}" in project.run().text
    assert columns_of(beside)["Evaluation Result"] == ["PASS"]
    assert not list(project.out.glob(".*.tmp"))


def test_a_csv_keeps_its_rows_and_separator_and_opens_in_excel(project):
    (project.path / "eval_a.csv").write_bytes("第二轮\n\n问题;关键词\n天气怎么样;天气\n".encode("gbk"))
    project.write("eval_b.csv", "sep=;\nPrompt;Keywords\n天气;天气\n")
    project.write("llmeval.yaml", "files: {eval_a.csv: {encoding: gbk}}")
    project.run()
    results = project.out / "eval_a.results.csv"
    assert results.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = [row[:4] for row in rows_of(results, delimiter=";")]
    assert rows == [["", "第二轮", "", ""], [""] * 4, ["S/N", "问题", "关键词", "bot Output"], ["1", *rows[3][1:]]]
    assert prompts(load(results)) == ["天气怎么样"]
    assert (project.out / "eval_b.results.csv").read_text(encoding="utf-16").startswith("sep=;\nS/N;Prompt")


def test_the_results_of_a_sheet_with_no_header_have_the_same_cases(project, sheet):
    project.write("llmeval.yaml", "{header: false, skip_rows: 2, columns: {keywords: B}}")
    results = sheet(["one", "one"], ["no", "case"], ["two", "x"])
    project.run()
    suite = load(results)
    assert (prompts(suite), checks(suite)[1]) == (["one", "two"], [("keywords", ["x"])])
    assert rows_of(results)[-1][:5] == ["two", "x", "2", "two", "FAIL"]


def test_a_workbook_keeps_its_contents_and_is_styled_for_reading(project):
    book = workbook(A=[["Title"], HEADER, ["f", "=B9", "Paris"], ROWS[1]], Notes=[["=1+1"]])
    book["A"]["C2"].font = Font(italic=True)
    book["A"].column_dimensions["B"].width = 33
    path = saved(book, project.path / "eval_a.xlsx")
    rewrite(path, SHEET, lambda xml: re.sub('<c r="B3".*?</c>', '<c r="B3" t="str"><f>B9</f><v>Paris</v></c>', xml))
    rewrite(path, "xl/drawings/box.xml", lambda xml: "<what-no-library-knows/>")
    project.run()
    results = project.out / "eval_a.results.xlsx"
    changed = {name for name, data in parts(path).items() if parts(results)[name] != data}
    assert not changed & {"xl/drawings/box.xml", "xl/worksheets/sheet2.xml"}
    assert prompts(load(results)) == ["Paris", "Lyon"]
    cells = openpyxl.load_workbook(results)["A"]
    assert (cells["A1"].value, cells["B3"].value, cells.column_dimensions["B"].width) == ("Title", "=B9", 33)
    assert (cells["C2"].font.i, cells["E2"].font.i) == (True, True)
    assert (cells.freeze_panes, cells.auto_filter.ref, cells["E3"].alignment.wrap_text) == ("A3", "A2:I4", True)
    assert cells.column_dimensions["E"].width > 40
    assert [cells[name].fill.fgColor.rgb for name in ("F3", "F4")] == ["FFC6EFCE", "FFFFC7CE"]


def test_the_summary_sheet_is_replaced_and_shows_the_warnings(project):
    saved(workbook(A=[[*HEADER, "Best Answer"], [*ROWS[0], "x"], *ROWS[1:]]), project.path / "eval_a.xlsx")
    project.run()
    project.run(project.out / "eval_a.results.xlsx", "-k", "good or bad")
    results = project.out / "eval_a.results.2.xlsx"
    assert openpyxl.load_workbook(results).sheetnames == ["A", "Evaluation Summary"]
    rows = rows_of(results, "Evaluation Summary")
    assert ["bot", "4", "1", "1", "2", "50%"] in [row[:6] for row in rows]
    assert any("`Best Answer` may be an expectation" in row[0] for row in rows)


def test_an_excel_table_grows_over_the_new_columns_and_a_merged_verdict_is_split(project):
    book = workbook(A=[HEADER, *ROWS[:2]], B=[[*HEADER, "evaluation_result"], *ROWS[:2]])
    book["A"].add_table(Table(displayName="Cases", ref="A1:C3"))
    book["B"].merge_cells("D2:D3")
    saved(book, project.path / "eval_a.xlsx")
    project.run()
    results = project.out / "eval_a.results.xlsx"
    cells = openpyxl.load_workbook(results)["A"]
    table = cells.tables["Cases"]
    assert (table.ref, table.column_names, cells.auto_filter.ref) == ("A1:I3", rows_of(results)[0], None)
    assert columns_of(results, "B")["evaluation_result"] == ["PASS", "FAIL"]


def test_formulas_that_span_a_reused_column_stay_whole(project):
    rows = [[*HEADER, "Evaluation Result", "bot Output"], [*ROWS[0], 1, 1], [*ROWS[1], 1, 1], ["", "", "", 1]]
    path = saved(workbook(A=rows), project.path / "eval_a.xlsx")
    formulas = {
        "D2": '<f t="shared" ref="D2:D4" si="0">IF(B2&lt;&gt;$C$2,"a","")</f><v/>',
        "D3": '<f t="shared" si="0"/><v/>',
        "D4": '<f t="shared" si="0"/><v/>',
        "E1": '<f t="array" ref="E1:E3">{"bot Output";"";""}</f><v>bot Output</v>',
    }
    for name, formula in formulas.items():
        cell = f'<c r="{name}" t="str">{formula}</c>'
        rewrite(path, SHEET, lambda xml, name=name, cell=cell: re.sub(f'<c r="{name}".*?</c>', cell, xml))
    project.run()
    cells = openpyxl.load_workbook(project.out / "eval_a.results.xlsx")["A"]
    assert [cell.value for cell in cells["D"][1:]] == ["PASS", "FAIL", '=IF(B4<>$C$2,"a","")']
    assert [cell.value for cell in cells["E"][:2]] == ["bot Output", "Paris 巴黎"]


def test_a_workbook_with_xml_prefixes_and_no_cell_names_is_filled_in(project):
    path = saved(workbook(A=[HEADER, *ROWS[:2]]), project.path / "eval_a.xlsx")
    rewrite(path, SHEET, lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="))
    rewrite(path, SHEET, lambda xml: re.sub(r' r="\w+"', "", xml))
    assert "Warning" not in project.run().text
    assert columns_of(project.out / "eval_a.results.xlsx")["Evaluation Result"] == ["PASS", "FAIL"]


def test_the_summary_has_the_rates_of_the_other_reports_and_regressions_first(project, server):
    rows = [[*row, "Refunds" if index % 2 else "Shipping", "x"] for index, row in enumerate(ROWS)]
    saved(workbook(A=[[*HEADER, "Category", "Best Answer"], *rows]), project.path / "eval_a.xlsx")
    server.script = lambda call: "In Paris, x"
    project.run("--llm-save-baseline=baseline.json")
    server.script = lambda call: Raw(400) if call.prompt == "outage" else call.prompt
    project.run("--llm-baseline=baseline.json")
    results = project.out / "eval_a.results.xlsx"
    assert columns_of(results)["bot Baseline Reply"] == ["In Paris, x", "In Paris, x", "", "In Paris, x"]
    rows = rows_of(results, "Evaluation Summary")
    assert ["bot", "4", "1", "1", "1", "1", "0", "50%"] in [row[:8] for row in rows]
    assert rows[3][0] == "4 cases: 1 passed, 1 newly failing, 1 error, 1 not checked."
    assert "| 50% |" in (project.out / "summary.md").read_text("utf-8")
    assert [(row[0], row[6]) for row in rows if row[1] == "bot"] == [("Refunds", "0%"), ("Shipping", "100%")]
    titles = [row[0] for row in rows]
    assert titles.index("Newly failing") < titles.index("Category") < titles.index("Warnings")
    assert titles[titles.index("Newly failing") + 1].startswith('A, row 3, on bot, "Lyon": was PASS, now FAIL')


def test_a_wide_sheet_prints_on_two_pages_across_unless_it_has_settings_of_its_own(project):
    book = workbook(**{"Bob's": [["Title"], HEADER, ROWS[0]], "Own": [HEADER, ROWS[0]]})
    book["Own"].page_setup.scale = 80
    saved(book, project.path / "eval_a.xlsx")
    project.run()
    fitted, own, _ = openpyxl.load_workbook(project.out / "eval_a.results.xlsx")
    assert (fitted.sheet_properties.pageSetUpPr.fitToPage, fitted.page_setup.fitToHeight) == (True, 0)
    assert (fitted.page_setup.fitToWidth, fitted.print_options.headings, fitted.print_title_rows) == (2, True, "$2:$2")
    assert (own.page_setup.scale, own.page_setup.orientation, own.print_title_rows) == (80, None, None)
    (rule,) = fitted.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1, fitted["H2"].value) == ("H3", '"PASS,FAIL"', "Human Verdict")


@given(st.lists(st.text(st.characters() | st.sampled_from("='-\"\n,<&")) | st.just("_x0041_"), min_size=1, max_size=4))
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_any_reply_can_be_read_back_from_the_results_sheet(tmp_path_factory, kind, replies):
    path = tmp_path_factory.getbasetemp() / f"replies.{kind}"
    rows = [["Prompt"], *([f"say, {index}"] for index in range(len(replies)))]
    suite = load(write_csv(path, *rows) if kind == "csv" else saved(workbook(A=rows), path))
    (sheet, layout), *_ = suite.layouts.items()
    shared = {"suite": path.name, "sheet": sheet, "layout": layout, "model": "m", "outcome": Outcome.RECORDED}
    records = [
        Record(nodeid=str(row), row=row, samples=[Sample([TurnRecord(prompt="", reply=text, latency_ms=1)])], **shared)
        for row, text in enumerate(replies, 2)
    ]
    again = load(*write_sheets(RunResults(records, path.parent), path.parent))
    assert [case.id for case in again.cases] == [case.id for case in suite.cases]
    assert [case.vars["m Output"] for case in again.cases] == [trimmed(printable(text)) for text in replies]


def test_a_csv_run_loads_no_heavy_library_and_pandas_reads_its_results(project):
    project.numbered(2, failing=[1])
    project.write(
        "conftest.py",
        """
        import sys

        def pytest_unconfigure():
            print("heavy:", [name for name in ("openpyxl", "pandas", "xml.dom.minidom") if name in sys.modules])
        """,
    )
    assert "heavy: []" in project.run(subprocess=True).text
    code = "import pytest_llmeval as p; f = p.load_results('out'); print(f[['row', 'outcome', 'reply', 'cost']].values)"
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert printed.split() == ["[[2", "'PASS'", "'say", "w0'", "<NA>]", "[3", "'FAIL'", "'say", "w1'", "<NA>]]"]
