"""What a suite and the llmeval.yaml files above it set, merged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .check_spec import CheckSpec
from .mock_spec import MockSpec
from .places import Place
from .variant import Variant

Texts = str | Sequence[str]
Reasons = str | bool | Mapping[str, str | bool]


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The settings of one file. A field has the name of its YAML key, and holds a value that the schema accepted."""

    models: Texts = ()
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each with the `folder` that defines it
    variants: Sequence[Variant] = ()
    labels: Sequence[str] | None = None
    classify: Mapping[str, Any] | None = None

    judge: Texts = ()
    judge_prompt: str | Mapping[str, str] | None = None
    judge_controls: str | None = None
    user_model: str | None = None

    # Defaults for every case
    prompt: str | None = None
    system: str | None = None
    context: str | None = None
    evidence: str | None = None
    expect: tuple[CheckSpec, ...] = ()
    vars: dict[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    skip: Reasons | None = None
    xfail: Reasons | None = None
    critical: bool | None = None
    repeat: int | None = None
    min_pass: int | None = None
    mode: str | Mapping[str, str] | None = None
    tools: Sequence[Mapping[str, Any]] | None = None
    mocks: Mapping[str, MockSpec] | None = None
    max_steps: int | None = None
    overall: tuple[CheckSpec, ...] = ()
    reprompt: bool | Mapping[str, Any] | None = None

    # How to read a sheet
    columns: Mapping[str, Texts] = field(default_factory=dict)
    sheets: Texts = ()
    header: bool = True
    skip_rows: int | Sequence[int] = ()
    encoding: str | None = None

    # These are no keys.
    thresholds: tuple[CheckSpec, ...] = ()  # written under `expect`, and held to all of the suite's replies together
    places: Mapping[str, Place] = field(default_factory=dict)  # where each key was last set
    warnings: Sequence[str] = ()  # of the files
