"""Run a row or a YAML case, and produce its record."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

from ...calls.dispatcher import sample_key_of
from ...checks.runner import BoundCheck, run_checks
from ...core.errors import CallError
from ...core.model.cases import Case, CheckSpec, Suite, Turn
from ...core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from ...core.model.targets import TargetSpec
from ...core.text import digest, is_blank
from ...results.decision import outcome_of
from ..sampling import REPEAT, Sampling
from ..turns.conversation import Script, whole_conversation
from ..turns.questions import reprompting_config
from ..turns.rechecking import as_played, with_errors_rechecked
from ..turns.runner import PlayedTurn
from .base import Job

_ONLY_CALLS = (
    "the reply has tool calls but no text, and no check looks at the calls. Add a `tool_calls` check, or make the "
    "bot return text."
)


class CaseJob(Job):
    """A row or a YAML case whose turns are written out."""

    kind = "case"

    def __init__(self, suite: Suite, case: Case, script: Script) -> None:
        """Bind the case's checks, and add its turns to the end of `script`."""
        setup = script.setup
        super().__init__(suite, case, setup.samples_wanted(case))
        self._setup = setup
        self._script = script
        self._start = len(script.turns)
        script.turns.extend((case, turn) for turn in case.turns)
        self._checks = [[setup.bind(spec, case.place) for spec in turn.checks] for turn in case.turns]
        self._judge_calls = sum(check.asks_judge for checks in self._checks for check in checks)
        self._overall = [_as_overall(setup.bind(spec, case.place)) for spec in case.overall]
        self._judge_calls += sum(check.asks_judge for check in self._overall)
        if mocks := setup.mocks_of(case):
            self.most_steps = mocks.max_steps
        steps = 3 if mocks else 1  # a typical number, not the maximum
        judge_calls = 0 if setup.classifier else self._judge_calls
        self.calls = self.repeat * (steps * len(case.turns) + judge_calls)
        if config := reprompting_config(case):
            self.calls *= config.max_iterations
            self.most_tries = config.max_iterations

    @property
    def fingerprint(self) -> str:
        """Return a digest of the case. It omits the system prompt, since regression runs test changes to that."""
        case = self.case
        written = [_as_written(turn) for turn in case.turns]
        if case.user or case.overall or (case.tools and case.mocks is not None):
            mocks = {name: spec.value for name, spec in (case.mocks or {}).items()}
            written.append([case.user, _digests(case.overall), mocks, case.max_steps])
        if case.history:
            written.append([message.as_openai() for message in case.history])
        return digest(written, 12)

    @property
    def cases_so_far(self) -> list[Case]:
        """Return the rows before this one in its conversation, and this one."""
        return [*(case for case, _ in self._script.turns[: self._start]), self.case]

    async def run(self, target: TargetSpec, attempt: int, sampling: Sampling = REPEAT) -> Record:
        """Take the case's samples on a target."""
        record = self.new_record_for(target)
        try:
            await self._prepare(target)
        except CallError as error:
            record.samples = [self.unasked_sample(str(error))]
            record.outcome, record.reason = outcome_of(record)
        else:
            await sampling.fill(record, self.repeat, functools.partial(self.take_sample, record, target, attempt))
        return record

    async def recheck(self, record: Record, target: TargetSpec, sample: Sample) -> Sample:
        """Run the checks that ended in an ERROR again, on the stored replies.

        Replies of earlier rows are not available.
        """
        is_whole = len(sample.turns) == len(self.case.turns) and not any(t.error or t.reprompt for t in sample.turns)
        if self._start or self.case.user or not is_whole:
            return sample
        questions = [self._script.question(position, target, "") for position in range(len(sample.turns))]
        played = as_played(sample, questions, self._setup.dispatcher)
        turns = []
        for turn, one, checks in zip(sample.turns, played, self._checks, strict=True):
            assert one.reply is not None
            turns.append(await with_errors_rechecked(turn, checks, one.exchange(one.reply, record.judge_usage)))
        if self._overall:
            exchange = whole_conversation(played, record.judge_usage)
            turns[-1] = await with_errors_rechecked(turns[-1], self._overall, exchange)
        return dataclasses.replace(sample, turns=turns)

    async def _prepare(self, target: TargetSpec) -> None:
        """Open the judge before the bot is asked, so that a missing key wastes no reply."""
        if self._judge_calls and not target.compare_only:
            await self._setup.prepare_judge()

    async def take_sample(self, record: Record, target: TargetSpec, attempt: int, number: int) -> Sample:
        """Play the conversation up to this case's last turn, and check this case's turns."""
        opener, _ = self._script.turns[0]
        sample_key = sample_key_of(twin=opener.twin, sample=number, rerun=attempt)
        last = self._start + len(self.case.turns) - 1
        played = await self._script.playback(target, sample_key).through(last)
        if len(played) <= self._start:
            broken, _ = self._script.turns[len(played) - 1]
            cause = played[-1].error or played[-1].no_answer
            return self.unasked_sample(f"the conversation broke off at {broken.place.within_file}: {cause}")
        sample = Sample()
        for turn, checks, outcome in zip(self.case.turns, self._checks, played[self._start :], strict=False):
            sample.turns.append(await self._checked(record, turn, outcome, checks))
        await self._check_overall(record, sample, played)
        return sample

    async def _checked(
        self, record: Record, turn: Turn, played: PlayedTurn, checks: Sequence[BoundCheck]
    ) -> TurnRecord:
        """Check a played turn, and return its record."""
        kept = TurnRecord(
            prompt=turn.prompt, context=turn.context, images=[path.name for path in turn.images], is_press=turn.is_press
        )
        kept.attachments = [path.name for path in turn.attachments]
        played.keep(record, kept)
        if played.reply and not played.reprompts and not record.compare_only:
            await played.check(record, kept, checks)
        if played.no_answer and not record.compare_only:
            exchange = played.exchange(played.no_answer.so_far, record.judge_usage)
            kept.checks += _without_errors(await run_checks(checks, exchange))
        has_only_calls = played.reply and played.reply.tool_calls and is_blank(played.reply.text)
        if kept.checks and has_only_calls and self._expects_only_text():
            kept.checks.append(CheckRecord("reply", Outcome.ERROR, _ONLY_CALLS))
        return kept

    def _expects_only_text(self) -> bool:
        """Tell whether the case has no tools and no check on calls, so that a reply of calls alone is empty."""
        specs = [*self.case.overall, *(spec for turn in self.case.turns for spec in turn.checks)]
        types = self._setup.run_context.registry.checks
        return not self.case.tools and all(types[spec.innermost()[0].name].text_only for spec in specs)

    async def _check_overall(self, record: Record, sample: Sample, played: Sequence[PlayedTurn]) -> None:
        """Run the `overall` checks on a whole conversation, and store their results with its last turn."""
        *earlier, last = played
        if not self._overall or last.error or record.compare_only:
            return
        so_far = dataclasses.replace(last, reply=last.no_answer.so_far) if last.no_answer else last
        results = await run_checks(self._overall, whole_conversation([*earlier, so_far], record.judge_usage))
        sample.turns[-1].checks += _without_errors(results) if last.no_answer else results

    def unasked_sample(self, error: str) -> Sample:
        """Return a sample that ended in an error before anything was asked."""
        return Sample([TurnRecord(prompt=self.case.turns[0].prompt, error=error)])


def _without_errors(results: Sequence[CheckRecord]) -> list[CheckRecord]:
    """Turn the ERRORs of checks on a turn with no answer into FAILs, since the model is at fault for that."""
    return [
        dataclasses.replace(result, outcome=Outcome.FAIL, reason=f"there is no answer to check: {result.reason}")
        if result.outcome is Outcome.ERROR
        else result
        for result in results
    ]


def _as_overall(check: BoundCheck) -> BoundCheck:
    """Name a check as one on the whole conversation."""
    return dataclasses.replace(check, name=f"overall {check.name}")


def _as_written(turn: Turn) -> list[object]:
    """Return the parts of a turn that the fingerprint covers."""
    return [
        turn.prompt,
        turn.context,
        turn.evidence,
        turn.file_names,
        _digests(turn.checks),
        *["press"] * turn.is_press,
    ]


def _digests(checks: Sequence[CheckSpec]) -> list[str]:
    """Return a digest of each check, in a fixed order."""
    return sorted(digest([spec.name, spec.value]) for spec in checks)
