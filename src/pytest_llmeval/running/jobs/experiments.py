"""Run a classification experiment, and record its scores."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from ...calls.dispatcher import CountingCaller, sample_key_of
from ...classify import log
from ...classify.plan import Plan
from ...classify.scoring import details_of, rightness, scores_of
from ...classify.trial import Trial
from ...core.errors import SetupError
from ...core.model.cases import Case, Suite
from ...core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord, Usage
from ...core.model.targets import Caller, TargetSpec
from ...core.places import shown_path
from ...core.registry import is_built_in
from ...results.decision import outcome_of
from ...stats.guessing import guessing_warning
from ...suites.loading import add_defaults
from ..file_context import FileContext
from ..sampling import REPEAT, Sampling
from ..user_code import UserCode
from .base import Job, keep_error

_PLACES = ("folder", "base_data_path", "data")  # settings that differ between checkouts; the fingerprint has the data


def experiment_jobs(suite: Suite, setup: FileContext, **overrides: Any) -> list[ExperimentJob]:
    """Return a job for each strategy of a suite's experiment. `overrides` replace keys under `classify:`."""
    place, written = suite.settings.places["classify"], suite.settings.classify or {}
    for spec in suite.settings.expect:
        if not suite.cases and spec.place and spec.place.path == suite.path:
            raise SetupError(
                f"{spec.place}: an experiment is judged by its scores, and `{spec.name}` is not a score. Remove it."
            )
    inherited = {spec.name: spec.value for spec in suite.settings.thresholds}
    keys = {**written, "expect": inherited | written.get("expect", {}), **overrides}
    try:
        plan = Plan(keys, suite.path.parent, setup.encoding_of)
    except SetupError as error:
        raise SetupError(f"{place}: {error}") from None
    jobs = []
    for strategy in plan.designs:
        if any(case.id == strategy for case in suite.cases):
            raise SetupError(
                f"{place}: a case has the id `{strategy}`, which this experiment also uses. Give the case another id."
            )
        case = Case(id=strategy, place=place, turns=(), system="")
        add_defaults(case, suite.settings)
        jobs.append(ExperimentJob(suite, case, setup, plan))
    suite.warnings += [f"{place}: {warning}" for warning in warnings_of(plan, jobs[0].repeat, jobs[0].case.min_pass)]
    return jobs


def warnings_of(plan: Plan, repeat: int = 1, min_pass: int | None = None) -> list[str]:
    """Return the plan's warnings, and one more if guessing would meet its thresholds."""
    expected = [example.label for example in plan.tested]
    guessing = guessing_warning(plan.thresholds, expected, plan.task.labels, repeat, min_pass or repeat)
    return [*plan.warnings, *([guessing] if guessing else [])]


