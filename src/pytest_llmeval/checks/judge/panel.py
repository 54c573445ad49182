"""Asks one or several models whether a reply meets a criterion."""

from __future__ import annotations

import asyncio
import statistics
from collections.abc import Mapping, Sequence

from ...core.errors import CallError, Fault
from ...core.model.cases import Settings
from ...core.model.checks import Exchange, Verdict
from ...core.model.messages import Reply, Request
from ...core.model.targets import Caller, TargetSpec
from ...core.text import shorten
from .controls import COMPARISON_CONTROLS, CONTROLS, Control, flaw_of
from .prompt import Question, compose, is_better, template_from
from .reading import NoVerdict, read_verdict

ATTEMPTS = 3
_RAW_LENGTH = 600
_OTHER = "the other reply"
_REFUSED = " So it decides nothing. Choose a stronger judge, or set `judge_controls: warn` to use this one anyway."


class ModelJudge:
    """One or more language models that grade replies."""

    def __init__(self, targets: Sequence[TargetSpec], settings: Settings, caller: Caller) -> None:
        """`caller` is the run's own, for calls that belong to no one case."""
        self.targets = targets
        self._caller = caller
        self._template = template_from(settings)
        self._on_a_miss = settings.judge_controls or "require"
        self._trials: dict[tuple[TargetSpec, Sequence[Control]], asyncio.Task[str | None]] = {}

    async def grade(self, criterion: str, exchange: Exchange, *, reference: str | None = None) -> Verdict:
        """Return the majority's verdict on whether the reply meets the criterion."""
        others = await exchange.comparisons() if exchange.comparisons else {}
        return await self._decide(compose(self._template, criterion, exchange, reference, others), exchange, CONTROLS)

    async def prefers(self, exchange: Exchange, other: str, criterion: str | None) -> Verdict:
        """Return the majority's verdict on whether the reply is better than the other."""
        question = compose(self._template, is_better(criterion), exchange, None, {_OTHER: Reply(other)})
        return await self._decide(question, exchange, COMPARISON_CONTROLS)

    async def _decide(self, question: Question, exchange: Exchange, controls: Sequence[Control]) -> Verdict:
        """Ask every judge that passes these controls, and count the votes."""
        votes = await asyncio.gather(*(self._vote(one, question, exchange.caller, controls) for one in self.targets))
        if len(votes) > 1:
            return _majority({target.name: vote for target, vote in zip(self.targets, votes, strict=True)})
        if isinstance(votes[0], CallError):
            raise votes[0]
        return votes[0]

    async def _vote(
        self, target: TargetSpec, question: Question, caller: Caller, controls: Sequence[Control]
    ) -> Verdict | CallError:
        """Return one judge's verdict, or the error that kept it from giving one."""
        flaw = None if self._on_a_miss == "off" else await self._flaw(target, controls)
        if flaw and self._on_a_miss == "require":
            return CallError(f"the judge {target.name} {flaw}")
        try:
            return await _ask(caller, target, question)
        except CallError as error:
            return error

    async def _flaw(self, target: TargetSpec, controls: Sequence[Control]) -> str | None:
        """Return what the controls found wrong with a judge. They run once."""
        key = (target, controls)
        if key not in self._trials or self._trials[key].cancelled():
            self._trials[key] = asyncio.create_task(self._try_out(target, controls))
        # Other cases wait for the same trial, so it outlives the one that began it.
        return await asyncio.shield(self._trials[key])

    async def _try_out(self, target: TargetSpec, controls: Sequence[Control]) -> str | None:
        """Put the controls to a judge, and warn if it misses one."""

        async def grade(control: Control, number: int) -> Verdict:
            exchange = Exchange(reply=Reply(control.reply), prompt=control.prompt, caller=self._caller)
            others = {_OTHER: Reply(control.other)} if control.other else {}
            question = compose(self._template, control.criterion, exchange, None, others)
            return await _ask(self._caller, target, question, f"control={number};" if number else "")

        if flaw := await flaw_of(grade, controls):
            advice = _REFUSED if self._on_a_miss == "require" else ""
            self._caller.notify(f"The judge {target.name} {flaw}{advice}")
        return flaw


async def _ask(caller: Caller, target: TargetSpec, question: Question, sample_key: str = "") -> Verdict:
    """Ask a judge until its answer holds a readable verdict."""
    for attempt in range(ATTEMPTS):
        key = f"{sample_key}attempt={attempt}" if attempt else sample_key
        request = Request(parts=(question.again(attempt),), sample_key=key)
        try:
            reply = await caller.ask(target, request)
            return read_verdict(reply, question)
        except NoVerdict as problem:
            last = f"Its last answer {problem}: {shorten(reply.text, _RAW_LENGTH)}"
        except CallError as error:
            # The client has retried an outage already. It has not retried an answer that is empty.
            if error.partial is None or error.fault is not Fault.PERMANENT:
                raise error.reworded(f"the judge {error}") from error.__cause__
            last = f"The last from {error}"
    raise CallError(f"the judge {target.name} gave no readable verdict in {ATTEMPTS} tries. {last}")


def _majority(votes: Mapping[str, Verdict | CallError]) -> Verdict:
    """Return the verdict of more than half of the judges.

    Judges that gave no verdict count too: an outage must not leave the decision to a minority.
    """
    said = {name: _in_words(vote) for name, vote in votes.items()}
    for passed in (True, False):
        side = [vote for vote in votes.values() if isinstance(vote, Verdict) and vote.passed is passed]
        if len(side) * 2 > len(votes):
            scores = [vote.score for vote in side if vote.score is not None]
            reason = f"{side[0].reason} ({len(side)} of {len(votes)} judges)"
            return Verdict(passed, reason, statistics.fmean(scores) if scores else None, {"votes": said})
    listed = "; ".join(f"{name}: {words}" for name, words in said.items())
    raise CallError(f"no verdict has a majority of the {len(votes)} judges. {listed}")


def _in_words(vote: Verdict | CallError) -> str:
    """Describe one judge's vote for the record."""
    if isinstance(vote, CallError):
        return f"ERROR ({vote})"
    return f"{'PASS' if vote.passed else 'FAIL'} ({vote.reason})"
