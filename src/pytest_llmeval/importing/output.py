"""Write what an import has made, and overwrite nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import shown_path


@dataclass(slots=True)
class Imported:
    """The files of a new suite, and what the user must know about them."""

    files: dict[Path, bytes]  # the suite is the first
    lines: list[str] = field(default_factory=list)
    is_whole: bool = True

    def write(self) -> None:
        """Write all of the files, or none if one of them exists."""
        for path in self.files:
            if path.exists() or path.is_symlink():
                raise SetupError(f"{shown_path(path)} exists already. Move it, or choose another name with --out.")
        for path, data in self.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(data)
