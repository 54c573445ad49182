"""How often the gates fail a run, over seeded runs of the bots in simulated_bots.py. No model is asked.

Every decision is the product's. What it does next with a case depends only on that case's counts so far, so each
distinct state goes through its code once. The first runs of each row are also played whole, through the sampling policy
and the gates with all cases at once, and must end alike. Those give the calls where something has changed, because a
run that has failed stops asking early.
"""

import argparse
import asyncio
import collections
import functools
import random
import re
import statistics
from pathlib import Path
from typing import NamedTuple

from simulated_bots import CASES, ONE_CASE, all_broken, five_points_lost, populations, standard, swapped, unchanged

from pytest_llmeval.core.flags import BASELINE_SAMPLES, DEEP_SAMPLES
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from pytest_llmeval.results.baseline.entry import Entry
from pytest_llmeval.results.baseline.file import Baseline, Key
from pytest_llmeval.results.baseline.parts import Count
from pytest_llmeval.results.decision import finish
from pytest_llmeval.results.gates.confirmation import DEFAULT_ALPHA, TOTAL_PART
from pytest_llmeval.results.gates.drop_gate import Pair, chance_by_sign_flips, independent_failures
from pytest_llmeval.results.gates.run_gates import Gates
from pytest_llmeval.results.run import RunResults
from pytest_llmeval.running.confirming import Allowance, Confirming, ExtraSamples, Reference, next_round
from pytest_llmeval.stats.intervals import wilson
from pytest_llmeval.stats.total_drop import chance_of_drop

PLAYED_WHOLE = 5_000  # cases: 25 runs of 200
OLD, NEW = 0, 1  # the bot of the baseline or the control, and the bot under test
FAIL, PASS = (
    Sample([TurnRecord(prompt="", checks=[CheckRecord("keywords", outcome, "")])])
    for outcome in (Outcome.FAIL, Outcome.PASS)
)


class Setup(NamedTuple):
    """What a run is compared with, and how many first samples it takes."""

    baseline: str | None = "deep"  # as it is saved by default, or "shallow" as with --llm-repeat 5
    control: str = ""
    repeat: int = 1


LOOP = asyncio.new_event_loop()
ENTRIES = []  # the distinct entries of all baselines. A case holds its entry's index, which is quick to hash


def draw(dice, chance, samples):
    return [chance == 1] * samples if chance in (0, 1) else [dice.random() < chance for _ in range(samples)]


def new_record(number, cases):
    return Record(nodeid=str(number), suite="eval.csv", case_id=str(number), model="model", collected=cases)


def taker(ask, bot):
    async def take(_):
        await asyncio.sleep(0)  # as a call would, it lets the other cases go on
        return PASS if ask(bot) else FAIL

    return take


@functools.cache
def saved_entry(depth, outcomes):
    """Save one case that would give these outcomes in turn."""
    last = max(BASELINE_SAMPLES, outcomes.index(False) + 1) if False in outcomes else len(outcomes)
    if last < len(outcomes):  # saving stops there, or it would run out of outcomes
        return saved_entry(depth, outcomes[:last])
    record, answers = new_record(0, 1), iter(outcomes)
    policy = Confirming(True, extra=ExtraSamples() if depth == "deep" else None)
    LOOP.run_until_complete(policy.fill(record, BASELINE_SAMPLES, taker(lambda _: next(answers), OLD)))
    if (entry := Entry.of(record)) not in ENTRIES:
        ENTRIES.append(entry)
    return ENTRIES.index(entry)


@functools.lru_cache(maxsize=64)
def gates_for(setup, entries):
    flags = {"confirm": True, "control": setup.control}
    if setup.baseline is None:
        return Gates.from_flags(flags, None, Path())
    baseline = Baseline({Key.of(new_record(number, 0)): ENTRIES[entry] for number, entry in enumerate(entries)})
    return Gates.from_flags(flags | {"baseline": Path("baseline.json")}, baseline, Path())


def rule_and_entry(gates, record):
    if gates.against:
        return gates.against.confirmation, gates.against.baseline.entry_of(record)
    return gates.control.confirmation_for(record.collected), None


async def play_case(record, ask, setup, gates, allowance):
    async def run_control(sampling):
        own = new_record(0, 0)
        await sampling.fill(own, 1, taker(ask, OLD))
        return own

    rule, entry = rule_and_entry(gates, record)
    reference = Reference(rule, allowance, entry, setup.control, run_control)
    await Confirming(False, reference).fill(record, setup.repeat, taker(ask, NEW))
    return finish(record, None, gates.excuse_for)


class Step(NamedTuple):
    """What the product does with a case next: ask a bot so many times, or else end it."""

    bot: int = NEW
    samples: int = 0
    is_red: bool = False
    failures: object = None  # what the case adds to the test of the total


@functools.cache
def next_step(setup, entry, cases, first_passes, passes, samples, control_passes, control_samples):
    gates, record = gates_for(setup, (entry,) * cases), new_record(0, cases)
    record.control = setup.control
    record.samples = [PASS] * first_passes + [FAIL] * (setup.repeat - first_passes)
    record.confirmations = [PASS] * (passes - first_passes) + [FAIL] * (samples - passes - record.samples.count(FAIL))
    record.control_samples = [PASS] * control_passes + [FAIL] * (control_samples - control_passes)
    rule, old = rule_and_entry(gates, record)
    if step := next_round(rule.suspects(finish(record), old)):
        return Step(OLD if step.asks_the_control else NEW, step.samples)
    record = finish(record, None, gates.excuse_for)
    return Step(is_red=record.is_red, failures=old and next(independent_failures([(record, old)])))


