"""`mocks` and `max_steps` as a Python test gives them, held to the same rules as in YAML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import SetupError
from ..core.mock_spec import MockSpec
from ..core.vocabulary import as_list, mapping
from ..running.file_setup import FileSetup
from ..running.mocks import Mocks, require_known_tools
from ..suites.arguments import validated
from ..suites.schema.agents import MAX_STEPS, MOCKS

_ARGUMENTS = mapping({"mocks": MOCKS, "max_steps": MAX_STEPS})


def mocks_from(
    given: object, max_steps: int | None, tools: Sequence[Mapping[str, Any]] | None, setup: FileSetup
) -> Mocks | None:
    """A function may stand for a whole mock, or under `function`."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise SetupError(f"`mocks` must be a mapping from each tool's name to its mock, not {given!r}.")
    entries = {name: [_as_entry(entry) for entry in as_list(mock)] for name, mock in given.items()}
    written: dict[str, Any] = {"mocks": {name: list(map(_as_in_yaml, mock)) for name, mock in entries.items()}}
    if max_steps is not None:
        written["max_steps"] = max_steps
    validated(written, _ARGUMENTS, setup.services.configs.schema)
    specs = {name: MockSpec(mock) for name, mock in entries.items()}
    require_known_tools(specs, tools or ())
    return Mocks(specs, max_steps, setup.folder, setup.options.timeout)


def _as_entry(entry: Any) -> Any:
    return {"function": entry} if callable(entry) else entry


def _as_in_yaml(entry: Any) -> Any:
    if isinstance(entry, Mapping) and callable(entry.get("function")):
        return {**entry, "function": "a function"}
    return entry
