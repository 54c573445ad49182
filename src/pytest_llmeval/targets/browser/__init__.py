"""A chat web page as the bot. The scripts under page/ run inside it."""

from __future__ import annotations

import importlib.util

from ...core.errors import SetupError, missing_extra
from ...core.model.targets import Target, TargetSetup, TargetType
from ...core.registry import FLAG, TEXT, TEXTS, described, mapping_of

_SELECTOR_OR_OFF = {**TEXT, "type": ["string", "boolean"]}


def require_playwright() -> None:
    """Raise SetupError if Playwright is not installed. Call it before importing a module that needs it."""
    if importlib.util.find_spec("playwright") is None:
        raise SetupError(missing_extra("browser", "a web page as a target"))


def _build(setup: TargetSetup) -> Target:
    """Build the target, and import Playwright only now."""
    require_playwright()
    from .target import BrowserTarget

    return BrowserTarget(setup)


BROWSER = TargetType(
    "browser",
    _build,
    {
        "url": TEXT,
        "input": described(TEXT, "Selector of the field to type in"),
        "send": described(TEXT, "Selector of the send button, or a key such as Enter or Control+Enter"),
        "new_chat": described({**TEXTS, "type": ["string", "array", "boolean"]}, "What to click for a new chat"),
        "reply": described(TEXT, "Selector of the bot's messages"),
        "busy": described(_SELECTOR_OR_OFF, "Selector of what shows until the reply has ended"),
        "copy": described(_SELECTOR_OR_OFF, "Selector of a reply's copy button. false reads the rendered text"),
        "modes": described(mapping_of({**TEXTS, "minItems": 0}), "By mode: what to click, in order"),
        "settle": described(
            {"type": "number", "exclusiveMinimum": 0}, "Seconds of unchanged text that end a reply with no other sign"
        ),
        "account": described(TEXT, "Tells apart several logins to one site"),
        "headless": described(FLAG, "false shows the browser"),
        "executable": described(TEXT, "The path of Chromium, Chrome or Edge"),
    },
    required=("url",),
    shorthand="url",
    vars_named=lambda settings: (),
    own_modes=True,
    own_timeout=True,
    stateful=True,
)
