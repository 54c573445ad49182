"""Runs checks. Whatever goes wrong in one is an ERROR, never a verdict."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.checks import Check, CheckSetup, CheckSpec, Exchange, Verdict
from ..core.errors import CallError, SetupError, describe_exception
from ..core.records import CheckRecord, Outcome


@dataclass(frozen=True, slots=True)
class BoundCheck:
    name: str
    check: Check
    asks_judge: bool = False


def bind(spec: CheckSpec, setup: CheckSetup) -> BoundCheck:
    check = setup.build(spec)
    inner, negations = spec.innermost()
    asks_judge = setup.judge is not None and setup.types[inner.name].asks_judge
    return BoundCheck(spec.shown_as or "not " * negations + inner.name, check, asks_judge)


async def verdict_of(check: Check, exchange: Exchange) -> Verdict:
    verdict = check(exchange)
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if not isinstance(verdict, Verdict) or verdict.passed not in (True, False):
        raise CallError(f"the check returned {verdict!r}. It must return Verdict(True or False, reason).")
    return verdict


async def run_checks(checks: Sequence[BoundCheck], exchange: Exchange) -> list[CheckRecord]:
    if sum(check.asks_judge for check in checks) > 1:
        return await asyncio.gather(*(_run(check, exchange) for check in checks))
    return [await _run(check, exchange) for check in checks]


async def _run(bound: BoundCheck, exchange: Exchange) -> CheckRecord:
    try:
        verdict = await verdict_of(bound.check, exchange)
    except (CallError, SetupError) as error:
        return CheckRecord(bound.name, Outcome.ERROR, str(error))
    except Exception as error:  # noqa: BLE001  (a broken check must not cost the reply)
        return CheckRecord(bound.name, Outcome.ERROR, f"the check raised {describe_exception(error)}")
    outcome = Outcome.PASS if verdict.passed else Outcome.FAIL
    return CheckRecord(bound.name, outcome, verdict.reason, verdict.score, verdict.data)
