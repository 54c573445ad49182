"""What the calls of one process are doing just now."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Progress(NamedTuple):
    """Plain data, so that an xdist worker can send it."""

    in_flight: int
    spent: float  # US dollars, for the replies whose cost is known
    unpriced: int  # the other replies
    waits: Sequence[str]  # one phrase for each target that is being waited for
