"""Every provider that litellm knows."""

from __future__ import annotations

import functools
import gc
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import CallError, Fault, SetupError
from ..core.messages import Reply, Request
from ..core.targets import Target, TargetSetup, TargetType
from ..core.text import shorten
from . import completions
from .direct import OPENAI
from .faults import connection_error, status_error
from .prices import is_priced

# Left alone, importing litellm fetches tables from the network and loads any .env file it can find.
_QUIET_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_MODE": "PRODUCTION",
}
_PYDANTIC_NOISE = r".*(`ReadOnly` qualifier|Pydantic serializer|protected namespace|attribute on the instance)"
_ADDRESS_VARIABLE = re.compile(r"_(API_BASE|BASE_URL|API_VERSION)$")
_MISSING_KEY = re.compile(r"(?i)missing .*(key|credentials)|api_key client option|no key is set|locate credentials")


def _import_litellm() -> Any:
    is_first = "litellm" not in sys.modules
    for name, value in _QUIET_IMPORT.items():
        os.environ.setdefault(name, value)
    was_collecting = gc.isenabled()
    gc.disable()  # the import makes millions of objects that all stay; scanning them costs seconds
    try:
        import litellm
    finally:
        if is_first:
            gc.freeze()
        if was_collecting:
            gc.enable()
    litellm.suppress_debug_info = True
    return litellm


@functools.cache
def _warm_up() -> None:
    """litellm builds its classes at the first call, and warns. In the background, -W error would make that an ERROR."""
    messages = [{"role": "user", "content": "Hello"}]
    _import_litellm().completion("openai/gpt-4o-mini", messages, mock_response="Hello", **{"no-log": True})


def _addresses(settings: Mapping[str, Any]) -> dict[str, str]:
    """The variables that can send this model's calls to another server."""
    provider, slash, _ = settings["model"].upper().partition("/")
    prefixes = (provider.removesuffix("_CHAT"),) if slash else ("OPENAI", "ANTHROPIC")
    if "base_url" in settings:
        return {}
    return {k: os.environ.get(k, "") for k in os.environ if k.startswith(prefixes) and _ADDRESS_VARIABLE.search(k)}


class LiteLLMTarget(Target):
    accepts = completions.EVERYTHING

    def __init__(self, setup: TargetSetup) -> None:
        self._setup = setup
        self._model: str = setup.settings["model"]
        self._params = completions.checked_params(setup.settings)
        self._params |= {"max_retries": 0, "num_retries": 0, "timeout": setup.timeout + 5}
        for ours, theirs in (("base_url", "api_base"), ("api_key", "api_key"), ("headers", "extra_headers")):
            if ours in setup.settings:
                self._params[theirs] = setup.settings[ours]

    async def open(self) -> None:
        self._litellm = _import_litellm()
        try:
            _, provider, *_ = self._litellm.get_llm_provider(self._model, api_base=self._params.get("api_base"))
        except self._litellm.BadRequestError:
            raise SetupError(
                f"`{self._model}` is neither a name under `targets:` nor a model that litellm knows. "
                "Put the provider in front, as in openai/gpt-4o-mini, or use local:, direct: or python:."
            ) from None
        if provider == "openai" and not self._params.get("api_key"):
            self._params["api_key"] = self._openai_key()

    def _openai_key(self) -> str:
        """As for `direct`, the environment's key goes only to the environment's address."""
        usual = _addresses({"model": self._model})
        chosen = self._params.get("api_base", "").rstrip("/")
        is_usual = not chosen or chosen in [address.rstrip("/") for address in usual.values() or [OPENAI]]
        key = (self._litellm.api_key or os.environ.get("OPENAI_API_KEY")) if is_usual else None
        if not (key or chosen or usual):
            raise SetupError("no API key. Set OPENAI_API_KEY, or `api_key` in the target's settings.")
        return key or "none"  # the client wants one even for a server that needs none

    async def send(self, request: Request) -> Reply:
        arguments = completions.completion_arguments(self._model, self._params, request)
        # pytest drops litellm's own filters after each item, and its models are built lazily.
        warnings.filterwarnings("ignore", _PYDANTIC_NOISE, module="pydantic|litellm")
        try:
            response = await self._litellm.acompletion(**arguments)
        except Exception as error:  # noqa: BLE001  (its exceptions share no base class)
            raise self._translate(error) from None
        cost = response._hidden_params.get("response_cost")
        if not cost and not is_priced(self._setup.settings):
            cost = None
        return completions.read_completion(response.model_dump(warnings=False), cost)

    async def close(self) -> None:
        await self._litellm.close_litellm_async_clients()

    def _translate(self, error: Exception) -> CallError:
        """litellm calls most failures an InternalServerError, so the cause decides."""
        causes = list(_causes(error))
        names = {base.__name__ for cause in causes for base in type(cause).__mro__}
        for cause in reversed(causes):
            if type(cause).__name__.endswith("HTTPStatusError"):
                response = cause.response  # type: ignore[attr-defined]
                return status_error(response.status_code, response.text, response.headers)
        if refusal := next((cause for cause in causes if type(cause).__name__ == "ClientHttpProxyError"), None):
            return connection_error(refusal, connected=False)
        if "ClientConnectorError" in names:
            return connection_error(causes[-1], connected=False)
        if names & {"TimeoutError", "TimeoutException"}:
            return CallError("the call timed out.", Fault.TIMEOUT)
        if names & {"ClientError", "TransportError", "ConnectionError"}:
            return connection_error(causes[-1], connected=True)
        if _MISSING_KEY.search(str(error)):
            keys = " and ".join(self._litellm.validate_environment(self._model)["missing_keys"])
            return CallError(f"no API key. Set {keys or 'the key that the provider asks for'}.", Fault.FATAL)
        status = getattr(error, "status_code", 500)
        if status in (401, 429):
            return status_error(status, str(error), getattr(error, "litellm_response_headers", None) or {})
        return CallError(f"litellm could not make the call or read its response: {shorten(str(error), 400)}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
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
    preload=lambda model, folder: _warm_up(),
)
