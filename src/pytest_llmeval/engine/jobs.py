"""A suite → its jobs. Whatever cannot work is a SetupError here, before any call."""

from __future__ import annotations

from collections import defaultdict

from ..core.cases import EVERY_MODEL, Case, Suite, Turn
from ..core.errors import SetupError
from ..core.images import load_image
from .cases import CaseJob
from .job import Job
from .scope import Scope


def jobs_of(suite: Suite, scope: Scope) -> list[Job]:
    _check_images(suite)
    conversations: dict[tuple[str | None, str], list[tuple[Case, Turn]]] = defaultdict(list)
    jobs: list[Job] = []
    for case in suite.cases:
        is_shared = case.conversation and EVERY_MODEL not in (case.skip or ())
        script = conversations[case.place.sheet, str(case.conversation)] if is_shared else []
        start = len(script)
        script.extend((case, turn) for turn in case.turns)
        jobs.append(CaseJob(suite, case, scope, script, start))
    return jobs


def _check_images(suite: Suite) -> None:
    places = {path: case.place for case in suite.cases for turn in case.turns for path in turn.images}
    for path, place in places.items():
        try:
            load_image(path, max_size=16)
        except SetupError as error:
            raise SetupError(f"{place}: {error}") from None
