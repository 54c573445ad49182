"""Read and validate the arguments of @pytest.mark.llm_case."""

from __future__ import annotations

from dataclasses import dataclass, fields

import pytest

from ...core.errors import SetupError
from ...core.model.cases import MOST_SAMPLES
from ...core.text import suggest


@dataclass(frozen=True, slots=True)
class MarkOptions:
    """The arguments of @pytest.mark.llm_case. None means that an argument was not given."""

    repeat: int | None = None
    min_pass: int | None = None
    critical: bool | None = None
    concurrent: bool | None = None


_COUNTS = ("repeat", "min_pass")


def options_of(item: pytest.Item) -> MarkOptions:
    """Read and validate the mark's arguments. A mark on the function overrides one on its class or module."""
    known = [field.name for field in fields(MarkOptions)]
    given = {}
    for mark in item.iter_markers("llm_case"):
        if mark.args:
            raise SetupError(f"{item.nodeid}: name the mark's arguments, as in @pytest.mark.llm_case(repeat=3).")
        for name, value in mark.kwargs.items():
            if name not in known:
                raise SetupError(f"{item.nodeid}: llm_case has no argument `{name}`. {suggest(name, known)}")
            if name in _COUNTS and (type(value) is not int or value < 1):
                raise SetupError(
                    f"{item.nodeid}: llm_case's `{name}` must be a whole number of at least 1, not {value!r}."
                )
            if name in _COUNTS and value > MOST_SAMPLES:
                raise SetupError(f"{item.nodeid}: llm_case's `{name}` must be at most {MOST_SAMPLES:,}, not {value:,}.")
            if name not in _COUNTS and not isinstance(value, bool):
                raise SetupError(f"{item.nodeid}: llm_case's `{name}` must be True or False, not {value!r}.")
            if name not in given:
                given[name] = value
    return MarkOptions(**given)
