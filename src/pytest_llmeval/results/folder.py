"""The output folder."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import shutil
import time
from pathlib import Path

from ..core.files import ignore_in_git, unused_backup_of, write_atomically
from ..core.places import shown_path
from ..core.records import Record
from .store import FILE_NAME, ResultsFile

DEFAULT_FOLDER = "llmeval-out"
# Other tools use these names too, so ours are known by how they start.
_OUR_FILES = {
    FILE_NAME: rb'\{"format": \d+, |\Z',
    "report.html": rb"(?s).* LLM tests</title>",
    "summary.md": rb"## \S+ LLM tests: ",
}


def new_default_folder(root: Path) -> Path:
    return root / DEFAULT_FOLDER / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def set_verdict_aside(folder: Path) -> None:
    """For a run that failed before its first result, so that the folder does not show the last run's as its own."""
    for name in _OUR_FILES:
        with contextlib.suppress(OSError):
            if _is_ours(folder / name):
                (folder / name).replace(folder / f"previous.{name}")


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(_OUR_FILES[path.name], file.read(1000)))


class OutputFolder:
    """Made when the first record arrives, so that a run with no cases leaves nothing behind."""

    def __init__(self, path: Path, *, is_default: bool) -> None:
        self.path = path
        self._latest = path.with_name("latest") if is_default else None
        self._results: ResultsFile | None = None
        self.warnings: list[str] = []

    def append(self, record: Record) -> None:
        self._results = self._results or self._open()
        for name, data in record.attachments.items():
            if not (self.path / name).resolve().is_relative_to(self.path.resolve()):
                raise ValueError(f"an attachment cannot lie outside the output folder: {name}")
            write_atomically(self.path / name, base64.b64decode(data))
        record.attachments = {}
        self._results.append(record)

    def close(self) -> None:
        if self._results:
            self._results.close()
            if self._latest and not self._latest.is_symlink():
                self._copy_to_latest(self._latest)

    def _open(self) -> ResultsFile:
        self.path.mkdir(parents=True, exist_ok=True)
        # Only our own files: the folder may be one that the user keeps other things in.
        for stale in self.path.glob("screenshots/llmeval-*.png"):
            stale.unlink()
        for path in filter(Path.is_file, map(self.path.joinpath, _OUR_FILES)):
            if _is_ours(path):
                path.unlink()
            else:
                kept = path.rename(unused_backup_of(path))
                self.warnings.append(f"{shown_path(path)} was not from this plugin. It is kept as {kept.name}.")
        if self._latest:
            ignore_in_git(self.path.parent)
            link = self.path.with_name(f".{self.path.name}")
            with contextlib.suppress(OSError):  # Windows needs a privilege for links
                link.symlink_to(self.path.name, target_is_directory=True)
                link.replace(self._latest)
            link.unlink(missing_ok=True)
        return ResultsFile(self.path / FILE_NAME)

    def _copy_to_latest(self, latest: Path) -> None:
        stamp = latest / ".copied"
        with contextlib.suppress(OSError):  # a sheet there may be open in Excel; the run's own folder is whole
            if latest.exists():
                files = [path for path in latest.rglob("*") if path.is_file()]
                if stamp.exists() and all(path.stat().st_mtime <= stamp.stat().st_mtime for path in files):
                    shutil.rmtree(latest)
                else:  # someone saved their own work there
                    latest.rename(self.path.with_name(f"edited-before-{self.path.name}"))
            shutil.copytree(self.path, latest)
            stamp.touch()
