"""--llm-resume and --llm-retest: for each case, whether its earlier result is kept or it is asked."""

from __future__ import annotations

import copy
import datetime
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import pytest

from ...core.model.cases import MOST_SAMPLES
from ...core.model.records import Outcome, Record, Sample
from ...core.model.targets import TargetSpec
from ...core.text import plural
from ...results.reviews import undo_review
from ...running.sampling import Repeat, Sampling
from .. import pytest_internals
from ..collection.items import CaseItem
from ..marked.job import MARKED
from .item_conditions import ItemConditions

# What was measured. All else, such as the row's number and its tags, is taken from the suite as it is now.
_MEASURED = (
    *("outcome", "reason", "samples", "confirmations", "tolerated", "system"),
    *("usage", "judge_usage", "user_usage", "measured_at", "failed_tries", "conditions", "attachments"),
)


@dataclass(frozen=True, slots=True)
class Decision:
    """What is done for one case."""

    conditions: str
    kept: Record | None = None
    failed_tries: int = 0
    sampling: Sampling | None = None  # for a retest, whose replies must not come from the first try's cache entries
    unconfirmed: Sequence[Sample] = ()  # the first samples of a fall that --llm-confirm did not see to its end

    async def result(self, ask: Callable[[], Awaitable[Record]]) -> Record:
        return self.kept or self.stamped(await ask())

    def stamped(self, record: Record) -> Record:
        record.conditions, record.failed_tries = self.conditions, self.failed_tries
        record.measured_at = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        return record


@dataclass(frozen=True, slots=True)
class _Standing:
    """A case's earlier result, as far as it still holds."""

    conditions: str
    record: Record | None = None  # None if there is none under these conditions
    has_failed: bool = False  # once people's reviews are applied
    is_due: bool = True

    @property
    def failed_tries(self) -> int:
        """If the case is asked now."""
        return self.record.failed_tries + self.has_failed if self.record else 0


class Resuming:
    """Decides for each case. With no earlier results, every case is asked."""

    def __init__(
        self,
        earlier: Sequence[Record],
        conditions: ItemConditions,
        review: Callable[[pytest.Item, Record], None],
        notify: Callable[[str], None],
        *,
        retests: bool,
    ) -> None:
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        for record in earlier:
            self._by_name[record.nodeid.partition("::")[2]].append(record)
        self._conditions = conditions
        self._review = review
        self._notify = notify
        self._retests = retests
        self._rows_by_chat: dict[object, list[CaseItem]] = defaultdict(list)
        self._standings: dict[tuple[pytest.Item, TargetSpec | None], _Standing] = {}  # of those rows

    def survey(self, cases: Sequence[pytest.Function]) -> None:
        """Before the first call. Tells the user what cannot be kept."""
        if not self._by_name:
            return
        for item in cases:
            if isinstance(item, CaseItem) and item.job.case.conversation and not item.get_closest_marker("skip"):
                self._rows_by_chat[_chat_of(item)].append(item)
        found = [record for item in cases if (record := self._earlier(item))]
        if cases and not found:
            self._notify("The earlier run has no result for these cases on these models, so all are asked.")
        if unknown := sum(not record.conditions for record in found):
            self._notify(
                f"{plural(unknown, 'earlier result')} cannot be kept and will be asked again: version 1.0 did not "
                "record which target and judge gave a result. --llm-cache reuse saves the calls that it has stored."
            )

    def decide(
        self, item: pytest.Function, target: TargetSpec | None, running: pytest.Function, reruns: int
    ) -> Decision:
        own = self._standing(item, target, running)
        rows = self._rows_by_chat.get(_chat_of(item), ())
        # A row's reply depends on those before it, so a conversation is asked, and judged, as a whole.
        for row in rows:
            if (row, target) not in self._standings:
                self._standings[row, target] = self._standing(row, target, running)
        chat = [self._standings[row, target] for row in rows] or [own]
        keeps_its_failure = own.has_failed and not own.is_due
        is_asked = reruns or own.is_due or (any(row.is_due for row in chat) and not keeps_its_failure)
        if own.record and not is_asked:
            return Decision(own.conditions, kept=_kept(item, target, own.record))
        retries = sum(row.record.failed_tries + (row.has_failed and row.is_due) for row in chat if row.record)
        sampling = Repeat(first_number=retries * MOST_SAMPLES) if retries else None
        unconfirmed = () if reruns else _unconfirmed(own.record)
        return Decision(own.conditions, failed_tries=own.failed_tries, sampling=sampling, unconfirmed=unconfirmed)

    def _standing(self, item: pytest.Function, target: TargetSpec | None, running: pytest.Function) -> _Standing:
        conditions = self._conditions.of(item, target, running)
        record = self._earlier(item)
        if record is None or not record.conditions:
            return _Standing(conditions)
        if record.conditions != conditions:
            self._notify(
                "Some earlier results are not kept, because the case, its target or its judge has changed, "
                "or --llm-repeat or --llm-confirm is not as it was."
            )
            return _Standing(conditions)
        reviewed = copy.deepcopy(record)
        self._review(item, reviewed)
        has_failed = reviewed.outcome is Outcome.FAIL
        is_due = record.outcome is Outcome.ERROR or (has_failed and self._may_retest(record))
        return _Standing(conditions, record, has_failed, is_due)

    def _may_retest(self, record: Record) -> bool:
        labels = record.details.get("labels")
        if self._retests and labels and labels["thresholds"]:
            self._notify("Rows that count in label scores are not retested: that would raise the scores by chance.")
            return False
        return self._retests

    def _earlier(self, item: pytest.Item) -> Record | None:
        alike = self._by_name.get(item.nodeid.partition("::")[2], ())
        return next((record for record in reversed(alike) if _is_of(record, item)), None)


def _unconfirmed(record: Record | None) -> Sequence[Sample]:
    """An ERROR that is in none of the first samples came from asking again."""
    if record is None or record.outcome is not Outcome.ERROR:
        return ()
    if any(sample.outcome is Outcome.ERROR for sample in record.samples):
        return ()
    return copy.deepcopy(record.samples)


def _is_of(record: Record, item: pytest.Item) -> bool:
    """A folder among pytest's arguments, as after --llm-resume, can move the rootdir that `suite` starts from."""
    if record.nodeid == item.nodeid:
        return True
    return item.path.as_posix().endswith(f"/{record.suite}") and not (item.config.rootpath / record.suite).exists()


def _chat_of(item: pytest.Function) -> object:
    if isinstance(item, CaseItem):
        return item.parent, item.job.case.conversation, tuple(pytest_internals.id_parts(item))
    return None


def _kept(item: pytest.Function, target: TargetSpec | None, earlier: Record) -> Record:
    earlier = copy.deepcopy(earlier)
    undo_review(earlier)  # the reviews and the gates of this run are applied to it, as to any other
    if isinstance(item, CaseItem):
        assert target is not None
        record = item.job.new_record_for(target)
    else:
        record = item.stash[MARKED].new_record()
        item.stash[MARKED].raised = _raised_for(item, earlier)
    for name in _MEASURED:
        setattr(record, name, getattr(earlier, name))
    record.details = earlier.details | record.details
    record.kept = True
    return record


def _raised_for(item: pytest.Item, record: Record) -> BaseException | None:
    """In place of what a marked test raised, for an `xfail` to see."""
    if record.outcome is not Outcome.FAIL:
        return None
    if record.xfail is not None and not item.get_closest_marker("xfail"):
        return pytest.xfail.Exception(record.xfail)
    return AssertionError(record.reason)
