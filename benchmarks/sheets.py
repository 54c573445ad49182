"""Measure the time and peak memory of reading a sheet into cases and of writing its results sheet, at two sizes.

    python benchmarks/sheets.py [--rows 10000 100000] [--formatted 1048576]

No model is called: the replies are made up, 300 characters each. Each figure comes from a process of its own.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

HEADER = ["ID", "Category", "Prompt", "Expected Keywords", "Forbidden Keywords"]


def rows_of(count):
    yield HEADER
    for number in range(count):
        prompt = f"Order {number} came late, and its box was damaged. What can I do about it?"
        yield [f"c{number}", f"topic {number % 20}", prompt, f"refund, {number}", "as an AI"]


def make_csv(path, count):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows_of(count))


def make_workbook(path, count, formatted_to=0):
    """Write a workbook with its rows as plain XML, because openpyxl would take longer than the benchmark itself."""
    import openpyxl

    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    rows = []
    for number, row in enumerate(rows_of(count), 1):
        texts = zip("ABCDE", row, strict=True)
        cells = "".join(f'<c r="{letter}{number}" t="inlineStr"><is><t>{text}</t></is></c>' for letter, text in texts)
        rows.append(f'<row r="{number}">{cells}</row>')
    for number in range(count + 2, formatted_to + 1):
        cells = "".join(f'<c r="{letter}{number}" s="0"/>' for letter in "ABCDE")
        rows.append(f'<row r="{number}">{cells}</row>')
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    xml = f'<worksheet xmlns="{namespace}"><sheetData>{"".join(rows)}</sheetData></worksheet>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in (parts | {"xl/worksheets/sheet1.xml": xml}).items():
            archive.writestr(name, data)


def peak_megabytes():
    """Return this process's peak memory. Only Linux reports it separately from the parent's."""
    status = Path("/proc/self/status")
    lines = status.read_text(encoding="ascii").splitlines() if status.exists() else []
    return next((f"{int(line.split()[1]) / 1000:.0f}" for line in lines if line.startswith("VmHWM")), "unknown")


def measure(path):
    from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
    from pytest_llmeval.reports.sheets import write_sheets
    from pytest_llmeval.results.run import RunResults
    from pytest_llmeval.running.run_context import installed_registry
    from pytest_llmeval.suites.config import Configs
    from pytest_llmeval.suites.loading import load_suite

    configs = Configs(installed_registry())
    start = time.perf_counter()
    suite = load_suite(path, configs)
    read, read_peak = time.perf_counter() - start, peak_megabytes()
    records = []
    for case in suite.cases:
        checks = [CheckRecord("keywords", Outcome.PASS, 'found "refund"')]
        reply = (f"{case.id}: you can have a refund. " * 12)[:300]
        turn = TurnRecord(prompt=case.turns[0].prompt, reply=reply, latency_ms=1, checks=checks)
        place = {"suite": path.name, "sheet": case.place.sheet, "row": case.place.row}
        layout = suite.layouts[case.place.sheet]
        records.append(
            Record(nodeid=case.id, model="bot", outcome=Outcome.PASS, samples=[Sample([turn])], layout=layout, **place)
        )
    run = RunResults(records, path.parent)
    start = time.perf_counter()
    written = write_sheets(run, path.parent / "out")
    if not written or run.warnings:
        sys.exit(f"the results sheet was not written from the input: {run.warnings}")
    print(json.dumps([len(records), read, read_peak, time.perf_counter() - start, peak_megabytes()]))


def report(label, path):
    output = subprocess.run([sys.executable, __file__, "--measure", path], check=True, stdout=subprocess.PIPE).stdout
    print("| {} | {:,} | {:.2f} | {} | {:.2f} | {} |".format(label, *json.loads(output)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formatted", type=int, default=1_048_576, help="the last row of the formatted sheet")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure)
        return
    print("| file | cases | read (s) | peak (MB) | write (s) | peak with results (MB) |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, make in (("csv", make_csv), ("xlsx", make_workbook)):
            for count in arguments.rows:
                path = Path(folder, f"rows.{suffix}")
                make(path, count)
                report(suffix, path)
        make_workbook(path, 100, arguments.formatted)
        report(f"xlsx, formatted to row {arguments.formatted:,}", path)


if __name__ == "__main__":
    main()
