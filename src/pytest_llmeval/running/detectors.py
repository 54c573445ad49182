"""Build the detectors that a user names for reprompting. An unusable detector is refused before any call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import SetupError
from ..core.model.cases import CheckSpec
from ..core.text import quoted, suggest
from ..reprompting.config import DetectorSpec
from ..reprompting.detectors import ADHERENCE, AdherenceDetector, CheckDetector, Detector, FunctionDetector
from ..suites.schema.arguments import check_specs
from .file_context import FileContext

GROUNDEDNESS, TOXICITY = "groundedness", "toxicity"
_CHECKS = {GROUNDEDNESS: CheckSpec("grounded", True), TOXICITY: CheckSpec("non_toxic", True)}


def instructions_from(given: object) -> list[str]:
    """Return the distinct instructions in a text or a list of texts."""
    listed = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(text, str) for text in listed):
        raise SetupError(f"the instructions must be a list of texts, not {given!r}.")
    return list(dict.fromkeys(text.strip() for text in listed if text.strip()))


def detectors_from(
    named: Sequence[DetectorSpec], instructions: Sequence[str], setup: FileContext, retries: int
) -> list[Detector]:
    """Build the named detectors. The judge gets each instruction that nothing else checks."""
    detectors: list[Detector] = []
    unchecked = set(instructions)
    for spec in named:
        if isinstance(spec, Mapping):
            checks = _of_checks(spec, setup)
            unchecked -= {detector.instruction for detector in checks}
            detectors += checks
        elif callable(spec):
            detectors.append(own := FunctionDetector(spec, instructions, retries))
            if own.reads_instructions:
                unchecked.clear()
        elif isinstance(spec, str) and spec in _CHECKS:
            detectors.append(CheckDetector(_CHECKS[spec], setup.bind(_CHECKS[spec]), name=spec))
        elif spec != ADHERENCE:
            raise SetupError(
                f"there is no detector {spec!r}. {suggest(str(spec), [ADHERENCE, *_CHECKS])} "
                'A check is a mapping, such as {"words": {"max": 12}}.'
            )
    for_judge = [text for text in instructions if text in unchecked or ADHERENCE in named]
    if not for_judge:
        return detectors
    if not setup.check_setup.has_judge:
        raise SetupError(
            f"nothing can check {quoted(for_judge)}. Name a language model as the judge (`judge` in RepromptingConfig "
            "or llmeval.yaml, or --llm-judge), "
            'or pair each instruction with a check: {"instruction": "Be brief.", "words": {"max": 30}}.'
        )
    return [*(AdherenceDetector(setup.check_setup.require_judge(), text) for text in for_judge), *detectors]


def _of_checks(given: Mapping[str, Any], setup: FileContext) -> list[CheckDetector]:
    """Build a detector for each check in a mapping."""
    checks = dict(given)
    instruction = checks.pop("instruction", None)
    if instruction is not None and not (isinstance(instruction, str) and instruction.strip()):
        raise SetupError(f"`instruction` must be text that is not empty, not {instruction!r}.")
    specs = check_specs(checks, setup.run_context.configs.schema)
    return [CheckDetector(spec, setup.bind(spec), instruction and instruction.strip()) for spec in specs]


def asks_judge(detectors: Sequence[Detector]) -> bool:
    """Tell whether any of the detectors asks the judge."""
    return any(
        isinstance(d, AdherenceDetector) or (isinstance(d, CheckDetector) and d.bound.asks_judge) for d in detectors
    )
