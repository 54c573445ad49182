"""Build the question that one target is asked from a case's turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...calls.target_settings import mode_for
from ...core.attachments import load_attachment
from ...core.images import load_image
from ...core.model.cases import Case, Turn
from ...core.model.messages import Request
from ...core.model.targets import TargetSpec
from ...reprompting.config import RepromptingConfig
from ..file_context import FileContext
from .runner import Comparisons, Question

if TYPE_CHECKING:
    from ...reprompting.loop import RepromptLoop


def question_of(
    case: Case, turn: Turn, target: TargetSpec, setup: FileContext, comparisons: Comparisons | None = None
) -> Question:
    """Build the request for a turn, with its mocks and its reprompting loop."""
    is_free = setup.dispatcher.is_free(target)
    request = Request(
        parts=(turn.prompt, *map(load_image, turn.images), *map(load_attachment, turn.attachments)),
        system=case.system,
        context=turn.context,
        tools=case.tools or (),
        mode=mode_for(target, case.modes),
        params=case.variant.params if case.variant and not is_free else {},
        vars=case.vars,
        is_press=turn.is_press and not is_free,
    )
    reprompting = _reprompting(case, turn, target, setup)
    mocks = None if is_free else setup.mocks_of(case)
    return Question(request, evidence=turn.evidence, mocks=mocks, reprompting=reprompting, comparisons=comparisons)


def reprompting_config(case: Case) -> RepromptingConfig | None:
    """Return the case's reprompting settings, or None if it does not reprompt."""
    if case.reprompt is None or case.reprompt is False:
        return None
    if case.reprompt is True:
        return RepromptingConfig()
    return RepromptingConfig(**case.reprompt)


def _reprompting(case: Case, turn: Turn, target: TargetSpec, setup: FileContext) -> RepromptLoop | None:
    """Build the loop that asks again while the turn's checks fail, if the case wants one."""
    config = reprompting_config(case)
    if config is None or not turn.checks or turn.is_press or target.compare_only:
        return None
    if setup.dispatcher.is_free(target):  # a reply that stands in a column cannot change
        return None
    from ...reprompting.detectors import CheckDetector
    from ...reprompting.loop import RepromptLoop

    detectors = [CheckDetector(spec, setup.bind(spec, case.place)) for spec in turn.checks]
    return RepromptLoop(detectors=detectors, config=config)
