"""What a spreadsheet program does to a cell when it opens a CSV and saves it again.

It takes some texts for values, and writes those in its own way: 2.50 as 2.5, True as TRUE, March 4 as 03/04/26.
"""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from decimal import Decimal, InvalidOperation

from ...core.model.cells import ERROR_VALUE
from ...tables.csv_file import defused

_LONGEST_VALUE = 40
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*+"
_NUMBER = re.compile(r"(?i)[-+($€£¥ ]*[.,]?\d[\d., ]*(?:e[-+]?\d{1,3})?[-)%$€£¥ ]*")
_MOMENT = re.compile(rf"(?ia)(?=.*\d)(?=.*[-/:a-z]|.*\..*\.)(?:\d|[-/:., t]|[ap]m|{_MONTH})+")
_SAFE_INTEGER = re.compile(r"0|[1-9]\d{0,10}")  # Excel writes a longer one with an exponent


def may_be_rewritten(text: str) -> bool:
    """Tell whether a spreadsheet program may save this text as another."""
    is_value = len(text) <= _LONGEST_VALUE and (_is_boolean(text) or _NUMBER.fullmatch(text) or _MOMENT.fullmatch(text))
    return bool(is_value and not _SAFE_INTEGER.fullmatch(text)) or defused(text) != text


def is_resaved_as(written: str, found: str) -> bool:
    """Tell whether `found` is the text that was written, or the same value as a spreadsheet program spells it."""
    if written == found:
        return True
    if len(found) > _LONGEST_VALUE or not may_be_rewritten(written):
        return False
    if defused(written) != written and ERROR_VALUE.fullmatch(found):  # it was taken for a formula
        return True
    if _is_boolean(written):
        return written.casefold() == found.casefold()
    if any(_is_rounded_to(value, shown) for value in _values(written) for shown in _values(found)):
        return True
    are_moments = _MOMENT.fullmatch(written) and _MOMENT.fullmatch(found) and (":" in written) == (":" in found)
    return bool(are_moments) and _parts(written) <= _parts(found)


def _is_boolean(text: str) -> bool:
    """Tell whether the text is TRUE or FALSE, in any case."""
    return text.casefold() in ("true", "false")


def _values(text: str) -> list[Decimal]:
    """Return the numbers that a text may stand for: with a decimal point, and with a decimal comma."""
    if len(text) > _LONGEST_VALUE or not _NUMBER.fullmatch(text):
        return []
    digits = text.strip("-+()%$€£¥ ").replace(" ", "")
    sign = "-" if re.search(r"(?i)(?<!e)[-(]", text) else ""
    values = []
    for thousands, point in (",.", ".,"):
        with contextlib.suppress(InvalidOperation):
            values.append(Decimal(sign + re.sub(rf"[{thousands}](?=\d{{3}}(?!\d))", "", digits).replace(point, ".")))
    return values


def _is_rounded_to(value: Decimal, shown: Decimal) -> bool:
    """Tell whether two numbers are equal. Only a long one is rounded when it is saved, to six digits or more."""
    is_long = len(value.as_tuple().digits) > 10
    return value == shown or (is_long and abs(value - shown) <= abs(value) * Decimal("1e-5"))


def _parts(moment: str) -> Counter[int]:
    """Count the numbers in a date or a time: the hour up to 12, the year without its century, a month by its number."""
    moment = re.sub(r"\d+(?=:)", lambda hour: str(int(hour[0]) % 12), moment.casefold(), count=1)
    words = re.findall(rf"\d+|{_MONTH}", moment)
    return Counter(int(word) % 100 if word.isdigit() else _MONTHS.index(word[:3]) + 1 for word in words)
