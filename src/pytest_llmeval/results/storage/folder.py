"""The one owner of a run's output folder: it locks it, sets the earlier run aside, and writes the results."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TextIO

from ...core.files import ignore_in_git, why_unwritable, write_atomically
from ...core.model.records import Record
from ...core.places import shown_path
from ...core.project_files import Snapshot, snapshot_path
from .earlier_run import SPARE_NAME, EarlierRun, foreign_files, set_aside, set_run_aside, set_sheets_aside
from .latest import link_latest, update_latest
from .results_file import FILE_NAME, to_line, write_records

DEFAULT_FOLDER = "llmeval-out"
_LOCK_NAME = ".llmeval.lock"


def new_default_folder(root: Path) -> Path:
    """Return a folder for one run, which no other run will choose."""
    return root / DEFAULT_FOLDER / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


class OutputFolder:
    """A run's folder. One that gets no result leaves nothing behind."""

    def __init__(self, path: Path, *, is_default: bool) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._is_default = is_default
        self._results: TextIO | None = None
        self._lock: contextlib.ExitStack | None = None
        self._is_in_use = False
        self._earlier_run, self._earlier_sheets = EarlierRun({}), EarlierRun({})

    # Before the run

    def claim(self) -> str | None:
        """Lock the folder until `release`. Return the reason if this run cannot write there."""
        if not (cause := why_unwritable(self.path)) and self._take_lock():
            return None
        if cause:
            return f"cannot write results to {self.path}: {cause}. Fix that, or choose another --llm-out."
        return f"another run is writing to {self.path}. Wait until it has ended, or choose another --llm-out."

    def set_earlier_run_aside(self, inputs: Collection[Path] | None = None, *, is_resumed: bool = False) -> None:
        """Rename the folder's results and reports, so that a run which dies leaves no old verdict there.

        With `inputs`, the results sheets are renamed too, except for those files.
        """
        if not self.path.is_dir() or not self._take_lock():
            return
        self._earlier_run = set_run_aside(self.path)
        if inputs is not None:
            self._earlier_sheets = set_sheets_aside(self.path, inputs)
        if is_resumed:
            self._earlier_run.hand_on(self.path)

    # During the run

    @property
    def has_results(self) -> bool:
        """Tell whether this run has started its results file."""
        return self._results is not None

    def open(self, spare: Sequence[Record] = ()) -> None:
        """Start a new results file. `spare` are results that the run keeps for a later resume."""
        self.path.mkdir(parents=True, exist_ok=True)
        # Only our own files: the folder may be one that the user keeps other things in.
        for stale in (*self.path.glob("screenshots/llmeval-*.png"), *self.path.glob(snapshot_path("*"))):
            stale.unlink()
        set_run_aside(self.path).discard()
        for path in foreign_files(self.path):
            kept = set_aside(path)
            self.warnings.append(
                f"{shown_path(path)} was not written by this plugin, so it was renamed to {kept.name}."
            )
        if self._is_default:
            ignore_in_git(self.path.parent)
            link_latest(self.path)
        self._results = (self.path / FILE_NAME).open("w", encoding="utf-8", newline="\n")
        self.keep_spare(spare)

    def append(self, record: Record, line: str | None = None) -> None:
        """Write a record to disk, and its attachments as files. `line` is the record as JSON, if that is at hand."""
        assert self._results is not None
        for name, data in record.attachments.items():
            if not (self.path / name).resolve().is_relative_to(self.path.resolve()):
                raise ValueError(f"an attachment cannot lie outside the output folder: {name}")
            write_atomically(self.path / name, base64.b64decode(data))
        if record.attachments:
            record.attachments, line = {}, None
        self._results.write(f"{line or to_line(record)}\n")
        self._results.flush()

    def keep_spare(self, records: Sequence[Record]) -> None:
        """Replace the results that the run keeps for a later resume, and does not report."""
        if records:
            write_records(self.path / SPARE_NAME, records)
        else:
            (self.path / SPARE_NAME).unlink(missing_ok=True)

    # After the run

    def rewrite(self, records: Sequence[Record]) -> None:
        """Replace the results file. Nothing can be appended after this."""
        self._close_results()
        write_records(self.path / FILE_NAME, records)

    def note_the_end(self) -> None:
        """Store the time in each snapshot of the project, so that a resume can tell which files this run created."""
        for path in self.path.glob(snapshot_path("*")):
            if snapshot := Snapshot.from_json(path.read_bytes()):
                write_atomically(path, dataclasses.replace(snapshot, ended=time.time()).to_json())

    def close(self) -> list[str]:
        """Close the results and update `latest`. Return what the user should still be told."""
        self._close_results()
        return update_latest(self.path) if self._results and self._is_default else []

    def discard_earlier_run(self, *, restore_sheets: bool = False) -> None:
        """Delete the results and reports that were set aside. The sheets of other suites can be put back."""
        self._earlier_run.discard()
        if restore_sheets:
            self._earlier_sheets.restore()

    def restore_earlier_run(self) -> None:
        """Put back all that was set aside, after a run that was about something else."""
        self._earlier_run.restore()
        self._earlier_sheets.restore()

    def release(self) -> None:
        """Let other runs use the folder."""
        self._close_results()
        if self._lock:
            self._lock.close()
        self._lock = None

    def _close_results(self) -> None:
        """Close the results file, if it is open."""
        with contextlib.suppress(OSError):  # `append` has raised it already
            if self._results:
                self._results.close()

    def _take_lock(self) -> bool:
        """Lock the folder. Return False if another run has it, or had it when this one first asked."""
        if self._is_default or self._lock or self._is_in_use:
            return not self._is_in_use
        import filelock

        file, self._lock = self.path / _LOCK_NAME, contextlib.ExitStack()
        for created in reversed([folder for folder in (self.path, *self.path.parents) if not folder.exists()]):
            self._lock.callback(_remove, created)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.enter_context(filelock.FileLock(file, timeout=0, thread_local=False))
            self._lock.callback(_remove, file)
        except filelock.Timeout:
            self._is_in_use = True
        except (OSError, NotImplementedError):  # the folder is read-only, or its file system has no locks
            _remove(file)
        return not self._is_in_use


def _remove(path: Path) -> None:
    """Delete a file or an empty folder, if that is possible."""
    with contextlib.suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
