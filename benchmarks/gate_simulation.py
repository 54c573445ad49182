"""How often the gates are red, over seeded simulated runs of a noisy model. No model is asked.

The standard population has 200 cases: 70% always pass, 10% always fail, and 20% pass with a chance drawn from 0.3 to
0.9. With --noise, chances are also drawn from a CSV whose column `runs` holds each case's outcomes, such as PPFPP.

Every decision is the product's. What it decides for one case depends only on that case's outcomes, so each distinct
history goes through the sampling policy and the gate once. The first runs of each row are also played whole, with all
cases at once, and must end alike. Those give the calls of a run that is red, which stops asking early.
"""

import argparse
import asyncio
import csv
import functools
import itertools
import math
import random
import re
import statistics
from pathlib import Path
from typing import NamedTuple

from pytest_llmeval.core.flags import BASELINE_SAMPLES
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from pytest_llmeval.results.baseline.entry import Entry
from pytest_llmeval.results.baseline.file import Baseline, Key
from pytest_llmeval.results.baseline.parts import Count
from pytest_llmeval.results.gates.drop_gate import Pair, chance_by_sign_flips, independent_failures
from pytest_llmeval.results.gates.run_gates import Gates
from pytest_llmeval.results.run import RunResults
from pytest_llmeval.running.confirming import Allowance, Confirming, HeldTo
from pytest_llmeval.running.sampling import conclude
from pytest_llmeval.stats.confirming import MOST_SAMPLES, chance_of_drop
from pytest_llmeval.stats.intervals import wilson

CASES = 200
PLAYED_WHOLE = 25
PASS, FAIL = (
    Sample([TurnRecord(prompt="", checks=[CheckRecord("keywords", outcome, "")])])
    for outcome in (Outcome.PASS, Outcome.FAIL)
)


class History(NamedTuple):
    """All that one case would answer."""

    old_passes: int
    repeat: int
    passes: int
    failures_after: int  # when it is asked again, before it passes

    def samples(self):
        first = [PASS] * self.passes + [FAIL] * (self.repeat - self.passes)
        return itertools.chain(first, [FAIL] * self.failures_after, itertools.repeat(PASS))


def passes_in(dice, chance, samples):
    return round(chance * samples) if chance in (0, 1) else sum([dice.random() < chance for _ in range(samples)])


def draw_history(dice, before, now, repeat):
    passes = passes_in(dice, now, repeat)
    failures = 0
    if not passes:
        failures = int(math.log(1 - dice.random()) / math.log(1 - now)) if now else MOST_SAMPLES
    return History(passes_in(dice, before, BASELINE_SAMPLES), repeat, passes, min(failures, MOST_SAMPLES))


def new_record(number):
    return Record(nodeid=str(number), suite="eval.csv", case_id=str(number), model="model")


@functools.cache
def entry_of(passes):
    record = new_record(0)
    record.samples = [PASS] * passes + [FAIL] * (BASELINE_SAMPLES - passes)
    record.outcome, _ = conclude(record)
    return Entry.of(record)


def gates_for(old_passes):
    baseline = Baseline({Key.of(new_record(number)): entry_of(passes) for number, passes in enumerate(old_passes)})
    return Gates.from_flags({"confirm": True, "baseline": Path("baseline.json")}, baseline, Path())


async def play(number, history, gates, allowance):
    record, answers = new_record(number), history.samples()

    async def take(_):
        await asyncio.sleep(0)  # as a call would, it lets the other cases go on
        return next(answers)

    held_to = HeldTo(entry_of(history.old_passes), gates.against.confirmation, allowance)
    await Confirming(False, held_to).fill(record, history.repeat, take)
    gates.apply(record)
    return record


@functools.cache
def case_alone(history, cases):
    """Whether it is red, its calls, and what it adds to the test of the total."""
    gates = gates_for([history.old_passes] * cases)
    record = asyncio.run(play(0, history, gates, Allowance()))
    (failures,) = independent_failures([(record, entry_of(history.old_passes))])
    return record.is_red, len(record.all_samples()), failures, gates.against.confirmation.share


def run_by_cases(histories):
    red, calls, failures, shares = zip(*(case_alone(history, len(histories)) for history in histories), strict=True)
    return any(red) or chance_of_drop(failures) <= sum(shares), statistics.fmean(calls)


async def run_whole(histories):
    gates, allowance = gates_for([history.old_passes for history in histories]), Allowance()
    allowance.samples = len(histories)
    records = await asyncio.gather(*(play(*numbered, gates, allowance) for numbered in enumerate(histories)))
    run = RunResults(records, Path())
    gates.evaluate(run)
    return not all(gate.passed for gate in run.gates), statistics.fmean(len(r.all_samples()) for r in records)


