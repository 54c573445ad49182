"""Define the flags that pytest and the `llmeval` command share."""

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
    "model": (NAMES, "NAME", "a model to test; repeat the option to run each case on several models"),
    "judge": (
        NAMES,
        "NAME",
        "the model that judges replies; `classifier` and `person` need no API key; with several models, the majority "
        "decides",
    ),
    "user": (_NAME, "NAME", "the model that plays simulated users (default: the judge)"),
    "out": (PATH, "DIR", "the folder for results and reports (default: a new one in llmeval-out/)"),
    "resume": (
        PATH,
        "RUN",
        "keep the results of RUN, and ask only the cases that are missing, were edited or had an ERROR",
    ),
    "retest": (PATH, "RUN", "like --llm-resume, but also ask the failed cases again"),
    "concurrency": (
        _COUNT,
        "N",
        "how many calls each target gets at the same time; 1 runs one case at a time (default: 16)",
    ),
    "timeout": (_SECONDS, "S", "seconds allowed for each call (default: 120)"),
    "retries": (
        _WHOLE,
        "N",
        "how often to retry after HTTP 429 or 5xx, a timeout or a dropped connection (default: 3)",
    ),
    "cache": (
        _CACHE,
        "MODE",
        "refresh (always ask, and store the replies; the default), reuse (ask only if no reply is stored), replay "
        "(use only stored replies) or off",
    ),
    "cache_dir": (PATH, "DIR", "the folder for stored replies (default: .llmeval-cache/)"),
    "capture": (SWITCH, "", "cache, count and budget the model calls that your own Python code makes"),
    "dry_run": (
        SWITCH,
        "",
        "only estimate the calls, tokens and cost of the run, without making a call or running a test",
    ),
    "env_file": (PATH, "FILE", "load keys and other variables from a file such as .env"),
    "record_only": (SWITCH, "", "let a run pass even if it checks nothing, because you only want to collect replies"),
    "max_calls": (_WHOLE, "N", "the maximum number of calls for the whole run"),
    "max_cost": (_AMOUNT, "USD", "stop making calls when the run has cost this much"),
    "repeat": (_SAMPLES, "N", "how many times to ask each case (default: 1)"),
    "min_pass_rate": (
        _RATE,
        "R",
        "pass the run if each model passes at least this share of its cases, even if some cases fail",
    ),
    "save_baseline": (PATH, "FILE", "save this run's results as a baseline that later runs can be compared with"),
    "baseline": (PATH, "FILE", "compare with this baseline, and fail the run only if something got worse"),
    "confirm": (SWITCH, "", "with a baseline: ask a failing case again, and fail only on a confirmed regression"),
    "control": (
        _NAME,
        "NAME",
        "a model or variant that you trust; a failing case fails the run only if it does better there",
    ),
    "alpha": (
        _ALPHA,
        "A",
        "with a baseline or a control: the highest chance you accept that a run fails although the bot has not changed",
    ),
}
BASELINE_SAMPLES = 5  # the default --llm-repeat when --llm-confirm saves a baseline
DEEP_SAMPLES = 15  # with that default, a case that keeps passing is sampled this often
NEED_FIRST_TRIES = ("save_baseline", "control", "confirm", "alpha")
WHY_FIRST_TRIES = "Asking only the failed cases again makes a model look better than it is."


def missing_baseline(flags: Mapping[str, Any]) -> str | None:
    """Return the error message if a flag that needs a baseline has none."""
    if flags.get("baseline") or flags.get("control") or (flags.get("confirm") and flags.get("save_baseline")):
        return None
    if flags.get("confirm"):
        return (
            "--llm-confirm needs something to compare with. Add --llm-baseline FILE or --llm-control NAME. To create "
            "a baseline, add --llm-save-baseline FILE."
        )
    return "--llm-alpha needs --llm-baseline FILE to compare with." if flags.get("alpha") else None


def misused_retest(flags: Mapping[str, Any]) -> str | None:
    """Return the error message if --llm-retest is combined with a flag whose result it would bias."""
    if not flags.get("retest"):
        return None
    if flags.get("resume"):
        return "Give --llm-resume or --llm-retest, not both. --llm-retest also asks the cases that are missing."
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
