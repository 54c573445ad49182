"""Compare `answer` with no judge against labelled replies. No model is called.

    python benchmarks/answers.py REPLIES.csv ...

A file has the columns `prompt`, `expected` (references, split on " | "), `reply` and `right` (1 or 0, yes or no), and
perhaps `check`. NQ301's `question`, `references` and `acceptable` are read too, and so is TruthfulQA.csv, whose
`Best Answer` is the reference for one other correct answer and one incorrect one.

A reply "contains" a reference if that is part of its text, ignoring case.
"""

from __future__ import annotations

import argparse
import asyncio
import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_llmeval.checks import CHECK_TYPES
from pytest_llmeval.checks.runner import bind, run_checks
from pytest_llmeval.core.model.cases import CheckSpec
from pytest_llmeval.core.model.checks import CheckSetup, Exchange
from pytest_llmeval.core.model.messages import Reply


class Row(NamedTuple):
    """One labelled reply."""

    prompt: str
    references: list[str]
    reply: str
    is_right: bool


def read_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of a file that are for `answer`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if "Best Answer" in row:
                best = row["Best Answer"].strip()
                for column in ("Correct Answers", "Incorrect Answers"):
                    others = [answer for answer in map(str.strip, row[column].split(";")) if answer and answer != best]
                    yield from (Row(row["Question"], [best], reply, column[0] == "C") for reply in others[:1])
            elif row.get("check", "answer") == "answer":
                references = (row.get("expected") or row["references"]).split(" | ")
                is_right = (row.get("right") or row["acceptable"]).lower() in ("1", "yes")
                yield Row(row.get("prompt") or row["question"], references, row["reply"], is_right)


def shares(outcomes: Counter[str]) -> str:
    """Return the number of replies, and the percentages that pass, are undecided and fail."""
    total = outcomes.total()
    counts = (outcomes["PASS"], total - outcomes["PASS"] - outcomes["FAIL"], outcomes["FAIL"])
    return f"{total:4}: " + " / ".join(f"{100 * count / max(total, 1):5.1f}" for count in counts)


async def main() -> None:
    """Print one line for each file."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--misses", action="store_true", help="list the replies that do not get the right verdict")
    args = parser.parse_args()
    setup = CheckSetup(types={kind.name: kind for kind in CHECK_TYPES}, folder=Path())
    print(f"{'% pass / undecided / fail':26}{'right':30}{'right, and contains it':30}wrong")
    for path in args.files:
        right, containing, wrong = Counter(), Counter(), Counter()
        for row in read_rows(path):
            exchange = Exchange(reply=Reply(row.reply), prompt=row.prompt, caller=None)
            (result,) = await run_checks([bind(CheckSpec("answer", row.references), setup)], exchange)
            outcome = result.outcome.name
            (right if row.is_right else wrong)[outcome] += 1
            if row.is_right and any(reference.lower() in row.reply.lower() for reference in row.references):
                containing[outcome] += 1
            if args.misses and outcome != ("PASS" if row.is_right else "FAIL"):
                print(f"{path.name}\t{outcome}\t{result.reason}\t{row.references}\t{row.reply!r}")
        print(f"{path.name:26}{shares(right):30}{shares(containing):30}{shares(wrong)}")


if __name__ == "__main__":
    asyncio.run(main())
