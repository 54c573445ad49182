"""`json_schema`. JSON Schema ignores the keywords that it does not know, so a schema with such a part is refused."""

from __future__ import annotations

import asyncio
import functools
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from ...core.errors import SetupError, describe_exception
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.text import nearest, shorten
from ..text.patterns import first_match

# Keywords that are valid, though no validator acts on them alone.
_PASSIVE = {
    *("then", "else", "minContains", "maxContains", "definitions", "id", "title", "description", "default"),
    *("example", "examples", "deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType"),
}
_GIVE_A_TYPE = {"type", "$ref", "enum", "const"}
_FENCED = re.compile(r"```[\w-]*+[ \t]*+\r?\n?(.*?)```", re.DOTALL)
_MOST_PROBLEMS = 5


def read_schema(path: Path) -> Any:
    """Read a schema from a JSON or YAML file."""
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
    """Raise SetupError unless the schema is valid and every part of it takes effect."""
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


def lacks_object_type(schema: Any) -> bool:
    """Tell whether the schema, or that of a property or an item, has `required` and no `type`."""
    if not isinstance(schema, dict):
        return False
    if isinstance(schema.get("required"), list) and not _GIVE_A_TYPE & set(schema):
        return True
    parts = [schema.get("items")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    return any(map(lacks_object_type, parts))


def _refuse_dead_parts(schema: Any, kind: Any) -> None:
    """Raise SetupError for any part of the schema that a validator would ignore."""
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
    """Raise SetupError for an unknown keyword, an unknown format or a dangling `$ref` in one part."""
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


def _refuse_constant(name: str) -> NoReturn:
    """Refuse NaN and Infinity, which Python reads although they are not JSON."""
    raise ValueError(f"{name} is not JSON")


def _parse(reply: str) -> Any:
    """Parse the reply, or its one fenced block, as JSON."""
    try:
        return json.loads(reply, parse_constant=_refuse_constant)
    except ValueError:
        blocks = _FENCED.findall(reply)
        if len(blocks) > 1:
            raise ValueError(f"it has {len(blocks)} fenced blocks, not one") from None
        return json.loads(blocks[0] if blocks else reply, parse_constant=_refuse_constant)


def schema_of(value: Any, folder: Path) -> Any:
    """Return the schema that a check's value gives, or names as a file."""
    return read_schema(folder / value) if isinstance(value, str) else value


@functools.cache
def _with_timed_patterns(kind: Any) -> Any:
    """Return a validator class like `kind` whose patterns run under the time limit."""
    import jsonschema

    def pattern(validator: Any, wanted: str, instance: Any, schema: Any) -> Iterator[Any]:
        if isinstance(instance, str) and first_match(wanted, instance) is None:
            yield jsonschema.ValidationError(f"{instance!r} does not match {wanted!r}")

    def matching(patterns: Any, instance: Any) -> list[tuple[str, str]]:
        names = instance if isinstance(instance, dict) else ()
        return [(wanted, name) for wanted in patterns for name in names if first_match(wanted, name) is not None]

    def pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
        for wanted, name in matching(patterns, instance):
            yield from validator.descend(instance[name], patterns[wanted], path=name, schema_path=wanted)

    def additional_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Any:
        known = {name: True for _, name in matching(schema.get("patternProperties", ()), instance)}
        listed = {"properties": known | schema.get("properties", {})}
        return kind.VALIDATORS["additionalProperties"](validator, allowed, instance, listed)

    timed = {"pattern": pattern, "patternProperties": pattern_properties, "additionalProperties": additional_properties}
    return jsonschema.validators.extend(kind, timed)  # type: ignore[no-untyped-call]


def _validator_for(schema: Any) -> Any:
    """Return a validator that checks formats and fetches nothing."""
    import jsonschema
    from referencing import Registry

    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    if isinstance(schema, dict):  # a `$ref` to a part with `$schema` would switch back to the untimed class
        schema = {key: part for key, part in schema.items() if key != "$schema"}
    return _with_timed_patterns(kind)(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def _json_schema(value: Any, setup: CheckSetup) -> Check:
    """Build the `json_schema` check."""
    schema = schema_of(value, setup.folder)
    require_valid(schema)
    validator = _validator_for(schema)

    async def check(exchange: Exchange) -> Verdict:
        try:
            document = _parse(exchange.reply.text)
        except ValueError as error:
            return Verdict(False, f"the reply is not JSON: {error}")
        errors = await asyncio.to_thread(list, itertools.islice(validator.iter_errors(document), _MOST_PROBLEMS))
        problems = [f"{error.json_path}: {shorten(error.message, 160)}" for error in errors]
        return Verdict(not problems, "; ".join(problems) or "the reply is valid JSON")

    return check


_SCHEMA = {"type": ["object", "string", "boolean"], "description": "A JSON Schema, its file, or true for any JSON"}


def _command(value: Any) -> str:
    """Word the check as an instruction to the model."""
    return "reply with valid JSON" + (f" under the schema {json.dumps(value)}" if isinstance(value, dict) else "")


CHECKS = (
    CheckType(
        "json_schema",
        _json_schema,
        _SCHEMA,
        depends_on=lambda value, setup: [setup.folder / value] if isinstance(value, str) else [],
        text_only=True,
        feedback=Feedback(_command),
    ),
)
