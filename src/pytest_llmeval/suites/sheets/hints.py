"""Write the settings that messages suggest for llmeval.yaml. Each can be pasted as it is."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...core.model.cells import yaml_text
from ..readers import SHEETS


def for_file(path: Path, setting: str) -> str:
    """Put the setting under `files:` if it would otherwise reach the sheets beside this one too."""
    beside = (other for other in path.parent.iterdir() if other != path)
    if any(other.suffix.lower() in SHEETS.discovered for other in beside):
        return f"files: {{{yaml_text(path.name)}: {{{setting}}}}}"
    return setting


def column_setting(path: Path, role: str, headers: Sequence[str]) -> str:
    """Return the setting that gives these columns a role."""
    value = ", ".join(map(yaml_text, headers))
    if len(headers) > 1:
        value = f"[{value}]"
    return for_file(path, f"columns: {{{role}: {value}}}")
