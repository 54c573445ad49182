"""Translate promptfoo's one-cell checks, `[not-]type[(threshold)][:value]`, into ours."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.text import nearest, shorten
from ...tables.grid import trimmed
from .cell_checks import free_form

_CELL = re.compile(r"(?s)(not-)?([a-z][a-z0-9-]*)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?")
_ALMOST = re.compile(r"(?is)(?:not[-_ ]?)?([a-z][\w -]{1,30}?)\s*(?:\([^)]*\))?\s*(?:([:：=]).*)?")
_ITEM = re.compile(r"""(?s)\s*(?:"((?:[^"\\]|\\.|"")*)"\s*(?=,|\Z)|([^,]*)),?""")
_ESCAPED = re.compile(r'''\\["\\]|""''')
_LIMITS = {"latency": "max_latency_ms", "cost": "max_cost"}
_PLAIN = {
    "equals": "equals",
    "contains": "contains",
    "starts-with": "starts_with",
    "regex": "regex",
    "javascript": "javascript",
}
_LISTS = ("contains-all", "contains-any", "icontains-all", "icontains-any")
_SUPPORTED = (*_PLAIN, "icontains", *_LISTS, "is-json", *_LIMITS, "llm-rubric", "grade")
_OTHERS = """answer-relevance bleu classifier contains-html contains-json contains-sql contains-xml context-faithfulness
    context-recall context-relevance conversation-relevance eval factuality file finish-reason fn g-eval gleu
    guardrails is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call
    is-valid-openai-tools-call is-xml levenshtein max-score meteor model-graded-closedqa
    model-graded-factuality moderation perplexity perplexity-score pi python rouge-n ruby search-rubric select-best
    similar tool-call-f1 trace-error-spans trace-span-count trace-span-duration trajectory webhook word-count"""
_ONLY_PREFIXES = ("eval", "file", "fn")  # without a value, promptfoo also reads these as text
# `json_schema` also takes JSON in a fenced block, which promptfoo does not: a backtick may stand only in a string.
_UNFENCED = r'\A(?:"(?:[^"\\]|\\.)*+"|[^`"])*+\Z'


def promptfoo_checks(cell: str, fill: Callable[[str], str]) -> list[CheckSpec]:
    """Return the checks for one cell. `fill` renders `{{column}}`, as promptfoo does in a value."""
    found = _CELL.fullmatch(cell)
    if not found or found[2] not in _SUPPORTED:
        _refuse_other_types(cell)
        return [CheckSpec("equals", _text("equals", fill(cell)))]
    negated, kind, threshold, value = found.groups()
    name, argument = _translate(kind, threshold, fill((value or "").strip()))
    if negated:
        return [CheckSpec("not", {name: argument}, shown_as=f"not-{kind}")]
    unfenced = [CheckSpec("regex", _UNFENCED, shown_as="is-json, with no code fence")] if kind == "is-json" else []
    return [CheckSpec(name, argument, shown_as=kind), *unfenced]


def cell_assertion(cell: str) -> dict[str, Any]:
    """Return a cell's check as a promptfoo config would write it."""
    if script := re.match(r"file://.*\.(py|[cm]?[jt]s)\b|(?P<prefix>fn:|eval:)", cell):
        return {
            "type": "python" if script[1] == "py" else "javascript",
            "value": cell.removeprefix(script["prefix"] or ""),
        }
    found = _CELL.fullmatch(cell)
    if not found or found[2] not in (*_SUPPORTED, *_OTHERS.split()) or found[2] in _ONLY_PREFIXES:
        return {"type": "equals", "value": cell}
    negated, kind, threshold, value = found.groups()
    assertion = {"type": (negated or "") + ("llm-rubric" if kind == "grade" else kind), "value": (value or "").strip()}
    if threshold or kind == "similar":  # promptfoo's default threshold is higher in a cell than in a config
        return assertion | {"threshold": float(threshold or 0.8)}
    return assertion


