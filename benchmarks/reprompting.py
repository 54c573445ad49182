"""Reprompting against plain resampling, on IFEval's prompts and a real model.

python benchmarks/reprompting.py PROMPTS.jsonl --llm-model NAME

Both arms start from the same first reply, run the same loop with the same checks, stop at the first reply that passes
and keep their best. They differ in the later prompts alone: the corrective one, or the first one again.
Replies are cached, so a run that is stopped, or held to --llm-max-calls, goes on where it was.
"""

from __future__ import annotations

import argparse
import asyncio
import math
import random
import sys
from collections.abc import Sequence
from pathlib import Path

from ifeval_mapping import Instruction, Prompt, load

from pytest_llmeval.cli._flags import CALL_FLAGS, add_flags
from pytest_llmeval.cli._services import running
from pytest_llmeval.core.checks import Exchange
from pytest_llmeval.core.errors import CallError
from pytest_llmeval.core.messages import Request
from pytest_llmeval.core.targets import TargetSpec
from pytest_llmeval.reprompting.config import RepromptingConfig
from pytest_llmeval.reprompting.findings import Iteration
from pytest_llmeval.reprompting.loop import RepromptLoop
from pytest_llmeval.reprompting.reprompter import Reprompter
from pytest_llmeval.reprompting.result import RepromptHistory
from pytest_llmeval.running.detectors import detectors_from
from pytest_llmeval.running.file_setup import FileSetup
from pytest_llmeval.stats.intervals import wilson

MAX_TOKENS = 200
# What a reply of MAX_TOKENS can hold.
_MOST = {"num_words": 100, "num_sentences": 10, "num_bullets": 6, "num_paragraphs": 4, "num_sections": 4}


class Resampler(Reprompter):
    def corrective_prompt(self, query, reply, failed, passed):
        return query


def fits(instruction: Instruction) -> bool:
    given = instruction.arguments
    is_short = given.get("relation") == "less than" or all(given.get(k, 0) <= most for k, most in _MOST.items())
    return is_short and instruction.mapped is not None


def chosen(prompts: Sequence[Prompt], *, tuning: bool) -> list[Prompt]:
    """Fixed before any run: a quarter of the keys are for tuning, and all the others are reported."""
    return [p for p in prompts if all(map(fits, p.instructions)) and (p.key % 4 == 0) == tuning]


async def course_of(
    prompt: Prompt, reprompter: Reprompter, calls: int, setup: FileSetup, model: TargetSpec
) -> RepromptHistory:
    mapped = [instruction.mapped for instruction in prompt.instructions]
    named = [{"instruction": sentence, **check} for sentence, checks in mapped for check in checks]
    loop = RepromptLoop(
        detectors=detectors_from(named, (), setup, 0),
        config=RepromptingConfig(max_iterations=calls),
        reprompter=reprompter,
    )

    def ask(text: str, number: int):
        return setup.dispatcher.ask(
            model, Request(parts=(text,), max_tokens=MAX_TOKENS, sample_key=f"iteration={number}")
        )

    history = await loop.run(prompt.text, ask, lambda reply: Exchange(reply=reply, caller=setup.dispatcher))
    if history.error and "empty" not in str(history.error):  # an empty reply is a miss, and anything else is no result
        raise history.error
    return history


async def arm(prompts: Sequence[Prompt], *how) -> list[RepromptHistory]:
    courses = await asyncio.gather(*(course_of(prompt, *how) for prompt in prompts), return_exceptions=True)
    for history in courses:
        if isinstance(history, BaseException):
            raise history
    return courses


def best_within(courses: Sequence[RepromptHistory], calls: int) -> list[Iteration]:
    return [RepromptHistory(history.iterations[:calls], history.stop_reason).best for history in courses]


def followed(iteration: Iteration) -> tuple[int, int]:
    every = {finding.instruction for finding in iteration.findings}
    return len(every - {finding.instruction for finding in iteration.violations}), len(every)


def row(name: str, courses: Sequence[RepromptHistory], calls: int) -> str:
    best = best_within(courses, calls)
    passed, counts = sum(iteration.passed for iteration in best), [followed(iteration) for iteration in best]
    low, high = wilson(passed, len(best))
    # Instructions of one prompt are not independent, so whole prompts are drawn.
    sample_keys = random.Random(0)
    rates = sorted(_rate(sample_keys.choices(counts, k=len(counts))) for _ in range(4000))
    made = sum(len(history.iterations[:calls]) for history in courses)
    return (
        f"{name:<22} {made:>4} calls  "
        f"prompts {passed:>3}/{len(best)} {passed / len(best):.1%} ({low:.1%} to {high:.1%})"
        f"  instructions {_rate(counts):.1%} ({rates[100]:.1%} to {rates[-101]:.1%})"
    )


def _rate(counts: Sequence[tuple[int, int]]) -> float:
    return sum(kept for kept, _ in counts) / sum(total for _, total in counts)


def paired(ours: Sequence[Iteration], control: Sequence[Iteration]) -> str:
    wins = sum(a.passed > b.passed for a, b in zip(ours, control, strict=True))
    losses = sum(a.passed < b.passed for a, b in zip(ours, control, strict=True))
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
    return f"  only reprompting passed {wins}, only resampling {losses}; exact McNemar p = {min(1, 2 * tail):.3f}"


def main(reprompter: Reprompter) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--llm-model", dest="model", required=True)
    parser.add_argument("--calls", type=int, default=2, help="for each prompt, at most")
    parser.add_argument("--tuning", action="store_true", help="use the prompts that are not reported")
    parser.add_argument("--count", type=int, help="take only so many prompts, from the top of the file")
    add_flags(parser, *CALL_FLAGS)
    parser.set_defaults(cache="reuse", timeout=3600)
    args = parser.parse_args()
    prompts = chosen(load(args.data), tuning=args.tuning)[: args.count]
    with running(args) as services:
        setup = FileSetup.at(services, Path(__file__))
        (model,) = setup.targets([args.model])
        try:
            services.loop.run(arm(prompts, reprompter, 1, setup, model))  # both arms find these in the cache
            arms = [services.loop.start(arm(prompts, r, args.calls, setup, model)) for r in (Resampler(), reprompter)]
            resampled, reprompted = map(services.loop.wait, arms)
        except CallError as error:
            sys.exit(f"Not finished: {error}")
    assert all(
        a.iterations[0].reply.text == b.iterations[0].reply.text for a, b in zip(resampled, reprompted, strict=True)
    )
    print(row("first try", reprompted, 1))
    for calls in range(2, args.calls + 1):
        print(row(f"resampling, up to {calls}", resampled, calls))
        print(row(f"reprompting, up to {calls}", reprompted, calls))
        print(paired(best_within(reprompted, calls), best_within(resampled, calls)))
    for name, courses in (("resampling", resampled), ("reprompting", reprompted)):
        later = [
            (c.iterations[n - 1].reply, c.iterations[n].reply) for c in courses for n in range(1, len(c.iterations))
        ]
        copies, cut = sum(a.text.strip() == b.text.strip() for a, b in later), sum(b.cut_off for _, b in later)
        print(f"{name}: of {len(later)} later replies, {copies} repeat the one before and {cut} are cut off")


if __name__ == "__main__":
    main(Reprompter())
