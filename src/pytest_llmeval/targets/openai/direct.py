"""Call the OpenAI chat protocol with aiohttp, for OpenAI, vLLM, Ollama, llama.cpp and gateways."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...core.errors import MissingKey
from ...core.model.messages import Reply
from ...core.model.targets import TargetSetup, TargetType
from ..litellm.models import retirement_warning
from ..litellm.prices import cost_of, is_priced
from ..transport.client import HttpClient, merged_headers
from . import completions

OPENAI = "https://api.openai.com/v1"
ADDRESS_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")  # the first that is set decides


def base_url(settings: Mapping[str, Any]) -> str:
    """Return the server's address: from the settings, else from the environment, else OpenAI's."""
    return str(settings.get("base_url") or _usual_addresses()[0]).rstrip("/")


def environments_key(address: str) -> str | None:
    """Return OPENAI_API_KEY if this is the environment's address. No other server gets to see that key."""
    return os.environ.get("OPENAI_API_KEY") if is_usual(address) else None


def is_usual(address: str) -> bool:
    """Return whether the environment's key is meant for this address."""
    return address.rstrip("/") in _usual_addresses()


def _usual_addresses() -> list[str]:
    """Return the addresses that the environment names, or else OpenAI's."""
    return [address.rstrip("/") for address in map(os.environ.get, ADDRESS_VARIABLES) if address] or [OPENAI]


class DirectTarget(completions.ChatTarget):
    """A server that speaks the OpenAI chat protocol, called without litellm."""

    follows_redirects = False

    def __init__(self, setup: TargetSetup) -> None:
        super().__init__(setup.settings)
        address = base_url(setup.settings)
        base = urlsplit(address)
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        key = setup.settings.get("api_key") or environments_key(address)
        if address == OPENAI and not key:
            raise MissingKey("no API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none.")
        self._headers = merged_headers(self._standard_headers(key), setup.settings.get("headers", {}))
        self._http = HttpClient(self._url, setup.secrets)

    async def complete(self, arguments: dict[str, Any]) -> Reply:
        """Post one chat completion request and read its reply."""
        response = await self._http.fetch(
            "POST", self._url, json=arguments, headers=self._headers, allow_redirects=self.follows_redirects
        )
        try:
            completion = json.loads(response.text)
            cost = cost_of(self.model, completion)
        except (ValueError, AttributeError, TypeError):
            raise completions.not_a_completion(response.text) from None
        return completions.read_completion(completion, self.model, cost)

    async def close(self) -> None:
        """Close the connections."""
        await self._http.close()

    def _standard_headers(self, key: str | None) -> dict[str, str]:
        """Return the headers that are sent unless the settings replace them."""
        return {"Authorization": f"Bearer {key.strip()}"} if key else {}


DIRECT = TargetType(
    "direct",
    DirectTarget,
    completions.API_SETTINGS,
    required=("model",),
    shorthand="model",
    stable=True,
    vars_named=lambda settings: (),
    identity=base_url,
    priced=is_priced,
    warning=retirement_warning,
    cheap_to_open=True,
)
