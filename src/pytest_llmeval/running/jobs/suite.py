"""Build a suite's jobs. Anything unusable raises SetupError here, before any call."""

from __future__ import annotations

from collections.abc import Sequence

from ...checks.tools.validation import examine_tool_checks
from ...core.attachments import check_attachment
from ...core.errors import SetupError
from ...core.images import check_image
from ...core.model.cases import EVERY_MODEL, Case, Suite, column_name
from ...core.model.targets import TargetSpec
from ..file_context import FileContext
from ..turns.conversation import Script
from ..turns.mocks import require_known_tools
from .base import Job
from .cases import CaseJob
from .labelled import LabelledJob, label_details, labels_of
from .simulated import SimulatedJob


def jobs_of(suite: Suite, setup: FileContext) -> list[Job]:
    """Build the jobs for the suite's cases as they are written, and for its experiments."""
    _check_files(suite)
    jobs = _case_jobs(suite, suite.cases, setup)
    _check_tools(suite, setup)
    if suite.settings.classify is not None:
        from .experiments import experiment_jobs

        jobs += experiment_jobs(suite, setup)
    return jobs


class SuiteJobs:
    """A suite's jobs, and the jobs that replace them under its variants."""

    def __init__(self, suite: Suite, setup: FileContext) -> None:
        self._setup = setup
        self.as_written = jobs_of(suite, setup)
        self._varied: dict[Job, list[Job]] = {}
        scripts: list[dict[str, Script]] = [{} for _ in suite.cases]
        for cases in suite.variants.values():
            for written, varied in zip(self.as_written, _case_jobs(suite, cases, setup, scripts), strict=False):
                self._varied.setdefault(written, []).append(varied)
        if suite.settings.variants:
            self._examine_variants(suite)
        self.trusted: dict[Job, Job] = {}  # for each job, the same case under the variant that --llm-control names
        for jobs in self._varied.values():
            self._set_aside_control(jobs)

    def on(self, target: TargetSpec | None, written: Job) -> list[Job]:
        """Return the jobs that a target runs for one job of `as_written`. The target is None if a fixture gives it."""
        if target and self._setup.dispatcher.is_free(target):
            return [written]
        return self._varied.get(written, [written])

    def _set_aside_control(self, jobs: list[Job]) -> None:
        """Take the control out of one case's variants, if it is one of them. It is not tested itself."""
        name = self._setup.options.control
        if control := next((job for job in jobs if job.case.variant and job.case.variant.name == name), None):
            jobs.remove(control)
            if not jobs:
                raise SetupError(f"the control `{name}` is also the only variant, so nothing would be tested.")
            self.trusted |= dict.fromkeys(jobs, control)

    def _examine_variants(self, suite: Suite) -> None:
        """Warn of variants that have no effect, and refuse two columns with one name."""
        place = suite.settings.places["variants"]
        if suite.settings.classify is not None:
            suite.warnings.append(f"{place}: `variants` have no effect on the experiment in {suite.path.name}.")
        columns: set[str] = set()
        for model in self._setup.models:
            is_free = self._setup.dispatcher.is_free(model)
            if is_free and not model.compare_only:
                suite.warnings.append(f"{place}: `variants` have no effect on {model.name}, so it is judged once.")
            for variant in [None] if is_free else suite.settings.variants:
                column = column_name(model.name, variant)
                if column in columns:
                    raise SetupError(f"{place}: two columns would be named `{column}`. Rename a model or a variant.")
                columns.add(column)


def _case_jobs(
    suite: Suite, cases: Sequence[Case], setup: FileContext, by_variant: Sequence[dict[str, Script]] = ()
) -> list[Job]:
    """Build a job for each case. The rows of one conversation share a script."""
    details = label_details(suite, setup)
    conversations: dict[tuple[str | None, str], Script] = {}
    jobs: list[Job] = []
    for index, case in enumerate(cases):
        script = Script(setup)
        if case.conversation and EVERY_MODEL not in (case.skip or ()):
            script = conversations.setdefault((case.place.sheet, case.conversation), script)
            script.is_shared = True
        if case.variant:  # a check may compare the case's reply with that under another variant
            script.variants = by_variant[index]
            by_variant[index][case.variant.name] = script
        if case.user:
            jobs.append(SimulatedJob(suite, case, Script(setup), case.user))
        elif labels_of(case):
            jobs.append(LabelledJob(suite, case, script, details))
        else:
            jobs.append(CaseJob(suite, case, script))
    return jobs


def _check_tools(suite: Suite, setup: FileContext) -> None:
    """Validate the suite's mocks and tool checks against its `tools`."""
    settings = suite.settings
    shared = settings.mocks or {}
    places = {name: spec.place for name, spec in shared.items()}  # which a filled-in copy keeps
    all_tools = [*(settings.tools or ())]
    for case in suite.cases:
        if case.tools is not settings.tools:
            all_tools += case.tools or ()
        if case.mocks is not settings.mocks:
            own = {name: spec for name, spec in (case.mocks or {}).items() if spec.place != places.get(name)}
            require_known_tools(own, case.tools or ())
        for checks in (*(turn.checks for turn in case.turns), case.overall):
            examine_tool_checks(checks, case.tools or (), case.place, setup.dispatcher.notify)
    # The mocks of an llmeval.yaml also reach suites that have nothing to do with tools.
    if all_tools or any(spec.place and spec.place.path == suite.path for spec in shared.values()):
        require_known_tools(shared, all_tools)


def _check_files(suite: Suite) -> None:
    """Raise SetupError for an image or an attachment that cannot be read."""
    places = {
        (check, path): case.place
        for case in suite.cases
        for turn in case.turns
        for check, paths in ((check_image, turn.images), (check_attachment, turn.attachments))
        for path in paths
    }
    for (check, path), place in places.items():
        try:
            check(path)
        except SetupError as error:
            raise SetupError(f"{place}: {error}") from None
