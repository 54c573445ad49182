"""Provide the built-in prompts, or the files in the user's prompts/ folder that replace them."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import shown_path
from ..core.text import nearest

_CLASSES_FORMAT = (
    'Start your reply with one line: "Answers:", then the class of each test example, in order and separated by '
    'commas. You may then leave a line empty and explain after "Reasoning:".'
)
_GRIDS_FORMAT = (
    'Start your reply with "Answers:", then the output grid of each test input, in order, each as a JSON list of '
    'rows. You may then leave a line empty and explain after "Reasoning:".'
)
_GRIDS = "A grid is a list of rows, and each digit in it is a colour. One rule turns every input grid into its output."

FOR_CLASSES = {
    "system_prompt": "You are a careful classifier. You answer for every example, and keep to the format asked for.",
    "prompt": f"Work out the classes from the labelled examples, then classify the test examples.\n{_CLASSES_FORMAT}",
    "i3_train_prompt": (
        "Study the labelled examples. Write a guide that lets someone tell the classes apart: name each class, and "
        'say what sets it apart from the others.\nStart your reply with "Classification Prompt:".'
    ),
    "i3_test_prompt": f"Classify the test examples, with the guide and the labelled examples below.\n{_CLASSES_FORMAT}",
}
FOR_GRIDS = {
    "system_prompt": "You solve grid puzzles. You always give an answer, and keep to the format asked for.",
    "prompt": f"{_GRIDS} Find the rule from the solved examples, then apply it to each test input.\n{_GRIDS_FORMAT}",
    "i3_train_prompt": (
        f"{_GRIDS} Study the solved examples, and state the rule so exactly that someone could apply it to a new "
        'grid.\nStart your reply with "Classification Prompt:".'
    ),
    "i3_test_prompt": f"{_GRIDS} Apply the rule below to each test input.\n{_GRIDS_FORMAT}",
}


_OF_ANY_TASK = ("context_prompt", "i3_context_prompt", "i3_classification_prompt")


def read_text(path: Path, *, strip: bool = True) -> str:
    """Read a text file that is UTF-8, or UTF-16 with a byte-order mark."""
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise SetupError(f"{shown_path(path)} is not UTF-8 text. Save it again as UTF-8.") from None
    return text.strip() if strip else text


class Prompts:
    """The prompts of one task. Each file is read once, so that all models of a run get the same prompts."""

    def __init__(self, folder: Path, task: str, defaults: Mapping[str, str]) -> None:
        self.folder, self._task, self._defaults = folder, task, defaults
        self._texts: dict[str, str | None] = {}
        for name in defaults:
            self.of_task(name)

    def of_task(self, name: str) -> str:
        """Return the text of `<task>_<name>.txt`, or else the built-in prompt."""
        text = self._read(f"{self._task}_{name}")
        if text is None and name not in self._defaults:
            raise SetupError(f"{shown_path(self.path(f'{self._task}_{name}'))} does not exist.")
        return self._defaults[name] if text is None else text

    def optional(self, name: str) -> str:
        """Return the text of `<name>.txt`, or an empty text if there is no such file."""
        return self._read(name) or ""

    def path(self, name: str) -> Path:
        """Return the path of the prompt file with this name."""
        return self.folder / f"{name}.txt"

    def near_misses(self, tasks: Iterable[str]) -> Iterator[str]:
        """Yield a warning for each misnamed prompt file, which would silently leave the built-in prompt in use."""
        own = [*(f"{self._task}_{name}" for name in self._defaults), *_OF_ANY_TASK]
        known = {*own, *self._texts, *(f"{task}_{name}" for task in tasks for name in self._defaults)}
        for path in sorted(self.folder.glob("[!.]*")):
            stem = path.name.removesuffix(".txt")
            if stem in known or ".previous" in stem or ".trained" in stem:
                continue
            if meant := f"{self._task}_{stem}" if stem in self._defaults else nearest(stem, own, cutoff=0.85):
                yield f"{shown_path(path)} is not used, because no prompt has that name. Did you mean {meant}.txt?"

    def _read(self, name: str) -> str | None:
        """Return the text of a prompt file, or None if there is none."""
        if name not in self._texts:
            # In data folders of the i3 test suite, some prompt files have no extension.
            found = next((path for path in (self.path(name), self.folder / name) if path.is_file()), None)
            self._texts[name] = read_text(found) if found else None
        return self._texts[name]
