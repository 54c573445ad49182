"""Decide, under --llm-resume and --llm-retest, whether each case's earlier result is kept, finished or replaced."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import functools
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from ...core.model.cases import MOST_SAMPLES
from ...core.model.records import Outcome, Record, Sample
from ...core.model.targets import TargetSpec
from ...core.project_files import Snapshot, files_in_words, snapshot_path
from ...core.text import plural
from ...core.user_code import is_users_function
from ...results.decision import by_the_checks
from ...running.continuing import Continued
from ...running.input_digest import PARTS, InputDigest
from ...running.run_context import RunContext
from ...running.sampling import Repeat, Sampling
from .. import pytest_internals
from ..collection import models
from ..collection.items import CaseItem, LlmItem
from .gates import ItemGates

UNCONFIRMED = "it failed, and the run stopped before that was confirmed"
# The fields that were measured. All others, such as the row's number and its tags, are taken from the suite as it is
# now.
_MEASURED = (
    *("outcome", "reason", "confirmations", "item_result", "system", "judge", "measured_at", "failed_tries"),
    *(field.name for field in dataclasses.fields(Record) if field.name.endswith(("samples", "usage", "control"))),
)


@dataclass(frozen=True, slots=True)
class Decision:
    """The decision for one case: keep its earlier result, continue it, or ask again."""

    stamped: Callable[[Record], Record]  # notes in a record when and under which inputs it was measured
    inputs: dict[str, str]  # those inputs
    kept: Record | None = None
    sampling: Sampling | None = None  # for a retest, whose replies must not come from the first try's cache entries
    continued: Callable[[Sampling], Sampling] = lambda sampling: sampling  # makes a policy start from earlier samples
    fallback: Record | None = None  # an earlier ERROR with a failure in it, which a new ERROR must not erase

    async def result(self, ask: Callable[[], Awaitable[Record]]) -> Record:
        """Return the kept record, or else ask the case."""
        record = self.kept or await ask()
        if self.fallback and record.outcome is Outcome.ERROR and not any(map(_has_a_failure, record.samples)):
            record = self.fallback
        return self.stamped(record)


@dataclass(frozen=True, slots=True)
class _Standing:
    """A case's earlier result, as far as it is still valid."""

    inputs: dict[str, str]
    record: Record | None = None  # None if there is none with these inputs
    has_failed: bool = False  # once people's reviews are applied
    is_due: bool = True
    is_unfinished: bool = False  # it has both a failure and an ERROR, so its samples are not taken again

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
        self._snapshots = _snapshots_in(earlier)
        self._inputs = InputDigest(run_context)
        self._project = run_context.project
        self._gating = gating
        self._notify = run_context.dispatcher.notify
        self._retests = retests
        self._has_sent_snapshot = False
        self._is_project_as_it_was = functools.cache(self._compare_project)
        self._own_fixtures: dict[tuple[object, int], bool] = {}
        self._rows_by_chat: dict[object, list[CaseItem]] = defaultdict(list)
        self._standings: dict[tuple[CaseItem, TargetSpec | None], _Standing] = {}  # of those rows

    def survey(self, cases: Sequence[CaseItem]) -> None:
        """Note which files are suites, and tell the user before the first call which results cannot be kept."""
        rows = [case.node for case in cases if case.node.path.suffix != ".py"]
        self._project.suites.update(map(Path, {path for row in rows for path in (row.path, row.reportinfo()[0])}))
        if not self._by_name:
            return
        for case in cases:
            if case.conversation and not case.node.get_closest_marker("skip"):
                self._rows_by_chat[case.conversation].append(case)
        found = [record for case in cases if (record := self._earlier(case.node))]
        if cases and not found:
            self._notify("The earlier run has no results for these cases on these models, so all cases are asked.")
        if unknown := sum("version" not in record.inputs for record in found):
            self._notify(
                f"{plural(unknown, 'earlier result')} cannot be kept and will be asked again, because an older "
                "version of pytest-llmeval made that run. To use the replies that it stored instead of new calls, "
                "add --llm-cache reuse."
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
        keeps_its_failure = (own.has_failed or own.is_unfinished) and not own.is_due
        is_asked = case.attempt or own.is_due or (any(row.is_due for row in chat) and not keeps_its_failure)
        stamped = functools.partial(self._stamped, case, own)
        if own.record and not is_asked:
            return Decision(stamped, own.inputs, kept=_kept(case, target, own.record))
        retries = sum(row.record.failed_tries + (row.has_failed and row.is_due) for row in chat if row.record)
        decision = Decision(
            stamped, own.inputs, sampling=Repeat(first_number=retries * MOST_SAMPLES) if retries else None
        )
        if not (own.record and own.is_unfinished) or case.attempt:
            return decision
        earlier = _kept(case, target, own.record)
        case.raised = None
        reuse = functools.partial(_reused, case, target)
        continued = functools.partial(Continued, earlier=earlier, reuse=reuse)
        return dataclasses.replace(decision, continued=continued, fallback=earlier)

    def _stamped(self, case: CaseItem, standing: _Standing, record: Record) -> Record:
        """Note in a record what it depends on and, if it is new, when it was measured and by which judge."""
        record.inputs = record.inputs | standing.inputs
        if not record.kept:
            record.failed_tries = standing.failed_tries
            record.judge = self._inputs.judge_name(record, case.file)
            record.measured_at = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        if "project" in record.inputs and not self._has_sent_snapshot:
            self._has_sent_snapshot = True
            snapshot = self._project.snapshot_after(self._snapshots.values())
            record.attachments[snapshot_path(self._project.digest)] = b64encode(snapshot.to_json()).decode()
        if standing.is_unfinished and record.outcome is Outcome.ERROR and not _is_unconfirmed(record):
            self._notify(
                "A case that failed one check and also has an ERROR is not asked again, since that would erase its "
                "failure. If its ERROR stays, use --llm-retest or start a new run."
            )
        return record

    def _standing(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> _Standing:
        """Return a case's earlier result, as far as it is still valid."""
        inputs = self._inputs_of(case, target, running)
        record = self._earlier(case.node)
        if record is None or "version" not in record.inputs or self._has_changed(record.inputs, inputs):
            return _Standing(inputs)
        if not self._gating.references_for(case, target).were_used_for(record):
            self._notify(
                "Some earlier results are not kept, because the baseline's reply that they were compared with has "
                "changed."
            )
            return _Standing(inputs)
        has_a_failure = any(map(_has_a_failure, record.samples)) or _is_unconfirmed(record)
        if record.outcome is Outcome.ERROR and has_a_failure:
            if self._may_retest(record):
                return _Standing(inputs, record, has_failed=True)
            can_go_on = case.keeps_unconfirmed_samples and (record.item_result is None or _is_unconfirmed(record))
            return _Standing(inputs, record, is_due=can_go_on, is_unfinished=True)
        if self._failed_fixtures.intersection(case.node.fixturenames) and not has_a_failure:
            return _Standing(inputs)
        has_failed = case.reviewed(record).outcome is Outcome.FAIL
        is_due = record.outcome is Outcome.ERROR or (has_failed and self._may_retest(record))
        return _Standing(inputs, record, has_failed, is_due)

    def _inputs_of(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> dict[str, str]:
        """Return a digest of each part of what a case's result depends on."""
        inputs = case.describe_inputs(self._inputs, target, running)
        chosen = models.parameter_of(case.node)  # an override of `llm_target` may wrap it
        if isinstance(chosen, TargetSpec) and chosen is not target:
            self._inputs.add_target(inputs, inputs.target, chosen)
        if case.file.control:
            self._inputs.add_target(inputs, inputs.sampling, case.file.control)
        inputs.sampling.append(self._gating.confirms_against(case, target))
        inputs.uses_project |= self._has_own_fixture(case.node)
        return self._inputs.digests(inputs)

    def _has_changed(self, old: dict[str, str], new: dict[str, str]) -> bool:
        """Return whether any part of a case's inputs has changed, and tell the user which."""
        if "project" in old and "project" in new and not self._is_project_as_it_was(old["project"]):
            return True
        changed = [PARTS[name] for name in PARTS if name != "project" and old.get(name) != new.get(name)]
        if ("project" in old) != ("project" in new):
            changed.append(PARTS["project"])
        if changed:
            self._notify(f"Some earlier results are not kept, because {changed[0]} has changed.")
        return bool(changed)

    def _compare_project(self, digest: str) -> bool:
        """Return whether the project's files are as they were in a snapshot. If not, name those that have changed."""
        if digest == self._project.digest:
            return True
        old = self._snapshots.get(digest)
        changed = self._project.changed_since(old) if old else [PARTS["project"]]
        if changed:
            self._notify(
                "The cases that use the project's code are asked again, because of a change to "
                f"{files_in_words(changed)}. Changes to files that are listed in .gitignore do not count."
            )
        return not changed

    def _has_own_fixture(self, node: pytest.Function) -> bool:
        """Return whether one of the project's own fixtures surrounds an item. It may mock or configure the bot."""
        chains = pytest_internals.fixtures_of(node)
        key = (node.parent, id(chains))  # the items of one function share their fixtures
        if key not in self._own_fixtures:
            self._own_fixtures[key] = any(is_users_function(one.func) for chain in chains.values() for one in chain)
        return self._own_fixtures[key]

    def _may_retest(self, record: Record) -> bool:
        """Return whether a failed case is asked again."""
        labels = record.details.get("labels")
        if self._retests and labels and labels["thresholds"]:
            self._notify(
                "Rows that count in label scores are not retested, because that could raise the scores by chance."
            )
            return False
        return self._retests

    def _earlier(self, item: pytest.Item) -> Record | None:
        """Return an item's last result in the earlier run."""
        alike = self._by_name.get(item.nodeid.partition("::")[2], ())
        return next((record for record in reversed(alike) if _is_of(record, item)), None)


def _snapshots_in(records: Sequence[Record]) -> dict[str, Snapshot]:
    """Return the snapshots of the project that an earlier run's records carry, by digest."""
    found = {}
    for record in records:
        digest = record.inputs.get("project", "")
        if (data := record.attachments.get(snapshot_path(digest))) and (one := Snapshot.from_json(b64decode(data))):
            found[digest] = one
    return found


def _has_a_failure(sample: Sample) -> bool:
    """Return whether a whole reply failed a check, even if something else in the sample ended in an ERROR."""
    return any(check.outcome is Outcome.FAIL for turn in sample.turns if not turn.error for check in turn.checks)


def _is_unconfirmed(record: Record) -> bool:
    """Return whether a record's ERROR came only from asking again under --llm-confirm."""
    if record.item_result:
        return record.item_result.reason == UNCONFIRMED
    return record.outcome is Outcome.ERROR and all(sample.outcome is not Outcome.ERROR for sample in record.samples)


async def _reused(case: CaseItem, target: TargetSpec | None, record: Record, sample: Sample) -> Sample | None:
    """Return what takes the place of an earlier sample, or None if it measured nothing and is taken again."""
    if sample.outcome is not Outcome.ERROR:
        return sample
    return await case.recheck(record, target, sample) if _has_a_failure(sample) else None


def _is_of(record: Record, item: pytest.Item) -> bool:
    """Return whether a record is this item's.

    A folder among pytest's arguments, as after --llm-resume, can move the rootdir that `suite` starts from.
    """
    if record.nodeid == item.nodeid:
        return True
    return item.path.as_posix().endswith(f"/{record.suite}") and not (item.config.rootpath / record.suite).exists()


def _kept(case: CaseItem, target: TargetSpec | None, earlier: Record) -> Record:
    """Return a record of the case as it is now, with what the earlier run measured."""
    earlier = by_the_checks(copy.deepcopy(earlier))  # this run's reviews and gates are applied to it, as to any other
    case.restore(earlier)
    record = case.new_record(target)
    for name in _MEASURED:
        setattr(record, name, getattr(earlier, name))
    screenshots = {turn.screenshot for turn in earlier.turns()}
    record.attachments = {name: data for name, data in earlier.attachments.items() if name in screenshots}
    record.details = earlier.details | record.details
    record.details.pop("failed_teardown", None)
    record.kept = True
    return record
