"""Define what a suite file becomes: its settings, and its cases with their turns, checks and mocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..places import Place
from .messages import Message


@dataclass(frozen=True, slots=True)
class CheckSpec:
    """A check as the user wrote it. The value fits its type's schema."""

    name: str
    value: Any
    shown_as: str | None = None  # the name in reports, where the user wrote another
    place: Place | None = field(default=None, compare=False)  # where it is written, if not at its case
    column: str | None = field(default=None, compare=False, repr=False)  # the header of its column in a sheet

    def innermost(self) -> tuple[CheckSpec, int]:
        """Return the check inside any `not`s, and the number of `not`s."""
        spec, negations = self, 0
        while spec.name == "not":
            ((name, value),) = spec.value.items()
            spec, negations = CheckSpec(name, value), negations + 1
        return spec, negations

    @property
    def is_about_tools(self) -> bool:
        """Return whether the check looks at tool calls."""
        return self.innermost()[0].name in ("tool_call", "tool_calls")


@dataclass(frozen=True, slots=True)
class MockSpec:
    """The mock of one tool, as the user wrote it: one entry or a list of them, which the schema has accepted."""

    value: Any
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Variant:
    """One way to ask a suite's cases. It runs on each model, and each pair is a column in the results."""

    name: str
    place: Place
    defaults: Mapping[str, Any]  # the `system` and `prompt` that replace the suite's
    params: Mapping[str, Any]  # these override the model's own


def column_name(model: str, variant: Variant | None) -> str:
    """Return the name under which a model and a variant appear in reports."""
    return "-".join(filter(None, (model, variant.name if variant else "")))


Texts = str | Sequence[str]
Reasons = str | bool | Mapping[str, str | bool]


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The settings of one file. A field has the name of its YAML key, and holds a value that the schema accepted."""

    models: Texts = ()
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each with the file that it is `defined in`
    variants: Sequence[Variant] = ()
    labels: Sequence[str] | None = None
    classify: Mapping[str, Any] | None = None

    judge: Texts = ()
    judge_prompt: str | Mapping[str, str] | None = None
    judge_controls: str | None = None
    user_model: str | None = None
    concurrent: bool | None = None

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

    # These fields have no YAML key.
    thresholds: tuple[CheckSpec, ...] = ()  # written under `expect`, and applied to all of the suite's replies together
    places: Mapping[str, Place] = field(default_factory=dict)  # where each key was last set
    warnings: Sequence[str] = ()  # about the config files


EVERY_MODEL = "*"
MOST_SAMPLES = 10_000  # `repeat`
MOST_STEPS = 200  # `max_steps`
MOST_TURNS = 200  # `max_turns`


@dataclass(frozen=True, slots=True)
class SimulatedUser:
    """The person whom a model plays in a conversation."""

    goal: str
    persona: str | None = None
    max_turns: int = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One message to send, and the checks for its reply."""

    prompt: str
    context: str | None = None
    evidence: str | None = None
    images: tuple[Path, ...] = ()
    attachments: tuple[Path, ...] = ()
    is_press: bool = False  # the prompt is the label of a button to press
    checks: tuple[CheckSpec, ...] = ()

    @property
    def file_names(self) -> list[str]:
        """Return the names of its images and attachments."""
        return [path.name for path in (*self.images, *self.attachments)]


@dataclass(slots=True, kw_only=True)
class Case:
    """A row or a YAML case. A reader leaves None where the case says nothing, and the suite's default fills it."""

    id: str  # unique within its sheet or file; a reader leaves it empty to have it derived
    place: Place
    number: str = ""  # the tester's own case number, such as EN-02. It is not part of the node id
    turns: tuple[Turn, ...]
    system: str | None = None
    history: tuple[Message, ...] = ()  # the messages before the first turn, which are sent as given
    conversation: str | None = None  # cases of one sheet with the same name here share one chat, in order
    modes: Mapping[str, str] = field(default_factory=dict)  # by target name, or EVERY_MODEL
    tools: Sequence[Mapping[str, Any]] | None = None
    mocks: Mapping[str, MockSpec] | None = None  # by tool
    max_steps: int | None = None
    # With a user there is one turn. Its checks apply to every turn, and its prompt, if any, opens the chat.
    user: SimulatedUser | None = None
    overall: tuple[CheckSpec, ...] = ()  # applied once to the whole conversation
    vars: Mapping[str, Any] = field(default_factory=dict)  # `vars`, or the row's cells by header
    tags: tuple[str, ...] = ()
    skip: Mapping[str, str] | None = None  # reasons by model name, or EVERY_MODEL
    xfail: Mapping[str, str] | None = None
    critical: bool | None = None
    repeat: int | None = None
    min_pass: int | None = None
    reprompt: Any = None  # as written under `reprompt:`
    inherit: bool = True
    has_own_prompt: bool = False  # if so, the `prompt` template does not apply to it
    variant: Variant | None = None
    cells: str = ""  # see Record.cells
    has_twins: bool = False  # other cases with no id have the same prompt
    twin: int = 0  # how many cases before it in the file send the same thing
    sets_min_pass: bool = field(init=False)  # false if it inherits `min_pass`

    def __post_init__(self) -> None:
        self.sets_min_pass = self.min_pass is not None


def for_model(by_model: Mapping[str, str] | None, name: str | None) -> str | None:
    """Return the entry for this model, or else the entry for every model."""
    return (by_model.get(name or EVERY_MODEL) or by_model.get(EVERY_MODEL)) if by_model else None


@dataclass(slots=True, kw_only=True)
class Suite:
    """A file's cases, with its settings and the reader's notes and warnings."""

    path: Path
    cases: list[Case]
    settings: Settings
    variants: dict[str, list[Case]] = field(default_factory=dict)  # the same cases as each variant asks them
    notes: list[str] = field(default_factory=list)  # for example, which role each column was given
    warnings: list[str] = field(default_factory=list)
    ignored: dict[str | None, str] = field(default_factory=dict)  # the reason for skipping each sheet, by its name
    # By sheet name (None for CSV): the sheet's layout as JSON, which the results sheet needs to find rows and columns.
    layouts: dict[str | None, dict[str, Any]] = field(default_factory=dict)
