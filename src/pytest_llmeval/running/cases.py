"""Case → record."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Mapping, Sequence

from ..calls.counting import CountingCaller, sample_key_of
from ..calls.modes import mode_for
from ..checks.running import BoundCheck, run_checks
from ..core.cases import Case, Suite, Turn
from ..core.checks import Exchange
from ..core.errors import CallError, SetupError
from ..core.messages import Reply, Request
from ..core.records import Outcome, Record, Sample, TurnRecord, Usage
from ..core.targets import TargetSpec
from ..core.text import digest
from ..reprompting.detectors import CheckDetector
from ..reprompting.loop import RepromptLoop
from ..reprompting.result import RepromptHistory
from .file_setup import FileSetup
from .job import Job, keep_error
from .playback import Playback, Played, Script
from .reprompts import Send, asking, config_of, keep_history


class CaseJob(Job):
    kind = "case"

    def __init__(self, suite: Suite, case: Case, setup: FileSetup, script: Script, start: int) -> None:
        """The case's turns stand in `script` from `start` on."""
        super().__init__(suite, case)
        self._setup, self._script, self._start = setup, script, start
        self._checks = [[setup.bind(spec, case.place) for spec in turn.checks] for turn in case.turns]
        self._repeat = samples_wanted(case, setup)
        self._judge_calls = sum(check.asks_judge for checks in self._checks for check in checks)
        config = config_of(case)
        self.calls = self._repeat * (len(case.turns) + self._judge_calls) * (config.max_iterations if config else 1)

    async def run(self, target: TargetSpec, attempt: int) -> Record:
        record = self.new_record()
        record.mode, record.compare_only = mode_for(target, self.case.modes), target.compare_only
        record.fingerprint = _fingerprint(self.case)
        try:
            if self._judge_calls and not target.compare_only:
                await self._setup.prepare_judge()
        except CallError as error:
            record.samples = [Sample([TurnRecord(prompt=self.case.turns[0].prompt, error=str(error))])]
        else:
            twin = self._script[0][0].twin
            sample_keys = [sample_key_of(twin=twin, sample=index, rerun=attempt) for index in range(self._repeat)]
            record.samples = await asyncio.gather(
                *(self._sample(record, target, sample_key) for sample_key in sample_keys)
            )
        record.outcome, record.reason = conclude(record)
        return record

    async def _sample(self, record: Record, target: TargetSpec, sample_key: str) -> Sample:
        played = await self._playback(target, sample_key).through(self._start + len(self.case.turns) - 1)
        if len(played) <= self._start:
            failed = self._script[len(played) - 1][0].place
            error = f"the conversation broke off at row {failed.row}: {played[-1].error}"
            return Sample([TurnRecord(prompt=self.case.turns[0].prompt, error=error)])
        sample = Sample()
        for index, outcome in enumerate(played[self._start :]):
            checks = () if target.compare_only else self._checks[index]
            sample.turns.append(await self._judged(record, index, outcome, checks, sample_key))
        return sample

    async def _judged(
        self, record: Record, index: int, played: Played, checks: Sequence[BoundCheck], sample_key: str
    ) -> TurnRecord:
        turn = self.case.turns[index]
        kept = TurnRecord(prompt=turn.prompt, context=turn.context, images=[path.name for path in turn.images])
        record.usage.add(played.usage)
        if played.reply is None:
            assert played.error
            keep_error(record, kept, played.error)
            return kept
        if played.reprompts:
            record.judge_usage.add(played.judge_usage)
            keep_history(record, kept, played.reprompts)
            return kept
        kept.keep(played.reply)
        exchange = self._exchange(self._start + index, played, sample_key, record.judge_usage, played.reply)
        kept.checks = await run_checks(checks, exchange)
        return kept

    async def _reprompt(
        self, target: TargetSpec, sample_key: str, position: int, request: Request, send: Send, played: Played
    ) -> RepromptHistory | None:
        """The turn may be another row's: later rows of a conversation must follow its best reply."""
        case, turn = self._script[position]
        config, kind = config_of(case), self._setup.services.vocabulary.targets.get(target.type)
        if config is None or not turn.checks or target.compare_only or (kind and kind.free):
            return None
        detectors = [CheckDetector(spec, self._setup.bind(spec, case.place)) for spec in turn.checks]
        exchange_of = functools.partial(self._exchange, position, played, sample_key, played.judge_usage)
        return await RepromptLoop(detectors=detectors, config=config).run(
            turn.prompt, asking(request, send), exchange_of
        )

    def _exchange(self, position: int, played: Played, sample_key: str, usage: Usage, reply: Reply) -> Exchange:
        case, turn = self._script[position]
        compare = functools.partial(self._comparisons, position, sample_key)
        return Exchange(
            reply=reply,
            caller=CountingCaller(self._setup.dispatcher, usage, sample_key),
            prompt=turn.prompt,
            system=case.system,
            context=turn.context,
            evidence=turn.evidence,
            history=played.history,
            comparisons=compare if self._setup.comparisons else None,
        )

    async def _comparisons(self, position: int, sample_key: str) -> Mapping[str, Reply]:
        replies = {}
        for target in self._setup.comparisons:
            last = (await self._playback(target, sample_key).through(position))[-1]
            if last.reply is None:
                raise CallError(f"there is no answer to compare with. {last.error}")
            replies[target.name] = last.reply
        return replies

    def _playback(self, target: TargetSpec, sample_key: str) -> Playback:
        playback = Playback(
            self._setup.dispatcher,
            self._script,
            target,
            sample_key,
            functools.partial(self._reprompt, target, sample_key),
        )
        if not (self.case.conversation or target.compare_only):
            return playback
        return self._setup.playbacks.setdefault((id(self._script), target, sample_key), playback)


