"""Call any provider that litellm supports."""

from __future__ import annotations

import contextvars
import functools
import gc
import os
import re
import ssl
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from ...core.errors import CallError, Fault, MissingKey, SetupError
from ...core.garbage import collector_paused
from ...core.model.messages import Reply
from ...core.model.targets import TargetSetup, TargetType, note_sent
from ...core.secrets import variable_names
from ...core.text import shorten
from ...core.tools.reading import as_json_data
from ..openai import completions, direct
from ..transport import network
from ..transport.faults import connection_error, reported_error, status_error
from . import internals
from .models import retirement_warning
from .originals import corrected, without_preamble
from .prices import billed_cost, is_priced

# Left alone, importing litellm fetches tables from the network and loads any .env file it can find.
QUIET_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_MODE": "PRODUCTION",
}
_PYDANTIC_NOISE = r".*(`ReadOnly` qualifier|Pydantic serializer|protected namespace|attribute on the instance)"
_ADDRESS_VARIABLE = re.compile(r"_(API_BASE|BASE_URL|API_VERSION)$")
_MISSING_KEY = re.compile(r"(?i)missing .*(key|credentials)|api_key client option|no key is set|locate credentials")
# For some other providers, litellm leaves a file out of the request and says nothing.
_SEND_FILES = ("openai", "azure", "anthropic", "bedrock", "gemini", "vertex_ai", "openrouter")
_OLLAMA = "http://localhost:11434"
_originals: contextvars.ContextVar[list[object]] = contextvars.ContextVar("the provider's responses to this call")
_imported_by_us = False


def is_imported_by_user() -> bool:
    """Return whether other code imported litellm first. It may have given it callbacks, keys or mocks."""
    return "litellm" in sys.modules and not _imported_by_us


def _import_litellm() -> Any:
    """Import litellm, without its downloads, its `.env` file or its debug output."""
    global _imported_by_us
    is_first = "litellm" not in sys.modules
    _imported_by_us |= is_first
    for name, value in QUIET_IMPORT.items():
        os.environ.setdefault(name, value)
    with collector_paused():
        import litellm

        if is_first:
            gc.freeze()  # otherwise every later garbage collection scans all of litellm again
    litellm.suppress_debug_info = True
    return litellm


@functools.cache
def _warm_up() -> None:
    """Import litellm and make one mocked call.

    litellm builds its classes at the first call, and warns. In the background, -W error would make that an ERROR.
    """
    messages = [{"role": "user", "content": "Hello"}]
    _import_litellm().completion("openai/gpt-5.4-mini", messages, mock_response="Hello", **{"no-log": True})


