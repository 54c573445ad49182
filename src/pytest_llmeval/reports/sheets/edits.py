"""Notices that a person has changed a results sheet, so that no later run drops what they typed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ...core.files import unused_backup_of, write_atomically
from ...core.places import as_argument, shown_path
from ...results.storage.earlier_run import WRITTEN, last_set_aside, set_aside
from ...results.storage.folder import DEFAULT_FOLDER
from ...tables.layout import file_digest

# Like WRITTEN, a hidden file beside the sheet. Each holds the digest that the sheet had then.
_REVIEWED = "reviewed"


def write_keeping_edits(path: Path, data: bytes, warnings: list[str]) -> None:
    """Write a results sheet. An earlier one that was edited is kept under another name, with a warning."""
    old = _sheet_before(path)
    if old and not _is_as_noted(path, WRITTEN, old):
        is_stored = _is_as_noted(path, _REVIEWED, old) or _is_as_noted(old, _REVIEWED)
        kept = set_aside(path) if old == path else old
        hint = "" if is_stored else f" {how_to_store(kept)}"
        warnings.append(_kept_in_words(path, kept.name) + hint)
    elif old and old != path:
        with contextlib.suppress(OSError):
            old.unlink()
    write_atomically(path, data)
    _note(path, WRITTEN, data)


def _sheet_before(path: Path) -> Path | None:
    """Return the earlier sheet at this path, which this run or one that died may have renamed at its start."""
    if path.is_file():
        return path
    return last_set_aside(path) if _stamp(path, WRITTEN).exists() else None


def left_in_the_last_run(folder: Path, name: Path) -> Iterator[str]:
    """Yield a warning if the previous run's sheet was edited and not stored.

    By default each run has its own folder, and `latest` has just moved on from the one before. Where `latest` is a
    copy and no link, it is about to be replaced, so an edited sheet in it is first copied into this run's folder.
    """
    if folder.parent.name != DEFAULT_FOLDER:
        return
    others = [other for other in folder.parent.iterdir() if other != folder and not other.is_symlink()]
    sheets = [other / name for other in others if (other / name).is_file() and _stamp(other / name, WRITTEN).exists()]
    times = {sheet: _stamp(sheet, WRITTEN).stat().st_mtime_ns for sheet in sheets}
    newest = max(times.values(), default=0)
    for sheet in sheets:
        if times[sheet] == newest and not (_is_as_noted(sheet, WRITTEN) or _is_as_noted(sheet, _REVIEWED)):
            if sheet == folder.with_name("latest") / name:
                write_atomically(kept := unused_backup_of(folder / name), sheet.read_bytes())
                yield _kept_in_words(sheet, shown_path(kept)) + f" {how_to_store(kept)}"
            else:
                yield f"{shown_path(sheet)} was edited after its run. {how_to_store(sheet)}"


def _kept_in_words(path: Path, kept: str) -> str:
    """Say that an edited sheet had to make way, and where it is now."""
    return f"{shown_path(path)} was edited after the last run. Your version is saved as {kept}."


def note_reviewed(path: Path, data: bytes) -> None:
    """Note that everything typed into this version of the sheet has been stored."""
    _note(path, _REVIEWED, data)


def how_to_store(path: Path) -> str:
    """Return the sentence that gives the command for storing a sheet's verdicts."""
    return f"To store the verdicts and notes that were typed there, run `llmeval review {as_argument(path)}`"


def _stamp(path: Path, event: str) -> Path:
    """Return the path of the hidden file that holds a sheet's digest at an event."""
    return path.with_name(f".{path.name}.{event}")


def _note(path: Path, event: str, data: bytes) -> None:
    """Store the sheet's digest for an event."""
    with contextlib.suppress(OSError):  # without the stamp, the sheet only counts as edited
        write_atomically(_stamp(path, event), file_digest(data).encode())


def _is_as_noted(path: Path, event: str, moved_to: Path | None = None) -> bool:
    """Tell whether the sheet is unchanged since an event."""
    try:
        return _stamp(path, event).read_bytes() == file_digest((moved_to or path).read_bytes()).encode()
    except OSError:
        return False
