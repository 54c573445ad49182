"""Convert promptfoo's providers to targets that send the same requests."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...core.places import Place
from .scripts import NAME, AdapterModule, python_file
from .source import FILE, SCRIPT, Fields, Findings, NotImported, matching_files, read_data, with_files_read

# Services that speak OpenAI's chat protocol, with their addresses. Each key is in a variable such as GROQ_API_KEY.
_COMPATIBLE = {
    "deepseek": "https://api.deepseek.com/v1",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "togetherai": "https://api.together.xyz/v1",
    "xai": "https://api.x.ai/v1",
}
# promptfoo has clients of its own for these, and here litellm makes the request.
_BY_LITELLM = {
    "ollama:chat": "ollama_chat",
    "ollama:completion": "ollama",
    "ollama": "ollama",
    "google": "gemini",
    "vertex:chat": "vertex_ai",
    "vertex": "vertex_ai",
    "bedrock": "bedrock",
    "cohere": "cohere",
    "azure:chat": "azure",
    "azureopenai:chat": "azure",
}
_NO_CHAT = re.compile(r":(assistant|image|video|embeddings?|realtime|moderation|transcription|live|agents?|codex.*):")
_PARAMS = (
    *("temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "seed", "stop", "stop_sequences"),
    *("presence_penalty", "frequency_penalty", "response_format", "reasoning_effort", "verbosity", "thinking"),
    *("service_tier", "user", "random_seed", "safe_prompt", "num_ctx"),
)
_LITELLM_NAMES = {"num_predict": "max_tokens", "maxOutputTokens": "max_tokens", "topP": "top_p", "topK": "top_k"}
_HARMLESS = ("showThinking", "maxRetries", "apiKeyRequired", "cost", "inputCost", "outputCost", "timeout", "stream")
_ONLY_FOR_HTTP = ("url", "method", "body", "transformResponse")
_NOT_OPENAI_PARAMS = ("top_k", "stop_sequences", "thinking", "random_seed", "safe_prompt", "num_ctx")
_RULES_BY_MODEL = ("groq", "xai")  # promptfoo has lists of their models, which change too often to copy
_REASONS = re.compile(r"(^|/|ft:)(o[134]|gpt-[5-9])")
_CLAUDE_WITH_FIXED_SAMPLING = re.compile(r"claude-(opus-4-[78]|mythos|[a-z]+-([5-9]|[1-9]\d)\b)")
_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_SECRET = re.compile(r"(?i)(^key|api.?key|token|secret|password|authorization|cookie)$")


@dataclass(slots=True)
class Provider:
    """One of the config's providers, as a target."""

    id: str
    label: str | None
    place: Place
    kind: str  # chat, claude, http or python
    settings: dict[str, Any]  # of the target; for `http`, promptfoo's own until the cases are known
    prompts: list[str] | None = None  # the only ones that it is asked
    name: str = field(default="", compare=False)


