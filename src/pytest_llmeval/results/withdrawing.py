"""A chat page's reply can grow after its case has been reported. The verdict on its first half does not stand."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.model.records import Outcome, Record
from .reviews import undo_review


def withdraw_verdicts(records: Sequence[Record]) -> list[Record]:
    """Makes an ERROR of each record with a reply that a later case has withdrawn, and returns those."""
    withdrawn = [(record.run_id, one) for record in records for one in record.details.get("withdraws", ())]
    changed = []
    for run_id, one in withdrawn:
        for record in records:
            if record.run_id != run_id or record.outcome is Outcome.ERROR:
                continue
            turns = [turn for sample in record.all_samples() for turn in sample.turns]
            for turn in turns:
                if turn.reply == one["reply"] and (turn.prompt == one["prompt"] or turn.reprompt):
                    undo_review(record)  # or undoing it later would bring the old verdict back
                    turn.error = record.reason = one["reason"]
                    record.outcome, record.tolerated = Outcome.ERROR, None
                    changed.append(record)
    return changed
