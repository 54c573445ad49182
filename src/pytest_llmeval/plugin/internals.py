"""The few things that we read from pytest's private parts, in one place. None is written to."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import pytest


def fixtures_of(item: pytest.Function | pytest.Metafunc) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    """By name, each with those that it overrides before it."""
    node = item.definition if isinstance(item, pytest.Metafunc) else item
    return node._fixtureinfo.name2fixturedefs


def id_parts(item: pytest.Item) -> list[str]:
    return list(getattr(getattr(item, "callspec", None), "_idlist", ()))


def like(template: pytest.Function, readable: Mapping[str, str]) -> dict[str, Any]:
    """The arguments for a Function with the same fixtures and parameters. `readable` undoes pytest's escaping."""
    callspec = getattr(template, "callspec", None)
    if callspec is not None:
        callspec = dataclasses.replace(callspec, _idlist=[readable.get(part, part) for part in id_parts(template)])
    return {"callspec": callspec, "callobj": template.obj, "fixtureinfo": template._fixtureinfo}
