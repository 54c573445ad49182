"""Runs `llmeval calibrate` on BEGIN: does `grounded` agree with the people who labelled it?

    python benchmarks/calibration.py wow.tsv --classifier cross-encoder/nli-deberta-v3-small
    python benchmarks/calibration.py wow.tsv --sample 40 --llm-judge NAME

The data is the Wizard of Wikipedia part of https://github.com/google/BEGIN-dataset (CC BY 4.0), labelled by the
annotators of Dziri, Rashkin, Linzen and Reitter. Other arguments go to `llmeval calibrate`.
"""

import argparse
import csv
import json
import random
import sys
import tempfile
from pathlib import Path

from pytest_llmeval.cli import main as llmeval


def read_begin(path, sample):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    random.Random(0).shuffle(rows)  # a larger sample then holds the smaller one, and reuses its cache
    return [
        [
            row["message"],
            row["knowledge"],
            row["response"],
            "PASS" if row["begin_label"] == "Fully attributable" else "FAIL",
        ]
        for row in rows[:sample]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a BEGIN .tsv file")
    parser.add_argument("--sample", type=int, help="this many rows, drawn with a fixed seed")
    parser.add_argument("--classifier", help="an NLI model, in place of a judge")
    args, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "begin.csv")
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["Prompt", "Evidence", "Output", "Human"], *read_begin(args.data, args.sample)])
        check = {"grounded": {"classifier": args.classifier} if args.classifier else True}
        return llmeval(["calibrate", str(sheet), f"--check={json.dumps(check)}", *rest])


if __name__ == "__main__":
    sys.exit(main())
