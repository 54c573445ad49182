"""Keep credentials out of everything that is shown or stored."""

from __future__ import annotations

import base64
import functools
import html
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote


def variable_names() -> tuple[str, ...]:
    """Return the names of the environment variables.

    Going through `os.environ` decodes every name again, which is too slow to do for each call.
    """
    return _decoded(tuple(getattr(os.environ, "_data", os.environ)))


@functools.lru_cache(maxsize=4)
def _decoded(names: tuple[str | bytes, ...]) -> tuple[str, ...]:
    """Decode the names of environment variables."""
    return tuple(map(os.fsdecode, names))


_SECRET_VARIABLE = re.compile(r"(?i)(^|_)(\w*key|token|secret|password|passwd|credentials?|cookie|auth)(_|$)")
_NO_SECRET = re.compile(r"(?i)_(file|path|dir|sock|url|uri|host|port|endpoint|base|model|name|version)$")
# Under these names, even a short word is a secret. Under another, such as SORT_KEY or USE_AUTH, it is a setting.
_PASSWORD_VARIABLE = re.compile(r"(?i)(password|passwd|passphrase|_pass|_pwd|secret|token|(api|access|secret)_?key)$")
# Switches and well-known defaults. Masking them would blank out ordinary words in every reply.
_PLACEHOLDERS = {"required", "optional", "enabled", "disabled", "default", "password", "secret", "unused", "ollama"}
_LOGIN_IN_ADDRESS = re.compile(r"://([^\s/:]*:([^\s/]+))@")
_PASSWORD_IN_ADDRESS = re.compile(r"(?i)[?&; ](?:password|pwd)=([^\s&;]+)")  # as in JDBC's, ODBC's and libpq's
_MASK = re.compile(r"\[secret:([^\]\s]+)\]")
# Shorter values would blank out ordinary words, and guard nothing.
_SHORTEST = 6
_SHORTEST_IN_ANY_CASE = 12
_PIECE = 10  # this many letters and digits of a key are unlikely to occur elsewhere by chance
_CUT_MARKS = ("…", "...")
# In a record, the keys inside the first group come from a model or a user. The values of the second group are the
# plugin's own words.
_FREE_DATA = ("arguments", "result", "vars", "data", "provider_state")
_OWN_WORDS = ("outcome", "reviewed", "verdict", "checks_said", "stop_reason")


def is_secret_variable(name: str) -> bool:
    """Return whether a variable's name suggests a credential."""
    return bool(_SECRET_VARIABLE.search(name)) and not _NO_SECRET.search(name)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to every string value in nested lists and mappings."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


class Secrets:
    """The credentials that a run knows of. Checks see replies as they came, and text is masked on its way out.

    By then a reason may have quoted, shortened or lower-cased a secret. So where a secret occurs in a result, every run
    of six or more of its characters is masked in all of that result.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by value, longest first; replaced whole, as other threads read it
        self.add_environment()

    def add(self, name: str, value: str) -> None:
        """Remember a secret, and the name that its mask shows. A very short value is ignored."""
        value = value.strip()
        if len(value) >= _SHORTEST and value not in self._names:
            names = self._names | {value: re.sub(r"[\s\]]", "_", name)}
            self._names = dict(sorted(names.items(), key=lambda item: -len(item[0])))

    def add_login(self, name: str, login: str) -> None:
        """Remember the password of an address's `user:password`, in each form that a server could repeat."""
        for form in _forms_of_login(login):
            self.add(name, form)

    def add_environment(self) -> None:
        """Remember the credentials in the environment: whole values, and the passwords within addresses."""
        for name, value in list(os.environ.items()):
            for secret in _secrets_in_variable(name, value):
                self.add(name, secret)

    def mask(self, text: str) -> str:
        """Mask the secrets in a text that stands alone, such as an error, even if it was cut in the middle of one."""
        return self._masked(text, self._found_in(text), self._names)

    def mask_all(self, data: Any) -> Any:
        """Mask the secrets in data that belongs together, such as a record. Return `data` itself if it has none."""
        found = self.found_in(data)
        if not found:
            return data
        # A key may be one of our own words that also occurs in a secret, so it is masked only for secrets in the key
        # itself.
        return _map_text(data, lambda text: self._masked(text, found, found), self.mask)

    def found_in(self, data: Any) -> list[str]:
        """Return the secrets that occur in the data."""
        if not self._names:
            return []
        return self._found_in(json.dumps(data, ensure_ascii=False, default=str))

    def seal(self, data: Any) -> Any:
        """Mask whole secrets only, so that `unseal` can restore the data exactly."""
        return _map_text(data, self._without_whole, self._without_whole) if self.found_in(data) else data

    def unseal(self, data: Any) -> Any:
        """Restore the secrets that `seal` masked. Raise KeyError if this run does not know one of them."""
        values = {name: value for value, name in self._names.items()}
        restore = functools.partial(_MASK.sub, lambda match: values[match[1]])
        return _map_text(data, restore, restore)

    def _found_in(self, text: str) -> list[str]:
        """Return the secrets that occur in the text, whole, escaped or in part."""
        lowered = text.lower()
        found = []
        for value in self._names:
            exact, in_any_case = _signs_of(value)
            if any(sign in text for sign in exact) or any(sign in lowered for sign in in_any_case):
                found.append(value)
        return found

    def _without_whole(self, text: str) -> str:
        """Mask each exact occurrence of a secret."""
        for value, name in self._names.items():
            text = text.replace(value, f"[secret:{name}]")
        return text

    def _masked(self, text: str, found: Collection[str], sought: Collection[str]) -> str:
        """Mask every trace of the `found` secrets, and the pieces of `sought` ones that look cut from a key."""
        text = self._without_whole(text)
        for value in found:
            for form in _escaped_forms(value):
                text = text.replace(form, f"[secret:{self._names[value]}]")
        for value in sought:
            pieces, last = [], 0
            for start, end in _parts_of(value, text):
                if value in found or _looks_cut_from_a_key(text, start, end):
                    pieces += [text[last:start], f"[secret:{self._names[value]}]"]
                    last = end
            text = "".join([*pieces, text[last:]])
        return text


