"""Compute a target's settings for one mode, expand `${NAME}` in them, and find their secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..core.errors import CallError, MissingKey
from ..core.model.cases import EVERY_MODEL
from ..core.model.targets import TargetSpec, TargetType
from ..core.registry import is_built_in
from ..core.secrets import Secrets, map_strings
from ..core.text import normalise, suggest


def mode_for(target: TargetSpec, written: Mapping[str, str]) -> str | None:
    """Return the mode that a row chooses for this target.

    The target's own cell comes first, then the shared `Mode` cell, then what `mode_from` makes of another target's
    mode.
    """
    own, shared = _look_up(written, target.name), written.get(EVERY_MODEL)
    rules = target.settings.get("mode_from", {})
    # With `mode_from`, a shared mode that this target lacks is the other target's.
    mode = own or (shared if shared and (not rules or known_mode(target, shared)) else None)
    for other, table in rules.items():
        theirs = _look_up(written, other) or shared
        mode = mode or _look_up(table, theirs or EVERY_MODEL) or table.get(EVERY_MODEL)
    return mode and (known_mode(target, mode) or mode)


def _look_up(table: Mapping[str, str], name: str) -> str | None:
    """Return the value under this name, ignoring case and spacing."""
    return next((value for key, value in table.items() if normalise(key) == normalise(name)), None)


OWN_CODE = ("function", "target")  # the settings that name or hold the user's code
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
CREDENTIAL = re.compile(
    r"(?i)(^|[_-])(api[_-]?key|(access|secret|subscription)[_-]key(_id)?|(access|auth|api|ad|session|bearer)[_-]token"
    r"|secret|password|credentials)$|^token$"
)
MAYBE_CREDENTIAL_HEADER = re.compile(r"(?i)auth|cookie|(key|token|secret|password|signature)$")
_PUBLIC_HEADERS = ("accept", "content-", "user-agent", "origin", "referer", "connection", "cache-control")


def known_mode(spec: TargetSpec, mode: str) -> str | None:
    """Return the mode as the target's settings spell it, or None if they lack it."""
    return next((name for name in spec.settings.get("modes", ()) if normalise(name) == normalise(mode)), None)


def for_mode(spec: TargetSpec, kind: TargetType, mode: str | None) -> Mapping[str, Any]:
    """Return the target's settings with the mode's own settings laid over them."""
    if kind.own_modes:
        return spec.settings
    settings = dict(spec.settings)
    modes = settings.pop("modes", {})
    if mode is None:
        return settings
    if mode not in modes:
        raise CallError(f"the mode `{mode}` is not listed under this target's `modes:`. {suggest(mode, modes)}")
    return _merged(settings, modes[mode])


def _merged(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two nested mappings. The overlay wins."""
    merged = dict(base)
    for key, value in overlay.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both else value
    return merged


def expanded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with each `${NAME}` replaced. Raise MissingKey if one is not set."""

    def value_of(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise MissingKey(f"the environment variable {match[1]} is not set, but the target's settings use it.")
        return os.environ[match[1]]

    return {key: map_strings(value, lambda text: VARIABLE.sub(value_of, text)) for key, value in settings.items()}


def warning(spec: TargetSpec, kind: TargetType, mode: str | None) -> str | None:
    """Return what the run should say about the target's model, such as that it will be retired."""
    if not kind.warning:
        return None
    model = for_mode(spec, kind, mode).get("model", "")
    return kind.warning(VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), model))


def environment(spec: TargetSpec, kind: TargetType) -> str:
    """Return a text that changes whenever a variable that the target uses changes.

    A fixture can change such a variable between two tests.
    """
    names = (*VARIABLE.findall(repr(spec.settings)), "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
    values = [os.environ.get(name) for name in names]
    return repr((values, kind.identity(spec.settings) if kind.identity else None))


def learn_secrets(name: str, settings: Mapping[str, Any], secrets: Secrets) -> None:
    """Add the credentials in a target's settings and in the environment to `secrets`."""
    secrets.add_environment()  # a fixture may have set a key since the run began
    _learn(name, settings, secrets)
    _learn_gateways(secrets)


def _learn_gateways(secrets: Secrets) -> None:
    """Add the credentials within variables that the clients read by themselves."""
    for variable in list(os.environ):
        if variable.endswith(("_BASE_URL", "_API_BASE")):
            _learn_address(variable, os.environ.get(variable, ""), secrets)
        elif variable.endswith("_CUSTOM_HEADERS"):
            headers = re.findall(r"(?m)^ *([\w-]+) *: *(.+)", os.environ.get(variable, ""))
            credentials = {name: value for name, value in headers if MAYBE_CREDENTIAL_HEADER.search(name)}
            _learn(f"{variable}.headers", credentials, secrets)


def _learn(path: str, settings: Mapping[str, Any], secrets: Secrets) -> None:
    """Add the credentials in nested settings, each named by its path."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            _learn(f"{path}.{key}", value, secrets)
        elif isinstance(value, str):
            text = VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), value)
            is_header = path.endswith("headers") and not key.lower().startswith(_PUBLIC_HEADERS)
            if is_header or CREDENTIAL.search(key):
                secrets.add(f"{path}.{key}", re.sub(r"(?i)^(bearer|basic|token) +", "", text))
            elif key.endswith(("url", "api_base")):
                _learn_address(f"{path}.{key}", text, secrets)


def _learn_address(path: str, address: str, secrets: Secrets) -> None:
    """Add the password and any key in the query of a URL."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return  # the target will say that it is not valid
    secrets.add_login(f"{path}.password", parts.netloc.rpartition("@")[0])
    for key, value in parse_qsl(parts.query):
        if MAYBE_CREDENTIAL_HEADER.search(key):
            secrets.add(f"{path}.{key}", value)


def runs_project_code(spec: TargetSpec, kind: TargetType | None) -> bool:
    """Return whether a target is the user's own function, object or type, in any of its modes."""
    overlays = [one for one in spec.settings.get("modes", {}).values() if isinstance(one, Mapping)]
    has_code = any(name in settings for settings in (spec.settings, *overlays) for name in OWN_CODE)
    return has_code or kind is None or not is_built_in(kind.build)