def _addresses(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the variables that can send this model's calls to another server."""
    if "base_url" in settings:
        return {}
    return {name: os.environ.get(name, "") for name in _address_variables(settings["model"], variable_names())}


@functools.lru_cache(maxsize=64)
def _address_variables(model: str, names: tuple[str, ...]) -> list[str]:
    """Return those of the names that hold an address for this model's provider."""
    provider, slash, _ = model.upper().partition("/")
    prefixes = (provider.removesuffix("_CHAT"),) if slash else ("OPENAI", "ANTHROPIC")
    return [name for name in names if name.startswith(prefixes) and _ADDRESS_VARIABLE.search(name)]


class LiteLLMTarget(completions.ChatTarget):
    """A model that litellm calls."""

    def __init__(self, setup: TargetSetup) -> None:
        super().__init__(setup.settings)
        self._setup = setup
        self._options: dict[str, Any] = {"max_retries": 0, "num_retries": 0, "timeout": setup.timeout + 5}
        for ours, theirs in (("base_url", "api_base"), ("api_key", "api_key"), ("headers", "extra_headers")):
            if ours in setup.settings:
                self._options[theirs] = setup.settings[ours]

    async def open(self) -> None:
        """Import litellm, find the model's provider, and set up its key and network."""
        self._litellm = _import_litellm()
        given = self.params | self._options
        try:
            _, provider, _, address = self._litellm.get_llm_provider(self.model, api_base=given.get("api_base"))
        except self._litellm.BadRequestError:
            raise SetupError(
                f"`{self.model}` is neither a name under `targets:` nor a model that litellm knows. Put the provider "
                "in front of the name, as in openai/gpt-5.4-mini, or use local:, direct: or python:."
            ) from None
        self._is_openai = provider == "openai"
        if self._is_openai and not given.get("api_key"):
            self._options["api_key"] = self._openai_key(given.get("api_base"))
        if provider not in _SEND_FILES:
            self.accepts -= {"attachments"}
        if provider == "ollama":  # this route neither logs its responses nor has tools: it describes them in the prompt
            self.accepts -= {"tools"}
            self._options["client"] = internals.watched_client(_keep_body)
        self._use_network(address or (_OLLAMA if provider.startswith("ollama") else ""))

    async def complete(self, arguments: dict[str, Any]) -> Reply:
        """Make one call through litellm and read its reply."""
        # pytest drops litellm's own filters after each item, and its models are built lazily.
        warnings.filterwarnings("ignore", _PYDANTIC_NOISE, module="pydantic|litellm")
        originals: list[object] = [None]
        _originals.set(originals)

        def keep_original(details: Mapping[str, Any]) -> None:
            originals.append(details.get("original_response"))
            if body := (details.get("additional_args") or {}).get("complete_input_dict"):
                note_sent(as_json_data(body))

        try:
            response = await self._litellm.acompletion(**arguments | self._options, logger_fn=keep_original)
        except Exception as error:  # noqa: BLE001  (its exceptions share no base class)
            raise self._translate(error) from None
        completion = response.model_dump(warnings=False)
        reply = completions.read_completion(completion, self.model, self._cost(response, completion))
        return corrected(without_preamble(reply, completion), originals[-1], self.model)

    def how_to_accept(self, need: str) -> str:
        """Return the fix for attachments, or for tools on `ollama/`."""
        if need == "attachments":
            return f"With litellm, files can be sent only to {', '.join(_SEND_FILES)}. Try `direct:`."
        return f"Write ollama_chat/{self.model.partition('/')[2]} in place of {self.model}."

    async def close(self) -> None:
        """Close litellm's connections."""
        if client := self._options.get("client"):
            await client.close()
        await self._litellm.close_litellm_async_clients()

    def _cost(self, response: Any, completion: Mapping[str, Any]) -> float | None:
        """Return the cost of a call, or None if the model has no price."""
        # Before 1.109, litellm ignores what a gateway says it billed.
        if self._is_openai and (billed := billed_cost(completion)) is not None:
            return billed
        cost = internals.cost_of(response)
        return cost if cost or is_priced(self._setup.settings) else None

    def _openai_key(self, chosen: str | None) -> str:
        """Return the key for an OpenAI-style server. The environment's key goes only to the environment's address."""
        address = direct.base_url({"base_url": chosen})
        key = direct.environments_key(address)
        if direct.is_usual(address):
            key = self._litellm.api_key or key
        if address == direct.OPENAI and not key and not chosen and not self._litellm.api_base:
            raise MissingKey("no API key. Set OPENAI_API_KEY, or `api_key` in the target's settings.")
        return key or "none"  # the client wants one even for a server that needs none

    def _use_network(self, address: str) -> None:
        """Give litellm the proxies and the certificates that the light clients use."""
        network.learn_proxy_passwords(self._setup.secrets)
        for url in (address, *_addresses(self._setup.settings).values()):
            network.exempt_from_proxy(url)
        context = internals.shared_tls_context()
        if isinstance(context, ssl.SSLContext):
            network.add_trusted_roots(context)

    def _translate(self, error: Exception) -> CallError | MissingKey:
        """Turn one of litellm's exceptions into ours.

        litellm calls most failures an InternalServerError, so the cause decides.
        """
        causes = list(_causes(error))
        by_class = {base.__name__: cause for cause in causes for base in type(cause).__mro__}
        for cause in reversed(causes):
            if type(cause).__name__.endswith("HTTPStatusError"):
                response = cause.response  # type: ignore[attr-defined]
                return status_error(response.status_code, response.text, response.headers)
        if "ClientHttpProxyError" in by_class:
            return connection_error(by_class["ClientHttpProxyError"], connected=False)
        if "ClientConnectorError" in by_class:
            return connection_error(causes[-1], connected=False)
        if by_class.keys() & {"TimeoutError", "TimeoutException"}:
            return CallError("the call timed out.", Fault.TIMEOUT)
        if by_class.keys() & {"ClientError", "TransportError", "ConnectionError"}:
            return connection_error(causes[-1], connected=True)
        if reported := _error_in_body(causes[-1]):
            return reported_error(reported)
        if _MISSING_KEY.search(str(error)):
            keys = " and ".join(self._litellm.validate_environment(self.model)["missing_keys"])
            return MissingKey(f"no API key. Set {keys or 'the key that the provider asks for'}.")
        status = getattr(error, "status_code", 500)
        if status in (401, 429):
            return status_error(status, str(error), getattr(error, "litellm_response_headers", None) or {})
        return CallError(f"litellm could not make the call or read its response: {shorten(str(error), 400)}")


async def _keep_body(response: Any) -> None:
    """Keep a response's raw body for the call that it answers."""
    _originals.get([]).append(await response.aread())


def _error_in_body(cause: Any) -> dict[str, Any] | None:
    """Return the `error` that a response with the status 200 held, if litellm raised this exception for one."""
    is_from_body = type(cause) is Exception or type(cause).__name__ == "OpenRouterException"
    if is_from_body and hasattr(cause, "status_code"):
        return {"code": cause.status_code, "message": getattr(cause, "message", "")}
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an exception and each of its causes, outermost first."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


LITELLM = TargetType(
    "litellm",
    LiteLLMTarget,
    completions.API_SETTINGS,
    required=("model",),
    shorthand="model",
    stable=True,
    vars_named=lambda settings: (),
    identity=_addresses,
    priced=is_priced,
    warning=retirement_warning,
    preload=lambda model, folder: _warm_up(),
    cheap_to_open=True,
)
