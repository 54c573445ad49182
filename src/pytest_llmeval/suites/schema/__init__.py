"""Build the JSON Schema for suites and llmeval.yaml. schema.json is a copy of it for editors."""

from __future__ import annotations

from typing import Any

from ...core.model.targets import TargetType
from ...core.registry import AMOUNT, CHECKS, COUNT, EXPECT, FLAG, TEXT, TEXTS, Registry, described, mapping, mapping_of
from .keys import (
    CASES_FILE,
    CLASSIFY,
    HISTORY,
    JUDGE_SETTINGS,
    LABELS,
    PROMPT,
    REPROMPT,
    SHEET_SETTINGS,
    SYSTEM,
    THRESHOLDS,
    TOOL_SETTINGS,
    USER,
    USER_MODEL,
    VARIANTS,
)

_OPTIONAL_TEXT = {"type": ["string", "null"]}
_REASON = {"type": ["string", "boolean", "object"], "additionalProperties": {"type": ["string", "boolean"]}}

_TURN = {
    "prompt": PROMPT,
    "context": described(_OPTIONAL_TEXT, "Text that is sent with the prompt"),
    "evidence": described(_OPTIONAL_TEXT, "Reference text that only the checks see"),
    "expect": EXPECT,
}
_FILES = {
    "image": described(TEXTS, "One or several image files, relative to this file"),
    "attachments": described(TEXTS, "One or several files of any kind, such as PDFs, relative to this file"),
}
_PRESS = {"press": described(TEXT, "On a chat page: the label of a button to press, in place of a prompt")}
# What a suite or llmeval.yaml can set for every case.
_DEFAULTS = {
    **_TURN,
    "system": SYSTEM,
    "vars": mapping_of({"type": ["string", "array", "object"]}),
    "tags": described(TEXTS, "These become pytest marks"),
    "skip": described(_REASON, "A reason, or a reason per model"),
    "xfail": described(_REASON, "A reason, or a reason per model"),
    "critical": described(FLAG, "A FAIL here fails the run under every gate"),
    "repeat": described(COUNT, "Independent samples to take"),
    "min_pass": described(COUNT, "Samples that must pass. Default: all"),
    "mode": {**mapping_of(TEXT), "type": ["string", "object"], "description": "A mode, or a mode per target"},
    **TOOL_SETTINGS,
    "overall": EXPECT,
    "reprompt": REPROMPT,
}
_CASE = {
    "id": TEXT,
    **_DEFAULTS,
    **_FILES,
    **_PRESS,
    "turns": {"type": "array", "items": mapping(_TURN | _FILES | _PRESS), "minItems": 1},
    "history": HISTORY,
    "user": USER,
    "inherit": described(FLAG, "false leaves out the suite's checks"),
}
_ANY_TARGET = {
    "type": TEXT,
    "version": described(TEXT, "Joins the cache key. A Python, HTTP or browser target is cached only with one"),
    "compare_only": described(FLAG, "Record its replies and never judge them"),
    "concurrency": COUNT,
    "requests_per_minute": {"type": "number", "exclusiveMinimum": 0},
    "price": described(
        mapping({"input": AMOUNT, "output": AMOUNT}, required=["input", "output"]), "US dollars per million tokens"
    ),
    "mode_from": described(mapping_of(mapping_of(TEXT)), "By another target's name: its mode → this one's"),
}


def build_schema(registry: Registry) -> dict[str, Any]:
    """Return the schema for the registered checks and target types."""
    named = {name: kind.schema for name, kind in registry.checks.items()}
    checks, suite_checks = (mapping(keys) | {"minProperties": 1} for keys in (named, named | THRESHOLDS))
    per_file = {
        "models": described(TEXTS, "One item per case and model. --llm-model wins over this"),
        "variants": VARIANTS,
        **JUDGE_SETTINGS,
        "concurrent": described(FLAG, "true lets cases overlap although fixtures or hooks run around each"),
        "user_model": USER_MODEL,
        **_DEFAULTS,
        **SHEET_SETTINGS,
        "labels": LABELS,
        "expect": {"$ref": "#/$defs/suite_expect"},
    }
    top = {
        **per_file,
        "targets": mapping_of({"$ref": "#/$defs/target"}),
        "files": described(mapping_of(mapping(per_file)), "Settings for the files that match a pattern"),
        "cases": {**CASES_FILE, "type": ["array", "object"], "items": {"$ref": "#/$defs/case"}, "minItems": 1},
        "classify": CLASSIFY,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "pytest-llmeval suite or llmeval.yaml",
        **mapping(top),
        "$defs": {
            "checks": checks,
            "expect": {**checks, "type": ["object", "array"], "items": CHECKS, "minItems": 1},
            "suite_expect": {**suite_checks, "type": ["object", "array"], "items": suite_checks, "minItems": 1},
            "case": mapping(_CASE),
            "target": {
                "type": "object",
                "required": ["type"],
                "properties": {"type": {"type": "string", "enum": list(registry.targets)}},
                "allOf": [_settings_of(kind) for kind in registry.targets.values()],
            },
        },
    }


def _settings_of(kind: TargetType) -> dict[str, Any]:
    """Return the schema branch that applies to one type of target."""
    overlay = mapping({**kind.settings, "price": _ANY_TARGET["price"]})
    settings = {**_ANY_TARGET, "modes": mapping_of(overlay), **kind.settings}
    return {
        "if": {"properties": {"type": {"const": kind.name}}, "required": ["type"]},
        "then": mapping(settings, required=kind.required),
    }
