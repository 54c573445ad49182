"""Write files so that a crash leaves the old version or the new one, and never a partial file."""

from __future__ import annotations

import itertools
import os
import tempfile
from pathlib import Path

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write a file through a temporary one, and make its folder if needed.

    The cache does this for every reply, so it makes few system calls and no Path.
    """
    temporary = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")  # noqa: PTH118, PTH120
    try:
        descriptor = os.open(temporary, _NEW_FILE, mode)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(temporary, _NEW_FILE, mode)
    try:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)
        os.replace(temporary, path)  # noqa: PTH105
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def why_unwritable(folder: Path) -> str | None:
    """Return why no file can be written in the folder, or None if one can.

    The folder need not exist yet, and nothing is left behind.
    """
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        return error.strerror or str(error)
    return None


def ignore_in_git(folder: Path) -> None:
    """Make the folder, with a .gitignore that hides it from git."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")


def unused_backup_of(path: Path) -> Path:
    """Return a free name for a backup: `name.previous.ext`, with a number if that is taken."""
    names = (f"{path.stem}.previous{f'.{n}' if n > 1 else ''}{path.suffix}" for n in itertools.count(1))
    return next(backup for name in names if not (backup := path.with_name(name)).exists())
