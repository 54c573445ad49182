"""The light client: the OpenAI chat protocol on aiohttp, for OpenAI, vLLM, Ollama, llama.cpp and gateways."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ..core.errors import MissingKey
from ..core.messages import Reply
from ..core.targets import TargetSetup, TargetType
from . import completions, openai_account
from .prices import cost_of, is_priced
from .wire import Wire


class DirectTarget(completions.ChatTarget):
    """A server that speaks the OpenAI chat protocol, called without litellm."""

    follows_redirects = False

    def __init__(self, setup: TargetSetup) -> None:
        super().__init__(setup.settings)
        address = openai_account.base_url(setup.settings)
        base = urlsplit(address)
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        key = setup.settings.get("api_key") or openai_account.environments_key(address)
        if address == openai_account.OPENAI and not key:
            raise MissingKey("no API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none.")
        headers = self._standard_headers(key)
        own: Mapping[str, str] = setup.settings.get("headers", {})
        replaced = {name.lower() for name in own}
        self._headers = {name: value for name, value in headers.items() if name.lower() not in replaced} | dict(own)
        self._wire = Wire(self._url, setup.secrets)

    async def complete(self, arguments: dict[str, Any]) -> Reply:
        response = await self._wire.fetch(
            "POST", self._url, json=arguments, headers=self._headers, allow_redirects=self.follows_redirects
        )
        try:
            completion = json.loads(response.text)
            cost = cost_of(self.model, completion)
        except (ValueError, AttributeError, TypeError):
            raise completions.not_a_completion(response.text) from None
        return completions.read_completion(completion, cost)

    async def close(self) -> None:
        await self._wire.close()

    def _standard_headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key.strip()}"} if key else {}


DIRECT = TargetType(
    "direct",
    DirectTarget,
    completions.API_SETTINGS,
    required=("model",),
    shorthand="model",
    stable=True,
    vars_named=lambda settings: (),
    identity=openai_account.base_url,
    priced=is_priced,
)
