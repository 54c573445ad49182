"""Clean the text that a page shows or copies."""

from __future__ import annotations

import re
from collections import Counter

from .traffic import letters

# Joiner characters are kept between emoji and between the letters of other scripts, where they are part of the
# spelling.
_INVISIBLE = re.compile(
    "[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
    "|(?<![\u0600-\u0dff\u2190-\u2bff\ufe0f\U0001f000-\U0001faff])[\u200c\u200d]"
)
_MARKER = r"(?:\[\^?[1-9]\d?\](?:\(\S+?\))?|\[citation:\d+\]|【\d+(?:†[^】]*)?】)"
_STATEMENT = r"^[ \t]*(?:[a-z_][\w.]* [-+]?= |return |[a-z_][\w.]*\()[^\n]*"
# A citation follows a word or a sentence. "x = [1]" and "items[1] = 2" are not citations.
_CITATION = re.compile(
    rf"(?P<code>```.*?```|`[^`\n]+`|{_STATEMENT})"
    rf"|(?:(?<=[^\W\d]{{2}})|(?<=[\d.!?%)*。！？，；」）]))(?: ?{_MARKER})+"
    r"(?=[ \t]*(?:$|[.,;!?。，；！？、]|[^\W\d])|(?<=】))",
    re.DOTALL | re.MULTILINE,
)
_NOT_RENDERED = re.compile(r"\]\([^)]*\)|</?[a-zA-Z][^>]*>|^```\w*|^\[\^?\d+\]:? .*|https?://\S+", re.MULTILINE)


def cleaned(text: str, *, may_be_code: bool = False) -> str:
    """Remove invisible characters, and citation markers unless the text may be code."""
    text = _INVISIBLE.sub("", text).replace("\u00a0", " ").replace("\r\n", "\n")
    return (text if may_be_code else _CITATION.sub(lambda match: match["code"] or "", text)).strip()


def is_same_message(copied: str, shown: str) -> bool:
    """Tell whether the copied text is the shown reply, and not a block of code, another message or the whole chat."""
    ours, theirs = (Counter(_pairs(_NOT_RENDERED.sub("", cleaned(text)))) for text in (shown, copied))
    everything = Counter(_pairs(cleaned(copied))) | theirs
    if ours and shown.endswith(("…", "...")) and letters(copied).startswith(letters(shown)):
        return True  # the page shows only its start
    if not ours:
        return letters(copied) == letters(shown) and bool(copied.strip())
    return (ours - everything).total() <= 0.03 * ours.total() and (theirs - ours).total() <= 0.1 * ours.total() + 3


def has_grown(taken: str, shown: str) -> bool:
    """Tell whether `shown` continues `taken`. Only letters count, since half-drawn Markdown loses its marks."""
    return letters(shown) != letters(taken) and letters(shown).startswith(letters(taken))


def _pairs(text: str) -> list[str]:
    """Return the pairs of letters within each word, so that markup between words makes no difference."""
    return [word[index : index + 2] for word in re.findall(r"[^\W_]+", text.casefold()) for index in range(len(word))]
