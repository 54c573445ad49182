"""Load images for classification, from one folder for each class."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import shown_path
from ..core.text import plural
from .examples import Example
from .tasks import Task

# This includes formats that cannot be read, so that such images give an error instead of being left out.
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif"}
_SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "__pycache__"}


class ImageTask(Task):
    """Classification of the images in a folder."""

    name = "image_classification"

    @property
    def _folder(self) -> Path:
        """Return the folder that holds a folder for each class."""
        return self.settings.data or self.settings.base_data_path / "images"

    @property
    def training_list(self) -> Path:
        """Return the path of the file that lists the training images."""
        return self._folder / "training_images_list.txt"

    def examples(self) -> Iterator[Example]:
        """Yield an example for each image, labelled with the name of its folder."""
        if self._folder.is_file():
            raise SetupError(
                f"{shown_path(self._folder)} is a file, but the task {self.name} needs a folder. For a sheet of "
                "texts, set `task_strategy: text_classification`."
            )
        if not self._folder.is_dir():
            raise SetupError(
                f"there is no folder {shown_path(self._folder)}. Set `base_data_path` to the folder that contains "
                "images/. Inside images/, make one folder for each class."
            )
        others: list[Path] = []
        for folder in sorted(
            path for path in self._folder.iterdir() if path.is_dir() and not _is_system_file(path.name)
        ):
            files = [path for path in sorted(folder.rglob("*")) if self._is_data_file(path)]
            images = [path for path in files if path.suffix.lower() in _SUFFIXES]
            others += [path for path in files if path.suffix.lower() not in _SUFFIXES]
            if not images and folder.name in (self.settings.classes or [folder.name]):
                raise SetupError(
                    f"the class folder {shown_path(folder)} has no images. Add some, or remove the folder."
                )
            for path in images:
                # macOS may store a name decomposed, and the split must be the same everywhere.
                name = unicodedata.normalize("NFC", path.relative_to(self._folder).as_posix())
                yield Example(name, name.partition("/")[0], path)
        if others:
            names = shown_path(others[0]) + (", ..." if len(others) > 1 else "")
            self.warnings.append(f"ignored {plural(len(others), 'file')} with no image extension: {names}")

    def _is_data_file(self, path: Path) -> bool:
        """Return whether the path is one of the user's files, and not a folder or a system file."""
        return not path.is_dir() and not any(map(_is_system_file, path.relative_to(self._folder).parts))


def _is_system_file(name: str) -> bool:
    """Return whether an operating system or a tool made the file or folder of this name."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES
