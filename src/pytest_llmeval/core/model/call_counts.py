"""Count a run's calls: those that a dry run expects, and those that are in progress."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .records import Usage

# The dry run's assumptions, as (minimum, maximum). Its summary states them.
BYTES_PER_TOKEN = (2, 6)
REPLY_TOKENS = (10, 1000)  # unless `max_tokens` is set
IMAGE_TOKENS = (85, 1600)


@dataclass(slots=True)
class Range:
    """The minimum and maximum calls, tokens and cost that a dry run expects for one target."""

    least: Usage = field(default_factory=Usage)
    most: Usage = field(default_factory=Usage)
    cached: int = 0  # replies that need no call


@dataclass(slots=True)
class Forecast:
    """The calls that a dry run expects for the whole run."""

    ranges: dict[str, Range] = field(default_factory=lambda: defaultdict(Range))  # by the target's name and role
    cases: int = 0
    kept: int = 0  # cases that keep the result of an earlier run
    stored: int = 0  # calls whose reply is in a cache that this run does not read
    errors: Counter[str] = field(default_factory=Counter)  # how many calls are sure to fail, by the cause


class Progress(NamedTuple):
    """The calls that are under way, as plain data that an xdist worker can send."""

    in_flight: int
    spent: float  # US dollars, for the replies whose cost is known
    unpriced: int  # the number of replies whose cost is unknown
    waits: Sequence[str]  # one phrase for each target that is being waited for
