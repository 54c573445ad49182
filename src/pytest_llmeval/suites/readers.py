"""List the kinds of suite file, and their readers.

The plugin imports this module in every project, so a reader is imported only when it is used.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_OUR_KEYS = re.compile(
    r"""(?mi)^[ \t{-]*["']?(cases?|classify|expect|turns|task_strategy)["']?[ \t]*:|^[ \t]*-[ \t{]*prompt[ \t]*:"""
)


def is_yaml_suite(path: Path, *, expected: bool) -> bool:
    """Return whether a YAML file looks like a suite, without parsing it.

    `expected` means that the file is named like a suite. Such a file counts if it is empty or has any of our keys.
    """
    try:
        data = path.read_bytes()
    except OSError:
        return expected
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    text = re.sub(r"(?m)^[ \t]*(#.*|---)?\n?(?<![^\n])", "", text.replace("\r", "\n") + "\n")
    if expected:
        return not text.strip() or bool(_OUR_KEYS.search(text) or _top_level_key(text))
    return _top_level_key(text)


def _top_level_key(text: str) -> bool:
    """Return whether the text has `cases` or `classify` at its top level."""
    indent = re.match(r" *", text)[0]  # type: ignore[index]
    start = r"[{,]\s*" if text.lstrip().startswith("{") else f"^{indent}"
    return bool(re.search(rf"""(?m){start}["']?(cases|classify)["']?[ \t]*:""", text))


class Reader(NamedTuple):
    """One kind of suite file, and the function that turns it into a Suite."""

    function: str  # module:name within this package; it takes the path and the Configs
    suffixes: tuple[str, ...]
    discovered: tuple[str, ...]  # the suffixes that are collected by default, under names such as eval_*

    def own_patterns(self, patterns: Sequence[str]) -> Sequence[str]:
        """Return the `llm_files` patterns that apply to this kind of file.

        A bare `eval_*` must not turn a project's data sets into tests.
        """
        if self.discovered:
            return patterns
        return [pattern for pattern in patterns if pattern.lower().endswith(self.suffixes)]


# .xlsm, .xls and .ods are here only so that the reader can say how to save them.
SHEETS = Reader(
    "sheets.suite:read_sheet_suite", (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"), (".csv", ".tsv", ".xlsx")
)
YAML = Reader("yaml.suite:read_yaml_suite", (".yaml", ".yml"), (".yaml", ".yml"))
JSON_LINES = Reader("sheets.jsonl:read_jsonl_suite", (".jsonl", ".ndjson", ".json"), ())
READERS = (SHEETS, YAML, JSON_LINES)

CONFIG_NAMES = ("llmeval.yaml", "llmeval.yml")
SUFFIXES = tuple(suffix for reader in READERS for suffix in reader.suffixes)
DEFAULT_PATTERNS = [
    stem + suffix for stem in ("eval_*", "*_eval") for reader in READERS for suffix in reader.discovered
]


def why_unreadable(path: Path) -> str:
    """Say why a file that was named on the command line is no suite, and what can be one."""
    if path.name in CONFIG_NAMES:
        return "this file contains settings, not cases. Name a suite, or the folder that contains it."
    if reader_of(path) is YAML:
        if re.search(rb"(?m)^(prompts|providers):", path.read_bytes()):
            return "this file is a promptfoo config. To convert it to a suite, run `llmeval import` on it."
        return "this file has no `cases:` at its top level, so it is not a suite."
    return (
        "this kind of file cannot be read as a suite. Cases are read from .csv, .tsv, .xlsx, .yaml, .json and "
        ".jsonl files."
    )


def reader_of(path: Path) -> Reader | None:
    """Return the reader for a file's suffix, if there is one."""
    suffix = path.suffix.lower()
    return next((reader for reader in READERS if suffix in reader.suffixes), None)
