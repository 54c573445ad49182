"""Define the simulated bots on which the gates are measured. A bot is a list that holds each case's chance of passing.

The standard population has 200 cases: 70% always pass, 10% always fail, and 20% pass with a chance drawn from 0.3 to
0.9. The measured one draws its chances from a CSV whose column `runs` holds each case's outcomes, such as PPFPP.
"""

import csv
import statistics

CASES = 200


def standard(dice):
    return [1.0] * 140 + [0.0] * 20 + [dice.uniform(0.3, 0.9) for _ in range(40)]


def populations(noise):
    """Return the functions that draw a bot, by name. `noise` is the path of the CSV, or None."""
    if noise is None:
        return {"standard": standard}
    with noise.open(newline="") as file:
        chances = [row["runs"].count("P") / len(row["runs"]) for row in csv.DictReader(file)]
    return {"standard": standard, "measured": lambda dice: dice.choices(chances, k=CASES)}


def unchanged(chances):
    return chances


def all_broken(chances):
    return [0.0] * len(chances)


def swapped(broken, fixed=0, failing=1.0):
    """Return a change after which some reliable cases fail with the chance `failing`, and some failing ones pass."""

    def change(chances):
        solid = [index for index, chance in enumerate(chances) if chance == 1][:broken]
        hopeless = [index for index, chance in enumerate(chances) if chance == 0][:fixed]
        changed = dict.fromkeys(solid, 1 - failing) | dict.fromkeys(hopeless, 1.0)
        return [changed.get(index, chance) for index, chance in enumerate(chances)]

    return change


def five_points_lost(chances):
    """Lower every case's chance of passing by the same proportion."""
    kept = 1 - 0.05 / statistics.fmean(chances)
    return [chance * kept for chance in chances]


ONE_CASE = {"nothing changed": unchanged} | {
    f"1 solid case fails {failing:.0%}": swapped(1, failing=failing) for failing in (1.0, 0.9, 0.7, 0.5)
}
