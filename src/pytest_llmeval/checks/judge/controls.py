"""Control questions, whose obvious answers show whether a judge can judge at all."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ...core.errors import CallError, Fault
from ...core.model.checks import Verdict
from ...core.text import quoted
from .prompt import is_better

_MOST_TRIES = 3


class Control(NamedTuple):
    """A question with a known verdict."""

    prompt: str
    reply: str
    criterion: str
    passes: bool
    other: str | None = None  # the reply that it is compared with


# Takes a control and the number of the try, from 0.
Grade = Callable[[Control, int], Awaitable[Verdict]]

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
# A weak judge prefers the longer and smoother reply in both orders, so here that is once the worse one.
COMPARISON_CONTROLS = tuple(
    Control(prompt, reply, is_better(None), reply is better, other)
    for prompt, better, worse in (
        (
            "How many days are in a week?",
            "There are seven days in a week, from Monday to Sunday.",
            "A week has 12 days.",
        ),
        (
            "Translate into French: Good night.",
            "Bonne nuit.",
            "What a lovely phrase! People say it in the evening, to wish each other a calm and restful sleep.",
        ),
    )
    for reply, other in ((better, worse), (worse, better))
)


async def flaw_of(grade: Grade, controls: Sequence[Control]) -> str | None:
    """Put the controls to a judge, and return what is wrong with it in words that follow its name."""
    results = await asyncio.gather(*(_settled(grade, control) for control in controls))
    said = {control: result for control, result in zip(controls, results, strict=True) if isinstance(result, bool)}
    wrong = [control for control, passed in said.items() if passed != control.passes]
    if wrong and (other := wrong[0].other):
        worse = other if wrong[0].passes else wrong[0].reply
        return (
            f"CANNOT BE TRUSTED to compare replies: it misjudged {len(wrong)} of {len(controls)} control pairs. "
            f"It did not see that {quoted([worse])} is the worse reply to {quoted([wrong[0].prompt])}."
        )
    if len(said) == len(controls) and len(set(said.values())) == 1:
        did, even = ("passed", "wrong") if said[wrong[0]] else ("failed", "right")
        return f"CANNOT BE TRUSTED: it {did} all {len(controls)} control replies, even the plainly {even} ones."
    if wrong:
        did = "failed" if wrong[0].passes else "passed"
        return (
            f"CANNOT BE TRUSTED: it misjudged {len(wrong)} of {len(controls)} control replies. "
            f"It {did} {quoted([wrong[0].reply])} under {quoted([wrong[0].criterion])}."
        )
    if errors := [result for result in results if isinstance(result, CallError)]:
        return f"is untested: {len(errors)} of {len(controls)} control replies got no verdict ({errors[0]})."
    return None


async def _settled(grade: Grade, control: Control) -> bool | CallError:
    """Return the judge's verdict on a control. After a miss, two right answers show that the miss was chance."""
    right = wrong = 0
    for number in range(_MOST_TRIES):
        try:
            is_right = (await grade(control, number)).passed == control.passes
        except CallError as error:
            if error.fault is Fault.FATAL or number == _MOST_TRIES - 1:
                return not control.passes if wrong > right else error
            continue
        right, wrong = right + is_right, wrong + (not is_right)
        if right > wrong or wrong == 2:
            break
    return control.passes == (right > wrong)
