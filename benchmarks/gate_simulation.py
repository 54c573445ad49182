"""How often the noise-aware gate is red, over seeded simulated runs of a noisy model.

200 cases: 70% always pass, 10% always fail, and 20% pass with a chance drawn from 0.3 to 0.9.
"""

import argparse
import random

from pytest_llmeval.results.noise import Pair, noise_gate
from pytest_llmeval.stats.intervals import wilson


def is_red(dice, samples, broken):
    """By our gate, and by the rule that any pass which became a fail is red."""
    chances = [1.0] * 140 + [0.0] * 20 + [dice.uniform(0.3, 0.9) for _ in range(40)]

    def passes(chance):
        return sum(dice.random() < chance for _ in range(samples))

    pairs = [
        Pair(str(index), passes(chance), samples, 0 if index < broken else passes(chance), samples)
        for index, chance in enumerate(chances)
    ]
    return not noise_gate("model", pairs, 0.05).passed, any(p.old_passes == samples > p.passes for p in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    runs = parser.parse_args().runs
    for samples in (1, 3, 5):
        for broken in (0, 10):
            dice = random.Random(0)
            ours, naive = map(sum, zip(*(is_red(dice, samples, broken) for _ in range(runs)), strict=True))
            low, high = wilson(ours, runs)
            print(
                f"{samples} samples, {broken:2} broken: red {ours / runs:.1%} ({low:.1%} to {high:.1%}); "
                f"naive {naive / runs:.1%}"
            )


if __name__ == "__main__":
    main()