def simulate(title, population, change, repeat, runs):
    dice = random.Random(0)
    results, calls_of_whole_runs = [], []
    for number in range(runs):
        before = population(dice)
        histories = [draw_history(dice, *chances, repeat) for chances in zip(before, change(before), strict=True)]
        results.append(run_by_cases(histories))
        if number < PLAYED_WHOLE:
            is_red, calls = asyncio.run(run_whole(histories))
            assert is_red == results[-1][0], f"run {number} of {title!r} ended otherwise when it was played whole"
            calls_of_whole_runs.append(calls)
    red = sum(is_red for is_red, _ in results)
    low, high = wilson(red, runs)
    calls = statistics.fmean([calls for _, calls in results] if change is unchanged else calls_of_whole_runs)
    print(f"{title:62} red {red / runs:7.2%} ({low:.2%} to {high:.2%}), {calls:.2f} calls a case", flush=True)


def standard(dice):
    return [1.0] * 140 + [0.0] * 20 + [dice.uniform(0.3, 0.9) for _ in range(40)]


def drawn_from(path):
    with path.open(newline="") as file:
        chances = [row["runs"].count("P") / len(row["runs"]) for row in csv.DictReader(file)]
    return lambda dice: dice.choices(chances, k=CASES)


def four_of(population, dice):
    """Drawn again if none of them ever passes, as such a suite cannot break."""
    while not any(chances := dice.sample(population(dice), 4)):
        pass
    return chances


def unchanged(chances):
    return chances


def all_broken(chances):
    return [0.0] * len(chances)


def swapped(broken, fixed=0):
    def change(chances):
        solid = [index for index, chance in enumerate(chances) if chance == 1][:broken]
        failing = [index for index, chance in enumerate(chances) if chance == 0][:fixed]
        changed = dict.fromkeys(solid, 0.0) | dict.fromkeys(failing, 1.0)
        return [changed.get(index, chance) for index, chance in enumerate(chances)]

    return change


def five_points_lost(chances):
    """Each case loses the same part of its chance."""
    kept = 1 - 0.05 / statistics.fmean(chances)
    return [chance * kept for chance in chances]


def confirming_rows(populations):
    for name, population in populations.items():
        yield f"{name}: nothing changed", population, unchanged, 1
        yield f"{name}: 1 solid case broken", population, swapped(1), 1
        yield f"{name}: 10 broken beside 10 fixed", population, swapped(10, 10), 1
        yield f"{name}: 5 points lost", population, five_points_lost, 1
        yield f"{name}: 5 points lost, --llm-repeat 3", population, five_points_lost, 3
        yield f"{name}: nothing changed, --llm-repeat 3", population, unchanged, 3
        yield f"{name}: everything broken", population, all_broken, 1
        yield f"{name}: 4 of its cases, all broken", functools.partial(four_of, population), all_broken, 1
    # A case is likeliest to be confirmed by chance at 0.1 to 0.2, and to be asked again at 0.65.
    for chance in (0.1, 0.2, 0.65):
        yield f"every chance is {chance}: nothing changed", lambda dice, chance=chance: [chance] * CASES, unchanged, 1


def simulate_alpha_alone(samples, broken, runs):
    """--llm-alpha 0.05 with no --llm-confirm, beside the plain baseline."""
    dice = random.Random(0)
    by_test = plainly = 0
    for _ in range(runs):
        before = standard(dice)
        pairs = [
            Pair("", *(Count(passes_in(dice, chance, samples), samples) for chance in chances))
            for chances in zip(before, swapped(broken)(before), strict=True)
        ]
        by_test += chance_by_sign_flips(pair for pair in pairs if pair.before != pair.now) <= 0.05
        plainly += any(pair.now.failures and not pair.before.failures for pair in pairs)
    print(f"--llm-repeat {samples}, {broken:2} broken: red {by_test / runs:.1%}, plainly {plainly / runs:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--noise", type=Path, help="a CSV of real outcomes")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the rows whose title matches it")
    arguments = parser.parse_args()
    populations = {"standard": standard}
    if arguments.noise:
        populations["measured"] = drawn_from(arguments.noise)
    for title, *row in confirming_rows(populations):
        if re.search(arguments.only, title):
            simulate(title, *row, arguments.runs)
    if re.search(arguments.only, "alpha alone"):
        for broken in (0, 1, 10):
            simulate_alpha_alone(3, broken, arguments.runs)


if __name__ == "__main__":
    main()
