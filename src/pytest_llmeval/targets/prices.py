"""Prices from the table that litellm ships, read without importing litellm."""

from __future__ import annotations

import functools
import importlib.util
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def cost_of(model: str, usage: Mapping[str, Any]) -> float | None:
    price, read, written = _price(model), usage.get("prompt_tokens"), usage.get("completion_tokens")
    if price is None or read is None or written is None:
        return None
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    per_input, per_cached_input, per_output = price
    return float((read - cached) * per_input + cached * per_cached_input + written * per_output)


def is_priced(settings: Mapping[str, Any]) -> bool:
    return _price(settings["model"]) is not None


@functools.cache
def _price(model: str) -> tuple[float, float, float] | None:
    table = _table()
    provider, _, bare = model.partition("/")
    entry = table.get(model)
    if entry is None and str(table.get(bare, {}).get("litellm_provider")).startswith(provider):
        entry = table[bare]
    if not entry or "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    per_input = entry["input_cost_per_token"]
    return per_input, entry.get("cache_read_input_token_cost", per_input), entry["output_cost_per_token"]


@functools.cache
def _table() -> Mapping[str, Mapping[str, Any]]:
    spec = importlib.util.find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return json.loads(path.read_bytes()) if path.exists() else {}