def samples_wanted(case: Case, setup: FileSetup) -> int:
    repeat = case.repeat or setup.options.repeat
    if case.min_pass and case.min_pass > repeat:
        raise SetupError(
            f"{case.place}: `min_pass` is {case.min_pass}, but only {repeat} would be sampled. "
            f"Set `repeat` to at least {case.min_pass}."
        )
    return repeat


def _fingerprint(case: Case) -> str:
    """Not the system prompt: changing that is what a regression run is for."""

    def written(turn: Turn) -> list[object]:
        checks = sorted(digest([spec.name, spec.value]) for spec in turn.checks)
        return [turn.prompt, turn.context, turn.evidence, [path.name for path in turn.images], checks]

    return digest([written(turn) for turn in case.turns], 12)


def conclude(record: Record) -> tuple[Outcome, str]:
    outcomes = [sample.outcome for sample in record.samples]
    if Outcome.ERROR in outcomes:
        return Outcome.ERROR, _why(record, Outcome.ERROR)
    if Outcome.RECORDED in outcomes:
        return (Outcome.RECORDED, "the target is compare_only" if record.compare_only else "the case has no checks")
    needed = record.min_pass or len(outcomes)
    count = f"{record.passes} of {len(outcomes)} passed, {needed} needed" if len(outcomes) > 1 else ""
    if record.passes >= needed:
        helped = any(
            turn.reprompt and turn.reprompt["best"] > 1 and turn.outcome is Outcome.PASS for turn in record.turns()
        )
        return Outcome.PASS, "; ".join(filter(None, (count, "passed after reprompting" if helped else "")))
    return Outcome.FAIL, "; ".join(filter(None, (count, _why(record, Outcome.FAIL))))


def _why(record: Record, outcome: Outcome) -> str:
    sample = next(sample for sample in record.samples if sample.outcome is outcome)
    turn = next(turn for turn in sample.turns if turn.outcome is outcome)
    return turn.error or "; ".join(f"{c.name}: {c.reason}" for c in turn.checks if c.outcome is outcome)
