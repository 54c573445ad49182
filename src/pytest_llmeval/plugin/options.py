"""Declare and read the `--llm-*` options, each with an ini option of the same name, and load --llm-env-file."""

from __future__ import annotations

import argparse
import contextlib
import os
from typing import Any

import pytest

from ..core.flags import BASELINE_SAMPLES, FLAGS, NAMES, PATH, SWITCH, flag_of, missing_baseline, misused_retest, parsed
from ..suites.readers import DEFAULT_PATTERNS


def add_options(parser: pytest.Parser) -> None:
    """Declare each flag, and its ini option."""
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
    """Return the `--llm-*` options that are set on the command line or in the ini file."""
    values = {name: value for name in FLAGS if (value := read_flag(config, config.option, name)) is not None}
    if not (config.option.llm_confirm or values.keys() & {"baseline", "save_baseline"}):
        values.pop("confirm", None)  # in the ini file, it has an effect only when there is a baseline
    if "control" in values:
        values["confirm"] = True
    if "dry_run" in values and not config.option.llm_dry_run:
        raise pytest.UsageError(
            "llm_dry_run in the ini file would keep every test from running. Remove it, and pass --llm-dry-run on "
            "the command line when you need it."
        )
    if problem := misused_retest(values) or missing_baseline(values):
        raise pytest.UsageError(problem)
    if "confirm" in values and "save_baseline" in values:
        values.setdefault("repeat", BASELINE_SAMPLES)
    return values


def read_flag(config: pytest.Config, arguments: argparse.Namespace, name: str) -> Any:
    """Return one option from the command line or else the ini file, or None if it is not set.

    A path in the ini file is relative to that file.
    """
    kind = FLAGS[name][0]
    given, base = getattr(arguments, f"llm_{name}", None), config.invocation_params.dir
    if given is None:
        given = _from_ini(config, f"llm_{name}")
        if given in ("", [], None) or given is False:
            return None
        if config.inipath:
            base = config.inipath.parent
    if kind is NAMES:
        return [_parsed(name, text) for text in given]
    return base / _parsed(name, given).expanduser() if kind is PATH else _parsed(name, given)


def names_a_model(config: pytest.Config) -> bool:
    """Return whether --llm-model is on the command line itself, and not in `addopts` or the ini file."""
    return any(str(word).partition("=")[0] == flag_of("model") for word in config.invocation_params.args)


def _from_ini(config: pytest.Config, name: str) -> Any:
    """Return an option's value in the ini file."""
    try:
        return config.getini(name)
    except TypeError as error:
        raise pytest.UsageError(f"{error}. Put the value in quotes, or put the models in a list.") from None


def _parsed(name: str, given: Any) -> Any:
    """Parse an option's value, or raise a usage error."""
    try:
        return parsed(name, given)
    except ValueError as error:
        raise pytest.UsageError(f"{flag_of(name)} {error}") from None


# Each with the variables that make it needless.
_KEYS_OF_SDKS = {
    "OPENAI_API_KEY": (),
    "ANTHROPIC_API_KEY": ("ANTHROPIC_AUTH_TOKEN",),
    "GEMINI_API_KEY": ("GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"),
}
_IS_LOADED = pytest.StashKey[bool]()


def set_placeholder_keys(config: pytest.Config, arguments: argparse.Namespace) -> None:
    """Set the API keys that are missing under --llm-capture with `replay`, since the SDKs do not start without one."""
    if not (read_flag(config, arguments, "capture") and read_flag(config, arguments, "cache") == "replay"):
        return
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name, others in _KEYS_OF_SDKS.items():
        if not any(os.environ.get(variable) for variable in (name, *others)):
            patch.setenv(name, "no-key-is-needed-to-replay")


def load_env_file(config: pytest.Config, arguments: argparse.Namespace) -> None:
    """Load --llm-env-file once. An xdist worker inherits the variables, and does not call this."""
    if _IS_LOADED in config.stash or not (path := read_flag(config, arguments, "env_file")):
        return
    from ..core.env_file import variables_from
    from ..core.errors import SetupError

    loaded = contextlib.ExitStack()
    try:
        loaded.enter_context(variables_from(path))
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(loaded.close)
    config.stash[_IS_LOADED] = True
