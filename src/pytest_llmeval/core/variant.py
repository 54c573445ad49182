"""An entry under `variants:`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .places import Place


@dataclass(frozen=True, slots=True)
class Variant:
    """One way to ask a suite's cases. It runs on each model, and each pair is a column in the results."""

    name: str
    place: Place
    defaults: Mapping[str, Any]  # the `system` and `prompt` that it puts in place of the suite's
    params: Mapping[str, Any]  # these go over the model's own


def column_name(model: str, variant: Variant | None) -> str:
    return "-".join(filter(None, (model, variant.name if variant else "")))
