"""The flags, each with an ini option of the same name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

DEFAULT_PATTERNS = [
    f"{stem}.{suffix}" for stem in ("eval_*", "*_eval") for suffix in ("csv", "tsv", "xlsx", "yaml", "yml")
]


class _Kind(NamedTuple):
    words: str
    parse: Callable[[str], Any]
    is_valid: Callable[[Any], bool]


_NAMES = _Kind("a name", str, bool)
_PATH = _Kind("a path", Path, bool)
_SWITCH = _Kind("true or false", bool, lambda value: True)
_COUNT = _Kind("a whole number above 0", int, lambda value: value > 0)
_WHOLE = _Kind("a whole number", int, lambda value: value >= 0)
_AMOUNT = _Kind("a number", float, lambda value: value >= 0)
_SECONDS = _Kind("a number above 0", float, lambda value: value > 0)
_RATE = _Kind("between 0 and 1, such as 0.9", float, lambda value: 0 <= value <= 1)
_ALPHA = _Kind("above 0 and below 1, such as 0.05", float, lambda value: 0 < value < 1)
_CACHE = _Kind("refresh, reuse, replay or off", str, lambda value: value in ("refresh", "reuse", "replay", "off"))

FLAGS = {
    "model": (_NAMES, "NAME", "a model to test; repeat it for one item per case and model"),
    "judge": (_NAMES, "NAME", "the judging model; repeat it for a majority verdict"),
    "out": (_PATH, "DIR", "the folder for results and reports (default: a new one in llmeval-out/)"),
    "concurrency": (_COUNT, "N", "calls in flight per target; 1 turns working ahead off (default: 16)"),
    "timeout": (_SECONDS, "S", "seconds allowed for each call (default: 120)"),
    "retries": (_WHOLE, "N", "retries after a 429, a 5xx, a timeout or a dropped connection (default: 3)"),
    "cache": (_CACHE, "MODE", "refresh (ask and store; the default), reuse (ask on a miss), replay or off"),
    "cache_dir": (_PATH, "DIR", "the folder for stored replies (default: .llmeval-cache/)"),
    "record_only": (_SWITCH, "", "a run that judges nothing is fine: collecting replies is its purpose"),
    "max_calls": (_WHOLE, "N", "the most calls that the whole run may make"),
    "max_cost": (_AMOUNT, "USD", "start no call once the run has cost this much"),
    "repeat": (_COUNT, "N", "independent samples per case (default: 1)"),
    "min_pass_rate": (_RATE, "R", "each model must pass this share of its cases; single FAILs are tolerated"),
    "save_baseline": (_PATH, "FILE", "write this run's results to a baseline"),
    "baseline": (_PATH, "FILE", "only regressions against this baseline fail the run"),
    "alpha": (_ALPHA, "A", "with a baseline: only a drop beyond chance at this level fails the run"),
}


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("llmeval", "LLM regression tests")
    for name, (kind, metavar, text) in FLAGS.items():
        if kind is _SWITCH:
            group.addoption(_flag(name), action="store_true", default=None, help=text)
            parser.addini(f"llm_{name}", text, type="bool", default=False)
        else:
            group.addoption(_flag(name), action="append" if kind is _NAMES else "store", metavar=metavar, help=text)
            ini_type: Any = "linelist" if kind is _NAMES else "string"
            parser.addini(f"llm_{name}", text, type=ini_type)
    parser.addini("llm_files", "patterns of the files to collect as suites", type="args", default=DEFAULT_PATTERNS)


def read_flags(config: pytest.Config) -> dict[str, Any]:
    """Those that are set. A path in the ini file is relative to that file."""
    values = {}
    for name, (kind, _, _) in FLAGS.items():
        given, base = config.getoption(f"llm_{name}"), config.invocation_params.dir
        if given is None:
            given, base = _from_ini(config, f"llm_{name}"), config.inipath.parent if config.inipath else base
            if given in ("", [], None) or given is False:
                continue
        if kind is _NAMES:
            values[name] = [_parsed(name, kind, text) for text in given]
        else:
            values[name] = (
                base / _parsed(name, kind, given).expanduser() if kind is _PATH else _parsed(name, kind, given)
            )
    if "alpha" in values and "baseline" not in values:
        raise pytest.UsageError("--llm-alpha needs --llm-baseline FILE to compare with.")
    return values


def _from_ini(config: pytest.Config, name: str) -> Any:
    try:
        return config.getini(name)
    except TypeError as error:
        raise pytest.UsageError(f"{error}. Put the value in quotes, or models in a list.") from None


def _parsed(name: str, kind: _Kind, given: Any) -> Any:
    try:
        if kind.is_valid(value := kind.parse(given)):
            return value
    except ValueError:
        pass
    raise pytest.UsageError(f"{_flag(name)} must be {kind.words}, not {given!r}.")


def _flag(name: str) -> str:
    return f"--llm-{name.replace('_', '-')}"
