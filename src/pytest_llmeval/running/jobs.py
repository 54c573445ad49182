"""A suite → its jobs. Whatever cannot work is a SetupError here, before any call."""

from __future__ import annotations

from ..core.cases import EVERY_MODEL, Suite
from ..core.errors import SetupError
from ..core.images import check_image
from .cases import CaseJob
from .file_setup import FileSetup
from .job import Job
from .labelled import LabelledJob, label_details, labels_of
from .playback import Script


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
        if labels_of(case):
            jobs.append(LabelledJob(suite, case, script, details))
        else:
            jobs.append(CaseJob(suite, case, script))
    if suite.settings.classify is not None:
        from .experiments import experiment_jobs

        jobs += experiment_jobs(suite, setup)
    return jobs


def _check_images(suite: Suite) -> None:
    places = {path: case.place for case in suite.cases for turn in case.turns for path in turn.images}
    for path, place in places.items():
        try:
            check_image(path)
        except SetupError as error:
            raise SetupError(f"{place}: {error}") from None
