"""Measure on LLMBar whether `no_worse` picks the better of two replies, with a judge or with published verdicts.

    python benchmarks/llmbar.py pairs.jsonl --replay GPT-4
    python benchmarks/llmbar.py pairs.jsonl --sample 20 --most-characters 300 --llm-judge NAME

LLMBar is from https://github.com/princeton-nlp/LLMBar (MIT), labelled by Zeng and others. Each line has `set`,
`prompt`, `reply_1`, `reply_2`, `better` (1 or 2) and `winners`: by model, the reply that it chose in each order.
--replay answers the check's two questions with those two choices. So it measures how the check combines the orders, and
not our prompt. The controls only warn here. The suite and its results are written to the working directory, and other
arguments go to pytest.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from pytest_llmeval.stats.intervals import wilson

SUITE, ANSWERS, OUT = Path("eval_llmbar.yaml"), Path("llmbar-answers.json"), Path("llmbar-out")


def replay(prompt):
    """Answer as the judge under --replay."""
    shown = dict(re.findall(r"(?s)<(\w+)-[0-9a-f]{10}>\n(.*?)\n</\1-[0-9a-f]{10}>", prompt))
    key = " ".join(f"{shown['prompt']} {shown['reply']} {shown['other_replies'].partition(': ')[2]}".split())
    return json.dumps({"reason": "as it was published", "pass": json.loads(ANSWERS.read_bytes())[key]})


def write_answers(pairs, model):
    answers = {}
    for pair in pairs:
        for (own, other), winner in zip(("12", "21"), pair["winners"][model], strict=True):
            key = " ".join(f"{pair['prompt']} {pair[f'reply_{own}']} {pair[f'reply_{other}']}".split())
            answers[key] = winner == own
    ANSWERS.write_text(json.dumps(answers))


def results_of(pairs, settings, pytest_arguments):
    """Return, for each pair, how the first reply did against the second."""
    cases = [
        {
            "id": str(number),
            "prompt": "{{question}}",
            "vars": {"question": pair["prompt"], "a": pair["reply_1"], "b": pair["reply_2"]},
        }
        for number, pair in enumerate(pairs)
    ]
    suite = {**settings, "expect": {"no_worse": {"than": "column:b"}}, "cases": cases}
    SUITE.write_text(json.dumps(suite, ensure_ascii=False), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", SUITE, "--llm-model=column:a", f"--llm-out={OUT}"]
    if subprocess.call([*command, "-q", "--tb=no", "-rN", *pytest_arguments]) not in (0, 1):
        sys.exit("The run did not finish.")
    records = map(json.loads, (OUT / "results.jsonl").read_bytes().splitlines())
    checks = {record["case_id"]: record["samples"][0]["turns"][0]["checks"] for record in records}
    return [next((check["data"] for check in checks[case["id"]]), None) or {} for case in cases]


def share(count, total):
    low, high = wilson(count, total)
    return f"{count} of {total}, {count / max(total, 1):.0%} ({low:.0%} to {high:.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--replay", metavar="MODEL", help="GPT-4 or ChatGPT")
    parser.add_argument("--sample", type=int, help="this many pairs, drawn with a fixed seed")
    parser.add_argument("--most-characters", type=int, default=10**9, help="leave out the pairs that are longer")
    args, pytest_arguments = parser.parse_known_args()
    pairs = list(map(json.loads, args.data.read_bytes().splitlines()))
    pairs = [pair for pair in pairs if len(pair["prompt"] + pair["reply_1"] + pair["reply_2"]) <= args.most_characters]
    random.Random(0).shuffle(pairs)
    pairs, settings = pairs[: args.sample], {"judge_controls": "warn"}
    if args.replay:
        write_answers(pairs, args.replay)
        settings = {"judge_controls": "off", "judge": "python:llmbar:replay"}
        pytest_arguments += ["-o", f"pythonpath={Path(__file__).parent.resolve()}"]
    counts = {"natural": Counter(), "adversarial": Counter()}
    for pair, data in zip(pairs, results_of(pairs, settings, pytest_arguments), strict=True):
        result, right = data.get("comparison", "error"), "win" if str(pair["better"]) == "1" else "loss"
        kind = result if result in ("tie", "error") else "right" if result == right else "wrong"
        counts[pair["set"].partition("/")[0].lower()][kind] += 1
    for name, count in counts.items():
        decided = count["right"] + count["wrong"]
        print(f"{name}: ties {share(count['tie'], decided + count['tie'])}; no verdict {count['error']}")
        print(f"  right when decided {share(count['right'], decided)}")


if __name__ == "__main__":
    main()
