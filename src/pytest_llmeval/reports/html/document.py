"""One HTML file: a page's scripts and styles from `page/`, with its data inside it."""

from __future__ import annotations

import base64
import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

_PAGE = Path(__file__).with_name("page")
# They are joined into one script with the page's own. Only the last of those may act as it loads.
_SHARED_SCRIPTS = (
    *("dom.js", "data.js", "folding.js", "markdown.js", "diff.js", "changes.js", "charts.js", "scores.js", "calls.js"),
    *("turns.js", "detail.js", "search.js", "dialog.js", "filters.js", "grid.js", "address.js", "frame.js"),
)
_STYLES = ("base.css", "overview.css", "cases.css", "print.css")


@dataclass(frozen=True, slots=True)
class Later:
    """Defer a part of the data until it is written, so that a large page is never in memory twice."""

    make: Callable[[], object]


def document(title: str, data: Mapping[str, Any], own_scripts: Sequence[str]) -> bytes:
    """Return a page as one HTML file. The title is put in as markup, so it must be our own words."""
    script, style = _joined([*_SHARED_SCRIPTS, *own_scripts]), _joined(_STYLES)
    parts = {"script": script, "script_hash": _hash(script), "style": style, "style_hash": _hash(style)}
    halves = _joined(["index.html"]).split("$data")
    before, after = (Template(half).substitute(parts, title=title).encode() for half in halves)
    written = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    return b"".join((before, _inert_json({**data, "written": written}), after))


def _joined(names: Sequence[str]) -> str:
    """Read and join files of `page/`."""
    return "\n".join((_PAGE / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    """Return the hash that allows a script or style under the content security policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _inert_json(data: Any) -> bytes:
    """Encode data as ASCII JSON with no `<`, so that no text can end the element that holds it."""
    try:
        text = json.dumps(data, separators=(",", ":"), default=_plain, allow_nan=False, check_circular=False)
    except ValueError:  # a browser reads no NaN
        text = json.dumps(json.loads(json.dumps(data, default=_plain), parse_constant=lambda name: None))
    return text.replace("<", "\\u003c").encode("ascii")


def _plain(value: object) -> object:
    """Convert a value that JSON cannot encode."""
    return value.make() if isinstance(value, Later) else str(value)
