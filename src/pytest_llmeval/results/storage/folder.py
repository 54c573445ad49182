"""The output folder."""

from __future__ import annotations

import base64
import contextlib
import os
import shutil
import time
from pathlib import Path

from ...core.files import ignore_in_git, write_atomically
from ...core.model.records import Record
from ...core.places import shown_path
from .earlier_run import foreign_files, set_aside, set_run_aside
from .results_file import FILE_NAME, ResultsFile, to_line

DEFAULT_FOLDER = "llmeval-out"


def new_default_folder(root: Path) -> Path:
    return root / DEFAULT_FOLDER / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


class OutputFolder:
    """Made when the first record arrives, so that a run with no cases leaves nothing behind."""

    def __init__(self, path: Path, *, is_default: bool) -> None:
        self.path = path
        self._latest = path.with_name("latest") if is_default else None
        self._results: ResultsFile | None = None
        self.warnings: list[str] = []

    def begin(self) -> None:
        self._results = self._results or self._open()

    def close_results(self) -> None:
        if self._results:
            self._results.close()

    def append(self, record: Record, line: str | None = None) -> None:
        """`line` is the record as JSON, if that is at hand. Its attachments become files of their own."""
        self._results = self._results or self._open()
        for name, data in record.attachments.items():
            if not (self.path / name).resolve().is_relative_to(self.path.resolve()):
                raise ValueError(f"an attachment cannot lie outside the output folder: {name}")
            write_atomically(self.path / name, base64.b64decode(data))
        if record.attachments:
            record.attachments, line = {}, None
        self._results.append(line or to_line(record))

    def close(self) -> list[str]:
        """Returns what the user should still be told."""
        if self._results is None:
            return []
        self._results.close()
        if self._latest is None or self._latest.resolve() == self.path.resolve():
            return []
        try:
            self._copy_to_latest(self._latest)
        except OSError as error:  # a sheet there may be open in Excel
            if not self._latest.is_symlink():
                set_run_aside(self._latest)
            cause = f"{shown_path(self._latest)} could not be replaced: {error.strerror or error}"
            return [f"{cause}. This run is in {shown_path(self.path)}."]
        return []

    def _open(self) -> ResultsFile:
        self.path.mkdir(parents=True, exist_ok=True)
        # Only our own files: the folder may be one that the user keeps other things in.
        for stale in self.path.glob("screenshots/llmeval-*.png"):
            stale.unlink()
        set_run_aside(self.path).discard()
        for path in foreign_files(self.path):
            kept = set_aside(path)
            self.warnings.append(f"{shown_path(path)} was not from this plugin. It is kept as {kept.name}.")
        if self._latest:
            ignore_in_git(self.path.parent)
            self._link_latest(self._latest)
        return ResultsFile(self.path / FILE_NAME)

    def _link_latest(self, latest: Path) -> None:
        """Windows cannot replace a link to a folder, and needs a privilege to make one. Then `close` makes a copy."""
        with contextlib.suppress(OSError):
            if latest.is_symlink():
                latest.unlink()
            else:  # a copy, whose sheets stay for now: this run may have been given one of them
                set_run_aside(latest)
            latest.symlink_to(self.path.name, target_is_directory=True)

    def _copy_to_latest(self, latest: Path) -> None:
        if latest.is_symlink():  # of a run that started later, or one that cannot be removed
            latest.unlink()
            self._link_latest(latest)
            if latest.is_symlink():
                return
        stamp = latest / ".copied"
        if latest.exists():
            files = [path for path in latest.rglob("*") if path.is_file()]
            if stamp.exists() and all(path.stat().st_mtime <= stamp.stat().st_mtime for path in files):
                shutil.rmtree(latest)
            else:  # someone saved their own work there
                latest.rename(self.path.with_name(f"edited-before-{self.path.name}"))
        shutil.copytree(self.path, latest)
        stamp.touch()
