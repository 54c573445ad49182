"""Compute the cost of a call from the price table that litellm ships."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping
from typing import Any

from .models import entry_of

_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def billed_cost(completion: Mapping[str, Any]) -> float | None:
    """Return the cost that some gateways add to OpenAI's `usage`."""
    billed = (completion.get("usage") or {}).get("cost")
    return float(billed) if isinstance(billed, int | float) and math.isfinite(billed) and billed >= 0 else None


def cost_of(model: str, completion: Mapping[str, Any]) -> float | None:
    """Return a completion's cost in US dollars, or None if it is unknown.

    The server's own figure comes first, then the price of the model that answered, then that of the model asked for.
    """
    if (billed := billed_cost(completion)) is not None:
        return billed
    usage = completion.get("usage") or {}
    prices = _prices(str(completion.get("model") or model))
    if prices.get("litellm_provider") != "openai":
        prices = _prices(model)
    read, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if not prices or read is None or written is None:
        return None
    # Some servers leave the reasoning tokens out of the completion's.
    written = max(written, (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)

    def rate(name: str, otherwise: float = 0.0) -> float:
        return _rate(prices, name, read, completion.get("service_tier"), otherwise)

    details = usage.get("prompt_tokens_details") or {}
    from_cache, into_cache = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    per_input = rate("input_cost_per_token")
    region = prices.get("provider_specific_entry", {}).get(usage.get("inference_geo"), 1)  # Anthropic's surcharge
    return float(region) * float(
        (read - from_cache - into_cache) * per_input
        + from_cache * rate("cache_read_input_token_cost", per_input)
        + into_cache * rate("cache_creation_input_token_cost", per_input)
        + written * rate("output_cost_per_token")
    )


def is_priced(settings: Mapping[str, Any]) -> bool:
    """Return whether the table has a price for the target's model."""
    return bool(_prices(settings["model"]))


def _rate(prices: Mapping[str, Any], name: str, read: int, tier: str | None, otherwise: float) -> float:
    """Return the price of one token of this kind.

    A long prompt and a service tier such as flex each have their own rates, under longer names.
    """
    length = next((suffix for suffix, least in prices["long_prompts"] if read > least), "")
    for candidate in (f"{name}{length}_{tier}", f"{name}{length}", f"{name}_{tier}", name):
        if candidate in prices:
            return float(prices[candidate])
    return otherwise


@functools.cache
def _prices(model: str) -> Mapping[str, Any]:
    """Return a model's entry in the table, or an empty one if it has no price."""
    entry = entry_of(model)
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return {}
    steps = [(match[1], int(match[2]) * 1000) for match in map(_LONG_PROMPT.fullmatch, entry) if match]
    return {**entry, "long_prompts": sorted(steps, key=lambda step: -step[1])}
