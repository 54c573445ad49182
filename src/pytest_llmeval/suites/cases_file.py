"""`cases: {file: ...}`: a YAML suite whose cases stand in a sheet or in JSON Lines."""

from __future__ import annotations

import os
from pathlib import Path

from ..core.cases import Suite
from ..core.errors import NotASuite, SetupError
from ..core.places import relative_path, shown_path
from .config import Configs
from .document import Document
from .jsonl_suite import read_jsonl_suite
from .readers import JSON_LINES, SHEETS, reader_of
from .sheet_suite import read_sheet_suite


def read_cases_file(document: Document, configs: Configs) -> Suite:
    path = Path(os.path.normpath(document.path.parent / document.data["cases"]["file"]))
    reader = reader_of(path)
    if reader not in (SHEETS, JSON_LINES):
        raise document.error(["cases", "file"], f"`{path.name}` cannot hold cases. Name a .jsonl, .csv or .xlsx file.")
    if not path.is_file():
        raise document.error(["cases", "file"], f"there is no {shown_path(path)}. The path starts at this file.")
    read = read_sheet_suite if reader is SHEETS else read_jsonl_suite
    try:
        suite = read(path, configs, configs.settings_for(document.path, document, cases_file=path))
    except NotASuite as error:  # it was named, so it must not be passed over
        raise SetupError(str(error)) from None
    suite.path = document.path
    for layout in suite.layouts.values():
        layout["source"] = relative_path(path.parent / layout.get("source", path.name), document.path.parent)
    return suite
