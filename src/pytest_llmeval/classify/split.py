"""Split the examples into training and test examples, from the data and the settings alone."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..core.errors import SetupError
from ..core.text import digest, plural
from .examples import Example, Problem, Settings


def shuffled(examples: Iterable[Example], *seed: object) -> list[Example]:
    """Shuffle the examples by hash, so that the order is the same everywhere and a new example moves no other."""
    return sorted(examples, key=lambda example: digest([*seed, example.id]))


def distinct(examples: Sequence[Example], warnings: list[str]) -> list[Example]:
    """Drop copies of an example, so that a copy of a training example is never tested."""
    copies: dict[str, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda example: example.id):
        copies[example.digest].append(example)
    agreed = [group for group in copies.values() if all(e.label == group[0].label for e in group)]
    disputed = [group for group in copies.values() if any(e.label != group[0].label for e in group)]
    if repeated := [group for group in agreed if len(group) > 1]:
        warnings.append(f"identical examples are counted once: {_some(repeated)}.")
    if disputed:
        warnings.append(f"identical examples with different labels are left out: {_some(disputed)}.")
    return [group[0] for group in agreed]


def _some(groups: Sequence[Sequence[Example]]) -> str:
    """Name the first group of copies, and count the other groups."""
    first = " and ".join(example.id for example in groups[0][:2])
    return first if len(groups) == 1 else f"{first}, and {len(groups) - 1:,} more"


def split(
    examples: Sequence[Example], labels: Sequence[str], chosen: Sequence[Example] | None, settings: Settings
) -> Problem:
    """Split the examples into training and test examples. `chosen` are the training examples that the user picked."""
    taught = {example.digest for example in chosen or ()}
    pools: dict[str, list[Example]] = {label: [] for label in labels}
    for example in shuffled(examples, "pick", settings.seed):
        if example.digest not in taught:
            pools[example.label].append(example)
    per_class = settings.num_train_examples if chosen is None else 0
    for label, pool in pools.items():
        if len(pool) <= per_class:
            have = f"has {plural(len(pool), 'example')}, and training uses {per_class}"
            raise SetupError(
                f"the class `{label}` {have if per_class else 'has only training examples'}, so none is left to test. "
                "Add examples, or use fewer for training."
            )
    # The classes take turns, so that the examples do not end with a run of one class.
    in_turn = itertools.chain.from_iterable(zip(*(pool[:per_class] for pool in pools.values()), strict=True))
    left = {label: pool[per_class:] for label, pool in pools.items()}
    shares = _shares({label: len(pool) for label, pool in left.items()}, settings.num_test_examples)
    test = [example for label, pool in left.items() for example in pool[: shares[label]]]
    return Problem("", tuple(chosen or in_turn), tuple(shuffled(test, "order", settings.seed)))


def _shares(sizes: Mapping[str, int], wanted: int | None) -> dict[str, int]:
    """Share out the test examples among the classes, in proportion to their sizes.

    Adams' method gives every class one before any class gets two.
    """
    available = sum(sizes.values())
    if wanted is None:
        return dict(sizes)
    if wanted > available:
        raise SetupError(
            f"`num_test_examples` is {wanted:,}, but only {available:,} examples are left after training. Lower it, "
            "or add examples."
        )
    claims = ((taken / size, -size, label) for label, size in sizes.items() for taken in range(size))
    shares = dict.fromkeys(sizes, 0)
    for *_, label in heapq.nsmallest(wanted, claims):
        shares[label] += 1
    return shares
