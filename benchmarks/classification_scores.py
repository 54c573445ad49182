"""Run one classification task on a real small model, and compare the designs example by example.

First start a server that speaks OpenAI's protocol: llama.cpp's for text, else classification_server.py. Replies are
kept in WORK, so a run that is stopped goes on where it was. Usage: python benchmarks/classification_scores.py
{images,text,arc} WORK --port PORT [--data PATH] [--count N] --data is BANKING77's test.csv for text, and a folder of
ARC-AGI tasks for arc.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from paired import mcnemar

SHIPPED = Path(__file__).parent.parent / "data"
DESIGNS = ["basic", "basic_with_context", "i3"]
# Four pairs of similar classes, so that the names alone are not enough.
BANKING = {
    "card_arrival": "a card that was ordered has not come, or tracking it",
    "card_delivery_estimate": "how long delivery of a card takes",
    "declined_transfer": "a transfer that was declined or refused",
    "failed_transfer": "a transfer that failed or did not go through",
    "pending_top_up": "a top-up that is still waiting",
    "top_up_reverted": "a top-up that was cancelled or taken back",
    "verify_my_identity": "how to prove one's identity",
    "why_verify_identity": "why one's identity must be proved, or whether it must",
}
# Few test examples a call: small models do not keep count.
TASKS = {
    "images": {
        "model_name": "direct:HuggingFaceTB/SmolVLM-256M-Instruct",
        "task_strategy": "image_classification",
        "num_train_examples": 1,
        "num_test_examples": 8,
        "prompt_design_strategy": DESIGNS,
        "max_output_tokens": 150,
        "batch_size": 1,
    },
    "text": {
        "model_name": "labels_only",
        "task_strategy": "text_classification",
        "classes": list(BANKING),
        "num_train_examples": 2,
        "num_test_examples": 80,
        "prompt_design_strategy": DESIGNS,
        "max_output_tokens": 800,
        "batch_size": 4,
    },
    "arc": {
        "model_name": "direct:HuggingFaceTB/SmolLM2-360M-Instruct",
        "task_strategy": "arc_agi",
        "num_test_examples": 5,
        "max_output_tokens": 150,
    },
}
# Reasoning after a label is not scored, and is slow.
LABELS_ONLY = {"type": "direct", "model": "SmolLM3-3B", "params": {"temperature": 0, "stop": ["Reasoning:"]}}


def compare(results):
    right = {}
    for record in map(json.loads, results.read_bytes().splitlines()):
        if scores := record.get("details", {}).get("classification"):
            examples = sorted(scores["examples"], key=lambda example: example["id"])
            right[scores["strategy"]] = [example["passes"] > 0 for example in examples]
    for one, other in itertools.combinations(right, 2):
        print(mcnemar(one, right[one], other, right[other]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("work", type=Path)
    parser.add_argument("--port", required=True)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--count", type=int, help="test examples")
    args = parser.parse_args()
    folder, settings = args.work / args.task, TASKS[args.task]
    (folder / "prompts").mkdir(parents=True, exist_ok=True)
    if args.task == "images":
        for name in ("images", "prompts"):
            shutil.copytree(SHIPPED / name, folder / name, dirs_exist_ok=True)
    else:
        settings["data"] = str(args.data.resolve())
    if args.task == "text":
        context = "\n".join(f"{label} is about {meaning}." for label, meaning in BANKING.items())
        (folder / "prompts" / "context_prompt.txt").write_text(context, encoding="utf-8")
    if args.count:
        settings["num_test_examples"] = args.count
    suite = {"targets": {"labels_only": LABELS_ONLY}, "classify": settings}
    (folder / "eval_designs.yaml").write_text(yaml.safe_dump(suite), encoding="utf-8")
    concurrency = 4 if args.task == "text" else 1  # classification_server.py answers one call at a time
    flags = [
        "--llm-cache=reuse",
        f"--llm-concurrency={concurrency}",
        "--llm-timeout=900",
        "--llm-record-only",
        "--llm-out=out",
    ]
    environment = os.environ | {"OPENAI_BASE_URL": f"http://127.0.0.1:{args.port}/v1", "OPENAI_API_KEY": ""}
    code = subprocess.call([sys.executable, "-m", "pytest", "-q", "--tb=no", *flags], cwd=folder, env=environment)
    compare(folder / "out" / "results.jsonl")
    return code


if __name__ == "__main__":
    sys.exit(main())
