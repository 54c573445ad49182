"""Store replies on disk, one small file each, so that they can be committed and merged."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.files import ignore_in_git, write_atomically
from ..core.model.messages import NOT_REPORTED, Attachment, Image, Message, Part, Reply, Request, ToolCall
from ..core.model.targets import TargetType
from ..core.secrets import Secrets, is_secret_variable, map_strings
from ..core.text import digest
from .cached_project import CachedProject
from .target_settings import CREDENTIAL, MAYBE_CREDENTIAL_HEADER, VARIABLE

# These change how a target is called or judged, never what it says.
_NOT_IN_KEY = {"compare_only", "concurrency", "requests_per_minute", "mode_from", "price", "headless", "executable"}
# Only these are certain to be credentials. `X-Routing-Key` or `X-Author` may affect the reply.
_CREDENTIAL_HEADER = re.compile(r"(?i)(^|-)(authorization|auth|auth-key|cookie|signature|csrf-?token|xsrf-token)$")
_CREDENTIAL_VARIABLE = re.compile(r"(?i)(api|access|secret)_?key|(^|_)(token|secret|password|passwd|cookie|auth)(_|$)")


@dataclass(frozen=True, slots=True)
class Identity:
    """The part of a cache key that describes the target.

    It is the same whether or not credentials are set, so CI can replay without them.
    """

    public: list[object]
    legacy: list[object] | None  # the identity as version 1.0 computed it, if that differs
    variables: Mapping[str, str]  # the values of the variables that may or may not be credentials


def identity_of(settings: Mapping[str, Any], kind: TargetType, home: Sequence[str] = ()) -> Identity:
    """Return the target's identity: the settings that can change a reply, without credentials."""
    relevant = {key: value for key, value in settings.items() if key not in _NOT_IN_KEY and not callable(value)}
    name = kind.cached_as or kind.name

    def listed(kept: Mapping[str, Any]) -> list[object]:
        return [name, kept, kind.identity(kept) if kind.identity else None, *home]

    variables: dict[str, str] = {}
    public = _without_credentials(relevant, "", variables)
    legacy = _without_credentials(relevant, "", {}, keeps_doubtful=False)
    return Identity(listed(public), listed(legacy) if legacy != public else None, variables)


def _without_credentials(value: Any, setting: str, variables: dict[str, str], keeps_doubtful: bool = True) -> Any:
    """Return the settings without credentials, and with the other variables expanded.

    A variable that may or may not be a credential stays unexpanded, and is added to `variables`.
    """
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
    """Return the value of a `${NAME}`, or the `${NAME}` itself if it may be a credential."""
    is_address = setting.endswith("url") and match.start() == 0
    if is_address or setting in ("model", "version", "function") or not is_secret_variable(match[1]):
        return os.environ.get(match[1], match[0])
    _note_if_doubtful(match[1], variables)
    return match[0]


def _note_if_doubtful(variable: str, variables: dict[str, str]) -> None:
    """Add the variable to `variables`, unless it is unset or surely a credential."""
    if os.environ.get(variable) and not _CREDENTIAL_VARIABLE.search(variable):
        variables[variable] = os.environ[variable]


FORMAT = 1
DEFAULT_FOLDER = ".llmeval-cache"


@dataclasses.dataclass(frozen=True, slots=True)
class Address:
    """The key of a stored reply, and the variables that it must have been asked with."""

    key: str
    # Variables that are named like a key, but may affect the reply. One that is not set, as in CI, does not prevent a
    # cache hit.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    legacy_key: str | None = None  # where version 1.0 stored it, if elsewhere: it left more headers out of the key
    own_target: str = ""  # the target's name, if the project's own code gives the reply

    def digests(self) -> dict[str, str]:
        """Return a hash of each variable's value, which is safe to store."""
        return {name: digest([self.key, value], 8) for name, value in self.variables.items()}


def cache_key(identity: object, request: Request, values: Mapping[str, Any]) -> str:
    """Return the hash of the target, the request and the `vars` that the target reads."""
    sent = {
        "target": identity,
        "system": request.system,
        "history": [_message_in_key(message) for message in request.history],
        "context": request.context,
        "message": _parts_in_key(request.parts),
        "press": request.is_press,
        "steps": [_message_in_key(message) for message in request.steps],
        "tools": request.tools,
        "mode": request.mode,
        "max_tokens": request.max_tokens,
        "params": request.params,
        "vars": values,
        "draw": request.sample_key,
    }
    # Unused fields are left out, so a field added later does not orphan stored replies.
    return digest({name: value for name, value in sent.items() if value}, 40)


def _message_in_key(message: Message) -> list[object]:
    """Return the parts of a message that belong in the key.

    Call ids and `provider_state` are left out: a provider makes up new ones each time.
    """
    calls = [[call.name, call.arguments] for call in message.tool_calls]
    return [message.role, _parts_in_key(message.parts), *calls, *["pressed"] * message.is_press]


def _parts_in_key(parts: tuple[Part, ...]) -> list[object]:
    """Return the parts with each image and file replaced by its hash."""
    return [part if isinstance(part, str) else _file_in_key(part) for part in parts]


def _file_in_key(part: Image | Attachment) -> dict[str, str]:
    """Return the hash of an image, or the name and the hash of an attachment."""
    hashed = hashlib.sha256(part.data).hexdigest()
    return {"image": hashed} if isinstance(part, Image) else {"file": hashed, "name": part.name}


