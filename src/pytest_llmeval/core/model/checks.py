"""Define the types that checks are written with."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from ..errors import NeedsReview, SetupError
from .cases import CheckSpec, Settings, Variant
from .messages import Message, Reply, ToolCall
from .targets import Caller, TargetSpec


@dataclass(frozen=True, slots=True)
class Verdict:
    """A check's decision about a reply, with its reason."""

    passed: bool
    reason: str = ""
    score: float | None = None
    data: Mapping[str, Any] | None = None  # JSON that is kept with the result

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, slots=True)
class Rival:
    """The model and variant whose reply a check compares with. None means the same as for the reply under test."""

    target: TargetSpec | None
    variant: Variant | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange:
    """The prompt, the reply and everything else that a check can see."""

    reply: Reply
    caller: Caller  # for checks that ask a model
    prompt: str = ""
    system: str | None = None
    context: str | None = None
    evidence: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)  # a case's `vars`, or its row's cells by header
    history: Sequence[Message] = ()
    earlier_calls: Sequence[ToolCall] = ()  # the tool calls of the turns before this one
    # Under `overall`, the whole conversation. `reply` then holds all that the bot said and called.
    transcript: Sequence[Message] = ()
    # The same turn's replies from the `compare_only` targets, by name.
    comparisons: Callable[[], Awaitable[Mapping[str, Reply]]] | None = None
    # Gives a rival's reply to the same turn, or None if the reply under test is the rival's own.
    reply_of: Callable[[Rival], Awaitable[Reply | None]] | None = None
    expected_answer: str | None = None  # the first reference of the turn's `answer` check
    occurrence: str = ""  # distinguishes the texts that one test checks under the same prompt


# A check raises CallError if it cannot decide.
Check = Callable[[Exchange], Verdict | Awaitable[Verdict]]


class Judge(Protocol):
    """The protocol for deciding checks that need a judgement, such as a rubric."""

    @property
    def targets(self) -> Sequence[TargetSpec]:
        """Return the models that it calls."""

    async def grade(self, criterion: str, exchange: Exchange, *, reference: str | None = None) -> Verdict:
        """Decide whether the reply meets the criterion. Raise CallError rather than guess."""

    async def prefers(self, exchange: Exchange, other: str, criterion: str | None) -> Verdict:
        """Decide whether the reply is better than the other one."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    """A judge that leaves every verdict to a person."""

    reason: str
    targets: Sequence[TargetSpec] = ()

    async def grade(self, criterion: str, exchange: Exchange, *, reference: str | None = None) -> Verdict:
        """Leave the verdict to a person."""
        raise NeedsReview(self.reason)

    async def prefers(self, exchange: Exchange, other: str, criterion: str | None) -> Verdict:
        """Leave the comparison to a person."""
        raise NeedsReview(self.reason)


class NoJudge(SetupError):
    """A check needs a judge, and none is named."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckSetup:
    """The resources that a check may use while it is built, before any call."""

    types: Mapping[str, CheckType]
    folder: Path  # relative paths start here
    judge: Judge | None = None  # a language model
    by_person: bool = False  # the judge is `person`
    classifier: str | None = None  # the entailment model that was named in the judge's place
    labels: Sequence[str] = ()
    settings: Settings = field(default_factory=Settings)
    negated: bool = False  # the check is under `not`, so its FAIL becomes a pass
    shared: dict[Any, Any] = field(default_factory=dict)  # lives as long as the run: a place for loaded models
    timeout: float = 120  # seconds that a check may give the user's own code
    embedder: Callable[[str], TargetSpec] | None = None  # the target that gives a named model's embeddings
    rival: Callable[[str], Rival | None] | None = None  # the target or variant of this name, or None for other text

    @property
    def has_judge(self) -> bool:
        """Tell whether any judge is named: a language model, a classifier or a person."""
        return bool(self.judge or self.classifier or self.by_person)

    def build(self, spec: CheckSpec) -> Check:
        """Build the check that a spec describes. A SetupError gets the check's name in front."""
        try:
            return self.types[spec.name].build(spec.value, self.beside(spec))
        except SetupError as error:
            kind = NoJudge if isinstance(error, NoJudge) else SetupError
            raise kind(f"`{spec.shown_as or spec.name}` {error}") from None

    def beside(self, spec: CheckSpec) -> CheckSetup:
        """Return this setup with its relative paths starting at the file where the check is written."""
        return replace(self, folder=spec.place.path.parent) if spec.place else self

    def require_judge(self) -> Judge:
        """Return the judge for criteria. Without a language model, all of its verdicts are NEEDS REVIEW."""
        if not self.has_judge:
            raise NoJudge("needs a judge.")
        why = "the classifier cannot judge this, so a person must" if self.classifier else "a person must judge this"
        return self.judge or Reviewer(why)


@dataclass(frozen=True, slots=True)
class Feedback:
    """The wording with which reprompting tells a model about a check."""

    # Words the check's value as a command that can also follow "Do not", such as "write 3 sentences".
    command: Callable[[Any], str] | None = None
    # Replaces the command and the reason if the check's value is the answer, which the model would only repeat.
    hint: str | None = None
    quotes_evidence: bool = False  # its reason can quote what only the checks may see


@dataclass(frozen=True, slots=True)
class CheckType:
    """A type of check, under a name that `expect:` accepts."""

    name: str
    # Raises SetupError, with a message that follows the check's name, if the check cannot work.
    build: Callable[[Any, CheckSetup], Check]
    schema: Mapping[str, Any] = field(default_factory=dict)
    asks_judge: bool = False
    _: KW_ONLY
    suits_classifier: bool = False  # an entailment model can judge it
    asks_model: bool = False  # it calls a model other than the judge, so a dry run counts its calls
    takes_name: bool = False  # its value may have a `name`, under which it is reported
    runs_user_code: bool = False  # it calls the user's code, which may read anything in an Exchange
    # Given the check's value, returns what else its verdict depends on: files as Paths, models as TargetSpecs, and
    # plain values.
    depends_on: Callable[[Any, CheckSetup], Sequence[object]] | None = None
    text_only: bool = False  # it ignores tool calls, so it could pass a reply with no text, at least under `not`
    per_conversation: bool = False  # in a row with a simulated user, it checks the whole chat and not each reply
    # How a sheet's cell is read: as a list of short items, as a list of sentences, or whole. Otherwise by the schema.
    cell: Literal["items", "sentences", "text"] | None = None
    feedback: Feedback = Feedback()
