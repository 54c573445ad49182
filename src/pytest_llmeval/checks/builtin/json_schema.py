"""`json_schema`. JSON Schema ignores the keywords that it does not know, so a schema with such a part is refused."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NoReturn

from ...core.errors import SetupError, describe_exception
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.text import nearest, shorten
from ..guard import SECONDS, Guard
from ..guarded_worker import schema_problems

# Keywords that are valid, though no validator acts on them alone.
_PASSIVE = {
    *("then", "else", "minContains", "maxContains", "definitions", "id", "title", "description", "default"),
    *("example", "examples", "deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType"),
}
_GIVE_A_TYPE = {"type", "$ref", "enum", "const"}
_SLOW_KEYWORD = re.compile(r'"(pattern|patternProperties|uniqueItems|unevaluated\w+|\$ref|\$\w+Ref)":')


def read_schema(path: Path) -> Any:
    import yaml

    class AsJson(yaml.SafeLoader):
        """Only JSON's own spellings have a type, so that `on` and `no` stay text."""

    AsJson.yaml_implicit_resolvers = {}
    spellings = {"bool": "true|false", "null": "null", "int": r"-?(0|[1-9]\d*)", "float": r"-?\d+\.\d+", "merge": "<<"}
    for tag, pattern in spellings.items():
        AsJson.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), None)
    try:
        data = path.read_bytes()
        return yaml.load(data, AsJson) if path.suffix in (".yaml", ".yml") else json.loads(data)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SetupError(f"cannot read the schema file {path.name}: {shorten(str(error), 200)}") from None


def require_valid(schema: Any) -> None:
    import jsonschema

    if schema is not True and not (isinstance(schema, dict) and schema):
        raise SetupError("must be a schema, the name of its file, or `true` for any JSON.")
    try:
        kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
        kind.check_schema({} if schema is True else schema)
        _refuse_dead_parts(schema, kind)
    except jsonschema.SchemaError as error:
        raise SetupError(f"is not a valid schema at {error.json_path}: {shorten(error.message, 200)}") from None
    except (TypeError, AttributeError, OverflowError) as error:
        raise SetupError(f"is not a valid schema ({describe_exception(error)}).") from None


def can_stall(schema: Any) -> bool:
    """Does it have a part whose time can grow faster than the reply?"""
    return bool(_SLOW_KEYWORD.search(json.dumps(schema, default=str)))


def has_own_formats() -> bool:
    """Has the user taught jsonschema a format? Another process would not know it, and would let anything pass."""
    import jsonschema

    kinds = [getattr(jsonschema, name) for name in jsonschema.__all__ if name.startswith("Draft")]
    checkers = [check for kind in kinds for check, _ in kind.FORMAT_CHECKER.checkers.values()]
    return any(not getattr(check, "__module__", "").startswith("jsonschema") for check in checkers)


def lacks_object_type(schema: Any) -> bool:
    """Does the schema, or that of a property or an item, have `required` and no `type`?"""
    if not isinstance(schema, dict):
        return False
    if isinstance(schema.get("required"), list) and not _GIVE_A_TYPE & set(schema):
        return True
    parts = [schema.get("items")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    return any(map(lacks_object_type, parts))


def _refuse_dead_parts(schema: Any, kind: Any) -> None:
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    root = specification_with(kind.ID_OF(kind.META_SCHEMA), DRAFT202012).create_resource(schema)
    resolver, pending = Registry().resolver_with_root(root), [root]
    while pending:
        resource = pending.pop()
        if isinstance(resource.contents, dict):
            _check_part(resource.contents, kind, resolver)
            pending.extend(resource.subresources())


def _check_part(schema: dict[str, Any], kind: Any, resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    known = set(kind.VALIDATORS) | _PASSIVE
    unknown = [key for key in schema if key not in known and not key.startswith(("$", "x-"))]
    for key in unknown:
        if meant := nearest(key, known, 0.85):
            raise SetupError(f"has the unknown keyword `{key}`. Did you mean `{meant}`?")
        if len(unknown) == len(schema) or isinstance(schema[key], dict):
            raise SetupError(
                f"has `{key}`, which is no JSON Schema keyword. The names of fields go under `properties`."
            )
    if "format" in schema and schema["format"] not in kind.FORMAT_CHECKER.checkers:
        raise SetupError(
            f"has the format `{schema['format']}`, which cannot be checked. Use a `pattern`, or remove it."
        )
    if "$ref" in schema:
        try:
            resolver.lookup(schema["$ref"])
        except Unresolvable:
            raise SetupError(f"refers to `{schema['$ref']}`, which is not in it. Put it under `$defs`.") from None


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
