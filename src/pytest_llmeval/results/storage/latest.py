"""`llmeval-out/latest`: a link to the newest run, or a copy of it where links cannot be made, as on Windows."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from ...core.places import shown_path
from .earlier_run import set_run_aside


def link_latest(folder: Path) -> None:
    """Point `latest` at a run's folder, if a link can be made."""
    latest = folder.with_name("latest")
    with contextlib.suppress(OSError):
        if latest.is_symlink():
            latest.unlink()  # Windows cannot replace a link to a folder
        else:  # a copy, whose sheets stay for now: this run may have been given one of them
            set_run_aside(latest)
        latest.symlink_to(folder.name, target_is_directory=True)


def update_latest(folder: Path) -> list[str]:
    """Make sure that `latest` shows a finished run. Return a warning if it cannot."""
    latest = folder.with_name("latest")
    if latest.resolve() == folder.resolve():
        return []
    try:
        _replace(latest, folder)
    except OSError as error:  # a sheet there may be open in Excel
        if not latest.is_symlink():
            set_run_aside(latest)
        cause = f"{shown_path(latest)} could not be replaced: {error.strerror or error}"
        return [f"{cause}. This run is in {shown_path(folder)}."]
    return []


def _replace(latest: Path, folder: Path) -> None:
    """Replace `latest` with a link or a copy. A copy in which someone has saved their work is kept."""
    if latest.is_symlink():  # of a run that started later, or one that cannot be removed
        latest.unlink()
        link_latest(folder)
        if latest.is_symlink():
            return
    stamp = latest / ".copied"
    if latest.exists():
        files = [path for path in latest.rglob("*") if path.is_file()]
        if stamp.exists() and all(path.stat().st_mtime <= stamp.stat().st_mtime for path in files):
            shutil.rmtree(latest)
        else:
            latest.rename(folder.with_name(f"edited-before-{folder.name}"))
    shutil.copytree(folder, latest)
    stamp.touch()
