"""Cases against the baseline, one by one."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from ...core.model.records import Outcome, Record
from ...stats.paired import sign_flip_p
from ..gates.confirm_gate import Confirmation
from ..run import Change, Compared
from .file import Baseline, Entry, Key
from .parts import WHOLE, Count, check_outcomes, first_counts

_CHANGES = {
    (Outcome.PASS, Outcome.FAIL): Change.REGRESSED,
    (Outcome.FAIL, Outcome.PASS): Change.FIXED,
    (Outcome.FAIL, Outcome.FAIL): Change.STILL_FAILING,
}
_EXAMPLES_ALPHA = 0.05


def compare(record: Record, baseline: Baseline, confirmation: Confirmation | None = None) -> Compared | None:
    """None where nothing was measured, or ever will be."""
    old = baseline.entry_for(Key.of(record))
    if record.outcome in (Outcome.ERROR, Outcome.SKIPPED):
        return None
    if record.compare_only and (old is None or record.model not in baseline.models):
        return None
    if old is None:
        return Compared(Change.NEW)
    broken = _broken_checks(record, old)
    # A baseline for --llm-confirm says FAIL of a case that stood at 4 of 5.
    was_guarded = old.outcome is Outcome.PASS or (confirmation and old.outcome is Outcome.FAIL and old.passes)
    if was_guarded and record.outcome is Outcome.RECORDED:
        loss = "its review has lapsed" if record.review and record.review.lapsed else "it lost its checks"
        change, note = Change.REGRESSED, f"regressed: {loss}"
    elif old.fingerprint != record.fingerprint:
        change, note = Change.EDITED, ""
    elif old.outcome is Outcome.RECORDED and record.outcome is Outcome.FAIL:  # so it is no known failure
        change, note = Change.EDITED, "FAIL, and it had no verdict in the baseline"
    elif confirmation and is_confirmable(record, old):
        change, note = _confirmed_change(record, old, confirmation)
    else:
        change, note = _plain_change(record, old, broken)
    compared = Compared(
        change,
        old.in_words,
        old.reply or None,
        note=note,
        broken_checks=broken,
        old_replies=[*old.earlier_replies, old.reply],
        old_scores=old.scores,
    )
    if record.outcome is not Outcome.FAIL:
        return compared
    turn = _turn_that_broke(record, broken)
    old_reply = old.reply_in_turn(turn, len(record.shown_sample.turns))
    return dataclasses.replace(compared, turn=turn, old_reply=old_reply)


def is_confirmable(record: Record, old: Entry) -> bool:
    """Asking again decides nothing for an xfail, the FAIL of a case that must pass, or a person's FAIL of a PASS."""
    review = record.review
    is_failed_by_a_person = review and not review.lapsed and review.verdict is Outcome.FAIL
    if review and is_failed_by_a_person and review.checks_said is not Outcome.FAIL and old.outcome is Outcome.PASS:
        return False
    return record.xfail is None and not (record.must_pass and record.outcome is Outcome.FAIL)


def _plain_change(record: Record, old: Entry, broken: Sequence[str]) -> tuple[Change, str]:
    change = _CHANGES.get((old.outcome, record.outcome), Change.UNCHANGED)
    if change is not Change.STILL_FAILING:
        return change, ""
    if broken:
        return Change.REGRESSED, f"regressed: `{'`, `'.join(broken)}` held before, and now fails"
    if drop := _drop_on_examples(record, old):
        return Change.REGRESSED, f"regressed: {drop}"
    now = Count(record.passes, len(record.samples))
    if now.passes * old.samples < old.passes * now.samples:
        return Change.WORSE, f"worse: {old.counts[WHOLE]} before, {now} now"
    return change, ""


def _confirmed_change(record: Record, old: Entry, confirmation: Confirmation) -> tuple[Change, str]:
    falls = confirmation.falls(record, old)
    uncleared = [fall for fall in falls if not fall.is_cleared]
    for fall in uncleared:
        if fall.stands and fall.can_be_confirmed:
            return Change.REGRESSED, f"regressed, confirmed: {fall}"
    if uncleared:
        fall = max(uncleared, key=lambda fall: fall.stands)
        why = "" if fall.can_be_confirmed else "; the baseline has too few samples of it"
        return Change.NOT_CONFIRMED, f"not confirmed: {fall}{why}"
    if record.outcome is not Outcome.FAIL:
        is_fixed = record.outcome is Outcome.PASS and old.outcome is Outcome.FAIL and not old.passes
        return (Change.FIXED if is_fixed else Change.UNCHANGED), ""
    if old.passes:
        whole = next((fall for fall in falls if fall.part == WHOLE), None)
        evidence = whole or f"{old.counts[WHOLE]} before, {Count(record.passes, len(record.samples))} now"
        return Change.FLAKY, f"flaky: {evidence}"
    return Change.STILL_FAILING, ""


def _broken_checks(record: Record, old: Entry) -> list[str]:
    if record.outcome is not Outcome.FAIL or old.fingerprint != record.fingerprint:
        return []
    failing = (part for part, now in first_counts(record).items() if part.kind == "check" and now.failures)
    return [part.name for part in failing if (before := old.count_of(part)) and not before.failures]


def _drop_on_examples(record: Record, old: Entry) -> str | None:
    """In words, if a classification's examples dropped by more than chance."""
    pairs = [
        (Fraction(*old.counts[part]), Fraction(*now))
        for part, now in first_counts(record).items()
        if part.kind == "example" and part in old.counts
    ]
    if not pairs or sign_flip_p([now - before for before, now in pairs]) > _EXAMPLES_ALPHA:
        return None
    before, now = (float(sum(rates) / len(pairs)) for rates in zip(*pairs, strict=True))
    return f"its accuracy fell from {before:.1%} to {now:.1%}, which is beyond chance"


def _turn_that_broke(record: Record, broken: Sequence[str]) -> int:
    failed = [check for check in check_outcomes(record, record.shown_sample) if check.failed]
    newly_failed = [check for check in failed if check.name in broken]
    return next((check.turn for check in (*newly_failed, *failed)), len(record.shown_sample.turns) - 1)


def removed_keys(baseline: Baseline, cases: Sequence[Record], root: Path) -> list[Key]:
    """Only a suite that ran whole, or is gone, can tell that a case was removed."""
    ran: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
    for record in cases:
        ran[record.suite].add(Key.of(record).case)
    whole = {record.suite for record in cases if len(ran[record.suite]) >= record.suite_cases > 0}
    not_run = {key.suite for key in baseline.entries} - ran.keys()
    gone = {suite for suite in not_run if not os.path.lexists(root / suite)}
    return [
        key for key in baseline.entries if key.suite in gone or (key.suite in whole and key.case not in ran[key.suite])
    ]
