"""A case → its record."""

from __future__ import annotations

import functools

from ..calls.counting import sample_key_of
from ..core.cases import Case, Suite, Turn
from ..core.errors import CallError
from ..core.records import Record, Sample, TurnRecord
from ..core.targets import TargetSpec
from ..core.text import digest
from .job import Job
from .playback import Script
from .questions import reprompting_config
from .sampling import REPEAT, Sampling, conclude


class CaseJob(Job):
    """A row or a YAML case whose turns are written out."""

    kind = "case"

    def __init__(self, suite: Suite, case: Case, script: Script) -> None:
        """Adds the case's turns to the end of `script`."""
        setup = script.setup
        super().__init__(suite, case, setup.samples_wanted(case))
        self._setup = setup
        self._script = script
        self._start = len(script.turns)
        script.turns.extend((case, turn) for turn in case.turns)
        self._checks = [[setup.bind(spec, case.place) for spec in turn.checks] for turn in case.turns]
        self._judge_calls = sum(check.asks_judge for checks in self._checks for check in checks)
        self.calls = self.repeat * (len(case.turns) + self._judge_calls)
        if config := reprompting_config(case):
            self.calls *= config.max_iterations

    @property
    def fingerprint(self) -> str:
        """Leaves out the system prompt: changing that is what a regression run is for."""
        return digest([_as_written(turn) for turn in self.case.turns], 12)

    async def run(self, target: TargetSpec, attempt: int, sampling: Sampling = REPEAT) -> Record:
        record = self.new_record_for(target)
        try:
            if self._judge_calls and not target.compare_only:
                await self._setup.prepare_judge()
        except CallError as error:
            record.samples = [self._unasked(str(error))]
            record.outcome, record.reason = conclude(record)
        else:
            await sampling.fill(record, self.repeat, functools.partial(self._sample, record, target, attempt))
        return record

    async def _sample(self, record: Record, target: TargetSpec, attempt: int, number: int) -> Sample:
        opener, _ = self._script.turns[0]
        sample_key = sample_key_of(twin=opener.twin, sample=number, rerun=attempt)
        last = self._start + len(self.case.turns) - 1
        played = await self._script.playback(target, sample_key).through(last)
        if len(played) <= self._start:
            broken, _ = self._script.turns[len(played) - 1]
            return self._unasked(f"the conversation broke off at {broken.place.within_file}: {played[-1].error}")
        sample = Sample()
        for turn, checks, outcome in zip(self.case.turns, self._checks, played[self._start :], strict=False):
            kept = TurnRecord(prompt=turn.prompt, context=turn.context, images=[path.name for path in turn.images])
            sample.turns.append(kept)
            outcome.keep(record, kept)
            if outcome.reply and not outcome.reprompts and not target.compare_only:
                await outcome.check(record, kept, checks)
        return sample

    def _unasked(self, error: str) -> Sample:
        return Sample([TurnRecord(prompt=self.case.turns[0].prompt, error=error)])


def _as_written(turn: Turn) -> list[object]:
    checks = sorted(digest([spec.name, spec.value]) for spec in turn.checks)
    return [turn.prompt, turn.context, turn.evidence, [path.name for path in turn.images], checks]
