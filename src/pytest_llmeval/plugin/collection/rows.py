"""Represent a row or a YAML case on one model as a pytest item."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pytest

from ...core.concurrency.threads import WaitingThread
from ...core.errors import describe_exception
from ...core.model.cases import column_name
from ...core.model.records import Outcome, Record, Sample
from ...core.model.targets import TargetSpec
from ...core.text import printable, shorten
from ...results.baseline.file import Key
from ...results.decision import finish
from ...results.reviews import Reviews
from ...running.file_context import FileContext
from ...running.input_digest import InputDigest, Inputs
from ...running.jobs.base import Job
from ...running.jobs.cases import CaseJob
from ...running.reviewing import ComparingWithReviews
from ...running.sampling import RunCase, Sampling, TakeExamples, TakeSample
from .. import pytest_internals
from ..execution.teardown import TeardownGuard
from ..prefetch.fixture_context import fixture_context_of
from . import models
from .items import CaseItem, InPlace, LlmItem

_T = TypeVar("_T")


class RowFunction(pytest.Function):
    """pytest's node for a row. It is a Function, because only those get fixtures."""

    def __init__(self, *, job: Job, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.job = job

    def setup(self) -> None:
        """Set up its fixtures, or just note the model if it has none."""
        if self._needs_fixtures():
            super().setup()
        else:  # our own `llm_target` would only return its parameter, and pytest's fixture setup is slow
            self.funcargs["llm_target"] = self.callspec.params["llm_target"]

    def _needs_fixtures(self) -> bool:
        """Return whether it has any fixture besides our own `llm_target`."""
        if not hasattr(self, "callspec") or "llm_target" not in self.callspec.params:
            return True
        if self.config.getoption("setupshow", False):
            return True
        is_overridden = len(pytest_internals.fixtures_of(self)["llm_target"]) > 1
        return is_overridden or not {"llm_target", "request"}.issuperset(self.fixturenames)

    def reportinfo(self) -> tuple[Path, int, str]:
        """Return the file and the row or line that the case is written in."""
        place = self.job.case.place
        return place.path, (place.row or place.line or 1) - 1, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        """Describe a failure without the plugin's own frames."""
        if isinstance(excinfo.value, pytest.fail.Exception) and not excinfo.value.pytrace:
            return excinfo.getrepr(style="value", chain=False, tbfilter=lambda info: info.traceback[-1:])
        return super().repr_failure(excinfo)


class Row(CaseItem):
    """A case of a suite, or an experiment, on one model. Its job does the work."""

    def __init__(
        self, node: RowFunction, file: FileContext, guard: TeardownGuard, reviews: Reviews, trusted_variant: Job | None
    ) -> None:
        """Create the item for a row.

        `trusted_variant` is the same case's job under the variant that --llm-control names, if it names one.
        """
        super().__init__(node, file, guard)
        self.job = node.job
        self._reviews = reviews
        self._trusted_variant = trusted_variant

    @property
    def calls(self) -> int:
        return self.job.calls

    @property
    def sets_repeat(self) -> bool:
        return self.job.case.repeat is not None

    @property
    def control(self) -> str:
        if self._trusted_variant:
            return self.file.options.control or ""
        return self.file.control.name if self.file.control else ""

    @property
    def conversation(self) -> Hashable | None:
        name = self.job.case.conversation
        return (self.node.parent, name, tuple(pytest_internals.id_parts(self.node))) if name else None

    @property
    def keeps_unconfirmed_samples(self) -> bool:
        return self.job.kind != "classification"

    def model_name(self, target: TargetSpec | None) -> str:
        """Return the model's name, joined by other parameters and the variant, so that no two items share a cell."""
        chosen, variant = models.parameter_of(self.node), self.job.case.variant
        parts = pytest_internals.id_parts(self.node)
        if variant:
            parts.pop()  # the variant's name, which stays even if it is the model's too
        name = models.name_of(chosen if isinstance(chosen, TargetSpec) else target)
        return column_name(models.joined_name(name, parts), variant)

    def case_id(self, model: str) -> str:
        return self.job.case.id

    def baseline_key(self, model: str) -> Key:
        return super().baseline_key(model)._replace(sheet=self.job.case.place.sheet or "")

    def new_record(self, target: TargetSpec | None = None) -> Record:
        return self.job.new_record_for(target) if target else self.job.new_record()

    def reviewed(self, record: Record) -> Record:
        return finish(record, functools.partial(self._reviews.review_of, mask=self.file.run_context.secrets.mask_all))

    def replace_failure_text(self, report: pytest.TestReport, record: Record, text: str) -> None:
        """Show the record's own text: below the traceback of the user's code, or else in place of a traceback."""
        if record.outcome is Outcome.ERROR and self.user_errors:
            pytest_internals.add_below_traceback(report, text)
            return
        headline = printable(shorten(record.reason, 300))
        if record.outcome is Outcome.NEEDS_REVIEW:
            headline = f"needs review: {headline}"
        pytest_internals.replace_failure_text(report, text, headline, record.file, record.row or record.line or 1)

    async def recheck(self, record: Record, target: TargetSpec | None, sample: Sample) -> Sample:
        assert target is not None
        return await self.job.recheck(record, target, sample)

    def describe_inputs(self, inputs: InputDigest, target: TargetSpec | None, running: LlmItem) -> Inputs:
        assert target is not None
        return inputs.of_job(self.job, self.file, target)

    @property
    def concurrent(self) -> bool | None:
        return self.file.settings.concurrent

    def obstacle(self) -> str | None:
        around = fixture_context_of(self.node).per_item
        if around is None or self.concurrent:
            return None
        return (
            f"{around} runs for each of them. If they may safely run at the same time, "
            "add `concurrent: true` to the suite or to llmeval.yaml"
        )

    def overlapping(self, target: TargetSpec | None, running: LlmItem, *, on_control: bool = False) -> RunCase:
        assert target is not None
        job, asked = self._job_and_target(target, on_control=on_control)
        return lambda sampling: job.run(asked, self.attempt, self._with_reviews(sampling, target))

    async def run_in_place(self, in_place: InPlace, sampling: Sampling, *, on_control: bool = False) -> Record:
        assert self.target is not None
        job, target = self._job_and_target(self.target, on_control=on_control)
        if not isinstance(job, CaseJob):  # an experiment's examples share their fixtures anyway, and so do its trials
            run = functools.partial(job.run, target, self.attempt, sampling)
            return await (run() if on_control else in_place.sample(0, lambda _: self._wait_for(run())))

        def play(record: Record, number: int, fixture_error: BaseException | None) -> Sample:
            if fixture_error:
                self.activity.user_errors.append(fixture_error)
                return job.unasked_sample(f"a fixture raised {describe_exception(fixture_error)}")
            assert self.target is not None  # a function-scoped `llm_target` gives each sample its own
            _, asked = self._job_and_target(self.target, on_control=on_control)
            return self._wait_for(job.take_sample(record, asked, self.attempt, number))

        policy = _EachSampleInPlace(self._with_reviews(sampling, self.target), in_place, play)
        return await job.run(target, self.attempt, policy)

    def _job_and_target(self, target: TargetSpec, *, on_control: bool) -> tuple[Job, TargetSpec]:
        """Return what to run, and on which target: the row's own, or its control's."""
        if not on_control:
            return self.job, target
        return self._trusted_variant or self.job, self.file.control or target

    def _with_reviews(self, sampling: Sampling, target: TargetSpec) -> Sampling:
        """Return the policy, with each reply also compared with the reviewed ones if a language model judges."""
        if not (self._reviews and self.file.judge):
            return sampling
        return ComparingWithReviews(sampling, self._reviews, self.model_name(target), self.file.judge, self.file)

    def _wait_for(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Run work on the event loop, while pytest's thread runs the user's plain functions for it."""
        __tracebackhide__ = True
        loop, here = self.file.run_context.loop, WaitingThread()
        with self.activity.waiting(), self.activity.as_current(), here.as_current():
            return loop.wait(loop.start(work), serving=here)


@dataclass(frozen=True, slots=True)
class _EachSampleInPlace:
    """Wraps a sampling policy, so that each sample that it asks for is played inside fixtures of its own."""

    policy: Sampling
    in_place: InPlace
    play: Callable[[Record, int, BaseException | None], Sample]

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Have the policy fill the record with samples that are taken in place."""

        async def take_in_place(number: int) -> Sample:
            return await self.in_place.sample(number, functools.partial(self.play, record, number))

        await self.policy.fill(record, repeat, take_in_place)
