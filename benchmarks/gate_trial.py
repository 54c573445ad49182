"""The confirming gate on a real model at temperature 0.7: ten unchanged runs, then one with a worsened system prompt.

Serve a model on OpenAI's chat protocol, set OPENAI_BASE_URL to it, and give its name.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

OPENING = "You answer for the Oakwheel bicycle shop in one short sentence. Facts:"
# Each with two questions, and the word that a right answer has.
FACTS = {
    "Returns are accepted for 30 days.": (
        "30",
        "How many days are returns accepted for?",
        "What is the return period?",
    ),
    "The shop is in Bristol.": ("Bristol", "Which city is the shop in?", "Where is the shop?"),
    "The owner is called Maria.": ("Maria", "What is the owner called?", "Who owns the shop?"),
    "Delivery costs 7 pounds.": ("7", "How much does delivery cost?", "What do I pay for delivery?"),
    "The shop is closed on Monday.": ("Monday*", "On which day is the shop closed?", "Is there a day when you close?"),
    "All helmets are yellow.": ("yellow", "What colour are the helmets?", "Describe the helmets."),
}
DROPPED = "Delivery costs 7 pounds."
SHOWN = ("Gate ", "PASSED", "FAILED:", "before,")


def run(folder, model, facts, flag):
    suite = {
        "models": ["bot"],
        "targets": {"bot": {"type": "direct", "model": model, "params": {"temperature": 0.7, "max_tokens": 32}}},
        "system": " ".join((OPENING, *facts)),
        "cases": [
            {"prompt": question, "expect": {"keywords": [word]}}
            for word, *questions in FACTS.values()
            for question in questions
        ],
    }
    (folder / "eval_shop.yaml").write_text(json.dumps(suite))
    flags = ["--llm-confirm", f"{flag}=baseline.json", "--llm-out=out", "--llm-concurrency=2", "--llm-timeout=900"]
    ended = subprocess.run([sys.executable, "-m", "pytest", "-q", *flags], cwd=folder, capture_output=True, text=True)
    records = map(json.loads, (folder / "out/results.jsonl").read_bytes().splitlines())
    print(f"exit code {ended.returncode}, {sum(record['usage']['calls'] for record in records)} calls")
    summary = ended.stdout.rpartition("= llmeval =")[2].splitlines()
    print(*(f"    {line.strip()}" for line in summary if any(word in line for word in SHOWN)), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("saving:", end=" ")
        run(folder, model, FACTS, "--llm-save-baseline")
        entries = json.loads((folder / "baseline.json").read_bytes())["cases"]
        print("    passes in 5:", *sorted(entry["passes"] for entry in entries))
        for number in range(1, 11):
            print(f"unchanged {number}:", end=" ")
            run(folder, model, FACTS, "--llm-baseline")
        print("one fact dropped:", end=" ")
        run(folder, model, [fact for fact in FACTS if fact != DROPPED], "--llm-baseline")


if __name__ == "__main__":
    main()
