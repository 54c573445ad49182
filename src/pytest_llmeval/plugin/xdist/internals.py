"""Wrap every private part of xdist that we use. tests/plugin/test_pytest_internals.py fails when one of them moves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pytest

# Given the node ids and the number of workers: for each item, the index after its block.
BlockEnds = Callable[[Sequence[str], int], list[int]]


def in_blocks(scheduler: Any, config: pytest.Config, log: Any, block_ends: BlockEnds) -> Any:
    """Change xdist's default scheduler to hand items out in whole blocks. Any other stays as it is."""
    from xdist.scheduler import LoadScheduling

    if type(scheduler) is not LoadScheduling:
        return scheduler

    class BlockScheduling(LoadScheduling):  # type: ignore[misc]
        """A scheduler that hands out whole blocks.

        `llmeval_ends` is set only once xdist has called this `_send_tests`.
        """

        llmeval_ends: list[int] | None = None

        def _send_tests(self, node: Any, num: int) -> None:
            try:
                pending, has_work = self.pending, len(self.node2pending[node]) >= 2
                ends = self.llmeval_ends = self.llmeval_ends or block_ends(self.collection, self.numnodes)
            except AttributeError:
                super()._send_tests(node, num)
                return
            # A worker with a block still to do would only keep this one from an idle worker.
            if not pending or (has_work and ends[pending[0]] > pending[0] + 1):
                return
            num = min(num, len(pending))
            while 0 < num < len(pending) and ends[pending[num]] == ends[pending[num - 1]]:
                num += 1
            super()._send_tests(node, num)

    return BlockScheduling(config, log)


def sharing_of(scheduler: Any) -> str:
    """Return how items are really handed out: in "blocks", by "parent" (a file or a class), or "unknown"."""
    from xdist.scheduler import LoadFileScheduling, LoadScopeScheduling

    if getattr(scheduler, "llmeval_ends", None):
        return "blocks"
    if type(scheduler) in (LoadFileScheduling, LoadScopeScheduling):
        return "parent"
    return "unknown"


def new_channel(node: Any) -> Any:
    """Return an execnet channel that can go to a worker in its `workerinput`, or None if xdist offers none."""
    try:
        return node.gateway.newchannel()
    except AttributeError:
        return None
