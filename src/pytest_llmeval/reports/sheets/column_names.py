"""The headers of the columns that a results sheet has for each model."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...core.cells import cell_text
from ...tables.layout import OUTPUT


def label_of(model: str, models: Collection[str]) -> str:
    """The verdicts on `column:HKChat Output` are HKChat's, unless HKChat itself is asked too."""
    short = model.removeprefix("column:").removesuffix(f" {OUTPUT}")
    return short if model.startswith("column:") and short not in models else model


def named(model: str, kind: str) -> str:
    return " ".join(cell_text(f"{model} {kind}").split())


def plain(header: str) -> str:
    """Finer than `header_key`, because gpt-4.1 and gpt-41 would be two models."""
    return re.sub(r"[\s_]+", "", header).casefold()
