"""What a suite file becomes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .checks import CheckSpec
from .mock_spec import MockSpec
from .places import Place
from .settings import Settings
from .variant import Variant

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
    checks: tuple[CheckSpec, ...] = ()


@dataclass(slots=True, kw_only=True)
class Case:
    """A row or a YAML case. A reader leaves None where the case says nothing, and the suite's default fills it."""

    id: str  # unique within its sheet or file; a reader leaves it empty to have it derived
    place: Place
    number: str = ""  # the tester's own, such as EN-02. It is no part of the node id
    turns: tuple[Turn, ...]
    system: str | None = None
    conversation: str | None = None  # the cases of one sheet that name the same one share a chat, in order
    modes: Mapping[str, str] = field(default_factory=dict)  # by target name, or EVERY_MODEL
    tools: Sequence[Mapping[str, Any]] | None = None
    mocks: Mapping[str, MockSpec] | None = None  # by tool
    max_steps: int | None = None
    # With a user there is one turn. Its checks hold on every turn, and its prompt, if any, opens the chat.
    user: SimulatedUser | None = None
    overall: tuple[CheckSpec, ...] = ()  # held once to the whole conversation
    vars: Mapping[str, Any] = field(default_factory=dict)  # `vars`, or the row's cells by header
    tags: tuple[str, ...] = ()
    skip: Mapping[str, str] | None = None  # reasons by model name, or EVERY_MODEL
    xfail: Mapping[str, str] | None = None
    critical: bool | None = None
    repeat: int | None = None
    min_pass: int | None = None
    reprompt: Any = None  # as written under `reprompt:`
    inherit: bool = True
    has_own_prompt: bool = False  # so that no `prompt` template reaches it
    variant: Variant | None = None
    twin: int = 0  # how many cases before it in the file send the same thing
    sets_min_pass: bool = field(init=False)  # rather than inherit it

    def __post_init__(self) -> None:
        self.sets_min_pass = self.min_pass is not None


def for_model(by_model: Mapping[str, str] | None, name: str | None) -> str | None:
    return (by_model.get(name or EVERY_MODEL) or by_model.get(EVERY_MODEL)) if by_model else None


@dataclass(slots=True, kw_only=True)
class Suite:
    """A file's cases, with its settings and what the reader has to say about it."""

    path: Path
    cases: list[Case]
    settings: Settings
    variants: dict[str, list[Case]] = field(default_factory=dict)  # the same cases as each variant asks them
    notes: list[str] = field(default_factory=list)  # which column was taken as what, and the like
    warnings: list[str] = field(default_factory=list)
    passed_over: dict[str | None, str] = field(default_factory=dict)  # why, by the name of a sheet
    # By sheet name (None for CSV): small JSON that lets the results sheet find its way in the input.
    layouts: dict[str | None, dict[str, Any]] = field(default_factory=dict)
