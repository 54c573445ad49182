"""Find the cases whose checks would all pass on a reply that answers nothing. A dry run names them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence

from ..checks.runner import BoundCheck, bind, run_checks
from ..core.model.cases import Case, CheckSpec
from ..core.model.checks import Exchange
from ..core.model.messages import Reply
from ..core.model.records import Outcome
from ..core.registry import is_built_in
from ..core.text import listed
from .file_context import FileContext

# Typical replies of applications that fail but still return status 200.
_ERROR_MESSAGES = (
    "Sorry, something went wrong. Please try again later.",
    "An error occurred while processing your request.",
    "Error: 500 Internal Server Error",
    '{"error": "Internal server error"}',
)


async def weak_case_lines(cases: Iterable[tuple[Case, FileContext]]) -> list[str]:
    """Return lines that name each case that would pass on an error message or on its own prompt. No call is made."""
    found: dict[str, None] = {}
    finder = _Finder()
    for case, file_context in cases:
        if reply := await finder.useless_reply_that_passes(case, file_context):
            found[f"{case.place}: `{case.id}` passes on {reply}"] = None
        await asyncio.sleep(0)  # Ctrl-C must be able to cancel it
    lines = listed("Cases that would pass on a useless reply", list(found), most=len(found))
    return [*lines, "Add a check that only a real answer passes, such as a fact that is not in the prompt."] * bool(
        found
    )


class _Finder:
    """Tries the checks of cases on useless replies. It binds them itself, since those of a dry run do not run."""

    def __init__(self) -> None:
        self._bound: dict[tuple[str, FileContext], BoundCheck] = {}

    async def useless_reply_that_passes(self, case: Case, file_context: FileContext) -> str | None:
        """Describe a useless reply on which every check of the case passes, or return None."""
        specs = [*(spec for turn in case.turns for spec in turn.checks), *case.overall]
        if case.user or all(map(_only_forbids, specs)):
            return None
        if not all(_needs_only_text(spec, file_context) for spec in specs):
            return None
        for description, replies in _useless_replies(case):
            if await self._all_pass(case, replies, file_context):
                return description
        return None

    async def _all_pass(self, case: Case, replies: Sequence[str], file_context: FileContext) -> bool:
        """Return whether every check passes if the turns get these replies."""
        steps = [(turn.checks, turn.prompt, reply) for turn, reply in zip(case.turns, replies, strict=True)]
        for specs, prompt, text in [*steps, (case.overall, case.turns[-1].prompt, "\n\n".join(replies))]:
            reply = Reply(text, latency_ms=0, cost=0)
            exchange = Exchange(reply=reply, caller=file_context.dispatcher, prompt=prompt, vars=case.vars)
            for spec in specs:
                (result,) = await run_checks([self._bind(spec, file_context)], exchange)
                if result.outcome is not Outcome.PASS:
                    return False
        return True

    def _bind(self, spec: CheckSpec, file_context: FileContext) -> BoundCheck:
        """Build a check, once for all the cases of a file that share it."""
        key = (repr(spec), file_context)
        if key not in self._bound:
            self._bound[key] = bind(spec, file_context.check_setup)
        return self._bound[key]


def _useless_replies(case: Case) -> Iterator[tuple[str, list[str]]]:
    """Yield a description of each kind of useless reply, with its text for each turn."""
    for message in _ERROR_MESSAGES:
        yield f"the error message `{message}`", [message] * len(case.turns)
    yield "its own prompt", [turn.prompt for turn in case.turns]


def _only_forbids(spec: CheckSpec) -> bool:
    """Return whether the check asks for nothing in the reply: it forbids something, or limits time or cost."""
    inner, negations = spec.innermost()
    return inner.name.startswith("max_") or (inner.name == "forbidden") != bool(negations % 2)


def _needs_only_text(spec: CheckSpec, file_context: FileContext) -> bool:
    """Return whether the check can be tried with no model and none of the user's Python."""
    name, setup = spec.innermost()[0].name, file_context.check_setup
    if name == "answer":
        return not (setup.judge or setup.classifier)
    return setup.types[name].text_only and is_built_in(setup.types[name].build)
