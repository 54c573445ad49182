"""`json_schema`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NoReturn

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import SetupError
from ..core.text import nearest, shorten

_FENCED = re.compile(r"```[\w-]*[ \t]*\r?\n?(.*?)```", re.DOTALL)
# Keywords that are valid, though no validator acts on them alone.
_PASSIVE = {"then", "else", "title", "description", "default", "examples", "definitions", "id", "example"}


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


def _read_schema(path: Path) -> Any:
    import yaml

    try:
        data = path.read_bytes()
        return yaml.safe_load(data) if path.suffix in (".yaml", ".yml") else json.loads(data)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SetupError(f"cannot read the schema file {path.name}: {shorten(str(error), 200)}") from None


def _validator(schema: Any) -> Any:
    import jsonschema
    import referencing

    if schema is not True and not (isinstance(schema, dict) and schema):
        raise SetupError("must be a schema, the name of its file, or `true` for any JSON.")
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        kind.check_schema({} if schema is True else schema)
    except jsonschema.SchemaError as error:
        raise SetupError(f"is not a valid schema at {error.json_path}: {shorten(error.message, 200)}") from None
    _refuse_dead_keys(schema, set(kind.VALIDATORS) | _PASSIVE)
    # An empty registry, so that a `$ref` fetches nothing.
    return kind(schema, registry=referencing.Registry(), format_checker=kind.FORMAT_CHECKER)


def _refuse_dead_keys(schema: Any, known: set[str]) -> None:
    """JSON Schema ignores a key that it does not know, so `requird` would let everything pass."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    if isinstance(schema, dict) and schema and not any(key in known or key.startswith("$") for key in schema):
        hint = nearest(next(iter(schema)), known, 0.8)
        cure = f"Did you mean `{hint}`?" if hint else "The names of fields go under `properties`."
        raise SetupError(f"has no JSON Schema keyword among `{'`, `'.join(schema)}`. {cure}")
    root = DRAFT202012.create_resource(schema)
    resolver, pending = Registry().resolver_with_root(root), [root]
    while pending:
        resource = pending.pop()
        if isinstance(resource.contents, dict):
            _check_keys(resource.contents, known, resolver)
            pending.extend(resource.subresources())


def _check_keys(schema: dict[str, Any], known: set[str], resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    for key in schema.keys() - known - {"minContains", "maxContains"}:
        if not key.startswith(("$", "x-")) and (meant := nearest(key, known, 0.85)):
            raise SetupError(f"has the unknown keyword `{key}`. Did you mean `{meant}`?")
    if "$ref" in schema:
        try:
            resolver.lookup(schema["$ref"])
        except Unresolvable:
            raise SetupError(f"refers to `{schema['$ref']}`, which is not in it. Put it under `$defs`.") from None


def _json_schema(value: Any, setup: CheckSetup) -> Check:
    validator = _validator(_read_schema(setup.folder / value) if isinstance(value, str) else value)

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
