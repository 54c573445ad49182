"""What the xdist controller and its workers tell each other. They may share no folder, so nothing goes by file."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from typing import Any

import pytest

from ..core.files import why_unwritable
from . import xdist_internals
from .data import data_of
from .scheduling import block_ends


class Distributor:
    """The controller's side: it answers the workers, and hands their items out in blocks."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._data = data_of(config)
        self._scheduler: Any = None
        self._marked: set[str] = set()  # the node ids of marked tests, which only the workers can tell
        self._budget: Any = None
        if self._data.flags.keys() & {"max_calls", "max_cost"}:
            from ..calls.budget import LocalBudget

            self._budget = LocalBudget(self._data.flags.get("max_calls"), self._data.flags.get("max_cost"))

    def configure(self, node: Any) -> None:
        data = self._data
        given: dict[str, Any] = {"out": str(data.out), "dist": self._config.getoption("dist"), "run_id": data.run_id}
        given["why_unwritable"] = why_unwritable(data.out)
        if data.has_gates:
            from .controller import controller_of

            if against := controller_of(self._config).conclusion.gates.against:
                given["baseline"] = json.dumps(against.baseline.rows())
        channel = given["channel"] = xdist_internals.new_channel(node)
        if channel is not None:
            channel.setcallback(lambda message: self._answer(channel, *message))
        elif self._budget:
            raise pytest.UsageError("With this version of xdist, workers cannot share a budget. Run without -n.")
        node.workerinput["llmeval"] = given

    def scheduler(self, chosen: Any, log: Any) -> Any:
        self._scheduler = xdist_internals.in_blocks(chosen, self._config, log, self._block_ends)
        return self._scheduler

    def _block_ends(self, nodeids: Sequence[str], workers: int) -> list[int]:
        return block_ends(nodeids, workers, self._marked)

    def _answer(self, channel: Any, subject: str, value: Any) -> None:
        if subject == "reserve":
            channel.send(self._budget.reserve())
        elif subject == "spend":
            self._budget.spend(value)
        elif subject == "marked":
            self._marked = set(value)
        elif subject == "sharing":
            channel.send(xdist_internals.sharing_of(self._scheduler))


class ControllerLine:
    """A worker's side. It is also the run's budget, as a worker reaches it."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._lock = threading.Lock()

    def reserve(self) -> str | None:
        refusal: str | None = self._ask("reserve")
        return refusal

    def spend(self, cost: float) -> None:
        self._channel.send(("spend", float(cost)))

    def tell_marked(self, nodeids: list[str]) -> None:
        self._channel.send(("marked", nodeids))

    def sharing(self) -> str:
        """Ask only after the first item has come. See xdist_internals.sharing_of."""
        return str(self._ask("sharing"))

    def _ask(self, subject: str) -> Any:
        with self._lock:
            self._channel.send((subject, None))
            return self._channel.receive()


_DISTRIBUTOR = pytest.StashKey[Distributor]()


def distributor_of(config: pytest.Config) -> Distributor:
    if _DISTRIBUTOR not in config.stash:
        config.stash[_DISTRIBUTOR] = Distributor(config)
    return config.stash[_DISTRIBUTOR]
