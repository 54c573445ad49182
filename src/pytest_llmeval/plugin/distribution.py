"""What the xdist controller gives its workers. They may share no folder with it, so nothing goes by file."""

from __future__ import annotations

import json
import threading
from typing import Any

from ..core.files import why_unwritable
from .data import data_of


def configure_worker(node: Any) -> None:
    data = data_of(node.config)
    given: dict[str, Any] = {"out": str(data.out), "dist": node.config.getoption("dist"), "run_id": data.run_id}
    given["why_unwritable"] = why_unwritable(data.out)
    if data.has_gates:
        from .controller import controller_of

        if against := controller_of(node.config).conclusion.gates.against:
            given["baseline"] = json.dumps(against.baseline.rows())
    if data.flags.keys() & {"max_calls", "max_cost"}:
        given["budget"] = _serve_budget(node)
    node.workerinput["llmeval"] = given


def _serve_budget(node: Any) -> Any:
    from ..calls.budget import LocalBudget

    data = data_of(node.config)
    budget = data.budget = data.budget or LocalBudget(data.flags.get("max_calls"), data.flags.get("max_cost"))
    channel = node.gateway.newchannel()
    channel.setcallback(lambda cost: channel.send(budget.reserve()) if cost is None else budget.spend(cost))
    return channel


class RemoteBudget:
    """The controller's budget, as an xdist worker reaches it."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._lock = threading.Lock()

    def reserve(self) -> str | None:
        with self._lock:
            self._channel.send(None)
            refusal: str | None = self._channel.receive()
        return refusal

    def spend(self, cost: float) -> None:
        self._channel.send(float(cost))
