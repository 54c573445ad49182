"""Validate a value against the schema, and describe each problem in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...core.registry import Schema, as_list
from ...core.text import nearest, shorten, suggest
from ..yaml.values import resolve

_TYPE_WORDS = {
    "string": "text",
    "array": "a list",
    "object": "a mapping of keys",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}

# The names that other tools use for our keys.
_ELSEWHERE = {"tests": "cases", "assert": "expect", "providers": "models", "input": "prompt", "question": "prompt"}


@dataclass(frozen=True, slots=True)
class Problem:
    """One way in which a value does not fit its schema, and the keys that lead there."""

    keys: tuple[str | int, ...]
    message: str


def problems(value: Any, schema: Schema, root: Schema) -> Iterator[Problem]:
    """Yield each way in which the value does not fit the schema."""
    from jsonschema import Draft202012Validator

    for error in Draft202012Validator({**schema, "$defs": root["$defs"]}).iter_errors(value):
        keys = tuple(error.absolute_path)
        if error.validator in ("additionalProperties", "required") and _is_text_or_file(error.schema):
            advice = "If that is text, put quotes around it."
            yield Problem(keys, f"`{keys[-1]}` must be text or {{file: NAME}}. {advice}")
        elif error.validator == "additionalProperties":
            known = error.schema["properties"]
            for key in error.instance:
                if key not in known:
                    yield Problem((*keys, key), _unknown_key(str(key), known, root))
        else:
            name = next((f"`{key}`" for key in reversed(keys) if isinstance(key, str)), "the top level")
            subject = f"an entry of {name}" if keys and isinstance(keys[-1], int) else name
            yield Problem(keys, f"{subject} {_complaint(error)}")


def _is_text_or_file(schema: Schema) -> bool:
    """Return whether the schema takes either text or `{file: NAME}`."""
    return "string" in as_list(schema.get("type")) and list(schema.get("properties", ())) == ["file"]


def _unknown_key(key: str, known: Schema, root: Schema) -> str:
    """Describe an unknown key, with the key or the indentation that was probably meant."""
    if _ELSEWHERE.get(key) in known:
        return f"unknown key `{key}`. Did you mean `{_ELSEWHERE[key]}`?"
    if not nearest(key, known, cutoff=0.8):
        for name, schema in known.items():
            schema = resolve(schema, root)
            if key in schema.get("properties", ()) or key in resolve(schema.get("items", {}), root).get(
                "properties", ()
            ):
                return f"`{key}` does not belong here. Indent it under `{name}`."
        if key in root["$defs"]["case"]["properties"]:
            return f"`{key}` does not belong here. If it belongs to the case, line it up with `prompt`."
    return f"unknown key `{key}`. {suggest(key, known)}"


def _complaint(error: Any) -> str:
    """Describe a jsonschema error, as the rest of a sentence that starts with the key."""
    rule, wanted, given = error.validator, error.validator_value, error.instance
    if rule == "required":
        return f"needs `{next(key for key in wanted if key not in given)}`."
    if given is None or rule in ("minItems", "minLength", "minProperties") or (rule, wanted) == ("pattern", r"\S"):
        return "is empty. Fill it in or remove it, or check the indentation of the next line."
    if rule == "type":
        kinds = " or ".join(_TYPE_WORDS[kind] for kind in as_list(wanted) if kind != "null")
        hint = " If that is text, put quotes around it." if "string" in wanted and isinstance(given, dict) else ""
        # A target's setting may be a credential.
        shown = (
            ""
            if "targets" in error.absolute_path or "headers" in error.absolute_path
            else f", not {shorten(repr(given), 60)}"
        )
        return f"must be {kinds}{shown}.{hint}"
    if rule == "enum":
        return f"cannot be `{shorten(str(given))}`. {suggest(str(given), map(str, wanted))}"
    bounds = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above"}
    if rule in bounds:
        return f"must be {bounds[rule]} {wanted}, not {given}."
    return f"is not valid: {shorten(error.message, 200)}"
