"""Runs a user's regular expression under a time limit.

`re` cannot be stopped while it backtracks, so the `regex` library does the matching. It reads a few things
differently, and those are rewritten so that a pattern means what it does to `re`.
"""

from __future__ import annotations

import functools
import re

import regex

from ...core.errors import CallError

_SECONDS = 2
_WORD = r"[\p{L}\p{N}_]"  # `regex` would add combining marks, and leave out ² and ½
_AS_IN_RE = {r"\w": _WORD, r"\W": r"[^\p{L}\p{N}_]", r"\s": r"[\s\x1c-\x1f]", r"\S": r"[^\s\x1c-\x1f]"}
_OUTSIDE_A_SET = _AS_IN_RE | {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    "{": r"\{",  # it would open a fuzzy match
}
_INSIDE_A_SET = _AS_IN_RE | {"[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~", "--": r"-\-"}  # operators on sets
_TOKEN = r"\\N\{[^}]*\}|\\.|\{\d*,?\d*\}|\(\?\#[^)]*\)|\[(?P<set>\^?\]?(?:\\.|[^\]\\])*+)\]|\{"


def first_match(pattern: str, text: str) -> str | None:
    """Return the text that the pattern matches first, or None. Raise CallError when the time is up.

    This blocks, so call it on a thread.
    """
    try:
        match = _compile(pattern).search(text, timeout=_SECONDS, concurrent=True)
    except TimeoutError:
        raise CallError(
            f"the pattern /{pattern}/ was stopped after {_SECONDS} s on this reply. "
            "Take out any repeat inside a repeat, as in (a+)+, or make it possessive: (a++)+."
        ) from None
    return match[0] if match else None


@functools.lru_cache(maxsize=1024)
def _compile(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern of `re` for `regex`."""
    comment = r"|\#[^\n]*" if re.compile(pattern).flags & re.VERBOSE else ""
    rewritten = re.sub(_TOKEN + comment, _rewrite, pattern, flags=re.DOTALL)
    return regex.compile(f"(?V1-f){rewritten}")  # with nested sets, and without taking ß for ss


def _rewrite(token: re.Match[str]) -> str:
    """Return one token of a pattern as `regex` must be given it."""
    if token["set"] is None:
        return _OUTSIDE_A_SET.get(token[0], token[0])
    members = re.findall(r"\\.|--|.", token["set"], re.DOTALL)
    return f"[{''.join(_INSIDE_A_SET.get(member, member) for member in members)}]"
