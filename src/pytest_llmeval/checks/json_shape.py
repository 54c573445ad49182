"""`json_schema`."""

from __future__ import annotations

import json
import re
from typing import Any, NoReturn

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.text import shorten
from .json_schemas import read_schema, validator_of

_FENCED = re.compile(r"```[\w-]*[ \t]*\r?\n?(.*?)```", re.DOTALL)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _parse(reply: str) -> Any:
    try:
        return json.loads(reply, parse_constant=_refuse_constant)
    except ValueError:
        blocks = _FENCED.findall(reply)
        if len(blocks) > 1:
            raise ValueError(f"it has {len(blocks)} fenced blocks, not one") from None
        return json.loads(blocks[0] if blocks else reply, parse_constant=_refuse_constant)


def _json_schema(value: Any, setup: CheckSetup) -> Check:
    validator = validator_of(read_schema(setup.folder / value) if isinstance(value, str) else value)

    def check(exchange: Exchange) -> Verdict:
        try:
            document = _parse(exchange.reply.text)
        except ValueError as error:
            return Verdict(False, f"the reply is not JSON: {error}")
        problems = [f"{e.json_path}: {shorten(e.message, 160)}" for e in validator.iter_errors(document)]
        return Verdict(not problems, "; ".join(problems[:5]) or "the reply is valid JSON")

    return check


_SCHEMA = {"type": ["object", "string", "boolean"], "description": "A JSON Schema, its file, or true for any JSON"}
CHECKS = (CheckType("json_schema", _json_schema, _SCHEMA),)
