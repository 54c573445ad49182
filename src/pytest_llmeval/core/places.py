"""Where something stands in the user's files."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Place:
    """A spot in one of the user's files, for a message to name."""

    path: Path
    sheet: str | None = None
    row: int | None = None  # as a spreadsheet program numbers it
    line: int | None = None

    def __str__(self) -> str:
        return describe_place(shown_path(self.path), self.sheet, self.row, self.line)

    @property
    def within_file(self) -> str:
        """Return the row or the line, without the file's name."""
        return f"row {self.row}" if self.row else f"line {self.line}"


def describe_place(file: str, sheet: str | None, row: int | None, line: int | None) -> str:
    """Format a place for a message, as in `eval_a.xlsx, sheet 'Shop', row 3`."""
    text = f"{file}:{line}" if line else file
    if sheet:
        text += f", sheet {sheet!r}"
    return f"{text}, row {row}" if row else text


def shown_command(words: Iterable[str]) -> str:
    """Return a command line that can be pasted into this platform's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def shown_path(path: Path) -> str:
    """Return the path relative to the current folder if it is inside, and otherwise whole."""
    try:
        return path.relative_to(Path.cwd()).as_posix()
    except ValueError:
        return str(path)


def as_argument(path: Path) -> str:
    """Return a path as it is typed in a command."""
    return shown_command([shown_path(path)])


@functools.lru_cache(maxsize=256)
def relative_path(path: Path, folder: Path) -> str:
    """Return the path relative to a folder, with forward slashes so that it reads the same on every machine."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def find_rootdir(suites: Collection[str], near: Iterable[Path] = (), given: Path | None = None) -> Path | None:
    """Return the folder that a run's suite paths start in, or None if no suite is found.

    It is the given folder, or else the working directory, a folder above it, or a folder above one of `near`.
    """
    here = Path.cwd()
    folders = [given] if given else [here, *here.parents, *(folder for path in near for folder in path.parents)]
    return next((folder for folder in folders if any((folder / suite).exists() for suite in suites)), None)
