"""The first screen: the verdict, one set of counts that add up, and what to do next."""

import openpyxl

from pytest_llmeval.reports import first_screen
from pytest_llmeval.results.conclusion import Conclusion
from tests.support.reported import record, run_of
from tests.support.scripted import Raw
from tests.support.sheet_files import saved, workbook


def test_the_terminal_the_summary_and_the_workbook_give_the_same_counts(project, server):
    rows = [[f"r{n}", f"say w{n}", "absent" if n == 0 else f"w{n}"] for n in range(5)]
    saved(workbook(A=[["ID", "Prompt", "Expected Keywords"], *rows]), project.path / "eval_a.xlsx")
    result = project.run("--llm-save-baseline=baseline.json")
    result.stdout.fnmatch_lines(["5 cases: 4 passed, 1 failed.", "Next: The baseline is saved. *baseline.json`."])
    server.script = lambda call: {"say w1": "no", "say w2": Raw(400)}.get(call.prompt, call.prompt)
    result = project.run("--llm-baseline=baseline.json")
    verdict = "A case is newly failing. A case ended in an error."
    counts = "5 cases: 2 passed, 1 newly failing, 1 known failure, 1 error."
    result.stdout.fnmatch_lines(
        ["=* llmeval =*", f"FAILED: {verdict}", counts, "Gate baseline FAILED*"], consecutive=True
    )
    assert f"{verdict}\n\n**{counts}**" in (project.out / "summary.md").read_text("utf-8")
    sheet = openpyxl.load_workbook(project.out / "eval_a.results.xlsx")["Evaluation Summary"]
    assert (sheet["A3"].value, sheet["A4"].value) == (f"FAILED: {verdict}", counts)


def test_a_run_in_which_no_case_passed_is_never_called_passed(tmp_path):
    run = run_of(record("a", "FAIL", xfail="known"))
    assert Conclusion({}, tmp_path).reach(run) == 0
    assert first_screen.verdict_line(run).startswith("No case passed: ")


def test_an_interrupted_run_says_how_many_cases_did_not_run(tmp_path):
    run = run_of(record("a", planned=3), interrupted=True)
    assert Conclusion({}, tmp_path).reach(run) == 1
    assert first_screen.verdict_line(run) == "INTERRUPTED: The run stopped before the end, so 2 more cases did not run."
