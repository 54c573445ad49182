"""Define the plain values of an experiment: its settings under `classify:`, and its examples."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.model.messages import Image
from ..core.places import shown_path
from ..core.text import digest, normalise


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The settings of an experiment: its data, and how the examples are chosen."""

    folder: Path  # the folder of the file that contains the settings
    base_data_path: Path
    data: Path | None = None
    encoding: str | None = None  # the encoding of `data`, set beside `classify` or in llmeval.yaml
    columns: Mapping[str, str] = field(default_factory=dict)
    classes: Sequence[str] = ()
    select_train_examples: str = "random"
    num_train_examples: int = 3
    num_test_examples: int | None = None
    batch_size: int = 8
    max_output_tokens: int | None = None
    max_image_size: int = 768
    attempts: int = 1
    seed: int = 0
    reuse_classification_prompt: bool = False

    @classmethod
    def of(cls, written: Mapping[str, Any], folder: Path) -> Settings:
        """Build the settings from the keys under `classify:`, which already fit the schema."""
        given = {f.name: written[f.name] for f in dataclasses.fields(cls) if f.name in written}
        base = given["base_data_path"] = (folder / written.get("base_data_path", ".")).resolve()
        if not base.is_dir():
            raise SetupError(
                f"`base_data_path` is {shown_path(base)}, which is not a folder. The path is relative to this file."
            )
        if "data" in written:
            found = next((home / written["data"] for home in (folder, base) if (home / written["data"]).exists()), None)
            if found is None:
                raise SetupError(
                    f"`data` is {written['data']}, which was not found in this file's folder or in `base_data_path`."
                )
            given["data"] = found.resolve()
        return cls(folder=folder, **given)

    def __str__(self) -> str:
        values = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name != "folder"}
        shown = {name: shown_path(value) if isinstance(value, Path) else value for name, value in values.items()}
        return "\n".join(f"{name}: {value}" for name, value in shown.items() if value not in (None, (), {}))


Parts = tuple[str | Image, ...]


@dataclass(frozen=True)
class Example:
    """One thing to classify, with its true label."""

    id: str  # unique and stable. It is never sent
    label: str
    content: str | Path  # a text, or an image file

    @functools.cached_property
    def digest(self) -> str:
        """Return a digest that is the same for two copies of one text or file."""
        if isinstance(self.content, str):
            return digest(normalise(self.content), 16)
        with self.content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Problem:
    """Test examples with their training examples. A set of classes is one problem, and so is each ARC puzzle."""

    id: str
    train: tuple[Example, ...]
    test: tuple[Example, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """The label that a model gave an example."""

    label: str | None
    trouble: str = ""  # why there is no label
