"""Pass messages between the xdist controller and its workers. No files are used, since they may share no folder."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Sequence
from typing import Any

import pytest

from ...core.model.call_counts import Progress
from ...core.text import printable
from ..reporting.earlier_run import claim_folder
from ..reporting.live_line import show_live_line, wants_live_line
from ..state import data_of
from . import internals
from .scheduling import block_ends


class Distributor:
    """The controller's side: it answers the workers, and hands their items out in blocks."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._data = data_of(config)
        self._scheduler: Any = None
        self._marked: set[str] = set()  # the node ids of marked tests, which only the workers can tell
        self._stops: list[Any] = []  # a channel to each worker
        self._notices: list[str] | None = None  # from a worker, if it has items that use a model
        self._controller: Any = None
        self._progress: dict[object, Progress] = {}  # by the worker's channel
        self._budget: Any = None
        if self._data.flags.keys() & {"max_calls", "max_cost"}:
            from ...calls.budget import LocalBudget

            self._budget = LocalBudget(self._data.flags.get("max_calls"), self._data.flags.get("max_cost"))

    def configure(self, node: Any) -> None:
        """Give a new worker the run's folder, baseline, earlier results and channels."""
        data = self._data
        given: dict[str, Any] = {"out": str(data.out), "dist": self._config.getoption("dist"), "run_id": data.run_id}
        given["folder_problem"] = claim_folder(self._config)
        given["shows_progress"] = wants_live_line(self._config)
        if data.has_gates:
            from ..reporting.controller import controller_of

            if against := controller_of(self._config).conclusion.gates.against:
                given["baseline"] = json.dumps(against.baseline.rows())
        if data.resumed:
            from ..reporting.controller import controller_of

            given["earlier"] = json.dumps([record.to_dict() for record in controller_of(self._config).earlier])
        channel = given["channel"] = internals.new_channel(node)
        if channel is not None:
            given["stop"] = internals.new_channel(node)
            self._stops.append(given["stop"])
            channel.setcallback(lambda message: self._answer(channel, *message))
        elif self._budget:
            raise pytest.UsageError("With this version of xdist, workers cannot share a budget. Run without -n.")
        node.workerinput["llmeval"] = given

    def scheduler(self, chosen: Any, log: Any) -> Any:
        """Return xdist's scheduler, changed to hand out whole blocks."""
        self._scheduler = internals.in_blocks(chosen, self._config, log, self._block_ends)
        return self._scheduler

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """Remember the session."""
        self._session = session

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        """Start the controller and the live line, on pytest's thread and before any item is handed out."""
        if self._notices is None or self._controller:
            return
        from ..execution.interruption import interrupt_on_sigterm
        from ..reporting.controller import controller_of

        self._controller = controller_of(self._config)
        interrupt_on_sigterm(self._config)
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            for notice in self._notices:
                terminal.write_line(printable(f"llmeval: {notice}"))
        show_live_line(self._session, lambda: list(self._progress.values()))

    def pytest_keyboard_interrupt(self) -> None:
        """Tell every worker to stop, since a signal may have come to this process alone."""
        for channel in self._stops if self._controller else ():
            with contextlib.suppress(OSError):  # that worker has ended
                channel.send(None)

    def _block_ends(self, nodeids: Sequence[str], workers: int) -> list[int]:
        """Return the index after each item's block."""
        return block_ends(nodeids, workers, self._marked)

    def _answer(self, channel: Any, subject: str, value: Any) -> None:
        """Handle one message from a worker."""
        if subject == "reserve":
            channel.send(self._budget.reserve())
        elif subject == "spend":
            self._budget.spend(value)
        elif subject == "marked":
            self._marked = set(value)
        elif subject == "started":
            self._notices = value
        elif subject == "progress":
            self._progress[channel] = Progress(*value)
        elif subject == "early":
            self._controller.receive_early(value)
        elif subject == "sharing":
            channel.send(internals.sharing_of(self._scheduler))


class ControllerLine:
    """A worker's channel to the controller. It is also the run's budget, as a worker reaches it."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._lock = threading.Lock()

    def reserve(self) -> str | None:
        """Take one call from the run's budget, or return why there is none left."""
        refusal: str | None = self._ask("reserve")
        return refusal

    def spend(self, cost: float) -> None:
        """Add a call's cost to the run's spending."""
        self._channel.send(("spend", float(cost)))

    def tell_marked(self, nodeids: list[str]) -> None:
        """Send the node ids of the marked tests."""
        self._channel.send(("marked", nodeids))

    def tell_started(self, notices: list[str]) -> None:
        """Say that this worker has items that use a model, and send its warnings."""
        self._channel.send(("started", notices))

    def tell_progress(self, progress: Progress) -> None:
        """Send this worker's figures for the live line."""
        self._channel.send(("progress", tuple(progress)))

    def send_early(self, record: str) -> None:
        """Send a result that finished before its turn."""
        with contextlib.suppress(OSError):  # the controller has gone
            self._channel.send(("early", record))

    def sharing(self) -> str:
        """Ask how items are handed out. The answer is known only after the first item has come."""
        return str(self._ask("sharing"))

    def _ask(self, subject: str) -> Any:
        """Send a question, and wait for the answer."""
        with self._lock:
            self._channel.send((subject, None))
            return self._channel.receive()


_DISTRIBUTOR = pytest.StashKey[Distributor]()


def distributor_of(config: pytest.Config) -> Distributor:
    """Return the controller's side of the channel, which starts on first use."""
    if _DISTRIBUTOR not in config.stash:
        config.stash[_DISTRIBUTOR] = Distributor(config)
        config.pluginmanager.register(config.stash[_DISTRIBUTOR])
    return config.stash[_DISTRIBUTOR]