class Providers:
    """Converts the providers of one config, graders included."""

    def __init__(self, folder: Path, module: AdapterModule, findings: Findings) -> None:
        self._folder, self._module, self._findings = folder, module, findings
        self.notes: dict[str, None] = {}

    def read(self, entry: Any, place: Place) -> list[Provider]:
        """Return the providers that one entry describes, or that its file lists."""
        if isinstance(entry, str) and re.fullmatch(r"file://.*\.(ya?ml|json)", entry):
            listed = Fields({"all": read_data(matching_files(self._folder, entry)[0])}, place)
            return [provider for item in listed.entries("all") for provider in self.read(*item)]
        if isinstance(entry, str):
            entry = Fields({"id": entry}, place)
        elif "id" not in entry:
            ((name, written),) = entry.items()
            entry = Fields({**written, "id": name, "label": written.get("label") or written.get("id")}, place)
        for key in entry.keys() - {"id", "label", "config", "prompts", "delay"}:
            self._findings.add(entry.place_of(key), f"a provider's `{key}` has no equal here.")
        config = entry.get("config") or Fields({}, place)
        kind, settings = self._target(entry["id"], config)
        if entry.get("delay"):
            settings["requests_per_minute"] = 60_000 / entry["delay"]
        return [Provider(entry["id"], entry.get("label"), place, kind, settings, entry.get("prompts"))]

    def _target(self, name: str, config: Fields) -> tuple[str, dict[str, Any]]:
        """Return the kind of a provider, and the settings of its target."""
        if name == "echo":
            return "python", {"type": "python", "function": self._module.reference("echo")}
        if re.fullmatch("https?(://.*)?", name):
            return "http", {"type": "http", "config": Fields(self._safe({"url": name, **config}, "bot"), config.place)}
        if name.startswith((FILE, "python:")) and SCRIPT.fullmatch(name):
            path, function = python_file(name, self._folder, "call_api")
            options = {"id": name, "config": self._safe(with_files_read(config, self._folder), path.stem)}
            definition = f"{NAME} = provider({self._module.relative(path)!r}, {function!r}, {options!r})"
            return "python", {"type": "python", "function": self._module.define("provider", definition)}
        service, _, rest = name.partition(":")
        if rest and not _NO_CHAT.search(name) and "claude-agent" not in name and "claude-code" not in name:
            if (service == "openai" and not rest.startswith("completion:")) or service in _COMPATIBLE:
                return "chat", self._openai(service, rest, config)
            if service == "anthropic":
                return "claude", self._anthropic(re.sub("^(messages|chat):", "", rest), config)
            if prefix := next((prefix for prefix in _BY_LITELLM if name.startswith(f"{prefix}:")), None):
                self.notes[f"`{name}` is called through litellm, whose request can differ from promptfoo's."] = None
                model = f"{_BY_LITELLM[prefix]}/{name[len(prefix) + 1 :]}"
                return "chat", {"type": "litellm", "model": model, **self._connection(service, config, {})}
        raise NotImported(f"the provider `{name}` has no equal here. Describe your bot under `targets:`.")

    def _openai(self, service: str, rest: str, config: Fields) -> dict[str, Any]:
        """Return the settings for OpenAI's chat protocol, with promptfoo's defaults written out."""
        model = re.sub("^(chat|responses):", "", rest)
        if service == "openai" and re.match(r"responses:|gpt-(5\.[6-9]|[6-9])", rest):
            self.notes[f"`{model}` is called in the chat protocol. promptfoo used the Responses API for it."] = None
        if service in _RULES_BY_MODEL:
            self.notes[f"`{model}` gets its settings as written. promptfoo changes them for some models."] = None
        settings = self._connection(service, config, _defaults(service, config), _ignored(service, model))
        if service in _COMPATIBLE:
            variable = "TOGETHER" if service == "togetherai" else service.upper()
            settings = {"base_url": _COMPATIBLE[service], "api_key": f"${{{variable}_API_KEY}}"} | settings
        elif "base_url" in settings and "api_key" not in settings and not _is_local(settings["base_url"]):
            settings["api_key"] = "${OPENAI_API_KEY}"
        return {"type": "direct", "model": model, **settings}

    def _anthropic(self, model: str, config: Fields) -> dict[str, Any]:
        """Return the settings for Anthropic's Messages API, with promptfoo's defaults written out."""
        thinks = config.get("thinking", {}).get("type", "disabled") != "disabled"
        ignored = ["temperature"] if thinks or "top_p" in config else []
        if _CLAUDE_WITH_FIXED_SAMPLING.search(model):
            ignored = ["temperature", "top_p", "top_k"]
        defaults = {"temperature": 0, "max_tokens": 2048 if thinks else 1024}
        settings = self._connection("anthropic", config, defaults, ignored)
        if "stop_sequences" in settings["params"]:
            settings["params"]["stop"] = settings["params"].pop("stop_sequences")
        return {"type": "auto", "model": f"anthropic/{model}", **settings}

    def _connection(
        self, service: str, config: Fields, defaults: dict[str, Any], ignored: list[str] | None = None
    ) -> dict[str, Any]:
        """Return a model's address, key, headers and parameters. `ignored` are those that promptfoo does not send."""
        settings: dict[str, Any] = {}
        params, passed = dict(defaults), {}
        is_local = _is_local(config.get("apiBaseUrl", ""))
        for key, value in (config if is_local else self._safe(config, service)).items():
            value = _with_variables(value)
            if key in _ONLY_FOR_HTTP:
                self.notes[f"{config.place_of(key)}: `{key}` is left out. promptfoo ignores it for a model."] = None
            elif "{{" in repr(value):
                self._findings.add(config.place_of(key), f"a template in the provider's `{key}` is not filled in.")
            elif key in ("apiBaseUrl", "apiHost"):
                host_only = f"https://{value}" + ("" if service.startswith("azure") else "/v1")
                settings["base_url"] = host_only if key == "apiHost" else value
            elif key in ("apiKey", "apiKeyEnvar"):
                settings |= {"api_key": value if key == "apiKey" else f"${{{value}}}"} if value else {}
            elif key == "headers":
                settings[key] = {name: str(text) for name, text in value.items()}
            elif key in ("passthrough", "extra_body"):
                passed = dict(value)
            elif key in _PARAMS or key in _LITELLM_NAMES:
                params[_LITELLM_NAMES.get(key, key)] = with_files_read(value, self._folder)
            elif key not in (*_HARMLESS, "omitDefaults"):
                self._findings.add(config.place_of(key), f"the provider's setting `{key}` is not carried over.")
        params = {key: value for key, value in params.items() if key not in (ignored or ())} | passed
        return settings | ({"params": params} if params else {})

    def _safe(self, value: Any, owner: str, key: str = "") -> Any:
        """Replace each credential that is written in the config with a variable, since a suite gets committed."""
        if isinstance(value, dict):
            return {name: self._safe(item, owner, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._safe(item, owner, key) for item in value]
        value = _with_variables(value)
        if not (isinstance(value, str) and value and _SECRET.search(key)) or "${" in value or "{{" in value:
            return value
        variable = re.sub(r"\W+", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", f"{owner}_{key}")).upper()
        self.notes[f"The config's `{key}` is not copied into the suite. Set {variable} to its value."] = None
        return f"${{{variable}}}"


def _defaults(service: str, config: Fields) -> dict[str, Any]:
    """Return the parameters that promptfoo adds to a request in OpenAI's chat protocol."""
    if service == "mistral":
        return {"top_p": 1, "max_tokens": 1024}
    if config.get("omitDefaults"):
        return {}
    has_no_limit = service == "deepseek" or (service in _RULES_BY_MODEL and "max_completion_tokens" in config)
    return {"temperature": 0} | ({} if has_no_limit else {"max_tokens": 1024})


def _ignored(service: str, model: str) -> list[str]:
    """Return the parameters that promptfoo leaves out of such a request, even if the config sets them."""
    if service in _RULES_BY_MODEL:
        return list(_NOT_OPENAI_PARAMS)
    ignored = [] if service in ("mistral", "togetherai") else list(_NOT_OPENAI_PARAMS)
    ignored += [] if re.search("gpt-[5-9]", model) else ["verbosity"]
    if _REASONS.search(model):
        return [*ignored, "max_tokens", "temperature"]
    takes_effort = service == "deepseek" or "gpt-oss" in model
    return [*ignored, "max_completion_tokens", *(() if takes_effort else ["reasoning_effort"])]


def _with_variables(value: Any) -> Any:
    """Write each `{{env.NAME}}` as `${NAME}`."""
    if isinstance(value, dict):
        return {key: _with_variables(item) for key, item in value.items()}
    return _ENVIRONMENT.sub(r"${\1}", value) if isinstance(value, str) else value


def _is_local(address: str) -> bool:
    """Return whether a server is on this machine, where a key is only a formality."""
    return urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
