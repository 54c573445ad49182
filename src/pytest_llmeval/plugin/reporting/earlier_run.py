"""Sets aside what --llm-out holds when pytest starts, so that a run which dies leaves no old verdict there."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import pytest

from ...results.storage.earlier_run import EarlierRun, set_run_aside, set_sheets_aside
from ..options import read_flag
from ..state import CONTROLLER

_EARLIER_RUN = pytest.StashKey[EarlierRun]()
_EARLIER_SHEETS = pytest.StashKey[EarlierRun]()
_RUN_NO_TEST = (
    "llm_dry_run",
    "collectonly",
    "help",
    "version",
    "markers",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
)


def set_earlier_run_aside(config: pytest.Config, arguments: argparse.Namespace) -> None:
    """Rename the results and sheets in --llm-out, if this command runs tests."""
    if _EARLIER_RUN in config.stash or any(getattr(arguments, name, None) for name in _RUN_NO_TEST):
        return
    if out := read_flag(config, arguments, "out"):
        earlier = config.stash[_EARLIER_RUN] = set_run_aside(out)
        config.stash[_EARLIER_SHEETS] = set_sheets_aside(out, _files_named(config))
        resumed = read_flag(config, arguments, "resume") or read_flag(config, arguments, "retest")
        if resumed and resumed.resolve() in (out.resolve(), (out / "results.jsonl").resolve()):
            earlier.hand_on(out)


def settle_earlier_run(session: pytest.Session, *, has_results: bool) -> None:
    """Discard or restore the files that were set aside. A passed run of other tests leaves the old verdict."""
    if earlier := session.config.stash.get(_EARLIER_RUN, None):
        sheets = session.config.stash[_EARLIER_SHEETS]
        if has_results:
            earlier.discard()
            if session.config.pluginmanager.get_plugin(CONTROLLER).has_reached_every_suite:  # type: ignore[union-attr]
                sheets.restore()  # those of suites that this run was not about
        elif session.exitstatus == pytest.ExitCode.OK:
            earlier.restore()
            sheets.restore()


def _files_named(config: pytest.Config) -> set[Path]:
    """Return every word of the command as a path. This early, pytest may take a file for a flag's value."""
    words = [*map(str, config.invocation_params.args), *config.known_args_namespace.file_or_dir]
    named = [config.invocation_params.dir / word.partition("::")[0] for word in words]
    named += [config.rootpath / path for path in config.getini("testpaths")]
    return {Path(os.path.realpath(path)) for path in named}
