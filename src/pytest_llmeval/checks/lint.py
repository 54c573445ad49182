"""Warns about checks that are valid as written, but pass replies that their writer most likely meant to fail."""

from __future__ import annotations

import re
from pathlib import Path

from ..core.model.cases import CheckSpec
from ..core.registry import as_list
from ..core.text import shorten
from .builtin.json_schema import lacks_object_type, schema_of

_NEED_EVERY_ENTRY = ("keywords", "contains", "sources", "mentions", "tool_calls")
_FOR_NONE = {"keywords": "use `forbidden`", "contains": "use `forbidden`", "tool_calls": "use `never`"}


def doubt_about(spec: CheckSpec, folder: Path) -> str | None:
    """Return a warning if the check most likely does not do what its writer meant."""
    inner, negations = spec.innermost()
    home = spec.place.path.parent if spec.place else folder
    if inner.name == "json_schema" and lacks_object_type(schema_of(inner.value, home)):
        return (
            "the JSON schema has `required` with no `type`, so `null` or `[]` satisfies it. Add `type: object` there."
        )
    if spec.shown_as:  # promptfoo's cell, which keeps promptfoo's meaning
        return None
    if negations % 2 and inner.name in _NEED_EVERY_ENTRY and isinstance(inner.value, list) and len(inner.value) > 1:
        fix = _FOR_NONE.get(inner.name, "give each its own `not`")
        return f"`not` over a list of `{inner.name}` passes as soon as one is missing. To allow none of them, {fix}."
    if inner.name == "forbidden":
        for entry in as_list(inner.value):
            if isinstance(entry, str) and " OR " in entry and re.fullmatch(r"[\w *]+", entry):
                return f"`forbidden` looks for `{shorten(entry)}` as one phrase. To forbid each part, list them."
    if inner.name == "regex" and (literal := re.fullmatch(r"/(.+)/([ims]{1,3})", inner.value)):
        return (
            f"the regex `{shorten(inner.value)}` looks for its slashes too. "
            f"If `{literal[2]}` is meant as a flag, write `(?{literal[2]}){shorten(literal[1])}`."
        )
    return None
