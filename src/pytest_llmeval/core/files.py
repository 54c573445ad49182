"""Writing files so that a crash leaves the old one or the new one, never half of either."""

from __future__ import annotations

import itertools
import os
from pathlib import Path


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def ignore_in_git(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")


def unused_backup_of(path: Path) -> Path:
    """`name.previous.ext`, or with the first number that is free."""
    names = (f"{path.stem}.previous{f'.{n}' if n > 1 else ''}{path.suffix}" for n in itertools.count(1))
    return next(backup for name in names if not (backup := path.with_name(name)).exists())
