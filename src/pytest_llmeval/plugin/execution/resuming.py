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
from ...core.user_code import is_users_function
from ...results.decision import by_the_checks
from ...running.input_digest import InputDigest
from ...running.run_context import RunContext
from ...running.sampling import Repeat, Sampling
from .. import pytest_internals
from ..collection import models
from ..collection.items import CaseItem, LlmItem
from .gates import ItemGates

# What was measured. All else, such as the row's number and its tags, is taken from the suite as it is now.
_MEASURED = (
    *("outcome", "reason", "samples", "confirmations", "item_result", "system"),
    *("usage", "judge_usage", "user_usage", "measured_at", "failed_tries", "conditions", "attachments"),
)


@dataclass(frozen=True, slots=True)
class Decision:
    """What is done for one case."""

    conditions: str
    kept: Record | None = None
    failed_tries: int = 0
    sampling: Sampling | None = None  # for a retest, whose replies must not come from the first try's cache entries
    unconfirmed: Sequence[Sample] = ()  # the first samples of a failure that --llm-confirm did not see to its end

    async def result(self, ask: Callable[[], Awaitable[Record]]) -> Record:
        """Return the kept record, or else ask the case."""
        return self.kept or self.stamped(await ask())

    def stamped(self, record: Record) -> Record:
        """Note in a new record when and under which inputs it was measured."""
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
        """Return how many FAILs a new result would replace."""
        return self.record.failed_tries + self.has_failed if self.record else 0


