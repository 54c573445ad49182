"""A model that is named with no client: the light one where it would send what litellm sends, and else litellm.

Only what is known to be the same takes the light client. tests/targets/test_auto.py holds the two together.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from ..core.model.messages import Reply, Request
from ..core.model.targets import TargetSetup, TargetType
from ..core.secrets import variable_names
from .litellm.internals import has_table, table_entry
from .litellm.target import LITELLM, QUIET_IMPORT
from .openai import direct
from .openai.direct import DIRECT, DirectTarget

_PLAIN_MODEL = re.compile(r"gpt-(3\.5|4)(?!.*(audio|search|realtime))")
_REASONING_MODEL = re.compile(r"(o\d|gpt-[56])(?!.*(chat|search))")
_BEFORE_RESPONSES_API = re.compile(r"o\d|gpt-5(\.[1-3])?(-|$)")  # later ones may need that API for tools
# litellm treats a name by what it resembles, also one that is not in its table.
_FAMILIAR_NAME = re.compile(r"(?i)gpt|(^|/)o\d|ft:|responses/|openai/|latest|claude|codex|davinci|babbage")

_ANY_MODEL = {"max_tokens", "max_completion_tokens", "seed", "response_format"}
_SAMPLING = {"temperature", "top_p", "stop", "presence_penalty", "frequency_penalty", "logit_bias"}
_TOOL_USE = {"tool_choice", "parallel_tool_calls"}
_MOST_STOPS = 4  # litellm drops the rest
_REWRITTEN_IN_TOOLS = re.compile(r'"(pattern|patternProperties|cache_control|prompt_cache_breakpoint)":')
_PLAIN_SCHEMA = {"type", "properties", "required", "additionalProperties", "description", "title", "$defs", "$schema"}

_CLIENT_VARIABLE = re.compile(r"LITELLM|AIOHTTP_T|^(EXPERIMENTAL_)?OPENAI_|^SSL_")
_UNDERSTOOD_VARIABLE = re.compile(
    r"OPENAI_(API_KEY|BASE_URL|API_BASE|ORGANIZATION|ORG_ID|PROJECT_ID|API_VERSION|API_TYPE|ADMIN_KEY|\w*MODEL\w*)"
    r"|SSL_(CERT_FILE|CERT_DIR|VERIFY)"
)


def client_for(settings: Mapping[str, Any], request: Request | None) -> TargetType:
    """Once litellm is imported it may have been given callbacks, keys or mocks, so from then on it makes the calls."""
    if request and request.params:
        settings = {**settings, "params": {**settings.get("params", {}), **request.params}}
    if "litellm" in sys.modules or not _is_plain_request(settings, request.tools if request else ()):
        return LITELLM
    if not _is_plain_address(direct.base_url(settings)) or not _is_plain_environment():
        return LITELLM
    return _LIGHT


class _LightTarget(DirectTarget):
    """`direct`, with the few habits of litellm that show in a request."""

    follows_redirects = True

    def __init__(self, setup: TargetSetup) -> None:
        model = setup.settings["model"].removeprefix("openai/")
        super().__init__(dataclasses.replace(setup, settings={**setup.settings, "model": model}))
        self._takes_system = not re.match(r"o\d", model) or table_entry(model).get("supports_system_messages")

    async def complete(self, arguments: dict[str, Any]) -> Reply:
        messages = [dict(message) for message in arguments["messages"]]
        for message in messages:
            if message["content"] is None:
                del message["content"]
            if message["role"] == "system" and not self._takes_system:
                message["role"] = "user"
        return await super().complete({**arguments, "messages": messages})

    def _standard_headers(self, key: str | None) -> dict[str, str]:
        headers = super()._standard_headers(key or "none")
        if organization := os.environ.get("OPENAI_ORGANIZATION") or os.environ.get("OPENAI_ORG_ID"):
            headers["OpenAI-Organization"] = organization
        if project := os.environ.get("OPENAI_PROJECT_ID"):
            headers["OpenAI-Project"] = project
        return headers


def _is_plain_request(settings: Mapping[str, Any], tools: Sequence[Mapping[str, Any]]) -> bool:
    params = settings.get("params", {})
    known = _known_params(settings["model"])
    if known is None or not params.keys() <= known or None in params.values():
        return False
    if isinstance(params.get("stop"), list) and len(params["stop"]) > _MOST_STOPS:
        return False
    if "reasoning_effort" in params and (params["reasoning_effort"] not in ("low", "medium", "high")):
        return False
    if params.keys() >= {"reasoning_effort", "temperature"} or params.keys() >= {"max_tokens", "max_completion_tokens"}:
        return False
    return not tools or (_takes_tools(settings["model"].removeprefix("openai/")) and all(map(_is_plain_tool, tools)))


@functools.cache
def _known_params(name: str) -> set[str] | None:
    """The parameters that litellm passes on as they are. None if the model itself needs litellm."""
    model = name.removeprefix("openai/")
    if "/" in name and model == name:
        return None
    entry = table_entry(model)
    if not entry:  # a server's own model
        is_plain = model != name and has_table() and not _FAMILIAR_NAME.search(model) and not table_entry(name)
        return _ANY_MODEL | _SAMPLING | _TOOL_USE if is_plain else None
    if (entry.get("litellm_provider"), entry.get("mode")) != ("openai", "chat"):
        return None
    known = _ANY_MODEL | {"user"}
    if not entry.get("supports_response_schema"):
        known.remove("response_format")
    if _PLAIN_MODEL.match(model):
        return known | _SAMPLING | _TOOL_USE
    if not _REASONING_MODEL.match(model):
        return None
    levels = [entry.get(f"supports_{level}_reasoning_effort") for level in ("low", "medium", "high")]
    if "reasoning_effort_levels" not in entry and False not in levels:
        known.add("reasoning_effort")
    if entry.get("default_reasoning_effort") == "none" and entry.get("supports_none_reasoning_effort"):
        known.add("temperature")
    return known


def _takes_tools(model: str) -> bool:
    if not _REASONING_MODEL.match(model):
        return True
    return bool(_BEFORE_RESPONSES_API.match(model) and table_entry(model).get("supports_function_calling"))


def _is_plain_tool(tool: Mapping[str, Any]) -> bool:
    if tool.keys() != {"type", "function"} or tool["type"] != "function" or not isinstance(tool["function"], Mapping):
        return False
    schema = tool["function"].get("parameters") or {}
    return set(schema) <= _PLAIN_SCHEMA and not _REWRITTEN_IN_TOOLS.search(json.dumps(tool, default=str))


def _is_plain_address(address: str) -> bool:
    """OpenAI's regional hosts have prices of their own."""
    parts = urlsplit(address)
    return not (parts.query or "@" in parts.netloc or parts.netloc.endswith(".api.openai.com"))


def _is_plain_environment() -> bool:
    for name in _unknown_variables(variable_names()):
        value = os.environ.get(name, "").lower()
        if name.lower() == "all_proxy":
            if value.startswith("socks"):
                return False
        elif value and value != QUIET_IMPORT.get(name, "").lower():
            return False
    return True


@functools.lru_cache(maxsize=4)
def _unknown_variables(names: tuple[str, ...]) -> list[str]:
    """Those that may change what litellm does."""
    read = (name for name in names if _CLIENT_VARIABLE.search(name) or name.lower() == "all_proxy")
    return [name for name in read if not _UNDERSTOOD_VARIABLE.fullmatch(name)]


_LIGHT = dataclasses.replace(DIRECT, build=_LightTarget)
AUTO = dataclasses.replace(LITELLM, name="auto", shorthand=None, client_for=client_for, cached_as=LITELLM.name)
