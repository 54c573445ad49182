"""Keeps an earlier run's verdict from passing for that of a run that died in the same folder."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from ..core.files import unused_backup_of

# Other tools use these names too, so ours are known by how they start.
_OUR_FILES = {
    "results.jsonl": rb'\{"format": \d+, |\Z',
    "report.html": rb"(?s).* LLM tests</title>",
    "summary.md": rb"## \S+ LLM tests: ",
}


class EarlierRun:
    """The results and reports that a folder holds. Building this sets them aside, which a `kill -9` cannot undo."""

    def __init__(self, folder: Path) -> None:
        self.kept: dict[Path, Path] = {}  # where each file now is, by where it was
        for path in map(folder.joinpath, _OUR_FILES):
            with contextlib.suppress(OSError):
                if _is_ours(path):
                    self.kept[path] = set_aside(path)

    def restore(self) -> None:
        """For a run that was about something else."""
        for path, backup in self.kept.items():
            with contextlib.suppress(OSError):
                if not path.exists():
                    backup.rename(path)

    def discard(self) -> None:
        """For a run that has results of its own."""
        for backup in self.kept.values():
            with contextlib.suppress(OSError):
                backup.unlink()


def set_aside(path: Path) -> Path:
    return path.rename(unused_backup_of(path))


def foreign_files(folder: Path) -> list[Path]:
    """Those that have the name of one of ours."""
    return [path for path in map(folder.joinpath, _OUR_FILES) if path.is_file() and not _is_ours(path)]


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(_OUR_FILES[path.name], file.read(1000)))