@functools.lru_cache(maxsize=1024)
def _secrets_in_variable(name: str, value: str) -> list[str]:
    """Return the secrets that an environment variable holds."""
    if name == "PYTEST_CURRENT_TEST":  # an address in there is a test's parameter
        return []
    found = [form for password in _PASSWORD_IN_ADDRESS.findall(value) for form in (password, unquote(password))]
    for login, password in _LOGIN_IN_ADDRESS.findall(value):
        if password.lower() not in _PLACEHOLDERS:
            found += _forms_of_login(login)
    is_short_word = value.isalpha() and len(value) < _SHORTEST_IN_ANY_CASE
    if _PASSWORD_VARIABLE.search(name) or (is_secret_variable(name) and not is_short_word):
        found.append(value)
    return [secret for secret in found if secret.lower() not in _PLACEHOLDERS]


def _forms_of_login(login: str) -> list[str]:
    """Return the password of `user:password` as written, decoded, and within HTTP's Basic authentication."""
    if not (password := login.partition(":")[2]):
        return []
    return [password, unquote(password), base64.b64encode(unquote(login).encode(errors="replace")).decode()]


@functools.cache
def _signs_of(secret: str) -> tuple[set[str], set[str]]:
    """Return the texts that give a secret away: those to match exactly, and those to match in any case.

    A reply may hold only half of a key.
    """
    whole = {secret, *_escaped_forms(secret)}
    whole |= {json.dumps(form, ensure_ascii=False)[1:-1] for form in whole}  # data is searched as JSON
    if len(secret) < _SHORTEST_IN_ANY_CASE and not _looks_random(secret):
        return whole, set()
    pieces = (secret[start : start + _PIECE] for start in range(0, len(secret) - _PIECE + 1, _PIECE // 2))
    telling = {piece for piece in pieces if piece.isalnum() and _looks_random(piece)}
    return set(), {sign.lower() for sign in whole | telling}


def _escaped_forms(secret: str) -> list[str]:
    """Return the secret as it would be escaped in an address, a form, a page, or the JSON of Python, Go and PHP."""
    in_json = json.dumps(secret)[1:-1]
    return [
        quote(secret, safe="", errors="replace"),
        quote_plus(secret, errors="replace"),
        html.escape(secret),
        in_json,
        re.sub("[&<>]", lambda match: f"\\u{ord(match[0]):04x}", in_json),
        in_json.replace("/", "\\/"),
    ]


def _looks_random(text: str) -> bool:
    """Return whether the text mixes letters and digits as a generated key does."""
    return len(text) >= 8 and any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _parts_of(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch of `text` that repeats part of `secret`, in any case. Skip masks."""
    runs = {secret[index : index + _SHORTEST].lower() for index in range(len(secret) - _SHORTEST + 1)}
    # Character by character, as lower() can change a text's length.
    lowered = text.lower() if text.isascii() else "".join(character.lower()[0] for character in text)
    lowered = _MASK.sub(lambda match: "\0" * len(match[0]), lowered)
    if not any(run in lowered for run in runs):
        return
    start = end = 0
    for index in range(len(lowered) - _SHORTEST + 1):
        if lowered[index : index + _SHORTEST] in runs:
            if index > end or not end:
                if end:
                    yield start, end
                start = index
            end = index + _SHORTEST
    yield start, end


def _looks_cut_from_a_key(text: str, start: int, end: int) -> bool:
    """Return whether this stretch of text is a piece of a key, and not a word that a secret happens to hold."""
    if text.startswith(_CUT_MARKS, end) or text.endswith(_CUT_MARKS, 0, start):
        return True
    return _looks_random(text[start:end])


def _map_text(value: Any, change: Callable[[str], str], change_key: Callable[[str], str], is_free: bool = False) -> Any:
    """Apply `change` to all text that a model or a user wrote, and `change_key` to the keys that they wrote."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_map_text(item, change, change_key, is_free) for item in value]
    if not isinstance(value, Mapping):
        return value
    changed = {}
    for key, item in value.items():
        if is_free:
            changed[change_key(str(key))] = _map_text(item, change, change_key, True)
        elif key in _OWN_WORDS:
            changed[key] = item
        else:
            changed[key] = _map_text(item, change, change_key, key in _FREE_DATA)
    return changed
