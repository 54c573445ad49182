"""Tells which language a text is in, with py3langid."""

from __future__ import annotations

import functools
import importlib.metadata
import re
import threading
from collections import Counter
from typing import Any

from ...core.errors import SetupError
from .sentences import sentences

_SURE = 0.5  # the probability at which a guess counts
_FEWEST_BYTES = 20  # of letters: about five English words, or seven Chinese characters
_MOST_FOREIGN = 0.2  # the share of a text that may be in other languages
_LONGEST = 20_000  # characters that are read
_NO_PROSE = re.compile(r"```.*?```|`[^`\n]*+`|<[^<>\n]*+>|(?<!\S)\S*?(?:://|@)\S++", re.DOTALL)
# The model splits these off, although their speakers would call them the same language.
_VARIETIES = {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh", "nn": "no", "pcm": "en", "ext": "es", "uzs": "uz"}
_LOADING = threading.Lock()


@functools.cache
def _identifier() -> Any:
    """Load the model, which takes about a second."""
    version = importlib.metadata.version("py3langid")
    if tuple(map(int, version.split(".")[:2])) < (0, 4):  # its model is another one, which our limits do not fit
        raise SetupError(
            f"needs py3langid 0.4 or later, but {version} is installed. "
            'Run `pip install "py3langid>=0.4"`, which also installs numpy 2.'
        )
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def known_languages() -> list[str]:
    """Return the codes that `language_of` can give."""
    with _LOADING:
        return sorted(set(_identifier().labels) - {*_VARIETIES, "zxx"})


def language_of(text: str) -> str | None:
    """Return a text's language as an ISO 639 code, such as "es", or None if the text is too short or mixed."""
    prose = _NO_PROSE.sub(" ", text[:_LONGEST])
    language = _guess(prose)
    if language is None:
        return None
    parts = [part for line in prose.splitlines() for part in sentences(line)]
    foreign = sum(_size(part) for part in parts if len(parts) > 1 and _guess(part) not in (language, None))
    return language if foreign <= _MOST_FOREIGN * _size(prose) else None


def _size(text: str) -> int:
    """Measure a text by the bytes of its letters, so that a Chinese character weighs more than a Latin one."""
    return len("".join(filter(str.isalpha, text)).encode())


def _guess(text: str) -> str | None:
    """Return the likeliest language, if the model is sure of it."""
    if _size(text) < _FEWEST_BYTES:
        return None
    with _LOADING:
        identifier = _identifier()
    chances: Counter[str] = Counter()
    for code, chance in identifier.rank(text):
        chances[_VARIETIES.get(code, code)] += chance
    ((language, chance),) = chances.most_common(1)
    return language if chance >= _SURE and language != "zxx" else None  # "zxx" is no language
