"""The OpenAI chat protocol on aiohttp: OpenAI, vLLM, Ollama, llama.cpp and gateways, without litellm."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ..core.errors import SetupError
from ..core.messages import Reply, Request
from ..core.targets import Target, TargetSetup, TargetType
from . import completions
from .prices import cost_of, is_priced
from .wire import Wire

OPENAI = "https://api.openai.com/v1"


def _base_url(settings: Mapping[str, Any]) -> str:
    return str(settings.get("base_url") or os.environ.get("OPENAI_BASE_URL") or OPENAI).rstrip("/")


class DirectTarget(Target):
    accepts = completions.EVERYTHING

    def __init__(self, setup: TargetSetup) -> None:
        settings = setup.settings
        self._model: str = settings["model"]
        self._params = completions.checked_params(settings)
        base = urlsplit(_base_url(settings))
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        is_openai = _base_url(settings) == OPENAI
        # OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else.
        self._limit_name = "max_completion_tokens" if is_openai else "max_tokens"
        key = settings.get("api_key")
        # The environment's key belongs to the environment's address, so no other server gets to see it.
        if not key and _base_url(settings) == _base_url({}):
            key = os.environ.get("OPENAI_API_KEY")
        if is_openai and not key:
            raise SetupError("no API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none.")
        self._headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._headers |= settings.get("headers", {})
        self._wire = Wire(self._url, setup.secrets)

    async def send(self, request: Request) -> Reply:
        arguments = completions.completion_arguments(self._model, self._params, request, self._limit_name)
        response = await self._wire.fetch("POST", self._url, json=arguments, headers=self._headers)
        try:
            completion = json.loads(response.text)
            cost = cost_of(self._model, completion.get("usage") or {})
        except (ValueError, AttributeError, TypeError):
            raise completions.not_a_completion(response.text) from None
        return completions.read_completion(completion, cost)

    async def close(self) -> None:
        await self._wire.close()


DIRECT = TargetType(
    "direct",
    DirectTarget,
    completions.API_SETTINGS,
    required=("model",),
    shorthand="model",
    stable=True,
    vars_named=lambda settings: (),
    identity=_base_url,
    priced=is_priced,
)
