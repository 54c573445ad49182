"""Tells a YAML suite from someone else's YAML, without parsing: a broken suite must still be reported."""

from __future__ import annotations

import re
from pathlib import Path

_OUR_KEYS = re.compile(
    r"""(?mi)^[ \t{-]*["']?(cases?|classify|expect|turns|task_strategy)["']?[ \t]*:|^[ \t]*-[ \t{]*prompt[ \t]*:"""
)


def is_yaml_suite(path: Path, *, expected: bool) -> bool:
    """`expected` says that it is named like a suite. Then any sign of being one is enough, and so is being empty."""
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
    indent = re.match(r" *", text)[0]  # type: ignore[index]
    start = r"[{,]\s*" if text.lstrip().startswith("{") else f"^{indent}"
    return bool(re.search(rf"""(?m){start}["']?(cases|classify)["']?[ \t]*:""", text))
