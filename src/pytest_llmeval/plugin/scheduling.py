"""Under xdist, a worker may work ahead only over items that it is sure to get."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import pytest

from ..suites.readers import SUFFIXES

CHAT_PREFIX = "chat:"
_CASE = re.compile(rf"(?i)(.*?(?:{'|'.join(map(re.escape, SUFFIXES))})::(?:.*?{CHAT_PREFIX}[^/]*/|[^\[]*))")
_LARGEST_BLOCK = 1000


def block_ends(nodeids: Sequence[str], workers: int) -> list[int]:
    """For each item, the index after its block. The controller and every worker work this out alike.

    A block never parts a conversation's rows or a case's models. Any other test is a block of its own.
    """
    groups = [match and match[1] for match in map(_CASE.match, nodeids)]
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


def for_cases(scheduler: Any, config: pytest.Config, log: Any) -> Any:
    """xdist's default scheduler, changed only in that it hands cases out in whole blocks."""
    from xdist.scheduler import LoadScheduling

    if type(scheduler) is not LoadScheduling:
        return scheduler

    class BlockScheduling(LoadScheduling):  # type: ignore[misc]
        _ends: list[int] | None = None

        def _send_tests(self, node: Any, num: int) -> None:
            self._ends = ends = self._ends or block_ends(self.collection, self.numnodes)
            pending = self.pending
            # A worker with a block still to do would only keep this one from an idle worker.
            if not pending or (len(self.node2pending[node]) >= 2 and ends[pending[0]] > pending[0] + 1):
                return
            num = min(num, len(pending))
            while 0 < num < len(pending) and ends[pending[num]] == ends[pending[num - 1]]:
                num += 1
            super()._send_tests(node, num)

    return BlockScheduling(config, log)
