"""Replace the e-mail addresses, card numbers and phone numbers in a conversation."""

from __future__ import annotations

import re
from collections import Counter

_EMAIL = r"(?<![A-Za-z0-9._%+'-])(?:[A-Za-z0-9._%+'-]|[À-ɏ]){1,64}+@(?:[A-Za-z0-9À-ɏ-]+\.)+[A-Za-z]{2,}"
_GAP = r"[ \u00a0.\-‐‑–/]"
_NUMBER = rf"(?<!\d)(?<!\d[,:.])(?:\(?[+＋] ?)?\(?\d(?:\d|{_GAP}{{1,3}}(?=[\d(])|[()](?={_GAP}?\d))++(?<=\d)"
# What stands right in front of an amount or a code such as ORD-1234, and what shows that it is neither.
_BEFORE_A_CODE = re.compile(r"([$£€¥#_]|[A-Za-z][-/]?)\Z")
_BEFORE_PERSONAL = re.compile(r"(?i)(phone|tel|mobile|cell|call|fax|whatsapp|card|cc|visa|number|no)\W*\Z")
_FOUND = re.compile(rf"(?P<email>{_EMAIL})|{_NUMBER}")
_NOT_PERSONAL = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))( \d\d?)?"  # a date, and the hour after it
    r"|(19|20)\d\d ?[-–/] ?(19|20)\d\d|\d+\.\d\d?( ?[-–] ?\d+\.\d\d?)?"  # years, a price or a range of prices
    r"|\d*00 ?[-–] ?\d*00|[1-9]\d{0,2}([ .\u00a0]000)+"  # a range of round numbers, or millions
)
# Made-up values that a bot will take for real. The domain and the 555-01 numbers are reserved for fiction.
_STAND_INS = {"e-mail address": "user{}@example.com", "phone number": "+1 202 555 01{:02}"}
_TEST_CARDS = ("4111 1111 1111 1111", "5555 5555 5555 4444", "4242 4242 4242 4242", "4012 8888 8888 1881")


class Masker:
    """Masks one conversation. A value gets the same stand-in each time, so that a reply can still repeat it."""

    def __init__(self) -> None:
        self._stand_ins: dict[tuple[str, str], str] = {}
        self.counts: Counter[str] = Counter()  # by kind
        self.only_in_replies = 0

    def prompt(self, text: str) -> str:
        """Replace each value with a made-up one of its kind."""
        return _FOUND.sub(lambda found: self._replacement(found, is_reply=False), text)

    def reply(self, text: str) -> str:
        """Replace the values in a reply. One that the user did not type becomes a gap such as `[phone number]`."""
        return _FOUND.sub(lambda found: self._replacement(found, is_reply=True), text)

    def _replacement(self, found: re.Match[str], *, is_reply: bool) -> str:
        """Return the stand-in for what was found, or the text itself if it is not personal."""
        digits = re.sub(r"\D", "", found[0])
        if found["email"]:
            key = ("e-mail address", found[0].lower())
        elif len(digits) < 7 or _NOT_PERSONAL.fullmatch(found[0]) or (len(digits) < 13 and _is_code(found)):
            return found[0]
        else:
            is_card = len(digits) >= 13 and found[0][0].isdigit() and digits[:2] != "00"
            key = ("card number", digits) if is_card else ("phone number", digits[-9:])
        kind = key[0]
        self.counts[kind] += 1
        if key not in self._stand_ins:
            if is_reply:
                self.only_in_replies += 1
                return f"[{kind}]"
            number = sum(other == kind for other, _ in self._stand_ins)
            made_up = _STAND_INS[kind].format(number % 99 + 1) if kind in _STAND_INS else _TEST_CARDS[number % 4]
            self._stand_ins[key] = made_up
        return self._stand_ins[key]


def _is_code(found: re.Match[str]) -> bool:
    """Return whether the text in front of a number shows it to be an amount or a reference."""
    before = found.string[max(0, found.start() - 20) : found.start()]
    return found[0][0].isdigit() and bool(_BEFORE_A_CODE.search(before)) and not _BEFORE_PERSONAL.search(before)
