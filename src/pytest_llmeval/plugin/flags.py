"""The flags under pytest, each with an ini option of the same name."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest

from ..core.flags import FLAGS, NAMES, PATH, SWITCH, flag_of, parsed
from ..suites.readers import DEFAULT_PATTERNS


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("llmeval", "LLM regression tests")
    for name, (kind, metavar, text) in FLAGS.items():
        if kind is SWITCH:
            group.addoption(flag_of(name), action="store_true", default=None, help=text)
            parser.addini(f"llm_{name}", text, type="bool", default=False)
        else:
            group.addoption(flag_of(name), action="append" if kind is NAMES else "store", metavar=metavar, help=text)
            ini_type: Any = "linelist" if kind is NAMES else "string"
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
        if kind is NAMES:
            values[name] = [_parsed(name, text) for text in given]
        else:
            values[name] = base / _parsed(name, given).expanduser() if kind is PATH else _parsed(name, given)
    if "alpha" in values and "baseline" not in values:
        raise pytest.UsageError("--llm-alpha needs --llm-baseline FILE to compare with.")
    return values


def out_before_configure(config: pytest.Config) -> Path | None:
    if given := config.known_args_namespace.llm_out:
        return config.invocation_params.dir / Path(given).expanduser()
    given = config.getini("llm_out")
    return config.inipath.parent / Path(given).expanduser() if given and config.inipath else None


def _from_ini(config: pytest.Config, name: str) -> Any:
    try:
        return config.getini(name)
    except TypeError as error:
        raise pytest.UsageError(f"{error}. Put the value in quotes, or models in a list.") from None


def _parsed(name: str, given: Any) -> Any:
    try:
        return parsed(name, given)
    except ValueError as error:
        raise pytest.UsageError(f"{flag_of(name)} {error}") from None