def run_case(dice, setup, cases, chances):
    """Return how a case ends, its entry, and the outcomes of the OLD and the NEW bot after saving."""
    entry = setup.baseline and saved_entry(setup.baseline, tuple(draw(dice, chances[OLD], DEEP_SAMPLES)))
    seen = old, new = [], draw(dice, chances[NEW], setup.repeat)
    state = setup, entry, cases, sum(new)
    while (step := next_step(*state, sum(new), len(new), sum(old), len(old))).samples:
        seen[step.bot].extend(draw(dice, chances[step.bot], step.samples))
    return step, entry, seen


@functools.cache
def run_certain_case(setup, cases, chances):
    return run_case(None, setup, cases, chances)


@functools.lru_cache(maxsize=100_000)
def total_has_dropped(kinds):
    return chance_of_drop(failures for failures, count in kinds for _ in range(count)) <= DEFAULT_ALPHA * TOTAL_PART


def run_by_cases(dice, setup, chances):
    """Return whether the run fails, and each case's entry and outcomes."""
    cases, certain = len(chances), {(0, 0), (0, 1), (1, 0), (1, 1)}
    ends = [
        run_certain_case(setup, cases, one) if one in certain else run_case(dice, setup, cases, one) for one in chances
    ]
    is_red = any(step.is_red for step, _, _ in ends)
    if setup.baseline and not is_red:
        is_red = total_has_dropped(tuple(sorted(collections.Counter(step.failures for step, _, _ in ends).items())))
    return is_red, [(entry, seen) for _, entry, seen in ends]


async def run_whole(setup, cases):
    gates, allowance, calls = gates_for(setup, tuple(entry for entry, _ in cases)), Allowance(len(cases)), 0

    def replay(seen):
        outcomes = [collections.deque(of_one_bot) for of_one_bot in seen]

        def ask(bot):
            nonlocal calls
            calls += 1
            return outcomes[bot].popleft()

        return ask

    records = await asyncio.gather(
        *(
            play_case(new_record(number, len(cases)), replay(seen), setup, gates, allowance)
            for number, (_, seen) in enumerate(cases)
        )
    )
    run = RunResults(records, Path())
    gates.evaluate(run)
    return not all(gate.passed for gate in run.gates), calls / len(cases)


def simulate(title, population, change, setup, runs):
    dice = random.Random(0)
    red, calls, calls_of_whole_runs = 0, [], []
    for number in range(runs):
        before = population(dice)
        is_red, cases = run_by_cases(dice, setup, list(zip(before, change(before), strict=True)))
        red += is_red
        calls.append(sum(len(old) + len(new) for _, (old, new) in cases) / len(cases))
        if number * len(cases) < PLAYED_WHOLE:
            whole_is_red, whole_calls = LOOP.run_until_complete(run_whole(setup, cases))
            assert whole_is_red == is_red, f"run {number} of {title!r} ended otherwise when it was played whole"
            calls_of_whole_runs.append(whole_calls)
    low, high = wilson(red, runs)
    mean = statistics.fmean(calls if change is unchanged else calls_of_whole_runs)
    print(f"{title:70} red {red / runs:7.2%} ({low:.2%} to {high:.2%}), {mean:.2f} calls a case", flush=True)


def four_of(population, dice):
    """Draw four cases, of which at least one can pass."""
    while not any(chances := dice.sample(population(dice), 4)):
        pass
    return chances


def rows(populations):
    baseline, control, thrice = Setup(), Setup(None, "production"), Setup(repeat=3)
    for name, population in populations.items():
        for gate, setup in {"baseline": baseline, "control": control, "5 samples": Setup("shallow")}.items():
            for title, change in ONE_CASE.items():
                yield f"{gate}, {name}: {title}", population, change, setup
        yield f"baseline, {name}: 10 broken beside 10 fixed", population, swapped(10, 10), baseline
        yield f"baseline, {name}: 5 points lost", population, five_points_lost, baseline
        yield f"baseline, {name}: 5 points lost, --llm-repeat 3", population, five_points_lost, thrice
        yield f"baseline, {name}: nothing changed, --llm-repeat 3", population, unchanged, thrice
        yield f"baseline, {name}: everything broken", population, all_broken, baseline
        yield (
            f"baseline, {name}: 4 of its cases, all broken",
            functools.partial(four_of, population),
            all_broken,
            baseline,
        )
    # A case is likeliest to be confirmed by chance at a low chance, and to be asked again at a high one.
    for chance in (0.1, 0.2, 0.65):
        yield f"baseline, every chance {chance}: nothing changed", lambda _, p=chance: [p] * CASES, unchanged, baseline


def simulate_alpha_alone(samples, broken, runs):
    """Simulate --llm-alpha 0.05 with no --llm-confirm, beside the plain baseline."""
    dice = random.Random(0)

    def passes(chance):
        return sum(draw(dice, chance, samples))

    by_test = plainly = 0
    for _ in range(runs):
        before = standard(dice)
        pairs = [
            Pair("", *(Count(passes(chance), samples) for chance in chances))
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
    for title, *row in rows(populations(arguments.noise)):
        if re.search(arguments.only, title):
            simulate(title, *row, arguments.runs)
    if re.search(arguments.only, "alpha alone"):
        for broken in (0, 1, 10):
            simulate_alpha_alone(3, broken, arguments.runs)


if __name__ == "__main__":
    main()
