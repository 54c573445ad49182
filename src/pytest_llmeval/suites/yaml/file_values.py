"""Read the YAML keys that can name a file or a function: `system`, `prompt`, `tools` and `mocks`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import describe_exception
from ...core.model.cases import Case, MockSpec
from ...core.places import shown_path
from ...core.text import is_blank, shorten
from .document import Document, Keys


def tools_of(document: Document, holder: Mapping[str, Any], keys: Keys) -> Sequence[Mapping[str, Any]] | None:
    """Return the tools that are written under `tools`, or in the JSON file that it names."""
    written: Sequence[Mapping[str, Any]] | dict[str, str] | None = holder.get("tools")
    if not isinstance(written, dict):
        return written
    path = document.path.parent / written["file"]
    try:
        tools = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        problem = f"`tools` names {shown_path(path)}, which cannot be read as JSON ({describe_exception(error)})."
        raise document.error((*keys, "tools"), problem) from None
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise document.error((*keys, "tools"), f"{shown_path(path)} must contain a list of tools in OpenAI's format.")
    return tools


def mocks_of(document: Document, holder: Mapping[str, Any], keys: Keys) -> dict[str, MockSpec] | None:
    """Return the mocks that are written under `mocks`, each with its place."""
    if "mocks" not in holder:
        return None
    return {name: MockSpec(value, document.place((*keys, "mocks", name))) for name, value in holder["mocks"].items()}


MAX_TEXT_BYTES = 10_000_000
_URL = "file://"


def text_of(document: Document, holder: Mapping[str, Any], keys: Keys, key: str) -> str | None:
    """Return the text that is written under `key`, or in the file that it names."""
    written: str | dict[str, str] | None = holder[key]
    if not isinstance(written, dict):
        return written
    path = document.path.parent / written["file"]
    place = (*keys, key)
    if not path.is_file():
        raise document.error(place, f"there is no {shown_path(path)}. The path is relative to this file.")
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise document.error(
                place, f"{shown_path(path)} is over the limit of {MAX_TEXT_BYTES:,} bytes. Shorten it."
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise document.error(place, f"{shown_path(path)} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise document.error(place, f"{shown_path(path)} is not UTF-8. Save it as plain text in UTF-8.")
    if is_blank(text):
        raise document.error(place, f"{shown_path(path)} is empty. Write the `{key}` in it.")
    return text.rstrip("\n")  # editors end a file with a line break


def file_url_warnings(cases: Sequence[Case]) -> list[str]:
    """Warn of the first `file://NAME` under each key, since promptfoo would read that file and we do not."""
    warnings: dict[str, str] = {}
    for case in cases:
        for key, url in _file_urls(case):
            advice = "Write the text itself there."
            if key in ("system", "prompt"):
                advice = f"To read the file, write `{key}: {{file: {shorten(url.removeprefix(_URL))}}}` in YAML."
            warnings.setdefault(
                key, f"{case.place}: `{key}` is used as the text `{shorten(url)}`, and no file is read. {advice}"
            )
    return list(warnings.values())


def _file_urls(case: Case) -> Iterator[tuple[str, str]]:
    """Yield the key and the text of each `file://` value in a case."""
    texts: list[tuple[str, object]] = [("system", case.system)]
    for turn in case.turns:
        texts += [("prompt", turn.prompt), ("context", turn.context), ("evidence", turn.evidence)]
        texts += [(spec.name, spec.value) for spec in turn.checks]
    for key, text in texts:
        if not isinstance(text, str) or _URL not in text:
            continue
        filled_in = [(name, value) for name, value in case.vars.items() if _is_url(value) and value in text]
        if filled_in:
            yield from filled_in
        elif _is_url(text):
            yield key, text.strip()


def _is_url(value: object) -> bool:
    """Return whether the value is text that starts with `file://`."""
    return isinstance(value, str) and value.lstrip().startswith(_URL)
