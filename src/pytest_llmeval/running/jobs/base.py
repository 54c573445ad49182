"""Define the base class of all jobs."""

from __future__ import annotations

import abc
import base64

from ...calls.target_settings import mode_for
from ...core.errors import CallError
from ...core.model.cases import Case, Suite
from ...core.model.details import WithdrawnReply
from ...core.model.records import Record, Sample, TurnRecord, screenshot_path
from ...core.model.targets import TargetSpec
from ...core.places import relative_path
from ...core.text import digest
from ..sampling import REPEAT, Sampling
from ..user_code import UserCode


class Job(abc.ABC):
    """The work that one pytest item runs: a case or an experiment. The same job runs on each model."""

    kind: str
    calls = 1  # about how many calls it makes, so that prefetching does not spread a budget over unfinished jobs
    most_steps = 1  # model calls in one turn
    uses_project = False  # it runs the user's code other than as a target, a check or a mock
    most_tries = 1  # the most tries of one turn, under reprompting

    def __init__(self, suite: Suite, case: Case, repeat: int) -> None:
        self.suite = suite
        self.case = case
        self.repeat = repeat

    @property
    @abc.abstractmethod
    def fingerprint(self) -> str:
        """Return a digest that changes when the case is edited."""

    @property
    def question(self) -> str:
        """Return a digest of what the case asks, without its checks or its system prompt.

        It is stored in files that people commit, so it must be the same on every machine and in every release.
        """
        turns = [turn for case in self.cases_so_far for turn in case.turns]
        asked = [[turn.prompt, turn.context, turn.file_names, *["press"] * turn.is_press] for turn in turns]
        user = self.case.user
        return digest([asked, user and [user.goal, user.persona]], 12)

    @property
    def cases_so_far(self) -> list[Case]:
        """Return the rows before this one in its conversation, and this one."""
        return [self.case]

    @abc.abstractmethod
    async def run(self, target: TargetSpec, attempt: int, sampling: Sampling = REPEAT) -> Record:
        """Run the job on a target. A failed call is an ERROR in the record. `attempt` counts reruns, from 0."""

    async def recheck(self, record: Record, target: TargetSpec, sample: Sample) -> Sample:
        """Return an earlier run's sample with the checks that ended in an ERROR run again, where that is possible."""
        return sample

    def other_conditions(self, code: UserCode) -> object:
        """Return what decides the result besides the case, the target and the judge."""
        return None

    def new_record_for(self, target: TargetSpec) -> Record:
        """Create the record of this job on a target, with no samples yet."""
        record = self.new_record()
        record.mode = mode_for(target, self.case.modes)
        record.compare_only = target.compare_only
        record.fingerprint = self.fingerprint
        record.inputs = {"question": self.question}
        if earlier := [turn for case in self.cases_so_far[:-1] for turn in case.turns]:
            sent = [[turn.prompt, turn.context, turn.file_names] for turn in earlier]
            record.lead_up = digest(sent, 12)
        return record

    def new_record(self) -> Record:
        """Create a record that describes the case. The plugin adds the node id, the file and the model's name."""
        case, suite = self.case, self.suite.path
        return Record(
            kind=self.kind,
            cases_file=None if case.place.path == suite else relative_path(case.place.path, suite.parent),
            sheet=case.place.sheet,
            row=case.place.row,
            line=case.place.line,
            case_id=case.id,
            number=case.number,
            cells=case.cells,
            has_twins=case.has_twins,
            system=case.system,
            conversation=case.conversation,
            tags=list(case.tags),
            vars=case.vars,
            min_pass=case.min_pass,
            sets_min_pass=case.sets_min_pass,
            critical=bool(case.critical) or "critical" in map(str.lower, case.tags),
            layout=self.suite.layouts.get(case.place.sheet),
        )


def keep_error(record: Record, turn: TurnRecord, error: CallError) -> None:
    """Record a failed call in its turn, with its partial reply and its screenshot."""
    turn.error = str(error)
    if error.partial:
        turn.keep(error.partial)
    if earlier := error.withdraws:
        withdrawn = WithdrawnReply(prompt=earlier.request.prompt, reply=earlier.text, reason=str(error))
        record.details.setdefault("withdraws", []).append(withdrawn)
    if error.screenshot:
        turn.screenshot = screenshot_path(error.screenshot)
        record.attachments[turn.screenshot] = base64.b64encode(error.screenshot).decode()
