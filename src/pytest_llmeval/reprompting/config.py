"""Define the settings of a reprompting loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import SetupError

# A built-in detector's name, a mapping of checks, or a function.
DetectorSpec = str | Mapping[str, Any] | Callable[..., Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class RepromptingConfig:
    """The settings that decide when a reprompting loop stops, and what it returns."""

    max_iterations: int = 2  # including the first call
    latency_limit_ms: float | None = None
    return_telemetry: bool = False
    return_summary: bool = False
    model_retries: int = 2
    detector_retries: int = 2
    detectors: Sequence[DetectorSpec] | None = None  # None: adherence, groundedness and toxicity, by the judge
    judge: str | Sequence[str] | None = None  # as for --llm-judge. None: `judge:` in llmeval.yaml

    def __post_init__(self) -> None:
        for name, least in (("max_iterations", 1), ("model_retries", 0), ("detector_retries", 0)):
            value = getattr(self, name)
            if type(value) is not int or value < least:
                raise SetupError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
        limit = self.latency_limit_ms
        if limit is not None and not (isinstance(limit, int | float) and limit > 0):
            raise SetupError(f"`latency_limit_ms` must be a number above 0, or None, not {limit!r}.")
        if not isinstance(self.detectors, list | tuple | None):
            raise SetupError(f"`detectors` must be a list, not {self.detectors!r}.")
        names = self.judge if isinstance(self.judge, list | tuple) else [self.judge]
        if self.judge is not None and not all(isinstance(name, str) for name in names):
            raise SetupError(
                "`judge` must be a model's name or a list of names. Name a function as python:module:name."
            )
