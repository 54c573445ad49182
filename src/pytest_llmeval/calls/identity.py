"""Which of a target's settings decide its replies, and so belong in the cache key."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.secrets import is_secret_variable, map_strings
from ..core.targets import TargetType
from .target_settings import CREDENTIAL, MAYBE_CREDENTIAL_HEADER, VARIABLE

# These change how a target is called or judged, never what it says.
_NOT_IN_KEY = {"compare_only", "concurrency", "requests_per_minute", "mode_from", "price", "headless", "executable"}
# Only these are surely credentials. `X-Routing-Key` or `X-Author` may well choose the reply.
_CREDENTIAL_HEADER = re.compile(r"(?i)(^|-)(authorization|auth|auth-key|cookie|signature|csrf-?token|xsrf-token)$")
_CREDENTIAL_VARIABLE = re.compile(r"(?i)(api|access|secret)_?key|(^|_)(token|secret|password|passwd|cookie|auth)(_|$)")


@dataclass(frozen=True, slots=True)
class Identity:
    """A target as the cache knows it. It is the same whether or not credentials are set, so CI can replay without."""

    public: list[object]
    first: list[object] | None  # as version 1.0 had it, if that differs
    variables: Mapping[str, str]  # the values of those that may or may not be credentials


def identity_of(settings: Mapping[str, Any], kind: TargetType, home: Sequence[str] = ()) -> Identity:
    relevant = {key: value for key, value in settings.items() if key not in _NOT_IN_KEY}
    name = "litellm" if kind.name == "auto" else kind.name  # it sends what litellm would, so they share replies

    def listed(kept: Mapping[str, Any]) -> list[object]:
        return [name, kept, kind.identity(kept) if kind.identity else None, *home]

    variables: dict[str, str] = {}
    public = _without_credentials(relevant, "", variables)
    first = _without_credentials(relevant, "", {}, keeps_doubtful=False)
    return Identity(listed(public), listed(first) if first != public else None, variables)


def _without_credentials(value: Any, setting: str, variables: dict[str, str], keeps_doubtful: bool = True) -> Any:
    """Expands the variables that are plainly no credentials, and adds the doubtful ones to `variables`."""
    if not isinstance(value, Mapping):
        return map_strings(value, lambda text: VARIABLE.sub(lambda match: _expanded(match, setting, variables), text))
    is_headers = setting.endswith("headers")
    kept = {}
    for key, item in value.items():
        if is_headers and MAYBE_CREDENTIAL_HEADER.search(key):
            if keeps_doubtful and not (CREDENTIAL.search(key) or _CREDENTIAL_HEADER.search(key)):
                kept[key] = item
                for variable in VARIABLE.findall(str(item)):
                    _note_if_doubtful(variable, variables)
        elif is_headers or not CREDENTIAL.search(key):
            inner = key if not setting or key.endswith("headers") else setting
            kept[key] = _without_credentials(item, inner, variables, keeps_doubtful)
    return {key: item for key, item in kept.items() if (key, item) != ("headers", {})}


def _expanded(match: re.Match[str], setting: str, variables: dict[str, str]) -> str:
    is_address = setting.endswith("url") and match.start() == 0
    if is_address or setting in ("model", "version", "function") or not is_secret_variable(match[1]):
        return os.environ.get(match[1], match[0])
    _note_if_doubtful(match[1], variables)
    return match[0]


def _note_if_doubtful(variable: str, variables: dict[str, str]) -> None:
    if os.environ.get(variable) and not _CREDENTIAL_VARIABLE.search(variable):
        variables[variable] = os.environ[variable]