class Cache:
    """The folder of stored replies."""

    def __init__(self, folder: Path, secrets: Secrets, *, hidden_from_git: bool) -> None:
        self._folder = folder
        self._secrets = secrets
        self._needs_gitignore = hidden_from_git
        self.project: CachedProject | None = None

    def load(self, address: Address, *, knows_tools: bool, may_move: bool) -> Reply | None:
        """Return the stored reply, or None on a miss.

        A damaged entry is a miss, and so is one that holds a secret which this run does not know.

        `knows_tools` says how to read an entry that lists no tool call and does not say whether any were reported. With
        `may_move`, an entry of version 1.0 moves to its new address, and from then on is found only under that address.
        """
        try:
            entry = self._entry(address.key) or self._legacy_entry(address)
            if entry is None:
                return None
            asked_with = entry.get("variables", {})
            if any(asked_with.get(name, value) != value for name, value in address.digests().items()):
                return None
            stored = self._secrets.unseal(entry["reply"]) if entry["masked"] else dict(entry["reply"])
            reply = _reply_from(stored, knows_tools)
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        if self.project and address.own_target:
            self.project.warn_if_changed(address.own_target, str(entry.get("project", "")))
        if may_move and _is_legacy(entry) and (address.legacy_key or address.variables):
            with contextlib.suppress(OSError):
                self.store(address, reply)
        return reply

    def store(self, address: Address, reply: Reply) -> None:
        """Write the reply to disk, with its secrets masked."""
        plain = _as_stored(reply)
        stored = self._secrets.seal(plain)
        # a secret was cut or changed in case, so it could not be restored
        if stored is not plain and self._secrets.found_in(stored):
            self.forget(address)
            return
        key = address.key
        entry = {"format": FORMAT, "checksum": digest([key, stored], 16), "masked": stored != plain, "reply": stored}
        if address.variables:
            entry["variables"] = address.digests()
        if self._needs_gitignore:
            ignore_in_git(self._folder)
            self._needs_gitignore = False
        if self.project and address.own_target:
            entry["project"] = self.project.store()
        write_atomically(self._path(key), json.dumps(entry).encode() + b"\n")
        self._forget_legacy_entry(address)

    def forget(self, address: Address) -> None:
        """Delete the stored reply, if there is one."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            self._path(address.key).unlink()
        self._forget_legacy_entry(address)

    def _entry(self, key: str) -> dict[str, Any] | None:
        """Read the entry under this key. Return None if it is missing or damaged."""
        try:
            entry: dict[str, Any] = json.loads(self._path(key).read_bytes())
            is_whole = entry["format"] == FORMAT and entry["checksum"] == digest([key, entry["reply"]], 16)
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return entry if is_whole else None

    def _legacy_entry(self, address: Address) -> dict[str, Any] | None:
        """Read the entry that version 1.0 stored under its own key for this request.

        A later version's entry under that key is the reply to another request, one without those headers.
        """
        entry = self._entry(address.legacy_key) if address.legacy_key else None
        return entry if entry and _is_legacy(entry) else None

    def _forget_legacy_entry(self, address: Address) -> None:
        """Delete the entry that version 1.0 stored under its own key for this request."""
        if address.legacy_key and self._legacy_entry(address):
            self._path(address.legacy_key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        """Return the file that holds the entry with this key."""
        return self._folder / f"{key[:2]}/{key[2:]}.json"


def _is_legacy(entry: Mapping[str, Any]) -> bool:
    """Return whether version 1.0 wrote this entry."""
    return "reports_tools" not in entry["reply"]


def _as_stored(reply: Reply) -> dict[str, Any]:
    """Convert a reply to JSON data."""
    stored = {field.name: getattr(reply, field.name) for field in dataclasses.fields(Reply)}
    del stored["cached"], stored["steps"]
    for name in ("provider_state", "buttons"):
        if stored[name] is None:
            del stored[name]
    for name in ("context", "sources"):
        if stored[name] is not None:
            stored[name] = list(stored[name])
    stored["tool_calls"] = [dataclasses.asdict(call) for call in reply.tool_calls]
    stored["reports_tools"] = reply.reports_tools
    if reply.steps:
        stored["steps"] = [_step_as_stored(step) for step in reply.steps]
    return stored


def _step_as_stored(step: Message) -> dict[str, Any]:
    """Convert one of an agent's intermediate messages to JSON data."""
    calls = [dataclasses.asdict(call) for call in step.tool_calls]
    return {"role": step.role, "text": step.text, "tool_calls": calls, "call_id": step.call_id}


def _reply_from(stored: dict[str, Any], knows_tools: bool) -> Reply:
    """Build a reply from its stored JSON data."""
    calls = _calls_from(stored.pop("tool_calls"))
    if not stored.pop("reports_tools", knows_tools) and not calls:
        calls = NOT_REPORTED
    steps = tuple(
        Message(step["role"], (step["text"],), _calls_from(step["tool_calls"]), step["call_id"])
        for step in stored.pop("steps", ())
    )
    for name in ("context", "sources", "buttons"):
        if stored.get(name) is not None:
            stored[name] = tuple(stored[name])
    return Reply(**stored, tool_calls=calls, steps=steps, cached=True)


def _calls_from(stored: list[dict[str, Any]]) -> tuple[ToolCall, ...]:
    """Build tool calls from their stored JSON data."""
    return tuple(ToolCall(**call) for call in stored)
