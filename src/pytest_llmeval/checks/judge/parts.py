"""Gets a verdict for each part of a text, such as a statement or a passage, so that a failure says which."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from ...core.errors import NeedsReview
from ...core.model.checks import Verdict
from ...core.model.records import Outcome
from ...core.text import normalise
from ..text.sentences import sentences

_HELP = r"(?:help|assist)(?: you)?(?: with(?: that| this)?)?(?: further)?(?: today)?"
_COURTESY = (
    r"(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|(?:you're |you are )?welcome|oh|well|wow"
    r"|(?:thanks|thank you)(?: (?:so|very) much)?"
    r"(?: for (?:asking|reaching out|contacting us|getting in touch|waiting|your (?:question|message|patience)))?"
    r"|(?:that's a |that is a |what a )?(?:good|great) question|i understand|i see"
    rf"|(?:i'm |i am |i'd be |i would be )?(?:happy|glad) to {_HELP}|(?:i )?hope (?:this|that) helps"
    r"|(?:i'm |i am )?sorry(?: to hear that| for the (?:trouble|inconvenience))?"
    rf"|(?:is there )?anything else(?: (?:that )?i can (?:{_HELP}|do for you))?"
    rf"|(?:how )?(?:can|may) i {_HELP}(?: with anything else)?"
    r"|(?:please )?(?:feel free to )?(?:let (?:me|us) know|ask) if you (?:have|need) (?:any )?"
    r"(?:other |more |further )?(?:questions|help|anything else)"
    r"|do you have any (?:other |more |further )?questions"
    r"|have a (?:nice|good|great) day|(?:best|kind) regards|goodbye"
)
_ONLY_COURTESIES = re.compile(rf"(?:\W*+(?:{_COURTESY})(?=\s*(?:[^\w\s]|\Z))){{1,6}}\W*+")


class Part(NamedTuple):
    """One statement, point or passage, with the verdict on it."""

    text: str
    outcome: Outcome
    reason: str
    votes: dict[str, str]  # by judge, if there are several


def statements_in(text: str) -> list[str]:
    """Return a text's sentences, without common courtesies. A question or a bare "Yes" can state something."""
    plain = ((sentence, normalise(sentence).replace("’", "'")) for sentence in sentences(text))
    return [sentence for sentence, words in plain if not _ONLY_COURTESIES.fullmatch(words)] or [text]


async def judge_each(texts: Sequence[str], decide: Callable[[str], Awaitable[Verdict]]) -> list[Part]:
    """Get a verdict on each text, all at once. An error is raised only when every call has ended."""
    parts = []
    for text, result in zip(texts, await asyncio.gather(*map(decide, texts), return_exceptions=True), strict=True):
        if isinstance(result, NeedsReview):
            parts.append(Part(text, Outcome.NEEDS_REVIEW, result.reason, {}))
        elif isinstance(result, BaseException):
            raise result
        else:
            outcome = Outcome.PASS if result.passed else Outcome.FAIL
            parts.append(Part(text, outcome, result.reason, (result.data or {}).get("votes", {})))
    return parts


def by_share(parts: Sequence[Part], least: float, reason: str, data: dict[str, Any] | None = None) -> Verdict:
    """Pass if at least this share of the parts passed. Raise NeedsReview if the undecided parts could tip it."""
    passed, failed = (sum(part.outcome is outcome for part in parts) for outcome in (Outcome.PASS, Outcome.FAIL))
    if votes := {f'{name} on "{part.text}"': vote for part in parts for name, vote in part.votes.items()}:
        data = {**(data or {}), "votes": votes}
    share = passed / len(parts)
    if share < least <= (len(parts) - failed) / len(parts):
        raise NeedsReview(reason, data=data)
    return Verdict(share >= least, reason, share if passed + failed == len(parts) else None, data)
