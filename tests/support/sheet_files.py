"""Helpers that write sheets and read them back."""

import csv
import io
import zipfile

import openpyxl

from pytest_llmeval.running.run_context import installed_registry
from pytest_llmeval.suites.config import Configs
from pytest_llmeval.suites.loading import load_suite

REGISTRY = installed_registry()


def load(path, settings=None):
    if settings:
        path.with_name("llmeval.yaml").write_text(settings, encoding="utf-8")
    return load_suite(path, Configs(REGISTRY))


def prompts(suite):
    return [case.turns[0].prompt for case in suite.cases]


def checks(suite):
    return [[(spec.name, spec.value) for spec in case.turns[0].checks] for case in suite.cases]


def write_csv(path, *rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book, path):
    book.save(path)
    return path


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, name, change):
    """Change the XML of one part, for what openpyxl cannot write."""
    contents = parts(path)
    before = contents.get(name, b"").decode()
    contents[name] = change(before).encode()
    assert contents[name].decode() != before
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, data in contents.items():
            archive.writestr(part, data)


def rows_of(path, sheet=0, delimiter=","):
    """Return a file's rows as another program would read them."""
    if path.suffix in (".csv", ".tsv"):
        return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""), delimiter=delimiter))
    book = openpyxl.load_workbook(path, data_only=True)
    cells = book[sheet] if isinstance(sheet, str) else book.worksheets[sheet]
    return [["" if value is None else str(value) for value in row] for row in cells.values]


def columns_of(path, sheet=0):
    header, *rows = rows_of(path, sheet)
    return {name: [row[index] for row in rows] for index, name in enumerate(header)}