class ExperimentJob(Job):
    """One strategy of a classification experiment. A sample is one trial over all of its examples."""

    kind = "classification"

    def __init__(self, suite: Suite, case: Case, setup: FileContext, plan: Plan) -> None:
        super().__init__(suite, case, setup.samples_wanted(case))
        self._setup = setup
        self.plan = plan
        self.uses_project = not all(is_built_in(type(one)) for one in (plan.task, plan.designs[case.id]))
        batches = sum(-(-len(problem.test) // plan.settings.batch_size) for problem in plan.problems)
        self.calls = self.repeat * (batches * plan.settings.attempts + len(plan.problems) * (case.id == "i3"))

    @property
    def fingerprint(self) -> str:
        """Return a digest that changes with the examples and thresholds."""
        return self.plan.fingerprint

    def other_conditions(self, code: UserCode) -> object:
        """Return the settings, prompt files and classes that the result depends on."""
        plan = self.plan
        settings = {name: value for name, value in dataclasses.asdict(plan.settings).items() if name not in _PLACES}
        prompts = [(path.name, code.of_bytes(path)) for path in sorted(plan.prompts.folder.glob("[!.]*"))]
        classes = [code.of_definition(type(one)) for one in (plan.task, plan.designs[self.case.id])]
        return plan.fingerprint, settings, prompts, classes

    async def run(self, target: TargetSpec, attempt: int, sampling: Sampling = REPEAT) -> Record:
        """Run a trial for each sample, and score the trials together."""
        record = self.new_record_for(target)
        by_number: dict[int, Trial] = {}

        async def take(number: int, examples: Collection[str] | None = None) -> Sample:
            caller = CountingCaller(self._setup.dispatcher, record.usage, sample_key_of(sample=number, rerun=attempt))
            trial, turn = await run_trial(
                self.plan, self.case.id, self._setup, caller, target, record, record.mode, only=examples
            )
            by_number[number] = trial
            return Sample([turn], rightness(trial))

        await sampling.fill(record, self.repeat, take, take)
        trials = [by_number[number] for number in sorted(by_number)[: self.repeat]]  # not those that were asked again
        record.system = trials[0].system
        if record.outcome is not Outcome.ERROR:
            record.details["classification"] = await asyncio.to_thread(details_of, trials)
            record.outcome, record.reason = outcome_of(record)
        return record

    async def train(self, target: TargetSpec) -> tuple[Trial, TurnRecord]:
        """Run a trial that stops before the test examples."""
        setup, record = self._setup, self.new_record_for(target)
        return await run_trial(self.plan, self.case.id, setup, setup.dispatcher, target, record, record.mode, only=())


async def run_trial(
    plan: Plan,
    strategy: str,
    setup: FileContext,
    caller: Caller,
    target: TargetSpec,
    record: Record,
    mode: str | None,
    *,
    only: Collection[str] | None = None,
) -> tuple[Trial, TurnRecord]:
    """Run and log one trial. All of its calls make one turn, whose checks are the thresholds.

    With `only`, just the batches that hold those examples are asked, and nothing is scored.
    """
    usage, concurrency = Usage(), setup.options.share(target.settings.get("concurrency"))
    trial = Trial(plan, strategy, CountingCaller(caller, usage), target, mode=mode, concurrency=concurrency)
    await trial.run(only)
    turn = _turn(trial, usage, record)
    if only is None and not (turn.error or target.compare_only):
        turn.checks = _checks(plan, scores_of([trial]).to_dict())
    if only or setup.options.dry_run:  # only a complete, real trial is logged
        return trial, turn
    verdict = "\n".join([turn.outcome, *(f"{c.outcome} {c.name}: {c.reason}" for c in turn.checks)])
    try:
        await asyncio.to_thread(log.append, trial, usage, verdict, setup.run_context.secrets.mask)
    except OSError as error:
        where = shown_path(log.log_path(trial))
        setup.dispatcher.notify(f"Experiments are not being logged to {where}: {error.strerror or error}.")
    return trial, turn


def _turn(trial: Trial, usage: Usage, record: Record) -> TurnRecord:
    """Return a trial's calls as one turn, with the first error if there was one."""
    calls, failures = trial.calls, trial.failures
    first = next(iter(trial.openings.values()), calls[0].prompt if calls else "")
    turn = TurnRecord(prompt=first, latency_ms=usage.latency_ms, cached=0 < usage.reused == usage.calls)
    if failures and failures[0].error:
        others = f" ({len(failures):,} of {len(calls):,} calls failed)" if len(failures) > 1 else ""
        keep_error(record, turn, failures[0].error.reworded(f"{failures[0].name}: {failures[0].error}{others}"))
    replies = [(call.name, call.reply) for call in calls if call.reply]
    turn.reply = "\n\n".join(f"[{name}] {reply.text}" for name, reply in replies) or None
    turn.reasoning = "\n\n".join(f"[{name}] {reply.reasoning}" for name, reply in replies if reply.reasoning)
    return turn


def _checks(plan: Plan, scores: Mapping[str, Any]) -> list[CheckRecord]:
    """Compare the scores with each threshold."""
    verdicts = ((threshold.name, threshold.judge(scores)) for threshold in plan.thresholds)
    return [CheckRecord(name, Outcome.PASS if v.passed else Outcome.FAIL, v.reason, v.score) for name, v in verdicts]
