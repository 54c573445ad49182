"""Sets aside what --llm-out holds when pytest starts, so that a run which dies leaves no old verdict there."""

from __future__ import annotations

import argparse

import pytest

from ..results.earlier_run import EarlierRun, set_run_aside
from .flags import read_flag

_EARLIER_RUN = pytest.StashKey[EarlierRun]()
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
    if _EARLIER_RUN in config.stash or any(getattr(arguments, name, None) for name in _RUN_NO_TEST):
        return
    if out := read_flag(config, arguments, "out"):
        earlier = config.stash[_EARLIER_RUN] = set_run_aside(out)
        resumed = read_flag(config, arguments, "resume") or read_flag(config, arguments, "retest")
        if resumed and resumed.resolve() in (out.resolve(), (out / "results.jsonl").resolve()):
            earlier.hand_on(out)


def settle_earlier_run(session: pytest.Session, *, has_results: bool) -> None:
    """A green run of the project's other tests says nothing against the earlier verdict."""
    if earlier := session.config.stash.get(_EARLIER_RUN, None):
        if has_results:
            earlier.discard()
        elif session.exitstatus == pytest.ExitCode.OK:
            earlier.restore()
