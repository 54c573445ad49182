"""report.html: one file, with the page in `page/` and the run's data inside it."""

from __future__ import annotations

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

from ...core.files import write_atomically
from ...results.run import RunResults
from .data import page_data

_PAGE = Path(__file__).with_name("page")
# They are joined into one script, and each may use the names of those before it.
_SCRIPTS = ("dom.js", "data.js", "diff.js", "charts.js", "scores.js", "detail.js", "grid.js", "overview.js", "main.js")
_STYLES = ("base.css", "overview.css", "cases.css")


def write_html(run: RunResults, folder: Path) -> list[Path]:
    data = page_data(run, folder)
    script, style = _joined(_SCRIPTS), _joined(_STYLES)
    parts = {"script": script, "script_hash": _hash(script), "style": style, "style_hash": _hash(style)}
    before, after = (
        Template(half).substitute(parts, title=data["banner"]["title"]).encode()
        for half in _joined(("index.html",)).split("$data")
    )
    path = folder / "report.html"
    write_atomically(path, b"".join((before, _inert_json(data), after)))
    return [path]


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((_PAGE / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _inert_json(data: Any) -> bytes:
    """ASCII with no `<`, so that no text can end the element that holds it."""
    try:
        text = json.dumps(data, separators=(",", ":"), default=str, allow_nan=False, check_circular=False)
    except ValueError:  # a browser reads no NaN
        text = json.dumps(json.loads(json.dumps(data, default=str), parse_constant=lambda name: None))
    return text.replace("<", "\\u003c").encode("ascii")
