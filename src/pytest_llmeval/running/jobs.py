"""A suite → its jobs. Whatever cannot work is a SetupError here, before any call."""

from __future__ import annotations

from ..checks.tool_names import examine_tool_checks
from ..core.cases import EVERY_MODEL, Suite
from ..core.errors import SetupError
from ..core.images import check_image
from .cases import CaseJob
from .file_setup import FileSetup
from .job import Job
from .labelled import LabelledJob, label_details, labels_of
from .mocks import require_known_tools
from .playback import Script
from .simulated import SimulatedJob


def jobs_of(suite: Suite, setup: FileSetup) -> list[Job]:
    _check_images(suite)
    details = label_details(suite, setup)
    conversations: dict[tuple[str | None, str], Script] = {}
    jobs: list[Job] = []
    for case in suite.cases:
        script = Script(setup)
        if case.conversation and EVERY_MODEL not in (case.skip or ()):
            script = conversations.setdefault((case.place.sheet, case.conversation), script)
            script.is_shared = True
        if case.user:
            jobs.append(SimulatedJob(suite, case, Script(setup), case.user))
        elif labels_of(case):
            jobs.append(LabelledJob(suite, case, script, details))
        else:
            jobs.append(CaseJob(suite, case, script))
    _check_tools(suite, setup)
    if suite.settings.classify is not None:
        from .experiments import experiment_jobs

        jobs += experiment_jobs(suite, setup)
    return jobs


def _check_tools(suite: Suite, setup: FileSetup) -> None:
    settings = suite.settings
    shared = settings.mocks or {}
    all_tools = [*(settings.tools or ())]
    for case in suite.cases:
        if case.tools is not settings.tools:
            all_tools += case.tools or ()
        if case.mocks is not settings.mocks:
            own = {name: spec for name, spec in (case.mocks or {}).items() if spec is not shared.get(name)}
            require_known_tools(own, case.tools or ())
        for checks in (*(turn.checks for turn in case.turns), case.overall):
            examine_tool_checks(checks, case.tools or (), case.place, setup.dispatcher.notify)
    # The mocks of an llmeval.yaml also reach suites that have nothing to do with tools.
    if all_tools or any(spec.place and spec.place.path == suite.path for spec in shared.values()):
        require_known_tools(shared, all_tools)


def _check_images(suite: Suite) -> None:
    places = {path: case.place for case in suite.cases for turn in case.turns for path in turn.images}
    for path, place in places.items():
        try:
            check_image(path)
        except SetupError as error:
            raise SetupError(f"{place}: {error}") from None
