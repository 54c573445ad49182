"""Opens and closes the output folder with pytest, so that a run which crashes leaves no old verdict there."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..options import read_flag
from ..state import CONTROLLER, data_of

if TYPE_CHECKING:
    from ...results.storage.folder import OutputFolder

_FOLDER: pytest.StashKey[OutputFolder] = pytest.StashKey()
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
    """Lock --llm-out and rename its results and sheets, if this command runs tests."""
    if _FOLDER not in config.stash and _runs_tests(arguments) and (out := read_flag(config, arguments, "out")):
        resumed = read_flag(config, arguments, "resume") or read_flag(config, arguments, "retest")
        is_resumed = bool(resumed) and resumed.resolve() in (out.resolve(), (out / "results.jsonl").resolve())
        _own(config, out, is_default=False).set_earlier_run_aside(_files_named(config), is_resumed=is_resumed)


def folder_of(config: pytest.Config) -> OutputFolder:
    """Return the run's output folder. Only the process that writes the results may call this."""
    data = data_of(config)
    return config.stash.get(_FOLDER, None) or _own(config, data.out, is_default="out" not in data.flags)


def claim_folder(config: pytest.Config) -> str | None:
    """Lock the output folder, or return the reason why this run cannot use it. An xdist worker is told."""
    data = data_of(config)
    if data.is_worker:
        return data.from_controller.get("folder_problem")
    return folder_of(config).claim() if _runs_tests(config.option) else None


def settle_earlier_run(session: pytest.Session, *, has_results: bool) -> None:
    """Discard or restore the files that were set aside. A passed run of other tests leaves the old verdict."""
    if folder := session.config.stash.get(_FOLDER, None):
        if has_results:
            controller: Any = session.config.pluginmanager.get_plugin(CONTROLLER)
            folder.discard_earlier_run(restore_sheets=controller.has_reached_every_suite)
        elif session.exitstatus == pytest.ExitCode.OK:
            folder.restore_earlier_run()


def _own(config: pytest.Config, path: Path, *, is_default: bool) -> OutputFolder:
    """Make the owner of the output folder, for as long as pytest runs."""
    from ...results.storage.folder import OutputFolder

    folder = config.stash[_FOLDER] = OutputFolder(path, is_default=is_default)
    config.add_cleanup(folder.release)
    return folder


def _runs_tests(arguments: argparse.Namespace) -> bool:
    """Tell whether a command runs tests, and does not only list or estimate them."""
    return not any(getattr(arguments, name, None) for name in _RUN_NO_TEST)


def _files_named(config: pytest.Config) -> set[Path]:
    """Return every word of the command as a path. This early, pytest may take a file for a flag's value."""
    words = [*map(str, config.invocation_params.args), *config.known_args_namespace.file_or_dir]
    named = [config.invocation_params.dir / word.partition("::")[0] for word in words]
    named += [config.rootpath / path for path in config.getini("testpaths")]
    return {Path(os.path.realpath(path)) for path in named}
