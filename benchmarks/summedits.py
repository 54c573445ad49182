"""Measure whether the ranking of changed replies puts a change of meaning before a rewording.

    python benchmarks/summedits.py edits.csv
    python benchmarks/summedits.py edits.csv --sample 100 --llm-judge classifier

The file holds edits of summaries from SummEdits, https://github.com/salesforce/factualNLG (Apache-2.0), labelled by the
annotators of Laban and others. Its columns are `before`, `after` and `consistent` (1 or 0). The AUC is the chance that
an inconsistent edit ranks above a consistent one. Its interval is Hanley and McNeil's.
"""

import argparse
import asyncio
import csv
import math
import random
from pathlib import Path

from pytest_llmeval.calls.options import Options
from pytest_llmeval.checks.builtin.comparisons import rate_change
from pytest_llmeval.core.model.checks import Exchange
from pytest_llmeval.core.model.messages import Reply
from pytest_llmeval.running.file_context import FileContext
from pytest_llmeval.running.run_context import RunContext, installed_registry


def scores_of(rows, judges):
    run = RunContext(Options(judges=judges), installed_registry())
    setup = FileContext.at(run, Path.cwd() / "llmeval.yaml").check_setup

    async def rate(batch):
        exchanges = [Exchange(reply=Reply(row["after"]), caller=run.dispatcher) for row in batch]
        return await asyncio.gather(
            *(rate_change(setup, new, row["before"]) for new, row in zip(exchanges, batch, strict=True))
        )

    try:
        return [change.score for at in range(0, len(rows), 10) for change in run.loop.run(rate(rows[at : at + 10]))]
    finally:
        run.close()


def auc(changed, kept):
    """Return the AUC, with the half-width of its 95% interval."""
    area = sum((one > other) + (one == other) / 2 for one in changed for other in kept) / (len(changed) * len(kept))
    first, second = area / (2 - area) - area**2, 2 * area**2 / (1 + area) - area**2
    variance = area * (1 - area) + (len(changed) - 1) * first + (len(kept) - 1) * second
    return area, 1.96 * math.sqrt(variance / (len(changed) * len(kept)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, help="this many rows, drawn with a fixed seed")
    parser.add_argument("--llm-judge", action="append", default=[])
    args = parser.parse_args()
    with args.data.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    random.Random(0).shuffle(rows)
    rows = rows[: args.sample]
    scored = list(zip(rows, scores_of(rows, args.llm_judge), strict=True))
    changed, kept = ([score for row, score in scored if row["consistent"] == label] for label in "01")
    area, spread = auc(changed, kept)
    print(f"{len(changed)} inconsistent and {len(kept)} consistent edits")
    print(f"AUC {area:.3f} ({area - spread:.3f} to {min(area + spread, 1):.3f})")


if __name__ == "__main__":
    main()
