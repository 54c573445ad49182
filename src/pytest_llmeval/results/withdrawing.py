"""Turns a result into an ERROR if its chat page added to the reply after the case was reported."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from ..core.model.details import WithdrawnReply
from ..core.model.records import Outcome, Record, TurnRecord
from .decision import finish


def with_withdrawals(records: Sequence[Record]) -> list[Record]:
    """Return the records, with an ERROR in the place of each one whose reply a later case has withdrawn."""
    result = list(records)
    for finder in records:
        for withdrawn in finder.details.get("withdraws", ()):
            for index, record in enumerate(result):
                is_open = record.outcome is not Outcome.ERROR and _asked_the_same_page(record, finder)
                if is_open and _turns_with(withdrawn, record):
                    result[index] = _as_error(record, withdrawn)
    return result


def _asked_the_same_page(one: Record, other: Record) -> bool:
    """Tell whether two records are from one target in one run. The variants of a model share its target."""
    target = one.inputs.get("target")
    is_same = one.model == other.model or (target is not None and target == other.inputs.get("target"))
    return is_same and one.run_id == other.run_id


def _turns_with(withdrawn: WithdrawnReply, record: Record) -> list[TurnRecord]:
    """Return the turns of a record that hold the withdrawn reply."""
    turns = (turn for sample in record.all_samples() for turn in sample.turns)
    return [t for t in turns if t.reply == withdrawn["reply"] and (t.prompt == withdrawn["prompt"] or t.reprompt)]


def _as_error(record: Record, withdrawn: WithdrawnReply) -> Record:
    """Return a copy of the record in which the withdrawn reply is a failed call."""
    record = copy.deepcopy(record)
    for turn in _turns_with(withdrawn, record):
        turn.error = withdrawn["reason"]
    record.end_as(Outcome.ERROR, withdrawn["reason"])
    return finish(record)