def _translate(kind: str, threshold: str | None, value: str) -> tuple[str, Any]:
    """Return the name and the value of our check for one of promptfoo's."""
    if kind in _LIMITS:
        if threshold is None or value:
            raise SetupError(f"`{kind}` takes its limit in brackets, and nothing else: {kind}(1000).")
        return _LIMITS[kind], float(threshold) if "." in threshold else int(threshold)
    if threshold is not None:
        raise SetupError(f"a threshold on `{kind}` is not supported. Remove ({threshold}).")
    if kind == "is-json":
        return "json_schema", value.removeprefix("file://") if value.startswith("file://") else _schema(value)
    text = _text(kind, value)
    if kind in _PLAIN:
        return _PLAIN[kind], text
    if kind in ("llm-rubric", "grade"):
        return "rubric", text
    parts = list_items(text) if kind in _LISTS else [text]
    if not parts:
        raise SetupError(f"`{kind}` has nothing to look for. Write {kind}: one, two.")
    return containment(kind, parts)


def containment(kind: str, parts: list[str]) -> tuple[str, Any]:
    """Return the name and the value of our check for `contains`, `icontains` and their forms for lists."""
    if kind in ("contains", "contains-all"):
        return "contains", parts[0] if kind == "contains" else parts
    patterns = [re.escape(part).replace("\\ ", " ") for part in parts]
    if kind == "contains-any":
        return "regex", "|".join(patterns)
    # Without `a`, an i would also match the two Turkish forms of that letter, which promptfoo tells apart.
    flags = "ai" if all(map(str.isascii, parts)) else "i"
    if kind == "icontains-all":
        return "regex", rf"(?{flags}s)\A" + "".join(f"(?=.*{pattern})" for pattern in patterns) + ".*"
    return "regex", f"(?{flags})" + "|".join(patterns)


def list_items(text: str) -> list[str]:
    """Split a list at its commas.

    Double quotes protect a comma. Inside them, a quote is written twice or after a backslash.
    """
    items = []
    for quoted, bare in _ITEM.findall(text):
        items.append(_ESCAPED.sub(lambda escape: escape[0][1], quoted) if quoted else bare)
    return [item for item in map(trimmed, items) if item]


def _schema(value: str) -> Any:
    """Parse the JSON Schema of `is-json`, or return True if there is none."""
    if value and not isinstance(schema := free_form(value), dict):
        raise SetupError("`is-json` takes a JSON Schema, or file://schema.json, or nothing.")
    return schema if value else True


def _text(kind: str, value: str) -> str:
    """Return a check's text, refusing an empty one, a file and template logic."""
    if not value.strip():
        raise SetupError(f"`{kind}` has no value. Write {kind}: TEXT.")
    if value.startswith(("file://", "package:")) or "{%" in value:
        raise SetupError(f"`{shorten(value)}` is a file, code or template logic, which is not supported. Write text.")
    return value


def _refuse_other_types(cell: str) -> None:
    """Refuse a cell that looks like a type of check that we do not support.

    Any other text means equality, so such a cell would not do what its writer meant.
    """
    found = _ALMOST.fullmatch(cell)
    if not found:
        return
    word, has_value = re.sub("[_ ]", "-", found[1].lower()), bool(found[2])
    escape = "To compare the reply with exactly this text, put `equals:` in front of it."
    is_type = _CELL.fullmatch(cell) and word in _OTHERS.split() and word not in _ONLY_PREFIXES
    # Alone, `Python` or `Cost` is an answer: promptfoo knows its types only in lower case.
    if not is_type and not has_value and "-" not in word and "(" not in cell:
        return
    if word in _OTHERS.split():
        supported = ", ".join(_SUPPORTED)
        raise SetupError(
            f"promptfoo's `{word}` is not supported. The supported types are {supported}, each also with `not-` in "
            f"front. {escape}"
        )
    if meant := nearest(word, _SUPPORTED, cutoff=0.8):
        raise SetupError(f"`{shorten(cell, 40)}` is not a promptfoo check. Did you mean `{meant}`? {escape}")
    if has_value and re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", found[1]):
        raise SetupError(f"the check type `{found[1]}` is not supported. {escape}")
