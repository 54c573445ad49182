"""Render Nunjucks templates with Jinja, from which Nunjucks was ported, and with JavaScript's view of values."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import jinja2
from jinja2.runtime import LoopContext
from jinja2.sandbox import SandboxedEnvironment

from ...core.secrets import map_strings
from ...core.text import shorten
from .source import NotImported

NAME = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
_MARKUP = re.compile(r"\{[{%#]")
_TAG = re.compile(r"(?s)\{%.*?%\}|\{\{.*?\}\}")
_UNCLOSED = re.compile(r"(?m)\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$")
_AT_RUN_TIME = re.compile(r"\benv\s*[.\[]|\b_conversation\b")
# Jinja's own filters of these names give what those of Nunjucks give.
_SAME_FILTERS = ("default", "d", "upper", "lower", "capitalize", "trim", "length", "first", "last", "replace", "int")


def render(template: str, values: Mapping[str, Any]) -> str:
    """Fill in a template, or raise NotImported if it needs what only promptfoo has."""
    if any(found := _AT_RUN_TIME.search(tag) for tag in _TAG.findall(template)):
        raise NotImported(f"a template here uses `{found and found[0].rstrip('.[ ')}`, which is known only in a run.")
    if not _MARKUP.search(NAME.sub("", template)):
        return NAME.sub(lambda name: as_text(values.get(name[1])), template)
    try:
        return _compiled(template).render({name: _as_javascript(value) for name, value in values.items()})
    except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise NotImported(f"the template `{shorten(template, 40)}` cannot be filled in ({error}).") from None


def render_unless_unclosed(template: str, values: Mapping[str, Any]) -> str:
    """Fill in a prompt. promptfoo sends one that has an unclosed tag as it is."""
    is_text = _UNCLOSED.search(template) and not re.search(r"\{%\s*endraw\s*%\}", template)
    return template if is_text else render(template, values)


def render_nested(data: Any, values: Mapping[str, Any]) -> Any:
    """Fill in each text in nested data."""
    return map_strings(data, lambda text: render(text, values))


def as_text(value: Any) -> str:
    """Return what Nunjucks prints for a value."""
    if value is None or isinstance(value, jinja2.Undefined):
        return ""
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    if isinstance(value, int | float) and not isinstance(value, bool) and 1e-6 <= abs(value) < 1e21:
        return format(Decimal(repr(float(value))).normalize(), "f")  # JavaScript has only floats
    return as_json(value) if isinstance(value, int | float) else str(value)


def as_json(value: Any, indent: int | None = None) -> str:
    """Return what JSON.stringify gives."""
    whole = json.loads(json.dumps(value), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return json.dumps(whole, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))


class _Array(list[Any]):
    """A list that is true even when it is empty."""

    def __bool__(self) -> bool:
        return True


class _Object(dict[str, Any]):
    """A mapping that is always true, and over which `for key, value in` runs."""

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items())


class _String(str):
    """Text that equals the number that it spells, as it does under `==`."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str(self) == (as_text(other) if type(other) in (int, float) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _Environment(SandboxedEnvironment):
    """Finds keys and `length`, and none of Python's methods."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Return a property as JavaScript would."""
        if isinstance(obj, LoopContext):
            return super().getattr(obj, attribute)
        if isinstance(obj, list | str) and attribute == "length":
            return len(obj)
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else self.undefined(name=attribute)


def _as_javascript(value: Any) -> Any:
    """Wrap a value so that a template sees it as JavaScript would."""
    if isinstance(value, dict):
        return _Object({key: _as_javascript(item) for key, item in value.items()})
    if isinstance(value, list):
        return _Array(map(_as_javascript, value))
    return _String(value) if isinstance(value, str) else value


@functools.lru_cache(maxsize=256)
def _compiled(template: str) -> jinja2.Template:
    """Compile a template, with the spellings that only Nunjucks has replaced."""
    environment = _Environment(keep_trailing_newline=True, finalize=as_text, undefined=jinja2.ChainableUndefined)
    own: dict[str, Any] = {
        "join": lambda items, between="", key=None: between.join(as_text(i[key] if key else i) for i in items),
        "dump": lambda value, indent=None: "" if isinstance(value, jinja2.Undefined) else as_json(value, indent),
        "load": lambda text: _as_javascript(json.loads(text)),
        "safe": as_text,
        "string": as_text,
    }
    environment.filters = {name: environment.filters[name] for name in _SAME_FILTERS} | own
    environment.globals["null"] = None

    def respelt(tag: re.Match[str]) -> str:
        return re.sub(r"(?<= [=!]=)=(?= )", "", re.sub(r"^(\{%-?\s*)elseif\b", r"\1elif", tag[0]))

    return environment.from_string(_TAG.sub(respelt, template))
