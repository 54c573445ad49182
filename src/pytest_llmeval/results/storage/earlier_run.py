"""Renames an earlier run's files, so that they are not mistaken for those of a new run that crashed."""

from __future__ import annotations

import contextlib
import glob
import re
from collections.abc import Collection
from pathlib import Path

from ...core.files import unused_backup_of, write_atomically

SPARE_NAME = "results.spare.jsonl"  # results that a run holds for --llm-resume, and does not report
WRITTEN = "written"  # ends the name of the hidden file that a run leaves beside each results sheet
# Other tools use these names too, so ours are known by how they start.
_OUR_FILES = {
    "results.jsonl": rb'\{"format": \d+, |\Z',
    SPARE_NAME: rb'\{"format": \d+, |\Z',
    "report.html": rb"(?s).* LLM tests</title>",
    "summary.md": rb"## \S+ LLM tests: ",
}


class EarlierRun:
    """The results and reports that a folder held, now under other names."""

    def __init__(self, kept: dict[Path, Path]) -> None:
        self.kept = kept  # where each file now is, by where it was

    def hand_on(self, folder: Path) -> None:
        """Copy the results into the spare file, so that a run which resumes its own folder finds them there."""
        backups = [self.kept[path] for path in (folder / SPARE_NAME, folder / "results.jsonl") if path in self.kept]
        with contextlib.suppress(OSError):
            if lines := b"".join(data[: data.rfind(b"\n") + 1] for data in map(Path.read_bytes, backups)):
                write_atomically(folder / SPARE_NAME, lines)

    def restore(self) -> None:
        """Give the files their names back, unless a new file has the name."""
        for path, backup in self.kept.items():
            with contextlib.suppress(OSError):
                if not path.exists():
                    backup.rename(path)

    def discard(self) -> None:
        """Delete the files."""
        for backup in self.kept.values():
            with contextlib.suppress(OSError):
                backup.unlink()


def set_run_aside(folder: Path) -> EarlierRun:
    """Rename a folder's results and reports. Do it before a run starts, as `kill -9` leaves no time later."""
    kept = {}
    for path in map(folder.joinpath, _OUR_FILES):
        with contextlib.suppress(OSError):
            if _is_ours(path):
                kept[path] = set_aside(path)
    return EarlierRun(kept)


def set_sheets_aside(folder: Path, inputs: Collection[Path]) -> EarlierRun:
    """Rename the results sheets, except the run's inputs. Never discard them: people type into them."""
    kept = {}
    for stamp in (*folder.glob(f".*.{WRITTEN}"), *folder.glob(f"*/.*.{WRITTEN}")):
        sheet = stamp.with_name(stamp.stem[1:])
        is_another_runs = sheet.parent != folder and any(sheet.parent.glob("results*.jsonl"))
        if not is_another_runs and sheet.resolve() not in inputs:
            with contextlib.suppress(OSError):
                kept[sheet] = set_aside(sheet)
    return EarlierRun(kept)


def last_set_aside(path: Path) -> Path | None:
    """Return the newest renamed copy of a file, if there is one."""
    backups = path.parent.glob(f"{glob.escape(path.stem)}.previous*{path.suffix}")
    return max(backups, key=lambda backup: backup.stat().st_mtime_ns, default=None)


def set_aside(path: Path) -> Path:
    """Rename a file to a free backup name, and return that."""
    return path.rename(unused_backup_of(path))


def foreign_files(folder: Path) -> list[Path]:
    """Return the files that have the name of one of ours, but are another tool's."""
    return [path for path in map(folder.joinpath, _OUR_FILES) if path.is_file() and not _is_ours(path)]


def _is_ours(path: Path) -> bool:
    """Tell by its start whether a file is one that we wrote."""
    with path.open("rb") as file:
        return bool(re.match(_OUR_FILES[path.name], file.read(1000)))
