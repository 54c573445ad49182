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
import itertools
import random
import re
import statistics
from pathlib import Path
from typing import NamedTuple

from simulated_bots import CASES, ONE_CASE, all_broken, five_points_lost, populations, standard, swapped, unchanged

from pytest_llmeval.core.flags import BASELINE_SAMPLES, DEEP_SAMPLES
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord, Usage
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

PLAYED_WHOLE = 10  # runs of each row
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
    name, usage = str(number), Usage(calls=1)  # only a case that calls its model is compared with a control
    return Record(nodeid=name, suite="eval.csv", case_id=name, model="model", collected=cases, usage=usage)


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


class End(NamedTuple):
    """How a case ended."""

    step: Step
    entry: int | None
    seen: tuple  # the outcomes of the OLD and the NEW bot after saving
    calls: int


def draw_case(dice, setup, cases, chances):
    entry = setup.baseline and saved_entry(setup.baseline, tuple(draw(dice, chances[OLD], DEEP_SAMPLES)))
    seen = old, new = [], draw(dice, chances[NEW], setup.repeat)
    state = setup, entry, cases, sum(new)
    while (step := next_step(*state, sum(new), len(new), sum(old), len(old))).samples:
        seen[step.bot].extend(draw(dice, chances[step.bot], step.samples))
    return End(step, entry, seen, len(old) + len(new))


@functools.cache
def certain_ends(setup, cases):
    """Return the ends of the cases that leave nothing to chance, by their old and new chances."""
    return {chances: draw_case(None, setup, cases, chances) for chances in itertools.product((0, 1), repeat=2)}


@functools.lru_cache(maxsize=100_000)
def total_has_dropped(kinds):
    return chance_of_drop(collections.Counter(dict(kinds)).elements()) <= DEFAULT_ALPHA * TOTAL_PART


def is_red(setup, ends):
    steps = [end.step for end in ends]
    if any(step.is_red for step in steps):
        return True
    return bool(setup.baseline) and total_has_dropped(
        frozenset(collections.Counter(step.failures for step in steps).items())
    )


async def run_whole(setup, cases):
    gates, allowance, calls = gates_for(setup, tuple(end.entry for end in cases)), Allowance(len(cases)), 0

    def replay(seen):
        outcomes = [collections.deque(of_one_bot) for of_one_bot in seen]

        def ask(bot):
            nonlocal calls
            calls += 1
            return outcomes[bot].popleft()

        return ask

    records = await asyncio.gather(
        *(
            play_case(new_record(number, len(cases)), replay(end.seen), setup, gates, allowance)
            for number, end in enumerate(cases)
        )
    )
    run = RunResults(records, Path())
    gates.evaluate(run)
    return not all(gate.passed for gate in run.gates), calls / len(cases)


def simulate(title, population, changes, setup, runs):
    """Print a row for each change. In one run, the rows share the samples of the cases that they do not change."""
    dice = random.Random(0)
    red, calls = collections.Counter(), collections.defaultdict(list)
    for number in range(runs):
        before = population(dice)
        cases = len(before)
        certain = certain_ends(setup, cases)
        as_before = [certain.get((old, old)) or draw_case(dice, setup, cases, (old, old)) for old in before]
        for name, change in changes.items():
            ends = [
                end if old == new else certain.get((old, new)) or draw_case(dice, setup, cases, (old, new))
                for end, old, new in zip(as_before, before, change(before), strict=True)
            ]
            red[name] += (verdict := is_red(setup, ends))
            if change is unchanged:
                calls[name].append(sum(end.calls for end in ends) / cases)
            if number < PLAYED_WHOLE:
                whole_verdict, whole_calls = LOOP.run_until_complete(run_whole(setup, ends))
                assert whole_verdict == verdict, f"run {number} of {title}, {name} ended otherwise when played whole"
                if change is not unchanged:
                    calls[name].append(whole_calls)
    for name in changes:
        low, high = wilson(red[name], runs)
        figures = f"{red[name] / runs:7.2%} ({low:.2%} to {high:.2%}), {statistics.fmean(calls[name]):.2f} calls a case"
        print(f"{f'{title}: {name}':70} red {figures}", flush=True)


def four_of(population, dice):
    """Draw four cases, of which at least one can pass."""
    while not any(chances := dice.sample(population(dice), 4)):
        pass
    return chances


def groups(populations):
    """Yield the title, the population, the changes and the setup of each group of rows."""
    baseline, same, broken = Setup(), {"nothing changed": unchanged}, {"everything broken": all_broken}
    spread = {"5 points lost": five_points_lost}
    many = {"10 broken beside 10 fixed": swapped(10, 10), **spread, **broken}
    for name, population in populations.items():
        yield f"baseline, {name}", population, ONE_CASE, baseline
        yield f"control, {name}", population, ONE_CASE, Setup(None, "production")
    for name, population in populations.items():
        yield f"many cases, {name}", population, many, baseline
        yield f"4 cases, {name}", functools.partial(four_of, population), broken, baseline
        yield f"--llm-repeat 3, {name}", population, same | spread, Setup(repeat=3)
        yield f"baseline of 5 samples, {name}", population, ONE_CASE, Setup("shallow")
    # A case is likeliest to be confirmed by chance at a low chance, and to be asked again at a high one.
    for chance in (0.1, 0.2, 0.65):
        yield f"every chance {chance}", lambda _, p=chance: [p] * CASES, same, baseline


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
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the groups of rows whose title matches it")
    arguments = parser.parse_args()
    for title, *group in groups(populations(arguments.noise)):
        if re.search(arguments.only, title):
            simulate(title, *group, arguments.runs)
    if re.search(arguments.only, "alpha alone"):
        for broken in (0, 1, 10):
            simulate_alpha_alone(3, broken, arguments.runs)


if __name__ == "__main__":
    main()
