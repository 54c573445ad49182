"""Read and fill in the values that mean the same in a YAML suite, in llmeval.yaml and in a cell."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import SetupError
from ..core.model.cases import EVERY_MODEL, CheckSpec, MockSpec
from ..core.places import Place
from ..core.registry import as_list
from ..core.secrets import map_strings
from ..core.templates import PLACEHOLDER, FilledIn, render
from ..core.text import normalise

_NO = re.compile(
    r"|no?\.?|false|0([.,]0+)?|off|null|none|nan|n/?a|[~\-–—☐✗✘❌]|否|不|不是|无|無|いいえ|non|nein|não|falso|faux|falsch"
    # The word that Excel writes for FALSE in other languages, and those languages' word for no.
    r"|onwaar|falskt?|usann|epätosi|fałsz|nepravda|hamis|yanliş|ложь|nee|nej|nei|nie|ne|нет|hayır|아니[오요]"
)
_YES = re.compile(r"y(es)?|true|1([.,]0+)?|x|on|[✓✔☑✅]|是|はい|s[iíì]|oui|ja|sim|wahr|vrai|verdadero|verdadeiro|vero")


def is_yes(value: object) -> bool:
    """Return whether a value means yes. Any text other than a no, such as a reason, counts as yes."""
    return not _NO.fullmatch(normalise(str(value)))


def is_yes_or_no(text: str) -> bool:
    """Return whether a text is a plain yes or no, such as TRUE."""
    return len(text) < 12 and bool(_NO.fullmatch(normalise(text)) or _YES.fullmatch(normalise(text))) and text != "x"


def reasons(value: Any) -> dict[str, str]:
    """Return the value of `skip` or `xfail` as reasons by model."""
    if value is None:
        return {}
    by_model = value if isinstance(value, Mapping) else {EVERY_MODEL: value}
    return {
        model: "marked in the suite" if _YES.fullmatch(normalise(str(reason))) else str(reason).strip()
        for model, reason in by_model.items()
        if is_yes(reason)
    }


def modes(value: Any) -> dict[str, str]:
    """Return the value of `mode` as modes by target."""
    if isinstance(value, Mapping):
        return dict(value)
    return {EVERY_MODEL: value} if value else {}


def tags(value: Any) -> tuple[str, ...]:
    """Split a text or a list of texts into distinct tags."""
    parts = (part.strip() for text in as_list(value) for part in re.split("[,;\n，；、]", text))
    return tuple(dict.fromkeys(part for part in parts if part))


def rendered(template: str | None, values: Mapping[str, Any], place: Place) -> str | None:
    """Fill in a template, naming its place in any error."""
    if not template:
        return None
    # JSON's null is an empty cell, and not the word "null".
    empty = {name: "" for name, value in values.items() if value is None}
    try:
        return render(template, {**values, **empty} if empty else values)
    except SetupError as error:
        raise SetupError(f"{place}: {error}") from None


def rendered_checks(checks: tuple[CheckSpec, ...], values: Mapping[str, Any], case: Place) -> tuple[CheckSpec, ...]:
    """Fill in the templates in the values of checks."""

    def fill(spec: CheckSpec, template: str) -> str:
        alone = PLACEHOLDER.fullmatch(template)
        if alone and not alone[1] and values.get(alone[2], "") is None and spec.is_about_tools:
            return FilledIn("null")  # a tool argument can be null
        text = rendered(template, values, spec.place or case) or ""
        # If the list were joined into one text, its forbidden words would never be found.
        for name in (name for _, name in PLACEHOLDER.findall(template) if isinstance(values.get(name), list)):
            if spec.name not in ("rubric", "answer", "equals"):
                raise SetupError(
                    f"{case}: `{name}` is a list, but `{spec.name}` needs text there. Write the list directly in the "
                    "check."
                )
        if template.strip() and not text.strip():
            raise SetupError(
                f"{case}: `{spec.name}` is empty after {template} is filled in. Give the variable a value."
            )
        return FilledIn(text) if alone else text

    def filled(spec: CheckSpec) -> CheckSpec:
        if "{{" not in repr(spec.value):
            return spec
        return dataclasses.replace(spec, value=map_strings(spec.value, lambda text: fill(spec, text)))

    return tuple(map(filled, checks))


def rendered_mocks(mocks: Mapping[str, MockSpec], values: Mapping[str, Any], case: Place) -> Mapping[str, MockSpec]:
    """Fill in the templates in mocks.

    With nothing to fill in, the same object is returned, since most cases share their suite's mocks.
    """

    def fill(spec: MockSpec, key: str, template: str) -> Any:
        text = rendered(template, values, spec.place or case) or ""
        alone = PLACEHOLDER.fullmatch(template)
        if not alone or alone[1] or key not in ("when", "returns"):
            return text
        value = values[alone[2]]  # the value already has a type from JSON Lines
        return FilledIn(value) if key == "when" and isinstance(value, str) else value

    def filled(spec: MockSpec) -> MockSpec:
        entries = [
            {key: map_strings(value, functools.partial(fill, spec, key)) for key, value in entry.items()}
            for entry in as_list(spec.value)
        ]
        return dataclasses.replace(spec, value=entries)

    changed = {name: filled(spec) for name, spec in mocks.items() if "{{" in repr(spec.value)}
    return {**mocks, **changed} if changed else mocks
