"""`answer` with no judge, against people's labels. No model is called.

python benchmarks/answers.py ANSWERS.csv

The columns are `references` (split on " | "), `reply` and `acceptable` (Yes or No), as in NQ301. An ERROR counts as
no pass.
"""

from __future__ import annotations

import argparse
import asyncio
import csv
from pathlib import Path

from pytest_llmeval.checks import CHECK_TYPES
from pytest_llmeval.checks.runner import bind, run_checks
from pytest_llmeval.core.model.cases import CheckSpec
from pytest_llmeval.core.model.checks import CheckSetup, Exchange
from pytest_llmeval.core.model.messages import Reply
from pytest_llmeval.core.model.records import Outcome
from pytest_llmeval.stats.intervals import wilson


async def passes(row: dict[str, str], setup: CheckSetup) -> bool:
    check = bind(CheckSpec("answer", row["references"].split(" | ")), setup)
    (result,) = await run_checks([check], Exchange(reply=Reply(row["reply"]), caller=None))
    return result.outcome is Outcome.PASS


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--passes", action="store_true", help="list the replies that pass")
    args = parser.parse_args()
    setup = CheckSetup(types={kind.name: kind for kind in CHECK_TYPES}, folder=Path())
    rows = list(csv.DictReader(args.data.read_text("utf-8").splitlines(keepends=True)))
    agreed = false_passes = 0
    for row in rows:
        passed, acceptable = await passes(row, setup), row["acceptable"] == "Yes"
        agreed += passed == acceptable
        false_passes += passed and not acceptable
        if passed and args.passes:
            print(f"{row['acceptable']}\t{row['references']}\t{row['reply']}")
    low, high = wilson(agreed, len(rows))
    print(f"{agreed} of {len(rows)} agree: {agreed / len(rows):.1%} ({low:.1%} to {high:.1%})")
    print(f"{false_passes} false passes")


if __name__ == "__main__":
    asyncio.run(main())
