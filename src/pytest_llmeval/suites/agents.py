"""Reads `tools` and `mocks`, which a case, a suite and llmeval.yaml can all hold."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import describe_exception
from ..core.mock_spec import MockSpec
from ..core.places import shown_path
from .document import Document, Keys


def tools_of(document: Document, holder: Mapping[str, Any], keys: Keys) -> Sequence[Mapping[str, Any]] | None:
    written: Sequence[Mapping[str, Any]] | dict[str, str] | None = holder.get("tools")
    if not isinstance(written, dict):
        return written
    path = document.path.parent / written["file"]
    try:
        tools = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        problem = f"`tools` needs {shown_path(path)} to be a JSON file ({describe_exception(error)})."
        raise document.error((*keys, "tools"), problem) from None
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise document.error((*keys, "tools"), f"{shown_path(path)} must hold a list of tools in OpenAI's format.")
    return tools


def mocks_of(document: Document, holder: Mapping[str, Any], keys: Keys) -> dict[str, MockSpec] | None:
    if "mocks" not in holder:
        return None
    return {name: MockSpec(value, document.place((*keys, "mocks", name))) for name, value in holder["mocks"].items()}
