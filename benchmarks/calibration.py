"""Runs `llmeval calibrate` on BEGIN: does `grounded` agree with the people who labelled it?

    python benchmarks/calibration.py wow.tsv --classifier cross-encoder/nli-deberta-v3-small
    python benchmarks/calibration.py wow.tsv --sample 40 --llm-judge NAME
    python benchmarks/calibration.py wow.tsv --sample 40 --batched HuggingFaceTB/SmolLM2-1.7B-Instruct

The data is the Wizard of Wikipedia part of https://github.com/google/BEGIN-dataset (CC BY 4.0), labelled by the
annotators of Dziri, Rashkin, Linzen and Reitter. Other arguments go to `llmeval calibrate`.
"""

import argparse
import asyncio
import csv
import json
import random
import sys
import tempfile
from pathlib import Path

from pytest_llmeval import Request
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


def batched_judge(name):
    """A function of the prompt. It decodes greedily, as a judge at temperature 0 does."""
    import reprompting_model

    reprompting_model.TOP_K = 1
    model, opening = reprompting_model.BatchedModel(name), []

    async def ask(prompt):
        if not opening:
            opening.append(asyncio.create_task(model.open()))
        await opening[0]
        return await model.send(Request(parts=(prompt,), max_tokens=120))

    return ask


def settings_for(args):
    settings = {"expect": {"grounded": {"classifier": args.classifier} if args.classifier else True}}
    if args.batched:
        globals()["judge"] = batched_judge(args.batched)
        target = {"type": "python", "function": f"{__name__}:judge", "version": args.batched}
        settings |= {"judge": args.batched, "targets": {args.batched: target}}
    return settings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a BEGIN .tsv file")
    parser.add_argument("--sample", type=int, help="this many rows, drawn with a fixed seed")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--classifier", help="an NLI model")
    which.add_argument("--batched", help="a Hugging Face chat model, to run here in batches as the judge")
    args, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "begin.csv")
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["Prompt", "Evidence", "Output", "Human"], *read_begin(args.data, args.sample)])
        Path(folder, "llmeval.yaml").write_text(json.dumps(settings_for(args)), encoding="utf-8")
        return llmeval(["calibrate", str(sheet), *rest])


if __name__ == "__main__":
    sys.exit(main())
