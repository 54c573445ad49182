"""Compare reprompting with plain resampling, on IFEval's prompts and a real model.

python benchmarks/reprompting.py PROMPTS.jsonl --llm-model NAME --wording default reminder

All arms start from the same first reply, run the same loop with the same checks, stop at the first reply that passes
and keep their best. They differ in the later prompts alone: a corrective one, or the first one again. Replies are
cached, so a run that is stopped, or limited by --llm-max-calls, continues where it stopped.
"""

from __future__ import annotations

import argparse
import asyncio
import difflib
import random
import sys
from collections.abc import Sequence
from pathlib import Path

from ifeval_mapping import Instruction, Prompt, load
from paired import mcnemar

from pytest_llmeval.cli._options import CALL_FLAGS, add_flags, running
from pytest_llmeval.core.errors import CallError
from pytest_llmeval.core.model.checks import Exchange
from pytest_llmeval.core.model.messages import Request
from pytest_llmeval.core.model.targets import TargetSpec
from pytest_llmeval.reprompting.config import RepromptingConfig
from pytest_llmeval.reprompting.detectors import Iteration
from pytest_llmeval.reprompting.loop import RepromptLoop
from pytest_llmeval.reprompting.reprompter import Reprompter
from pytest_llmeval.reprompting.result import RepromptHistory
from pytest_llmeval.running.detectors import detectors_from
from pytest_llmeval.running.file_context import FileContext
from pytest_llmeval.stats.intervals import wilson

SYSTEM = "Keep your reply as short as the request allows."
MAX_TOKENS = 500
# A request for more than this is left out, since no short reply could meet it.
_MOST = {"num_words": 100, "num_sentences": 10, "num_bullets": 6, "num_paragraphs": 4, "num_sections": 4}


class Resampler(Reprompter):
    """The control: the first prompt again."""

    def corrective_prompt(self, query, reply, failed, passed):
        return query


class Reminder(Reprompter):
    """Leaves the old reply out, and repeats the rules that it broke."""

    def corrective_prompt(self, query, reply, failed, passed):
        return f"{query}\n\nAbove all: {_rules(failed)}"


class Edit(Reprompter):
    """Leaves the request out, and says only what to change."""

    def corrective_prompt(self, query, reply, failed, passed):
        return f"{reply}\n\nRewrite the text above with this change, and give only the new text: {_rules(failed)}"


def _rules(findings):
    return " ".join(dict.fromkeys(finding.instruction for finding in findings))


WORDINGS = {"default": Reprompter(), "reminder": Reminder(), "edit": Edit()}


def fits(instruction: Instruction) -> bool:
    given = instruction.arguments
    is_short = given.get("relation") == "less than" or all(given.get(k, 0) <= most for k, most in _MOST.items())
    return is_short and instruction.mapped is not None


def chosen(prompts: Sequence[Prompt], *, tuning: bool) -> list[Prompt]:
    """Choose the prompts. A fixed quarter of the keys are for tuning, and all the others are reported."""
    return [p for p in prompts if all(map(fits, p.instructions)) and (p.key % 4 == 0) == tuning]


async def course_of(
    prompt: Prompt, reprompter: Reprompter, calls: int, setup: FileContext, model: TargetSpec
) -> RepromptHistory:
    mapped = [instruction.mapped for instruction in prompt.instructions]
    named = [{"instruction": sentence, **check} for sentence, checks in mapped for check in checks]
    loop = RepromptLoop(
        detectors=detectors_from(named, (), setup, 0),
        config=RepromptingConfig(max_iterations=calls),
        reprompter=reprompter,
    )

    def ask(text: str, number: int):
        request = Request(parts=(text,), system=SYSTEM, max_tokens=MAX_TOKENS, sample_key=f"iteration={number}")
        return setup.dispatcher.ask(model, request)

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
    return "  " + mcnemar(
        "reprompting", [each.passed for each in ours], "resampling", [each.passed for each in control]
    )


def causes(courses: Sequence[RepromptHistory]) -> str:
    """Describe how the second replies differ from the first."""
    pairs = [history.iterations[:2] for history in courses if len(history.iterations) > 1]
    copied = mended = broke = 0
    for first, second in pairs:
        before, after = ({finding.instruction for finding in each.violations} for each in (first, second))
        copied += difflib.SequenceMatcher(None, first.reply.text.split(), second.reply.text.split()).ratio() >= 0.9
        mended += bool(before - after)
        broke += bool(after - before)
    cut = sum(second.reply.cut_off for _, second in pairs)
    return (
        f"  of {len(pairs)} second replies, {copied} are at least 90% the first, {mended} mend a rule, "
        f"{broke} break another and {cut} are cut off"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--llm-model", dest="model", required=True)
    parser.add_argument("--calls", type=int, default=2, help="for each prompt, at most")
    parser.add_argument("--tuning", action="store_true", help="use the prompts that are not reported")
    parser.add_argument("--wording", nargs="+", choices=WORDINGS, default=["default"], help="the corrective prompts")
    parser.add_argument("--most-words", type=int, help="take only prompts that GPT-4 answered within so many words")
    parser.add_argument("--count", type=int, help="take only so many prompts, from the top of the file")
    add_flags(parser, *CALL_FLAGS)
    parser.set_defaults(cache="reuse", timeout=3600)
    args = parser.parse_args()
    prompts = chosen(load(args.data), tuning=args.tuning)
    if args.most_words:
        prompts = [prompt for prompt in prompts if len(prompt.gpt4_response.split()) <= args.most_words]
    prompts = prompts[: args.count]
    with running(args) as run_context:
        setup = FileContext.at(run_context, Path(__file__))
        (model,) = setup.targets([args.model])

        def run(reprompter: Reprompter, calls: int) -> list[RepromptHistory]:
            try:
                return run_context.loop.run(arm(prompts, reprompter, calls, setup, model))
            except CallError as error:
                sys.exit(f"Not finished: {error}")

        first = run(Resampler(), 1)  # every arm finds these in the cache
        cut = sum(history.best.reply.cut_off for history in first)
        print(row("first try", first, 1), f"  {cut} are cut off", sep="\n", flush=True)
        resampled = run(Resampler(), args.calls)
        print(row("resampling", resampled, args.calls), causes(resampled), sep="\n", flush=True)
        for name in args.wording:
            courses = run(WORDINGS[name], args.calls)
            assert all(a.iterations[0].reply.text == b.best.reply.text for a, b in zip(courses, first, strict=True))
            against = paired(best_within(courses, args.calls), best_within(resampled, args.calls))
            print(row(f"reprompting, {name}", courses, args.calls), against, causes(courses), sep="\n", flush=True)


if __name__ == "__main__":
    main()
