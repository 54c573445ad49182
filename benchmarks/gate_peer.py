"""Measure how often signaltest's `run_suite` fails a run, on the bots of gate_simulation.py. It needs
`signaltest==0.7.0`.

Every verdict is signaltest's. To save time, its baseline stays in memory, and its statistics are computed once for each
pair of counts.
"""

import argparse
import functools
import random
from pathlib import Path
from types import SimpleNamespace

import signaltest
from signaltest import compare, runner
from signaltest.stats import sequential
from simulated_bots import ONE_CASE, populations

SETTINGS = {"n=10": {"n": 10}, "n=15": {"n": 15}, "n=15, sequential": {"n": 15, "sequential": True}}


@functools.cache
def measure_counts(old_passes, old_samples, passes, samples, **options):
    old, new = ([True] * k + [False] * (n - k) for k, n in ((old_passes, old_samples), (passes, samples)))
    return compare.measure_scores(old, new, **options)


def measure_scores(old, new, **options):
    return measure_counts(sum(old), len(old), sum(new), len(new), **options)


def simulate(title, population, change, settings, runs):
    dice, metric = random.Random(0), signaltest.ExactMatch()
    red = calls = cases = 0
    baseline = {}
    runner.BaselineStore = lambda path: SimpleNamespace(load=lambda: baseline)

    def answer(chance):
        nonlocal calls
        calls += 1
        return dice.random() < chance

    for _ in range(runs):
        before = population(dice)
        for number, chance in enumerate(before):
            scores = [dice.random() < chance for _ in range(settings["n"])]
            baseline[runner.key(str(number), metric.name)] = runner.make_record(scores)
        suite = [
            signaltest.Case(str(number), functools.partial(answer, chance), True, metric)
            for number, chance in enumerate(change(before))
        ]
        red += signaltest.exit_code(signaltest.run_suite(suite, "", alpha=0.01, **settings))
        cases += len(suite)
    print(f"{title:62} red {red / runs:7.2%}, {calls / cases:.2f} calls a case", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--noise", type=Path, help="a CSV of real outcomes")
    arguments = parser.parse_args()
    runner.measure_scores = sequential.measure_scores = measure_scores
    sequential.alpha_schedule = functools.cache(sequential.alpha_schedule)
    runner.collector = SimpleNamespace(record=lambda *_: None)  # it would keep every verdict of every run
    for mode, settings in SETTINGS.items():
        for name, population in populations(arguments.noise).items():
            for title, change in ONE_CASE.items():
                simulate(f"{mode}, {name}: {title}", population, change, settings, arguments.runs)


if __name__ == "__main__":
    main()
