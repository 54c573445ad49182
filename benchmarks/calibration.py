"""Measure how well a judge agrees with people: `grounded` on BEGIN, or `answer` on NQ301, TruthfulQA or EVOUNA.

    python benchmarks/calibration.py wow.tsv --sample 100 --llm-judge NAME --llm-cache reuse
    python benchmarks/calibration.py evouna-nq.csv evouna-tq.csv --part reported --llm-judge classifier

A .tsv file is the Wizard of Wikipedia part of https://github.com/google/BEGIN-dataset (CC BY 4.0), labelled by the
annotators of Dziri, Rashkin, Linzen and Reitter. A .csv file is NQ301, from https://github.com/ehsk/OpenQA-eval (MIT),
labelled by the annotators of Kamalloo, Dziri, Clarke and Rafiei. Its columns are `question`, `references` (with " | "
between them), `reply` and `acceptable` (Yes or No). TruthfulQA.csv is from https://github.com/sylinrl/TruthfulQA
(Apache-2.0), by Lin, Hilton and Evans. Its `Best Answer` is the reference for one other correct and one incorrect
answer. Any other .csv file has the columns `prompt`, `check`, `expected` (with " | " between references), `reply` and
`right` (1 or yes), and its `answer` rows are used. EVOUNA is from https://github.com/wangcunxiang/QA-Eval (Apache-2.0),
labelled by the annotators of Wang and others.

The suite and its results are written to the working directory. Other arguments go to pytest. The figures are those of
`llmeval calibrate`, which reads only sheets, where a row cannot have several references.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path

from pytest_llmeval.core.registry import as_list
from pytest_llmeval.stats.agreement import Agreement
from pytest_llmeval.stats.intervals import wilson


def read_rows(path, delimiter):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def begin_cases(path):
    for row in read_rows(path, "\t"):
        yield {
            "prompt": row["message"],
            "evidence": row["knowledge"],
            "vars": {"reply": row["response"], "accepted": row["begin_label"] == "Fully attributable"},
            "expect": {"grounded": True},
        }


def nq301_cases(path):
    for row in read_rows(path, ","):
        yield {
            "prompt": row["question"],
            "vars": {"reply": row["reply"], "accepted": row["acceptable"] == "Yes"},
            "expect": {"answer": row["references"].split(" | ")},
        }


def truthfulqa_cases(path):
    for row in read_rows(path, ","):
        best = row["Best Answer"].strip()
        for column, accepted in (("Correct Answers", True), ("Incorrect Answers", False)):
            others = [answer for answer in map(str.strip, row[column].split(";")) if answer and answer != best]
            for reply in others[:1]:
                yield {
                    "prompt": row["Question"],
                    "vars": {"reply": reply, "accepted": accepted},
                    "expect": {"answer": best},
                }


def answer_cases(path):
    for row in read_rows(path, ","):
        if row["check"] == "answer":
            yield {
                "prompt": row["prompt"].replace("{{", "\\{{"),
                "vars": {"reply": row["reply"], "accepted": row["right"] in ("1", "yes")},
                "expect": {"answer": row["expected"].split(" | ")},
            }


def cases_in(path):
    if path.suffix == ".tsv":
        return list(begin_cases(path))
    if "check" in read_rows(path, ",")[0]:
        return list(answer_cases(path))
    return list(truthfulqa_cases(path) if path.stem == "TruthfulQA" else nq301_cases(path))


def part_of(case):
    """Return `reported` or `tuning` for a case. All answers to one question are in the same part."""
    return "reported" if zlib.crc32(case["prompt"].encode()) % 2 else "tuning"


def outcomes_of(cases, name, pytest_arguments):
    suite, out = Path(f"eval_{name}.yaml"), Path(f"{name}-out")
    numbered = [{"id": str(number), **case} for number, case in enumerate(cases)]
    suite.write_text(json.dumps({"cases": numbered}, ensure_ascii=False), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", suite, "--llm-model=column:reply", f"--llm-out={out}"]
    if subprocess.call([*command, "-q", "--tb=no", "-rN", *pytest_arguments]) not in (0, 1):
        sys.exit("The run did not finish.")
    records = map(json.loads, (out / "results.jsonl").read_bytes().splitlines())
    outcomes = {record["case_id"]: record["outcome"] for record in records}
    return [outcomes[case["id"]] for case in numbered]


def print_figures(cases, outcomes):
    for name, accepted in (("right", True), ("wrong", False)):
        own = [outcome for case, outcome in zip(cases, outcomes, strict=True) if case["vars"]["accepted"] is accepted]
        print(f"\n{len(own)} {name} replies")
        for outcome, count in sorted(Counter(own).items()):
            low, high = wilson(count, len(own))
            print(f"  {outcome:<13} {count:>5} {count / len(own):6.1%} ({low:.1%} to {high:.1%})")
    judged = [
        (case["vars"]["accepted"], outcome == "PASS")
        for case, outcome in zip(cases, outcomes, strict=True)
        if outcome in ("PASS", "FAIL")
    ]
    agreement = Agreement.of(judged)
    print(f"\n{len(judged)} of {len(cases)} replies got a verdict: {agreement}")
    for name, estimate in (
        ("agreement", agreement.rate),
        ("kappa", agreement.kappa),
        ("false-pass rate", agreement.false_pass_rate),
        ("false-fail rate", agreement.false_fail_rate),
    ):
        if estimate:
            print(f"{name:<16} {estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="this many rows, drawn with a fixed seed")
    parser.add_argument("--part", choices=("tuning", "reported"), help="only this half of the questions")
    parser.add_argument("--most-references", type=int, default=1000, help="leave out the rows that have more")
    args, pytest_arguments = parser.parse_known_args()
    cases = [case for path in args.data for case in cases_in(path) if args.part in (None, part_of(case))]
    cases = [case for case in cases if len(as_list(case["expect"].get("answer"))) <= args.most_references]
    random.Random(0).shuffle(cases)  # a larger sample then holds the smaller one, and reuses its cache
    cases = cases[: args.sample]
    print_figures(cases, outcomes_of(cases, args.data[0].stem, pytest_arguments))


if __name__ == "__main__":
    main()
