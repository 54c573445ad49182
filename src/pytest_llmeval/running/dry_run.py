"""Forecast a run by running its jobs against a dispatcher that makes no call, and adding up their requests."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ..calls.dry_run import IN_CHECK, NOTED, STAND_IN, Noted
from ..checks.runner import BoundCheck, verdict_of
from ..core.concurrency.activity import Activity
from ..core.errors import CallError
from ..core.model.call_counts import Forecast, Range
from ..core.model.cases import CheckSpec
from ..core.model.checks import Exchange, Rival, Verdict
from ..core.model.messages import Reply
from ..core.model.records import Record
from ..core.model.references import References
from ..core.model.targets import TargetSpec
from .jobs.base import Job
from .sampling import Sampling

CaseToAsk = tuple[Job, TargetSpec, Sampling]


def dry_run_check(bound: BoundCheck, spec: CheckSpec, *, has_judge: bool) -> BoundCheck:
    """Wrap a check so that it runs only if it asks a model. Others may run the user's code or load a classifier."""
    inner, _ = spec.innermost()
    names_classifier = isinstance(inner.value, Mapping) and "classifier" in inner.value
    asks_a_model = (bound.kind and bound.kind.asks_model) or (has_judge and bound.asks_judge and not names_classifier)

    async def check(exchange: Exchange) -> Verdict:
        if not asks_a_model:
            return Verdict(True, "not checked in a dry run")
        if exchange.reply.text == STAND_IN and not (exchange.evidence or exchange.context):
            # The bot may return the passages that `grounded` needs.
            exchange = dataclasses.replace(exchange, reply=dataclasses.replace(exchange.reply, context=(STAND_IN,)))
        if reply_of := exchange.reply_of:
            exchange = dataclasses.replace(exchange, reply_of=functools.partial(_unlike_reply, reply_of))
        outside = IN_CHECK.set(True)
        try:
            return await verdict_of(bound.check, exchange)
        finally:
            IN_CHECK.reset(outside)

    return dataclasses.replace(bound, check=check)


async def _unlike_reply(reply_of: Callable[[Rival], Awaitable[Reply | None]], rival: Rival) -> Reply | None:
    """Note a rival's calls as its own. Its unknown reply is taken to differ, so that the judge's calls count too."""
    inside = IN_CHECK.set(False)
    try:
        reply = await reply_of(rival)
    finally:
        IN_CHECK.reset(inside)
    return Reply(f"{STAND_IN}.") if reply and reply.text == STAND_IN else reply


class _UnlikeReferences(References):
    """A baseline whose every reply differs from the new one, so that the judge's calls count."""

    def text_for(self, question: str, reply: str) -> str:
        return f"{STAND_IN}."


async def forecast_calls(cases: Sequence[CaseToAsk], forecast: Forecast) -> None:
    """Add the calls that the cases would make to the forecast."""
    for job, target, sampling in cases:
        await _forecast_case(job, target, sampling, forecast)
        await asyncio.sleep(0)  # nothing else here waits, and Ctrl-C must be able to cancel it


async def _forecast_case(job: Job, target: TargetSpec, sampling: Sampling, forecast: Forecast) -> None:
    """Run one case without calls, and add its requests to the forecast."""
    noted: list[Noted | CallError] = []
    NOTED.set(noted)
    activity = Activity("dry run")
    activity.references = _UnlikeReferences(dict, is_saving=False)
    with activity.as_current():
        record = await job.run(target, 0, sampling)
    by_name: dict[str, list[Noted]] = defaultdict(list)
    for entry in noted:
        if isinstance(entry, CallError):
            forecast.errors[str(entry)] += 1
        else:
            by_name[entry.name].append(entry)
            forecast.stored += entry.is_stored and not entry.is_served
    for name, requests in by_name.items():
        _add(forecast.ranges[name], requests, job, record, job.most_steps if name == target.name else 1)


def _add(total: Range, requests: Sequence[Noted], job: Job, record: Record, most_steps: int) -> None:
    """Add one model's requests to its range. Only the target under test takes several steps in a turn."""
    sent = [request for request in requests if not request.is_served]
    total.cached += len(requests) - len(sent)
    # The stand-in for a simulated user never ends the chat, and a real one may after the first turn.
    certain = len(sent) // job.case.user.max_turns if job.case.user else len(sent)
    if record.confirmations:  # a baseline's extra samples are taken only while the case passes
        certain = certain * len(record.samples) // len(record.all_samples())
    for request in sorted(sent, key=lambda request: request.least.input_tokens or 0)[:certain]:
        total.least.add(request.least)
    for request in requests:
        calls = job.most_tries - 1 if request.is_served else job.most_tries * most_steps
        for _ in range(calls):
            total.most.add(request.most)
