"""What one pytest process knows of the run. Its two halves start on first use."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .flags import read_flags

if TYPE_CHECKING:
    from .controller import Controller
    from .worker import Worker

RECORD = "llmeval_record"  # the attribute of a report that holds its record, as JSON


class PluginData:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.flags = read_flags(config)
        self.run_id: str = self.from_controller.get("run_id") or os.urandom(6).hex()
        self.passed_over: list[Path] = []
        self.budget: Any = None  # the controller's, while xdist workers draw on it
        self._worker: Worker | None = None
        self._controller: Controller | None = None

    @property
    def is_worker(self) -> bool:
        return hasattr(self._config, "workerinput")

    @property
    def from_controller(self) -> dict[str, Any]:
        return dict(getattr(self._config, "workerinput", {}).get("llmeval", {}))

    @property
    def has_gates(self) -> bool:
        return bool(self.flags.keys() & {"min_pass_rate", "baseline", "save_baseline"})

    @functools.cached_property
    def root(self) -> Path:
        """Where the default folders go. Without an ini file, rootdir can be far from where the user stands."""
        return self._config.rootpath if self._config.inipath else self._config.invocation_params.dir

    @functools.cached_property
    def out(self) -> Path:
        from ..results.folder import new_default_folder

        chosen = self.from_controller.get("out") or self.flags.get("out")
        return Path(chosen) if chosen else new_default_folder(self.root)

    def worker(self) -> Worker:
        """The half that runs items: in each xdist worker, or in the only process."""
        if self._worker is None:
            from .worker import Worker

            self._worker = Worker(self._config, self)
            self._config.pluginmanager.register(self._worker, "llmeval-worker")
        return self._worker

    def controller(self) -> Controller:
        """The half that writes results."""
        if self._controller is None:
            from .controller import Controller

            self._controller = Controller(self._config, self)
            self._config.pluginmanager.register(self._controller, "llmeval-controller")
        return self._controller


_KEY = pytest.StashKey[PluginData]()


def data_of(config: pytest.Config) -> PluginData:
    if _KEY not in config.stash:
        config.stash[_KEY] = PluginData(config)
    return config.stash[_KEY]
