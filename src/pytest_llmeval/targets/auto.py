"""Choose the client for a model that is named without one: a light client if it supports the settings, else litellm."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any

from ..core.model.targets import TargetSetup, TargetType
from .anthropic import target as anthropic
from .litellm.models import entry_of
from .litellm.target import LITELLM, QUIET_IMPORT, is_imported_by_user
from .openai import direct

_OPENAI_PARAMS = {
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "stop", "seed", "response_format", "user"),
    *("presence_penalty", "frequency_penalty", "logit_bias", "reasoning_effort", "tool_choice", "parallel_tool_calls"),
}
# Settings for litellm or a provider's SDK, which a light client would ignore.
_UNSUPPORTED_VARIABLE = re.compile(r"LITELLM_|SSL_CERTIFICATE|(OPENAI|ANTHROPIC)_(CUSTOM_HEADERS|FEDERATION)")
# A login in the address, or one of OpenAI's regional hosts, which have prices of their own.
_UNSUPPORTED_ADDRESS = re.compile(r"@|\.api\.openai\.com")


def client_for(settings: Mapping[str, Any], has_tools: bool) -> TargetType:
    """Return the type of client for a target with these settings."""
    if is_imported_by_user() or any(_UNSUPPORTED_VARIABLE.match(name) for name in os.environ.keys() - QUIET_IMPORT):
        return LITELLM
    model, params = settings["model"], settings.get("params", {})
    entry = entry_of(model)
    provider = model.partition("/")[0] if "/" in model else entry.get("litellm_provider")
    if provider == "anthropic" and params.keys() <= anthropic.PARAMS:
        return LITELLM if _UNSUPPORTED_ADDRESS.search(anthropic.base_url(settings)) else anthropic.ANTHROPIC
    if provider == "openai" and params.keys() <= _OPENAI_PARAMS and not _needs_responses_api(settings, has_tools):
        return LITELLM if _UNSUPPORTED_ADDRESS.search(direct.base_url(settings)) else _OPENAI
    return LITELLM


def _needs_responses_api(settings: Mapping[str, Any], has_tools: bool) -> bool:
    """Return whether OpenAI's chat protocol cannot serve this model. It refuses tools to a model that is thinking."""
    entry = entry_of(settings["model"])
    effort = settings.get("params", {}).get("reasoning_effort") or entry.get("default_reasoning_effort")
    if "/responses/" in settings["model"] or entry.get("mode", "chat") != "chat" or isinstance(effort, Mapping):
        return True
    return has_tools and bool(entry.get("supports_reasoning")) and effort != "none"


class _OpenAITarget(direct.DirectTarget):
    """`direct`, under litellm's name for the model and with the variables that OpenAI's SDK reads."""

    follows_redirects = True

    def __init__(self, setup: TargetSetup) -> None:
        model = setup.settings["model"].removeprefix("openai/")
        super().__init__(dataclasses.replace(setup, settings={**setup.settings, "model": model}))

    def _standard_headers(self, key: str | None) -> dict[str, str]:
        """Return the headers for the key, the organisation and the project."""
        headers = super()._standard_headers(key or "none")
        if organization := os.environ.get("OPENAI_ORGANIZATION") or os.environ.get("OPENAI_ORG_ID"):
            headers["OpenAI-Organization"] = organization
        if project := os.environ.get("OPENAI_PROJECT_ID"):
            headers["OpenAI-Project"] = project
        return headers


_OPENAI = dataclasses.replace(direct.DIRECT, build=_OpenAITarget)
AUTO = dataclasses.replace(LITELLM, name="auto", shorthand=None, client_for=client_for, cached_as=LITELLM.name)
