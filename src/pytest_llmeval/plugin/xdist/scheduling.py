"""Work out which items an xdist worker is sure to get, since it may prefetch only those."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Sequence

import pytest

from ...suites.readers import SUFFIXES

CHAT_PREFIX = "chat:"
_CASE = re.compile(rf"(?i)(.*?(?:{'|'.join(map(re.escape, SUFFIXES))})::(?:.*?{CHAT_PREFIX}[^/]*/|[^\[]*))")
_LARGEST_BLOCK = 1000


def block_ends(nodeids: Sequence[str], workers: int, marked: Container[str] = ()) -> list[int]:
    """Return for each item the index after its block. The controller and every worker work this out alike.

    A block never splits a conversation's rows or a case's models. A test that is not `marked` is a block of its own.
    """
    groups = [_group_of(nodeid, marked) for nodeid in nodeids]
    last = {group: index for index, group in enumerate(groups)}
    cases = sum(map(bool, groups))
    size = math.ceil(cases / (workers * max(1, math.ceil(cases / workers / _LARGEST_BLOCK))))
    ends: list[int] = []
    reach = 0
    for index, group in enumerate(groups):
        following = groups[index + 1] if index + 1 < len(groups) else None
        if group:
            reach = max(reach, last[group] if CHAT_PREFIX in group else index + (following == group))
        if reach <= index and (not group or not following or index + 1 - len(ends) >= size):
            ends += [index + 1] * (index + 1 - len(ends))
    return ends


def reach_of(items: Sequence[pytest.Item], sharing: str, workers: int, marked: Container[str]) -> list[int]:
    """Return for each item the index up to which this process is sure to run the items after it."""
    if sharing == "all":
        return [len(items)] * len(items)
    if sharing == "blocks":
        return block_ends([item.nodeid for item in items], workers, marked)
    ends = list(range(1, len(items) + 1))
    if sharing == "parent":
        for index in reversed(range(len(items) - 1)):
            if items[index].parent is items[index + 1].parent:
                ends[index] = ends[index + 1]
    return ends


def _group_of(nodeid: str, marked: Container[str]) -> str | None:
    """Return the case or conversation that a node id belongs to, or None for any other test."""
    if nodeid in marked:
        return nodeid
    match = _CASE.match(nodeid)
    return match[1] if match else None
