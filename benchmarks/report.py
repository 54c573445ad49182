"""Measure how long the reports take to write, and report.html to open in Chromium. The results are synthetic.

python benchmarks/report.py [--results 10000]
"""

import argparse
import random
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

from playwright.sync_api import sync_playwright

from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord, Usage
from pytest_llmeval.reports.html import write_html
from pytest_llmeval.reports.markdown import write_markdown
from pytest_llmeval.results.run import Change, Compared, RunResults
from pytest_llmeval.targets.browser.chromium import find_browser

MODELS = ("first", "second")
RUNS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def synthetic_run(size):
    """Build a run with replies of 80 words, two checks each, ten tags, a baseline, and 10% regressions."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 8))) for _ in range(2000)]
    run = RunResults([], Path())
    for number in range(size):
        case, model = number // len(MODELS), MODELS[number % len(MODELS)]
        outcome = Outcome.FAIL if chance.random() < 0.1 else Outcome.PASS
        reply, old_reply = (" ".join(chance.choices(words, k=80)) for _ in range(2))
        checks = [CheckRecord("keywords", outcome, 'looked for "refund"'), CheckRecord("words", Outcome.PASS, "80")]
        turn = TurnRecord(prompt=f"Question {case}: what do you say?", reply=reply, checks=checks, latency_ms=500.0)
        record = Record(
            nodeid=f"eval_large.csv::case-{case}[{model}]",
            suite="eval_large.csv",
            row=case + 2,
            case_id=f"case-{case}",
            model=model,
            outcome=outcome,
            tags=[f"tag{case % 10}"],
            samples=[Sample([turn])],
            usage=Usage(1, 0, 500.0, 20, 100, 0.0001),
        )
        run.attempts.append(record)
        change = Change.REGRESSED if outcome is Outcome.FAIL else Change.UNCHANGED
        run.compared[record.nodeid] = Compared(change, "PASS", old_reply)
    return run


def write(run, folder):
    start = time.perf_counter()
    fresh = RunResults(run.attempts, run.root, compared=run.compared)  # with nothing worked out yet
    write_html(fresh, folder)
    write_markdown(fresh, folder)
    return 1000 * (time.perf_counter() - start)


def open_and_search(browser, path):
    """Return the milliseconds from navigation to the first frame with the grid, and for the first search."""
    page = browser.new_page()
    page.goto(path.as_uri())
    opened = page.evaluate(PAINTED)
    assert page.locator(".grid tbody tr").count() > 0
    start = page.evaluate("performance.now()")
    page.get_by_label("Search").fill("case-7")
    searched = page.evaluate(PAINTED) - start
    page.close()
    return opened, searched


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=10_000)
    size = parser.parse_args().results
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count in (size // 10, size):
            run = synthetic_run(count)
            print(f"write {count:,} results: {statistics.median(write(run, folder) for _ in range(RUNS)):.0f} ms")
        tracemalloc.start()
        write(run, folder)
        print(f"memory added while writing: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
        path = folder / "report.html"
        print(f"report.html: {path.stat().st_size / 1e6:.1f} MB")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=find_browser(playwright.chromium.executable_path),
                args=["--disable-background-networking"],
            )
            opened, searched = zip(*(open_and_search(browser, path) for _ in range(RUNS)), strict=True)
        print(f"open: {statistics.median(opened):.0f} ms (slowest {max(opened):.0f} ms)")
        print(f"first search: {statistics.median(searched):.0f} ms")
        print(f"Times are medians of {RUNS}.")


if __name__ == "__main__":
    main()
