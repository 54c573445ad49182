"""Use a chat web page as the bot. The scripts under page/ run inside that page."""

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
        "new_chat": described({**TEXTS, "type": ["string", "array", "boolean"]}, "What to click to start a new chat"),
        "reply": described(TEXT, "Selector of the bot's messages"),
        "busy": described(_SELECTOR_OR_OFF, "Selector of an element that is visible while the bot is still writing"),
        "copy": described(
            _SELECTOR_OR_OFF, "Selector of a reply's copy button. Set this to false to read the displayed text instead"
        ),
        "modes": described(mapping_of({**TEXTS, "minItems": 0}), "For each mode, what to click, in order"),
        "settle": described(
            {"type": "number", "exclusiveMinimum": 0},
            "If nothing else shows that a reply has ended, it ends after this many seconds without new text",
        ),
        "account": described(TEXT, "A name for this login, if you use several logins on one site"),
        "headless": described(FLAG, "Set this to false to show the browser window"),
        "executable": described(TEXT, "The path of Chromium, Chrome or Edge"),
    },
    required=("url",),
    shorthand="url",
    vars_named=lambda settings: (),
    own_modes=True,
    own_timeout=True,
    stateful=True,
)
