"""Runs checks. Whatever goes wrong in one is an ERROR, never a verdict."""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, SupportsFloat

from ..core.errors import CallError, NeedsReview, SetupError, describe_exception
from ..core.model.cases import CheckSpec
from ..core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.model.records import CheckRecord, Outcome
from ..core.registry import as_list
from ..core.tools.reading import as_json_data
from ..core.user_code import note_user_error
from .identity import check_digest


@dataclass(frozen=True, slots=True)
class BoundCheck:
    """A check with its settings applied, ready for a reply."""

    name: str
    check: Check
    asks_judge: bool = False
    criterion: str | None = None  # what a judge holds the reply to: a rubric, a reference answer
    kind: CheckType | None = None  # of the check inside any `not`
    expected_answer: str | None = None  # of an `answer` check, for the checks beside it
    digest_for: Callable[[str | None, Mapping[str, Any]], str] | None = None  # gives CheckRecord.digest


def bind(spec: CheckSpec, setup: CheckSetup) -> BoundCheck:
    """Build the check that a spec describes."""
    check = setup.build(spec)
    inner, negations = spec.innermost()
    kind = setup.types[inner.name]
    asks_judge = setup.has_judge and kind.asks_judge
    criterion = _criterion(inner.value) if asks_judge else None
    expected = as_list(spec.value)[0] if spec.name == "answer" else None
    own_name = inner.value.get("name") if kind.takes_name and isinstance(inner.value, Mapping) else None
    name = spec.shown_as or "not " * negations + " ".join((own_name or inner.name).split())
    return BoundCheck(name, check, asks_judge, criterion, kind, expected, functools.partial(check_digest, spec, setup))


def _criterion(value: object) -> str | None:
    """Return the user's own words in a judged check. A switch such as `grounded: true` has none."""
    words = value.get("text") if isinstance(value, dict) else value
    if isinstance(words, list):
        return "\n".join(map(str, words))
    return words if isinstance(words, str) else None


async def verdict_of(check: Check, exchange: Exchange) -> Verdict:
    """Call a check, and return its verdict in a form that can be stored."""
    verdict = check(exchange)
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if not isinstance(verdict, Verdict) or verdict.passed not in (True, False):
        raise CallError(f"the check returned {verdict!r}. It must return Verdict(True or False, reason).")
    return _storable(verdict)


def _storable(verdict: Verdict) -> Verdict:
    """Convert a verdict to text and JSON, which can be masked and stored. A user's check may put any object in it."""
    reason = "" if verdict.reason is None else str(verdict.reason)
    score = verdict.score
    if not isinstance(score, int | float | None):
        score = float(score) if isinstance(score, SupportsFloat) else as_json_data(score)  # as numpy's or a Decimal
    return Verdict(bool(verdict.passed), reason, score, _as_json_object(verdict.data))


def _as_json_object(data: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """Convert a verdict's data to a JSON object."""
    if data is None:
        return None
    plain = as_json_data(data)
    return plain if isinstance(plain, dict) else {"data": plain}


def with_expected_answer(exchange: Exchange, checks: Sequence[BoundCheck]) -> Exchange:
    """Let all checks of a turn see the reference of its `answer` check."""
    for check in checks if len(checks) > 1 else ():
        if check.expected_answer:
            return replace(exchange, expected_answer=check.expected_answer)
    return exchange


async def run_checks(checks: Sequence[BoundCheck], exchange: Exchange) -> list[CheckRecord]:
    """Run the checks on one reply. Judged checks run at the same time."""
    exchange = with_expected_answer(exchange, checks)
    if sum(check.asks_judge for check in checks) > 1:
        return await asyncio.gather(*(_run(check, exchange) for check in checks))
    return [await _run(check, exchange) for check in checks]


async def _run(bound: BoundCheck, exchange: Exchange) -> CheckRecord:
    """Run one check, and record its verdict or its error."""
    kept = {"criterion": bound.criterion} if bound.criterion else None
    try:
        verdict = await verdict_of(bound.check, exchange)
        outcome = Outcome.PASS if verdict.passed else Outcome.FAIL
    except NeedsReview as undecided:
        verdict = _storable(Verdict(False, undecided.reason, undecided.score, undecided.data))
        outcome = Outcome.NEEDS_REVIEW
    except (CallError, SetupError) as error:
        return CheckRecord(bound.name, Outcome.ERROR, str(error), data=kept)
    except Exception as error:  # noqa: BLE001  (a broken check must not cost the reply)
        note_user_error(error)
        return CheckRecord(bound.name, Outcome.ERROR, f"the check raised {describe_exception(error)}")
    data = {**(verdict.data or {}), **kept} if kept else verdict.data
    digest_for = None if outcome is Outcome.PASS else bound.digest_for
    digest = digest_for(exchange.evidence, exchange.vars) if digest_for else ""
    return CheckRecord(bound.name, outcome, verdict.reason, verdict.score, data, digest)
