"""Measure how much time a row on a chat page takes beyond the bot's own time.

Rows are asked one at a time. A row's time is the gap between two rows' ends, so it includes the new chat. The first row
starts the browser and learns the page, and is left out. With --against, runs of this checkout alternate with runs of
another one. The apps need tests/integrations/requirements-chatbots.txt.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT / "example_suites" / "chatbots"), str(ROOT / "tests" / "integrations" / "chat_apps")]

import answers  # noqa: E402
import demo_bots  # noqa: E402
import serving  # noqa: E402

PROMPT = "Question 2"
CONFTEST = """
import time

def pytest_runtest_logfinish():
    with open("ends.txt", "a", encoding="utf-8") as file:
        print(time.perf_counter(), file=file)
"""


@contextlib.contextmanager
def page(name):
    """Start a page, and yield its address and the seconds for which its script sleeps in one answer."""
    if name == "demo":
        with demo_bots.harbour() as bot:
            yield bot.url, 0.03 * len(range(0, len(bot.answer([PROMPT], "")), 16))
        return
    started = time.perf_counter()
    list(answers.pieces(PROMPT))
    own = time.perf_counter() - started
    with serving.serving(name) as url:
        yield url, own


def run(url, rows, checkout):
    """Run the rows, and return their times and whether any reply was ended by silence.

    Each row has two times: its total, and the time from sending to the last word.
    """
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "conftest.py").write_text(CONFTEST, "utf-8")
        (folder / "eval_rows.csv").write_text("Prompt\n" + f"{PROMPT}\n" * (rows + 1), "utf-8")
        command = [sys.executable, "-m", "pytest", f"--llm-model={url}", "--llm-record-only", "--llm-out=out"]
        environment = {"LLMEVAL_BROWSER": serving.loopback_browser(folder), "PYTHONPATH": str(checkout / "src")}
        done = subprocess.run(command, cwd=folder, env=os.environ | environment, check=False, capture_output=True)
        if done.returncode:
            sys.exit(f"A row failed with {checkout}:\n{(done.stdout + done.stderr).decode(errors='replace')}")
        ends = map(float, (folder / "ends.txt").read_text("utf-8").split())
        records = map(json.loads, (folder / "out" / "results.jsonl").read_bytes().splitlines())
        shown = [record["samples"][0]["turns"][0]["latency_ms"] / 1000 for record in records][1:]
    gaps = [after - before for before, after in itertools.pairwise(ends)]
    return list(zip(gaps, shown, strict=True)), b"inferred from" in done.stdout


def measure(name, rows, rounds, checkouts):
    with page(name) as (url, own):
        runs = [(checkout, *run(url, rows, checkout)) for _ in range(rounds) for checkout in checkouts]
    for checkout in checkouts:
        times = [pair for one, pairs, _ in runs if one == checkout for pair in pairs]
        row = statistics.median(gap for gap, _ in times)
        beyond = statistics.median(gap - shown for gap, shown in times)
        by_silence = any(is_inferred for one, _, is_inferred in runs if one == checkout)
        print(
            f"{name:10} {checkout.name:16} {row:.2f} s a row; {row - own:.2f} s beyond the script's own time, "
            f"{beyond:.2f} s beyond the time from sending to the last word on the page"
            + ("; some ended by silence" if by_silence else ""),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", default=["demo", *serving.COMMANDS])
    parser.add_argument("--rows", type=int, default=7)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--against", type=Path, help="another checkout of this project")
    arguments = parser.parse_args()
    checkouts = [ROOT, arguments.against.resolve()] if arguments.against else [ROOT]
    for name in arguments.pages:
        measure(name, arguments.rows, arguments.rounds, checkouts)
