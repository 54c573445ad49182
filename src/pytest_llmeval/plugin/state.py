"""Hold one pytest process's data about the run. It is only data, so every other plugin module may import it."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

import pytest

RECORD = "llmeval_record"  # the attribute of a report that holds its record, as a line of results.jsonl
# The names under which the two halves are registered with pytest, once they are needed.
WORKER = "llmeval-worker"
CONTROLLER = "llmeval-controller"


class PluginData:
    """The flags, the run's id and its folders."""

    def __init__(self, config: pytest.Config, flags: dict[str, Any]) -> None:
        self._config = config
        self.flags = flags
        self.run_id: str = self.from_controller.get("run_id") or os.urandom(6).hex()
        self.ignored: list[Path] = []
        self.suite_folders: set[Path] = set()  # those that have been collected from
        self.failures_with_no_record: list[pytest.TestReport | pytest.CollectReport] = []

    @property
    def is_worker(self) -> bool:
        """Return whether this process is an xdist worker."""
        return hasattr(self._config, "workerinput")

    @property
    def from_controller(self) -> dict[str, Any]:
        """Return what the xdist controller has sent to this worker."""
        return dict(getattr(self._config, "workerinput", {}).get("llmeval", {}))

    @property
    def has_gates(self) -> bool:
        """Return whether any gate is set."""
        return bool(self.flags.keys() & {"min_pass_rate", "baseline", "save_baseline", "control"})

    @property
    def resumed(self) -> Path | None:
        """Return the run that this one resumes, if there is one."""
        return self.flags.get("resume") or self.flags.get("retest")

    @functools.cached_property
    def root(self) -> Path:
        """Return the folder for the default output and cache. Without an ini file, it is the working directory."""
        return self._config.rootpath if self._config.inipath else self._config.invocation_params.dir

    @functools.cached_property
    def out(self) -> Path:
        """Return this run's output folder."""
        from ..results.storage.folder import new_default_folder

        chosen = self.from_controller.get("out") or self.flags.get("out")
        return Path(chosen) if chosen else new_default_folder(self.root)


DATA = pytest.StashKey[PluginData]()


def data_of(config: pytest.Config) -> PluginData:
    """Return what this process knows of the run."""
    return config.stash[DATA]
