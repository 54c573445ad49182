"""The pictures that fit inside the page."""

from __future__ import annotations

import re
from pathlib import Path

from ...core.messages import Image

_BUDGET = 12_000_000  # characters of the page
_RASTER = re.compile(r"data:image/(png|jpeg|webp|gif);base64,")


class Pictures:
    """Each is stored once. Those that are asked for first get the room."""

    def __init__(self) -> None:
        self.urls: dict[str, int] = {}
        self._screenshots: dict[tuple[Path, str], int | None] = {}
        self._room = _BUDGET

    def thumbnail(self, url: str | None) -> int | None:
        """Its index in `urls`, or None if it is left out."""
        if url and url not in self.urls and len(url) <= self._room and _RASTER.match(url):
            self.urls[url] = len(self.urls)
            self._room -= len(url)
        return self.urls.get(url or "")

    def screenshot(self, folder: Path, name: str) -> int | None:
        """`folder` is the run's output folder."""
        if (folder, name) not in self._screenshots:
            self._screenshots[folder, name] = self.thumbnail(self._read(folder, name))
        return self._screenshots[folder, name]

    def _read(self, folder: Path, name: str) -> str | None:
        # The name may come from someone else's results.jsonl, and the page gets passed around.
        try:
            path = (folder / name).resolve()
            if not (path.is_relative_to(folder.resolve() / "screenshots") and path.is_file()):
                return None
            data = path.read_bytes() if path.stat().st_size * 4 / 3 < self._room else b""
        except (OSError, ValueError, RuntimeError):
            return None
        return Image(data, "image/png").data_url if data.startswith(b"\x89PNG") else None