class Resuming:
    """Decides for each case whether its earlier result is kept. With no earlier results, every case is asked."""

    def __init__(self, earlier: Sequence[Record], run_context: RunContext, gating: ItemGates, *, retests: bool) -> None:
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        for record in earlier:
            self._by_name[record.nodeid.partition("::")[2]].append(record)
        # Any case that ran under a shared fixture may have caused its teardown to fail.
        self._failed_fixtures = {name for record in earlier for name in record.details.get("failed_teardown", ())}
        self._inputs = InputDigest(run_context)
        self._gating = gating
        self._notify = run_context.dispatcher.notify
        self._retests = retests
        self._fixtures: dict[tuple[object, int], object] = {}
        self._rows_by_chat: dict[object, list[CaseItem]] = defaultdict(list)
        self._standings: dict[tuple[CaseItem, TargetSpec | None], _Standing] = {}  # of those rows

    def survey(self, cases: Sequence[CaseItem]) -> None:
        """Tell the user, before the first call, which earlier results cannot be kept."""
        if not self._by_name:
            return
        for case in cases:
            if case.conversation and not case.node.get_closest_marker("skip"):
                self._rows_by_chat[case.conversation].append(case)
        found = [record for case in cases if (record := self._earlier(case.node))]
        if cases and not found:
            self._notify("The earlier run has no result for these cases on these models, so all are asked.")
        if unknown := sum(not record.conditions for record in found):
            self._notify(
                f"{plural(unknown, 'earlier result')} cannot be kept and will be asked again: version 1.0 did not "
                "record which target and judge gave a result. --llm-cache reuse saves the calls that it has stored."
            )

    def decide(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> Decision:
        """Decide whether a case keeps its earlier result or is asked. The running item lends its fixtures."""
        own = self._standing(case, target, running)
        rows = self._rows_by_chat.get(case.conversation, ())
        # A row's reply depends on those before it, so a conversation is asked, and judged, as a whole.
        for row in rows:
            if (row, target) not in self._standings:
                self._standings[row, target] = self._standing(row, target, running)
        chat = [self._standings[row, target] for row in rows] or [own]
        keeps_its_failure = own.has_failed and not own.is_due
        is_asked = case.attempt or own.is_due or (any(row.is_due for row in chat) and not keeps_its_failure)
        if own.record and not is_asked:
            return Decision(own.conditions, kept=_kept(case, target, own.record))
        retries = sum(row.record.failed_tries + (row.has_failed and row.is_due) for row in chat if row.record)
        sampling = Repeat(first_number=retries * MOST_SAMPLES) if retries else None
        unconfirmed = () if case.attempt else _unconfirmed(own.record)
        return Decision(own.conditions, failed_tries=own.failed_tries, sampling=sampling, unconfirmed=unconfirmed)

    def _standing(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> _Standing:
        """Return a case's earlier result, as far as it still holds."""
        conditions = self._digest_of(case, target, running)
        record = self._earlier(case.node)
        if record is None or not record.conditions or self._failed_fixtures.intersection(case.node.fixturenames):
            return _Standing(conditions)
        if record.conditions != conditions:
            self._notify(
                "Some earlier results are not kept, because the case, its target or its judge has changed, "
                "or --llm-repeat or --llm-confirm is not as it was."
            )
            return _Standing(conditions)
        has_failed = case.reviewed(record).outcome is Outcome.FAIL
        is_due = record.outcome is Outcome.ERROR or (has_failed and self._may_retest(record))
        return _Standing(conditions, record, has_failed, is_due)

    def _digest_of(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> str:
        """Return the digest of a case's own inputs, its fixtures and its sampling."""
        inputs = self._inputs
        own = case.describe_inputs(inputs, target, running)
        chosen = models.parameter_of(case.node)  # an override of `llm_target` may wrap it
        wrapped = inputs.of_target(chosen) if isinstance(chosen, TargetSpec) and chosen is not target else None
        return inputs.digest(own, wrapped, self._of_fixtures(case.node), self._gating.confirms_against(case, target))

    def _of_fixtures(self, node: pytest.Function) -> object:
        """Describe the files of the project's own fixtures, since one may mock or configure the bot."""
        chains = pytest_internals.fixtures_of(node)
        key = (node.parent, id(chains))  # the items of one function share their fixtures
        if key not in self._fixtures:
            own = [fixture.func for chain in chains.values() for fixture in chain if is_users_function(fixture.func)]
            self._fixtures[key] = sorted({self._inputs.code.of_file_of(function) or "" for function in own})
        return self._fixtures[key]

    def _may_retest(self, record: Record) -> bool:
        """Return whether a failed case is asked again."""
        labels = record.details.get("labels")
        if self._retests and labels and labels["thresholds"]:
            self._notify("Rows that count in label scores are not retested: that would raise the scores by chance.")
            return False
        return self._retests

    def _earlier(self, item: pytest.Item) -> Record | None:
        """Return an item's last result in the earlier run."""
        alike = self._by_name.get(item.nodeid.partition("::")[2], ())
        return next((record for record in reversed(alike) if _is_of(record, item)), None)


def _unconfirmed(record: Record | None) -> Sequence[Sample]:
    """Return the first samples of a case whose ERROR came only from asking again."""
    if record is None or record.outcome is not Outcome.ERROR:
        return ()
    if any(sample.outcome is Outcome.ERROR for sample in record.samples):
        return ()
    return copy.deepcopy(record.samples)


def _is_of(record: Record, item: pytest.Item) -> bool:
    """Return whether a record is this item's.

    A folder among pytest's arguments, as after --llm-resume, can move the rootdir that `suite` starts from.
    """
    if record.nodeid == item.nodeid:
        return True
    return item.path.as_posix().endswith(f"/{record.suite}") and not (item.config.rootpath / record.suite).exists()


def _kept(case: CaseItem, target: TargetSpec | None, earlier: Record) -> Record:
    """Return a record of the case as it is now, with what the earlier run measured."""
    earlier = by_the_checks(
        copy.deepcopy(earlier)
    )  # the reviews and the gates of this run are applied to it, as to any other
    case.restore(earlier)
    record = case.new_record(target)
    for name in _MEASURED:
        setattr(record, name, getattr(earlier, name))
    record.details = earlier.details | record.details
    record.kept = True
    return record
