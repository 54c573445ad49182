"""`json_schema`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NoReturn

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.text import shorten
from .guard import SECONDS, Guard
from .guarded_worker import schema_problems
from .json_schemas import can_stall, has_own_formats, read_schema, require_valid

_FENCED = re.compile(r"```[\w-]*+[ \t]*+\r?\n?(.*?)```", re.DOTALL)
_TOO_SLOW = (
    f"the schema was stopped after {SECONDS} s on this reply. Look for a `pattern` that backtracks, as (a+)+ does."
)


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


def schema_of(value: Any, folder: Path) -> Any:
    return read_schema(folder / value) if isinstance(value, str) else value


def _json_schema(value: Any, setup: CheckSetup) -> Check:
    schema = schema_of(value, setup.folder)
    require_valid(schema)
    guard = Guard.of(setup) if can_stall(schema) and not has_own_formats() else None

    async def check(exchange: Exchange) -> Verdict:
        try:
            document = _parse(exchange.reply.text)
        except ValueError as error:
            return Verdict(False, f"the reply is not JSON: {error}")
        if guard:
            found = await guard.run(schema_problems, schema, document, too_slow=_TOO_SLOW)
        else:
            found = schema_problems(schema, document)
        problems = [f"{path}: {shorten(message, 160)}" for path, message in found]
        return Verdict(not problems, "; ".join(problems) or "the reply is valid JSON")

    return check


_SCHEMA = {"type": ["object", "string", "boolean"], "description": "A JSON Schema, its file, or true for any JSON"}
CHECKS = (CheckType("json_schema", _json_schema, _SCHEMA),)
