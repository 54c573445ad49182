"""Where calls in OpenAI's protocol go, and with which key. Both clients follow this."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

OPENAI = "https://api.openai.com/v1"
ADDRESS_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")  # the first that is set decides


def base_url(settings: Mapping[str, Any]) -> str:
    return str(settings.get("base_url") or _usual_addresses()[0]).rstrip("/")


def environments_key(address: str) -> str | None:
    """The environment's key belongs to the environment's address, so no other server gets to see it."""
    return os.environ.get("OPENAI_API_KEY") if is_usual(address) else None


def is_usual(address: str) -> bool:
    return address.rstrip("/") in _usual_addresses()


def _usual_addresses() -> list[str]:
    return [address.rstrip("/") for address in map(os.environ.get, ADDRESS_VARIABLES) if address] or [OPENAI]
