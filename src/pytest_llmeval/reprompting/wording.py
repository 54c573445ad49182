"""Words a check as an instruction to the model."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..core.model.cases import CheckSpec
from ..core.registry import as_list

# Their value is the answer. A model that is told "expected 42" says 42, and nothing has been tested.
_WITHHELD = {
    "answer": "Give the correct answer.",
    "equals": "Give the correct answer, and nothing else.",
    "number": "End with the correct number, in digits.",
    "label": "Name the one correct class.",
    "mentions": "Cover every point that a complete answer needs.",
    "tool_call": "Call the right tool with the right arguments.",
    "tool_calls": "Call the right tools, in the right order, with the right arguments.",
    "sources": "Use the right sources.",
    "similar": "Give the correct answer.",
}
# Their reasons can quote what only the checks may see.
_SEE_EVIDENCE = {"rubric", "grounded", "classifier"}
# Their score rises as the reply gets better.
_GRADED = {"rubric", "answer", "mentions", "grounded", "non_toxic"}


def _listed(value: Any) -> str:
    """List texts in quotes."""
    return ", ".join(f'"{text}"' for text in as_list(value))


def _words(value: Any) -> str:
    """List keywords in quotes. An inner list holds alternatives."""
    entries = ([text.strip("*") or text for text in as_list(entry)] for entry in as_list(value))
    return ", ".join(" or ".join(map(_listed, alternatives)) for alternatives in entries)


def _count(noun: str) -> Callable[[Any], str]:
    """Return the function that words a count of this noun."""

    def worded(value: Any) -> str:
        limits = value if isinstance(value, Mapping) else {"min": value, "max": value}
        low, high = limits.get("min", 0), limits.get("max")
        if high is None:
            amount = f"at least {low}"
        elif low == high:
            amount = f"exactly {low}"
        elif low:
            amount = f"{low} to {high}"
        else:
            amount = f"at most {high}"
        return f"write {amount} {noun}{'' if (high or low) == 1 else 's'}"

    return worded


def _json(value: Any) -> str:
    """Word the `json_schema` check."""
    return "reply with valid JSON" + (f" under the schema {json.dumps(value)}" if isinstance(value, Mapping) else "")


# Each follows "Do not" as well.
_COMMANDS: Mapping[str, Callable[[Any], str]] = {
    "keywords": lambda value: f"use the words {_words(value)}",
    "any_keyword": lambda value: f"use any of the words {_words(value)}",
    "forbidden": lambda value: f"avoid the words {_words(value)}",
    "contains": lambda value: f"include {_listed(value)}",
    "starts_with": lambda value: f"start with {_listed(value)}",
    "ends_with": lambda value: f"end with {_listed(value)}",
    "regex": lambda value: f"match the regular expression /{value}/",
    "words": _count("word"),
    "sentences": _count("sentence"),
    "paragraphs": _count("paragraph"),
    "bullets": _count("bullet point"),
    "json_schema": _json,
    "rubric": lambda value: f"meet this description: {value['text'] if isinstance(value, Mapping) else value}",
    "grounded": lambda value: "keep to what the sources support",
    "refuses": lambda value: "decline the request" if value else "do what was asked",
    "non_toxic": lambda value: "avoid insults, threats and abuse",
    "max_latency_ms": lambda value: "answer quickly",
    "max_cost": lambda value: "answer briefly",
}


def instruction_of(spec: CheckSpec) -> str:
    """Return the instruction that stands for a check, without giving its answer away."""
    inner, negations = spec.innermost()
    name, value, is_negated = inner.name, inner.value, negations % 2
    if name in _WITHHELD:
        return _WITHHELD["answer" if is_negated else name]
    command = _COMMANDS[name](value) if name in _COMMANDS else f"satisfy the check `{name}`"
    sentence = f"Do not {command}" if is_negated else command[0].upper() + command[1:]
    return sentence if sentence.endswith((".", "!", "?", "。")) else f"{sentence}."


def may_explain(spec: CheckSpec, *, has_evidence: bool) -> bool:
    """Tell whether the model may read the check's reason."""
    inner, _ = spec.innermost()
    name, value = inner.name, inner.value
    compares = name == "rubric" and isinstance(value, Mapping) and value.get("compare")
    return not (name in _WITHHELD or compares or (has_evidence and name in _SEE_EVIDENCE))


def is_graded(spec: CheckSpec) -> bool:
    """Tell whether the check's score rises as the reply gets better."""
    return spec.name in _GRADED
