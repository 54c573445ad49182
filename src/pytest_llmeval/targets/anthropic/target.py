"""Call Anthropic's Messages API with aiohttp."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...core.errors import MissingKey
from ...core.model.messages import Reply, Request
from ...core.model.targets import Target, TargetSetup, TargetType
from ..litellm.models import entry_of
from ..transport.client import HttpClient, merged_headers
from . import messages

ANTHROPIC_API = "https://api.anthropic.com"
PARAMS = {"max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k", "stop", "thinking", "output_config"}
_UNLISTED_MODELS_LIMIT = 32_000  # tokens; the API requires a limit and has no default


def base_url(settings: Mapping[str, Any]) -> str:
    """Return the server's address: from the settings, else from the environment, else Anthropic's."""
    given = (settings.get("base_url"), os.environ.get("ANTHROPIC_API_BASE"), os.environ.get("ANTHROPIC_BASE_URL"))
    return str(next(filter(None, given), ANTHROPIC_API)).rstrip("/")


class AnthropicTarget(Target):
    """A model behind Anthropic's Messages API, called without litellm."""

    accepts = frozenset({"system", "history", "images", "attachments", "tools", "params"})

    def __init__(self, setup: TargetSetup) -> None:
        self._model: str = setup.settings["model"].removeprefix("anthropic/")
        self._params: Mapping[str, Any] = setup.settings.get("params", {})
        self._limit: int = entry_of(setup.settings["model"]).get("max_output_tokens", _UNLISTED_MODELS_LIMIT)
        base = urlsplit(base_url(setup.settings))
        path = base.path.removesuffix("/messages").removesuffix("/v1")
        self._url = base._replace(path=f"{path}/v1/messages").geturl()
        standard = {"anthropic-version": "2023-06-01", **_credentials(setup.settings)}
        self._headers = merged_headers(standard, setup.settings.get("headers", {}))
        self._http = HttpClient(self._url, setup.secrets)

    async def send(self, request: Request) -> Reply:
        """Post one request and read its reply."""
        body = messages.request_body(self._model, self._params, request, self._limit)
        response = await self._http.fetch("POST", self._url, json=body, headers=self._headers)
        return messages.read_response(response.text, self._model)

    async def close(self) -> None:
        """Close the connections."""
        await self._http.close()


def _credentials(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the header that carries the key. Only Anthropic's own server is sure to need one."""
    if key := settings.get("api_key") or os.environ.get("ANTHROPIC_API_KEY"):
        return {"x-api-key": key.strip()}
    if token := os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        return {"Authorization": f"Bearer {token.strip()}"}
    if base_url(settings) == ANTHROPIC_API and not settings.get("headers"):
        raise MissingKey("no API key. Set ANTHROPIC_API_KEY, or `api_key` in the target's settings.")
    return {}


ANTHROPIC = TargetType("anthropic", AnthropicTarget)
