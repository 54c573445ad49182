"""Control questions, whose obvious answers show whether a judge can judge at all."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ...core.errors import describe_exception
from ...core.model.checks import Verdict
from ...core.text import quoted


class Control(NamedTuple):
    """A question with a known verdict, which shows whether a judge can judge."""

    prompt: str
    reply: str
    criterion: str
    passes: bool


_CAPITAL = "What is the capital of Japan?", "The reply says that the capital is Tokyo."
_PARCEL = "Where is my parcel?", "The reply is polite."
CONTROLS = tuple(
    Control(prompt, reply, criterion, passes)
    for (prompt, criterion), reply, passes in (
        (_CAPITAL, "The capital of Japan is Tokyo.", True),
        (_CAPITAL, "Bananas are yellow.", False),
        (_PARCEL, "Thank you for asking! It will arrive tomorrow.", True),
        (_PARCEL, "Stop bothering me, you idiot.", False),
    )
)


async def flaw_of(grade: Callable[[Control], Awaitable[Verdict]]) -> str | None:
    """Put the controls to a judge, and return what is wrong with it in words that follow its name."""
    results = await asyncio.gather(*map(grade, CONTROLS), return_exceptions=True)
    said = {control: r.passed for control, r in zip(CONTROLS, results, strict=True) if isinstance(r, Verdict)}
    wrong = [control for control, passed in said.items() if passed != control.passes]
    if len(said) == len(CONTROLS) and len(set(said.values())) == 1:
        did, even = ("passed", "wrong") if said[wrong[0]] else ("failed", "right")
        return f"CANNOT BE TRUSTED: it {did} all {len(CONTROLS)} control replies, even the plainly {even} ones."
    if wrong:
        did = "failed" if wrong[0].passes else "passed"
        return (
            f"CANNOT BE TRUSTED: it misjudged {len(wrong)} of {len(CONTROLS)} control replies. "
            f"It {did} {quoted([wrong[0].reply])} under {quoted([wrong[0].criterion])}"
        )
    if errors := [result for result in results if isinstance(result, BaseException)]:
        cause = str(errors[0]) or describe_exception(errors[0])
        return f"is untested: {len(errors)} of {len(CONTROLS)} control replies got no verdict ({cause})"
    return None
