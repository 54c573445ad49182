"""`language`: the reply is written in this language."""

from __future__ import annotations

import asyncio
import re
from typing import Any

from ...core.errors import NeedsReview, SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.registry import TEXTS, as_list, described
from ...core.text import quoted
from ..text.languages import known_languages, language_of

# The model takes these for one another too often to fail a reply on it.
_ALIKE = ({"id", "ms"}, {"bs", "hr", "sr"})


def _code(written: str) -> str:
    """Return the language's own code: `pt` for `pt-BR`. Raise SetupError for one that the model does not know."""
    code = re.split("[-_]", written.strip().lower())[0]
    code = "no" if code in ("nb", "nn") else code
    if code not in (known := known_languages()):
        raise SetupError(
            f"is {quoted([written])}, which is not a known language code. "
            f"Write a code such as `en`, `es` or `zh`. The known codes are: {', '.join(known)}."
        )
    return code


def _language(value: Any, setup: CheckSetup) -> Check:
    """Build the `language` check."""
    codes = [_code(written) for written in as_list(value)]
    expected = f"expected {' or '.join(codes)}"

    async def check(exchange: Exchange) -> Verdict:
        found = await asyncio.to_thread(language_of, exchange.reply.text)
        if found is None:
            raise NeedsReview(f"the reply is too short, or too mixed, to tell its language; {expected}")
        if found not in codes and any(found in group and group.intersection(codes) for group in _ALIKE):
            raise NeedsReview(f"the reply's language looks like {found}; {expected}, which is very close to it")
        return Verdict(found in codes, f"the reply's language is {found}; {expected}")

    return check


CHECKS = (
    CheckType(
        "language",
        _language,
        described(TEXTS, "The reply is in this language, or one of these: a code such as en, es or zh"),
        text_only=True,
        cell="items",
        feedback=Feedback(lambda value: f"write in the language whose ISO 639 code is {' or '.join(as_list(value))}"),
    ),
)
