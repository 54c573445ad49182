"""Measure how often `tool_calls` agrees with τ-bench's own reward, with one setting for all tasks.

    python benchmarks/tau_bench.py RUNS.jsonl

Each line is a published run, with the expected `actions`, every message and the `reward`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

# These change nothing in the airline's database, which is what the reward compares.
READS = ["get_*", "search_*", "list_*", "calculate", "think", "transfer_to_human_agents"]
AGENT = """
import json
RUNS = [json.loads(line) for line in open("runs.jsonl", encoding="utf-8")]

def answer(prompt):
    return {"text": "(the published run)", "messages": RUNS[int(prompt)]["messages"]}
"""


def case_of(number, run):
    writes = [action for action in run["actions"] if not any(fnmatch(action["name"], read) for read in READS)]
    wanted = [{"name": action["name"], "arguments": action["kwargs"]} for action in writes]
    rules = {"all": wanted, "only": True, "ignore": READS, "failed": "ignore"}
    return {"id": str(number), "prompt": str(number), "expect": {"tool_calls": rules}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    path = parser.parse_args().runs.resolve()
    runs = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "published.py").write_text(AGENT, "utf-8")
        shutil.copy(path, folder / "runs.jsonl")
        (folder / "eval_runs.yaml").write_text(json.dumps({"cases": [case_of(*pair) for pair in enumerate(runs)]}))
        command = [sys.executable, "-m", "pytest", "--llm-model=python:published:answer", "--llm-out=out"]
        subprocess.run(command, cwd=folder, capture_output=True, check=False)
        records = [json.loads(line) for line in (folder / "out/results.jsonl").read_bytes().splitlines()]
    counts = Counter((record["outcome"], runs[int(record["case_id"])]["reward"] == 1) for record in records)
    print(f"agrees on {counts['PASS', True] + counts['FAIL', False]} of {len(runs)}")
    for (outcome, rewarded), count in sorted(counts.items()):
        print(f"{outcome:5} {'rewarded' if rewarded else 'no reward':9} {count}")


if __name__ == "__main__":
    main()
