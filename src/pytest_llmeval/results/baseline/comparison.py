"""Compares a result with an earlier one, for the gates, `llmeval accept` and `llmeval compare`."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.text import quoted
from ...stats.paired import sign_flip_p
from ..run import Change, Compared
from .entry import Entry
from .file import Baseline, Key
from .parts import NOT_WRONG, WHOLE, Count, check_outcomes, first_counts

# Decides how a case that was not edited has changed, and gives the evidence in words.
Rule = Callable[[Record, Entry], tuple[Change, str]]

_KNOWN = (Change.STILL_FAILING, Change.WORSE)
_EXAMPLES_ALPHA = 0.05


def plain_change(record: Record, old: Entry) -> tuple[Change, str]:
    """Compare by the plain rule: whatever always passed before, and does not pass now, has regressed."""
    if old.outcome is Outcome.PASS and record.outcome is not Outcome.PASS:
        return Change.REGRESSED, ""
    if old.outcome in NOT_PASSED and record.outcome is Outcome.PASS:
        return Change.FIXED, ""
    if old.outcome not in NOT_PASSED or record.outcome not in NOT_PASSED:
        return Change.UNCHANGED, ""
    if broken := _broken_checks(record, old):
        return Change.REGRESSED, f"regressed: `{'`, `'.join(broken)}` passed before, and does not pass now"
    if drop := _drop_on_examples(record, old):
        return Change.REGRESSED, f"regressed: {drop}"
    now = Count(record.passes, len(record.samples))
    if now.passes * old.samples < old.passes * now.samples:
        return Change.WORSE, f"worse: passed {old.counts[WHOLE]} before, {now} now"
    return Change.STILL_FAILING, ""


def compare_with_baseline(record: Record, baseline: Baseline, rule: Rule = plain_change) -> Compared | None:
    """Compare a record with its entry. Return None where nothing was measured, or ever will be."""
    old = baseline.entry_of(record)
    if record.outcome in (Outcome.ERROR, Outcome.SKIPPED):
        return None
    if record.compare_only and (old is None or record.model not in baseline.models):
        return None
    return Compared(Change.NEW) if old is None else compare(record, old, rule)


def compare(record: Record, old: Entry, rule: Rule = plain_change) -> Compared:
    """Compare a case with an earlier result."""
    change, note = _change_of(record, old, rule)
    is_known = change in _KNOWN or (change is Change.OTHER_JUDGE and plain_change(record, old)[0] in _KNOWN)
    if record.outcome is Outcome.NEEDS_REVIEW and change in (Change.REGRESSED, Change.NOT_CONFIRMED, *_KNOWN):
        change, note = Change.STILL_NEEDS_REVIEW if is_known else Change.NEEDS_REVIEW, ""
    broken = _broken_checks(record, old)
    compared = Compared(
        change,
        old.in_words,
        old.reply or None,
        note=note,
        broken_checks=broken,
        is_known_failure=is_known,
        old_replies=[*old.earlier_replies, old.reply],
        old_calls=old.calls if old.calls or old.question else None,
        old_accuracy=old.accuracy,
        old_scores={} if change is Change.OTHER_JUDGE else old.scores,
    )
    if record.outcome not in NOT_PASSED:
        return compared
    turn = _turn_that_broke(record, broken)
    old_reply = old.reply_in_turn(turn, len(record.shown_sample.turns))
    return dataclasses.replace(compared, turn=turn, old_reply=old_reply)


def is_comparable(record: Record, old: Entry) -> bool:
    """Tell whether a case asks and checks what it did before, with the same judge."""
    return old.fingerprint == record.fingerprint and not has_other_judge(record, old)


def has_other_judge(record: Record, old: Entry) -> bool:
    """Tell whether both judges are known, and differ."""
    return bool(record.judge and old.judge) and record.judge != old.judge


def _change_of(record: Record, old: Entry, rule: Rule) -> tuple[Change, str]:
    """Return the change and its evidence. The rule is asked only about a case that can be compared."""
    if record.outcome is Outcome.RECORDED and (old.outcome is Outcome.PASS or old.passes):
        loss = "its review has expired" if record.review and record.review.lapsed else "it lost its checks"
        return Change.REGRESSED, f"regressed: {loss}"
    if old.fingerprint != record.fingerprint:
        return Change.EDITED, f"{record.outcome.in_words}; {_what_was_edited(record, old)}"
    if old.outcome is Outcome.RECORDED and record.outcome in NOT_PASSED:  # so it is no known failure
        return Change.EDITED, f"{record.outcome.in_words}, and it had no verdict in the baseline"
    if has_other_judge(record, old):
        return Change.OTHER_JUDGE, f"{old.in_words} under {old.judge}; {record.outcome.in_words} under {record.judge}"
    return rule(record, old)


def _what_was_edited(record: Record, old: Entry) -> str:
    """Say what was edited in a case, and name the checks that it no longer has."""
    if Key.of(record).is_python:
        return "the test was edited"
    if record.outcome is Outcome.RECORDED and old.outcome is not Outcome.RECORDED:
        return "all its checks were removed"
    asks_the_same = old.question and old.question == record.inputs.get("question")
    edit = "its checks were edited" if asks_the_same else "its prompt or its checks were edited"
    names = {part.name for part in first_counts(record)}
    gone = [name for name in old.checks if name not in names and not name.endswith(NOT_WRONG)]
    return f"{edit}. No longer checked: {quoted(gone)}" if gone else edit


def _broken_checks(record: Record, old: Entry) -> list[str]:
    """Return the checks and rules that always passed before, and do not now."""
    if record.outcome not in NOT_PASSED or old.fingerprint != record.fingerprint:
        return []
    failing = (part for part, now in first_counts(record).items() if part.kind == "check" and now.failures)
    return [part.name for part in failing if (before := old.count_of(part)) and not before.failures]


def _drop_on_examples(record: Record, old: Entry) -> str | None:
    """Describe the drop in a classification's accuracy, if it is more than chance."""
    pairs = [
        (Fraction(*old.counts[part]), Fraction(*now))
        for part, now in first_counts(record).items()
        if part.kind == "example" and part in old.counts
    ]
    if not pairs or sign_flip_p([now - before for before, now in pairs]) > _EXAMPLES_ALPHA:
        return None
    before, now = (float(sum(rates) / len(pairs)) for rates in zip(*pairs, strict=True))
    return f"its accuracy dropped from {before:.1%} to {now:.1%}, which is too much to be chance"


def _turn_that_broke(record: Record, broken: Sequence[str]) -> int:
    """Return the first turn with a newly failing check, or else with any failing check, or else the last."""
    failed = [check for check in check_outcomes(record, record.shown_sample) if check.failed]
    newly_failed = [check for check in failed if check.name in broken]
    return next((check.turn for check in (*newly_failed, *failed)), len(record.shown_sample.turns) - 1)


def removed_keys(baseline: Baseline, cases: Sequence[Record], root: Path) -> list[Key]:
    """Return the entries whose cases no longer exist. Only a suite that ran whole, or is gone, can show that."""
    ran: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
    present = set()
    for record in cases:
        ran[record.suite].add(Key.of(record).case)
        present |= {key for model in baseline.models if (key := baseline.key_of(record, model))}
    whole = {record.suite for record in cases if len(ran[record.suite]) >= record.suite_cases > 0}
    not_run = {key.suite for key in baseline.entries} - ran.keys()
    gone = {suite for suite in not_run if not os.path.lexists(root / suite)}
    return [key for key in baseline.entries if key.suite in gone or (key.suite in whole and key not in present)]
