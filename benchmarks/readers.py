"""Check that every reader of replies takes linear time, on awkward input of one size and of ten times that size.

python benchmarks/readers.py [--size CHARACTERS]

It prints each reader's slowest input by CPU time, and exits with 1 if any input's time grew more than 25-fold.
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pytest_llmeval.calls.replies import finished
from pytest_llmeval.checks import CHECK_TYPES
from pytest_llmeval.checks.judge.prompt import DEFAULT_TEMPLATE, compose
from pytest_llmeval.checks.judge.reading import NoVerdict, read_verdict
from pytest_llmeval.checks.runner import bind, run_checks
from pytest_llmeval.checks.text.sentences import chunks
from pytest_llmeval.classify.answers import read_labels
from pytest_llmeval.classify.arc import _grids_in
from pytest_llmeval.classify.designs import read_description
from pytest_llmeval.core.errors import CallError
from pytest_llmeval.core.model.cases import CheckSpec
from pytest_llmeval.core.model.checks import CheckSetup, Exchange
from pytest_llmeval.core.model.messages import Reply

REPEATS = (
    *("_", "*", " ", "\n", " \n", ".", "“", "\\", "`", "[", "(", "-", "<a ", '{"a":', "\u0301\u0316", "巴 ", "x"),
    *("1", "1,", "1.", "111 ", "1/", "1万", "[1", "1. A\n", "- A\n"),
    *("spam ", "not spam, ", "A ", "A,", "and ", "no ", "Answer: ", "Dr. "),
    *("It is Ham. Spam ", "1 / ", "not, a", "<think>", "</think> "),
)
CHECKS = (
    *(("keywords", ["spam", "1 000"]), ("forbidden", ["ham"]), ("contains", "ham"), ("number", 1), ("label", "spam")),
    *(("answer", "Spam"), ("answer", "1"), ("answer", "A"), ("answer", "No"), ("json_schema", True)),
    *(("words", 1), ("sentences", 1), ("paragraphs", 1), ("bullets", 1)),
)
_MOST_GROWTH = 25
_NOISE = 0.002  # seconds; a shorter time counts as this

Reader = Callable[[str], object]


def exchange_of(text: str) -> Exchange:
    return Exchange(reply=Reply(text), caller=None)


def check_reader(name: str, value: object) -> Reader:
    setup = CheckSetup(types={kind.name: kind for kind in CHECK_TYPES}, folder=Path(), labels=["spam", "not spam"])
    check = bind(CheckSpec(name, value), setup)
    return lambda text: asyncio.run(run_checks([check], exchange_of(text)))


def judge_reader(said: str, bot: str) -> object:
    return read_verdict(Reply(said), compose(DEFAULT_TEMPLATE, "Is right.", exchange_of(bot), None, {}))


def readers() -> dict[str, Reader]:
    return {
        **{f"{name}: {value}": check_reader(name, value) for name, value in CHECKS},
        "reasoning": lambda text: finished(Reply(text), {}, None),
        "chunks": lambda text: chunks(text, 2000),
        "a judge's answer": lambda text: judge_reader(f"PASS: {text}", "Paris"),
        "a judged reply": lambda text: judge_reader('PASS\n{"pass": true, "reason": "It fits."}', text),
        "classes": lambda text: read_labels(Reply(f"Answers: 1. {text}", finish_reason="length"), 3, "AB"),
        "a list of classes": lambda text: read_labels(Reply(f"Answers: A,{text}", finish_reason="length"), 3, "AB"),
        "grids": lambda text: _grids_in(f"[[1{text[1:]}", only_first_run=False),
        "a description": lambda text: read_description(Reply(f"Classification Prompt:{text}")),
    }


def seconds(reader: Reader, repeat: str, size: int) -> float:
    text = f"a{repeat * (size // len(repeat))}a"
    started = time.process_time()
    with contextlib.suppress(CallError, NoVerdict):
        reader(text)
    return max(time.process_time() - started, _NOISE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size = parser.parse_args().size
    too_steep = []
    for name, reader in readers().items():
        times = [(seconds(reader, repeat, 10 * size), seconds(reader, repeat, size), repeat) for repeat in REPEATS]
        large, small, repeat = max(times)
        print(f"{name:<30} {repeat!r:<14} {small:7.3f} s {large:7.3f} s", flush=True)
        too_steep += [f"{name} on {r!r}: {s:.3f} s, then {t:.3f} s" for t, s, r in times if t > _MOST_GROWTH * s]
    print("\n".join(too_steep) or f"No time grew more than {_MOST_GROWTH}-fold.")
    return bool(too_steep)


if __name__ == "__main__":
    sys.exit(main())
