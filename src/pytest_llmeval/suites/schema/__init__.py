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
# The keys that a suite or llmeval.yaml can set for every case.
_DEFAULTS = {
    **_TURN,
    "system": SYSTEM,
    "vars": mapping_of({"type": ["string", "array", "object"]}),
    "tags": described(TEXTS, "Tags for selecting cases. They become pytest marks"),
    "skip": described(_REASON, "The case is expected to fail. Give a reason, or a reason for each model"),
    "xfail": described(_REASON, "The case is expected to fail. Give a reason, or a reason for each model"),
    "critical": described(FLAG, "If this case fails, the run fails, whichever gate is used"),
    "repeat": described(COUNT, "How many times to ask the case. Each try is one sample"),
    "min_pass": described(COUNT, "How many samples must pass. Default: all"),
    "mode": {
        **mapping_of(TEXT),
        "type": ["string", "object"],
        "description": "The mode to ask in, or a mode for each target",
    },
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
    "inherit": described(FLAG, "Set this to false to leave out the suite's checks"),
}
_ANY_TARGET = {
    "type": TEXT,
    "version": described(TEXT, "Part of the cache key. A Python, HTTP or browser target is cached only if this is set"),
    "compare_only": described(FLAG, "Record this target's replies without checking them"),
    "concurrency": COUNT,
    "requests_per_minute": {"type": "number", "exclusiveMinimum": 0},
    "price": described(
        mapping({"input": AMOUNT, "output": AMOUNT}, required=["input", "output"]), "US dollars per million tokens"
    ),
    "mode_from": described(
        mapping_of(mapping_of(TEXT)), "Maps the modes of another target, by its name, to the modes of this target"
    ),
}


def build_schema(registry: Registry) -> dict[str, Any]:
    """Return the schema for the registered checks and target types."""
    named = {name: kind.schema for name, kind in registry.checks.items()}
    checks, suite_checks = (mapping(keys) | {"minProperties": 1} for keys in (named, named | THRESHOLDS))
    per_file = {
        "models": described(TEXTS, "The models to ask. Each case runs on each model. --llm-model overrides this"),
        "variants": VARIANTS,
        **JUDGE_SETTINGS,
        "concurrent": described(
            FLAG, "Set this to true to let cases run at the same time, even if fixtures or hooks run around each case"
        ),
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
