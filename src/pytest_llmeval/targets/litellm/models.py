"""Look up a model in the table that litellm ships, without importing litellm."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

from .internals import table_entry

_DAYS_OF_NOTICE = 90


def entry_of(model: str) -> Mapping[str, Any]:
    """Return the table's entry for a model, which may have its provider in front. An unknown model's is empty."""
    provider, _, bare = model.partition("/")
    entry = table_entry(_base_of(model))
    if not entry and bare and str(table_entry(_base_of(bare)).get("litellm_provider")).startswith(provider):
        return table_entry(_base_of(bare))
    return entry


def retirement_warning(model: str) -> str | None:
    """Return a warning if the model has been retired, or soon will be."""
    entry = entry_of(model)
    try:
        date = datetime.date.fromisoformat(entry.get("deprecation_date", ""))
    except ValueError:
        return None
    days_left = (date - datetime.date.today()).days
    if days_left > _DAYS_OF_NOTICE:
        return None
    successor = f" Its successor is {entry['successor_model']}." if "successor_model" in entry else ""
    return (
        f"The model {model} {'was retired' if days_left < 0 else 'will be retired'} on {date}, according to litellm's "
        f"table of models.{successor} To choose another model, see docs/switching-models.md."
    )


def _base_of(model: str) -> str:
    """Return the name that a model is listed under: ft:BASE for a fine-tuned ft:BASE:owner:suffix:id."""
    return ":".join(model.split(":")[:2]) if model.startswith("ft:") else model
