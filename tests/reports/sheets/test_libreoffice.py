"""Every kind of workbook that we write, opened by a real spreadsheet program."""

import os
import re
import shutil
import subprocess

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

from pytest_llmeval.cli import main
from tests.support.sheet_files import columns_of, rows_of, saved, workbook, write_csv

HEADER = ["ID", "Prompt", "Keywords", "Category"]
ROWS = [[f"r{n}", f"Say 巴黎 {n} " + "and more " * 12, "巴黎" if n % 3 else "absent", "AB"[n % 2]] for n in range(30)]

# In CI a missing program is a failure.
pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (shutil.which("soffice") and shutil.which("pdftotext"))),
    reason="it needs LibreOffice Calc and poppler",
)


def converted(project, to, paths):
    """One start of the program for all of them, with a profile of its own."""
    folder = project.path / to
    profile = f"-env:UserInstallation={(project.path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{path.stem}.{to}" for path in paths]


def filled(path):
    names = openpyxl.load_workbook(path, read_only=True).sheetnames
    rows = {name: ([cell for cell in row if cell] for row in rows_of(path, name)) for name in names}
    return {name: [row for row in own if row] for name, own in rows.items()}


def test_every_kind_of_workbook_opens_whole_and_prints_large_enough_to_read(project, server):
    plain = [HEADER, *ROWS]
    saved(workbook(A=plain), project.path / "eval_plain.xlsx")
    saved(workbook(A=plain[:3]), project.path / "eval_deleted.xlsx")
    saved(workbook(A=[row[1:] for row in ROWS[:2]]), project.path / "eval_bare.xlsx")
    saved(workbook(A=plain[:3]), project.path / "macros.xlsm")
    book = workbook(Table=plain[:3], Reused=[["Title"], [*HEADER, "Evaluation Result"], *ROWS[:2]], Notes=[["a"]])
    book["Table"].add_table(Table(displayName="Cases", ref="A1:D3"))
    book["Reused"].merge_cells("E3:E4")
    saved(book, project.path / "eval_rich.xlsx")
    project.write("llmeval.yaml", "files: {eval_bare.xlsx: {header: false, columns: {keywords: B}}}")
    arguments = ["-o", "llm_files=eval_* *.xlsm"]
    project.run(*arguments, "--llm-save-baseline=baseline.json")
    project.out.rename("first")

    def answer(call):
        (project.path / "eval_deleted.xlsx").unlink(missing_ok=True)
        return f"={call.prompt}"

    server.script = answer
    project.run(*arguments, "--llm-baseline=baseline.json")
    written = sorted(project.out.glob("[!.]*.xls?"))
    assert len(written) == 5
    assert main(["compare", "first", "out", "--llm-out=compared"]) == 0
    assert main(["init", "new"]) == 0
    written += [project.path / "compared/compare.xlsx", project.path / "new/eval_example.xlsx"]

    for ours, theirs in zip(written, converted(project, "xlsx", written), strict=True):
        assert filled(theirs) == filled(ours), ours.name

    # A tester fills in the file as LibreOffice saved it.
    resaved = project.path / "xlsx/eval_plain.results.xlsx"
    book = openpyxl.load_workbook(resaved)
    (rule,) = book["A"].data_validations.dataValidation
    book["A"][str(rule.sqref).partition(":")[0]] = "PASS"
    book.save(resaved)
    assert main(["review", str(resaved), "--as-expected"]) == 0
    (approved,) = converted(project, "xlsx", [project.path / "approved-eval_plain-copy.xlsx"])
    assert columns_of(approved)["Expected Answer"][0].startswith("=Say 巴黎 0")

    (pdf,) = converted(project, "pdf", [project.out / "eval_plain.results.xlsx"])
    text = subprocess.run(["pdftotext", pdf, "-"], check=True, capture_output=True, text=True).stdout
    rows, summary = text.split("\fSummary of")
    pages = rows.split("\f")
    assert 2 <= len(pages) <= 8
    assert all("Prompt" in page for page in pages[::2]) and all("Human Notes" in page for page in pages[1::2])
    boxes = subprocess.run(["pdftotext", "-bbox", pdf, "-"], check=True, capture_output=True, text=True).stdout
    words = re.findall(r'yMin="([\d.]+)".*yMax="([\d.]+)">(?:more|Pass)<', boxes)
    assert min(float(bottom) - float(top) for top, bottom in words) > 8  # points, for a line of 7-point text
    assert "Pass rate" in summary


def test_typed_verdicts_survive_a_csv_that_libreoffice_has_saved(project, capsys):
    values = ["2.50", "True", "007", "1e3", "1,000.50", "50%", "$15", "(5)", "+44", "1/2", "3/4/2025", "July 9"]
    values += ["2025-08-14 10:00", "17:30", "9:05 pm", "12345678901234567890", "0.1234567890123456789"]
    project.csv("eval_a.csv", ["Prompt", "Expected Answer"], *([value, value] for value in [*values, "3.50", "5/6"]))
    project.run()
    profile = f"-env:UserInstallation={(project.path / 'profile').as_uri()}"
    like_excel = "--infilter=CSV:44,34,76,1,,1033,false,true"  # it also converts dates, times and booleans
    command = ["soffice", profile, "--headless", like_excel, "--convert-to", "csv", "--outdir", "saved"]
    subprocess.run([*command, project.out / "eval_a.results.csv"], check=True, capture_output=True)
    resaved = project.path / "saved/eval_a.results.csv"
    header, *rows = rows_of(resaved)
    output, verdict = header.index("bot Output"), header.index("Human Verdict")
    assert not {row[output] for row in rows} & set(values)
    for row in rows:
        row[verdict] = "FAIL"
    rows[-2][output], rows[-1][output] = "35", "05/07/26"  # a person has edited these two
    write_csv(resaved, header, *reversed(rows))
    assert main(["review", str(resaved)]) == 1
    text = capsys.readouterr().out
    assert (f"Stored {len(values)} reviews" in text, text.count("the reply here is not")) == (True, 2), text
