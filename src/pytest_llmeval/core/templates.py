"""Fill in `{{name}}` templates. There is only one pass, so a value is never read as a template."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .errors import SetupError
from .text import suggest

PLACEHOLDER = re.compile(r"(\\)?\{\{\s*([^\s{}\"'][^{}\n\"]*?)\s*\}\}")


class FilledIn(str):
    """Text that was one placeholder and nothing else. `vars` are text, so it may stand for a number."""


def render(template: str, values: Mapping[str, Any]) -> str:
    """Fill in each `{{name}}`. Raise SetupError for a name that is not defined."""

    def fill(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name not in values:
            raise SetupError(
                f"the template variable `{name}` is not defined. {suggest(name, values)} "
                f"To send the braces as they are, write \\{match[0]}"
            )
        value = values[name]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return PLACEHOLDER.sub(fill, template)
