"""The flags, as pytest and the `llmeval` command both take them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple


class _Kind(NamedTuple):
    """A kind of flag value: how it is described, read and validated."""

    words: str
    parse: Callable[[str], Any]
    is_valid: Callable[[Any], bool]


NAMES = _Kind("a name", str, bool)
_NAME = _Kind("one name", str, bool)
PATH = _Kind("a path", Path, bool)
SWITCH = _Kind("true or false", bool, lambda value: True)
_COUNT = _Kind("a whole number above 0", int, lambda value: value > 0)
_SAMPLES = _Kind("a whole number above 0, and at most 10,000", int, lambda value: 0 < value <= 10_000)
_WHOLE = _Kind("a whole number", int, lambda value: value >= 0)
_AMOUNT = _Kind("a number", float, lambda value: value >= 0)
_SECONDS = _Kind("a number above 0", float, lambda value: value > 0)
_RATE = _Kind("between 0 and 1, such as 0.9", float, lambda value: 0 <= value <= 1)
_ALPHA = _Kind("above 0 and below 1, such as 0.05", float, lambda value: 0 < value < 1)
_CACHE = _Kind("refresh, reuse, replay or off", str, lambda value: value in ("refresh", "reuse", "replay", "off"))

FLAGS = {
    "model": (NAMES, "NAME", "a model to test; repeat it for one item per case and model"),
    "judge": (
        NAMES,
        "NAME",
        "the judging model, or with no key `classifier` or `person`; repeat a model for a majority",
    ),
    "user": (_NAME, "NAME", "the model that plays simulated users (default: the judge)"),
    "out": (PATH, "DIR", "the folder for results and reports (default: a new one in llmeval-out/)"),
    "resume": (PATH, "RUN", "keep RUN's results, and ask only what is missing, edited or an ERROR"),
    "retest": (PATH, "RUN", "as --llm-resume, and ask the FAILs again"),
    "concurrency": (_COUNT, "N", "calls in flight per target; 1 runs one case at a time (default: 16)"),
    "timeout": (_SECONDS, "S", "seconds allowed for each call (default: 120)"),
    "retries": (_WHOLE, "N", "retries after a 429, a 5xx, a timeout or a dropped connection (default: 3)"),
    "cache": (_CACHE, "MODE", "refresh (ask and store; the default), reuse (ask on a miss), replay or off"),
    "cache_dir": (PATH, "DIR", "the folder for stored replies (default: .llmeval-cache/)"),
    "capture": (SWITCH, "", "cache, count and budget the model calls that your own Python code makes"),
    "dry_run": (SWITCH, "", "make no call and run no test: show the calls, tokens and cost that the run would take"),
    "env_file": (PATH, "FILE", "load keys and other variables from a file such as .env"),
    "record_only": (SWITCH, "", "a run that judges nothing is fine: collecting replies is its purpose"),
    "max_calls": (_WHOLE, "N", "the most calls that the whole run may make"),
    "max_cost": (_AMOUNT, "USD", "start no call once the run has cost this much"),
    "repeat": (_SAMPLES, "N", "independent samples per case (default: 1)"),
    "min_pass_rate": (_RATE, "R", "each model must pass this share of its cases; single FAILs are tolerated"),
    "save_baseline": (PATH, "FILE", "write this run's results to a baseline"),
    "baseline": (PATH, "FILE", "only regressions against this baseline fail the run"),
    "confirm": (SWITCH, "", "with a baseline: ask a failing case again, and fail only on a confirmed regression"),
    "control": (_NAME, "NAME", "a model or variant that you trust: only a case that is worse than on it fails the run"),
    "alpha": (_ALPHA, "A", "with a baseline or a control: the limit on the chance that an unchanged bot fails the run"),
}
BASELINE_SAMPLES = 5  # the default --llm-repeat when --llm-confirm saves a baseline
DEEP_SAMPLES = 15  # with that default, a case that keeps passing is sampled this often
NEED_FIRST_TRIES = ("save_baseline", "control", "confirm", "alpha")
WHY_FIRST_TRIES = "Asking only the FAILs again makes a model look better than it is."


def missing_baseline(flags: Mapping[str, Any]) -> str | None:
    """Return the error message if a flag that needs a baseline has none."""
    if flags.get("baseline") or flags.get("control") or (flags.get("confirm") and flags.get("save_baseline")):
        return None
    if flags.get("confirm"):
        return (
            "--llm-confirm needs --llm-save-baseline FILE to make a baseline, or something to compare with: "
            "--llm-baseline FILE or --llm-control NAME."
        )
    return "--llm-alpha needs --llm-baseline FILE to compare with." if flags.get("alpha") else None


def misused_retest(flags: Mapping[str, Any]) -> str | None:
    """Return the error message if --llm-retest is combined with a flag whose result it would bias."""
    if not flags.get("retest"):
        return None
    if flags.get("resume"):
        return "Give --llm-resume or --llm-retest, not both. A retest also asks what is missing."
    for name in NEED_FIRST_TRIES:
        if flags.get(name):
            return f"--llm-retest cannot be used with {flag_of(name)}. {WHY_FIRST_TRIES} Leave one of them out."
    return None


def flag_of(name: str) -> str:
    """Return an option's name as it is typed: `max_calls` is --llm-max-calls."""
    return f"--llm-{name.replace('_', '-')}"


def parsed(name: str, given: Any) -> Any:
    """Parse and validate a flag's value. Raise ValueError with a message that follows the flag's name."""
    kind = FLAGS[name][0]
    try:
        if kind.is_valid(value := kind.parse(given)):
            return value
    except ValueError:
        pass
    raise ValueError(f"must be {kind.words}, not {given!r}.")
