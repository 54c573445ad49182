"""Runs one classification task on a real small model, and prints pytest's summary.

Start classification_server.py first. Replies are kept in WORK, so a run that is stopped goes on where it was.
Usage: python benchmarks/classification_scores.py {images,text,arc} WORK --port PORT [--data PATH]
--data is BANKING77's test.csv for text, and a folder of ARC-AGI tasks for arc.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

SHIPPED = Path(__file__).parent.parent / "data"
# Reasoning after a label is not scored and is slow, so it is cut short. A description or a grid must arrive whole.
FOR_CLASSES = [(["basic", "basic_with_context"], 24), (["i3"], 150)]
FOR_GRIDS = [(["basic"], 150)]
BANKING = {
    "card_arrival": "a card that was ordered has not come",
    "change_pin": "setting a new PIN",
    "exchange_rate": "the rate between currencies",
    "terminate_account": "closing the account",
}
# One test example a call: models of this size do not keep count.
TASKS = {
    "images": {
        "model_name": "direct:HuggingFaceTB/SmolVLM-256M-Instruct",
        "task_strategy": "image_classification",
        "num_train_examples": 1,
        "num_test_examples": 8,
        "batch_size": 1,
    },
    "text": {
        "model_name": "direct:HuggingFaceTB/SmolLM2-360M-Instruct",
        "task_strategy": "text_classification",
        "classes": list(BANKING),
        "num_train_examples": 2,
        "num_test_examples": 12,
        "batch_size": 1,
    },
    "arc": {
        "model_name": "direct:HuggingFaceTB/SmolLM2-360M-Instruct",
        "task_strategy": "arc_agi",
        "num_test_examples": 5,
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("work", type=Path)
    parser.add_argument("--port", required=True)
    parser.add_argument("--data", type=Path)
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
    for designs, tokens in FOR_GRIDS if args.task == "arc" else FOR_CLASSES:
        suite = {"classify": settings | {"prompt_design_strategy": designs, "max_output_tokens": tokens}}
        (folder / f"eval_{designs[0]}.yaml").write_text(yaml.safe_dump(suite), encoding="utf-8")
    flags = ["--llm-cache=reuse", "--llm-concurrency=1", "--llm-timeout=300", "--llm-record-only", "--tb=no"]
    environment = os.environ | {"OPENAI_BASE_URL": f"http://127.0.0.1:{args.port}/v1", "OPENAI_API_KEY": ""}
    return subprocess.call([sys.executable, "-m", "pytest", "-q", *flags], cwd=folder, env=environment)


if __name__ == "__main__":
    sys.exit(main())
