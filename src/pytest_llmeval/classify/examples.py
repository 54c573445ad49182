"""The plain values of an experiment."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..core.messages import Image
from ..core.text import digest, normalise

Parts = tuple[str | Image, ...]


@dataclass(frozen=True)
class Example:
    """One thing to classify, with its true label."""

    id: str  # unique and stable. It is never sent
    label: str
    content: str | Path  # a text, or an image file

    @functools.cached_property
    def digest(self) -> str:
        """The same for two copies of one text or file."""
        if isinstance(self.content, str):
            return digest(normalise(self.content), 16)
        with self.content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Problem:
    """Test examples, and the labelled ones that teach them. A set of classes is one, and so is each ARC task."""

    id: str
    train: tuple[Example, ...]
    test: tuple[Example, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """The label that a model gave an example."""

    label: str | None
    trouble: str = ""  # why there is no label
