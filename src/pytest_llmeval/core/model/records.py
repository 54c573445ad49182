"""Define the record of one item, as plain data. It is attached to the pytest report and stored in results.jsonl."""

from __future__ import annotations

import enum
import hashlib
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from ..places import describe_place
from ..tools.trajectory import asides_of, calls_in
from .details import CallDetails, Details, RepromptDetails
from .messages import Reply

_T = TypeVar("_T")
_N = TypeVar("_N", int, float)

if TYPE_CHECKING:
    AsStored = Annotated[_T, "read back unchanged"]
else:

    class AsStored:
        """Marks a field that is read back unchanged: it comes from the user's code, or may have further keys."""

        def __class_getitem__(cls, _):
            return Any


class Outcome(enum.StrEnum):
    """The result of a case, a sample or a check."""

    PASS = "PASS"
    FAIL = "FAIL"
    NEEDS_REVIEW = "NEEDS_REVIEW"  # there is a reply, but no available check or judge can decide whether it is right
    ERROR = "ERROR"
    RECORDED = "RECORDED"
    SKIPPED = "SKIPPED"  # pytest skipped the item, so nothing was asked

    @property
    def in_words(self) -> str:
        """Return the outcome as people read it."""
        return self.value.replace("_", " ")


NOT_PASSED = (Outcome.FAIL, Outcome.NEEDS_REVIEW)  # both fail the run, unless they are expected or tolerated
JUDGED = (Outcome.PASS, *NOT_PASSED)
_WORST_FIRST = (Outcome.ERROR, *NOT_PASSED, Outcome.PASS)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """Return the worst of the outcomes. Return RECORDED if there are none, since nothing passes without a check."""
    seen = set(outcomes)
    for outcome in _WORST_FIRST:
        if outcome in seen:
            return outcome
    return Outcome.RECORDED


@dataclass
class Usage:
    """The total calls, tokens and cost of some replies. If one figure is unknown, its total is unknown."""

    calls: int = 0
    reused: int = 0  # how many of the calls were answered from the cache
    latency_ms: AsStored[float | None] = 0.0
    input_tokens: AsStored[int | None] = 0
    output_tokens: AsStored[int | None] = 0
    cost: AsStored[float | None] = 0.0

    def add(self, other: Usage | Reply) -> None:
        """Add a reply, or another total, to this total."""
        self.calls += other.calls if isinstance(other, Usage) else 1
        self.reused += other.reused if isinstance(other, Usage) else other.cached
        self.latency_ms = _plus(self.latency_ms, other.latency_ms)
        self.input_tokens = _plus(self.input_tokens, other.input_tokens)
        self.output_tokens = _plus(self.output_tokens, other.output_tokens)
        self.cost = _plus(self.cost, other.cost)

    @classmethod
    def total(cls, usages: Iterable[Usage]) -> Usage:
        """Return the sum of the usages."""
        total = cls()
        for usage in usages:
            total.add(usage)
        return total


def _plus(a: _N | None, b: _N | None) -> _N | None:
    """Add two figures, either of which may be unknown."""
    return None if a is None or b is None else a + b


# In the `data` of a check that stands for several rules: whether each passed, by name. A baseline keeps them apart.
RULES = "rules_held"
FORBIDDEN_CALL = "forbidden_call"  # in the `data` of a check: a tool call broke `never` or `requires`


@dataclass(slots=True)
class CheckRecord:
    """The result of one check on one reply."""

    name: str
    outcome: Outcome
    reason: str
    score: AsStored[float | None] = None
    data: AsStored[Mapping[str, Any] | None] = None
    # A digest of what the check expects, if it did not pass. A person's PASS applies only while this stays the same.
    digest: str = ""


@dataclass(kw_only=True, slots=True)
class TurnRecord:
    """One prompt, its reply, and the checks on it."""

    prompt: str
    context: AsStored[str | None] = None
    images: list[str] = field(default_factory=list)
    reply: str | None = None  # with an error, the partial text
    reasoning: str = ""
    tool_calls: AsStored[list[CallDetails]] = field(default_factory=list)
    passages: AsStored[list[str] | None] = None
    sources: AsStored[list[str] | None] = None
    cut_off: bool = False
    latency_ms: AsStored[float | None] = None
    cached: bool = False
    error: str | None = None
    screenshot: str | None = None  # relative to the output folder
    checks: list[CheckRecord] = field(default_factory=list)
    reprompt: AsStored[RepromptDetails | None] = None  # the loop's steps, if the turn went through one
    reached_max_turns: bool = False  # a simulated user was stopped after this turn
    is_press: bool = False  # the prompt is the label of a button that was pressed
    buttons: list[str] | None = None  # those that a chat page offered with the reply
    attachments: list[str] = field(default_factory=list)  # the names of the files that went with the prompt
    asides: list[str] = field(default_factory=list)  # what an agent said before its answer

    @property
    def outcome(self) -> Outcome:
        """Return ERROR if the call failed, and otherwise the worst outcome of the checks."""
        return Outcome.ERROR if self.error else worst(check.outcome for check in self.checks)

    @property
    def reply_or_buttons(self) -> str | None:
        """Return the reply's text, or the labels in brackets if the reply is buttons alone."""
        return self.reply or " ".join(f"[{label}]" for label in self.buttons or ()) or self.reply

    def keep(self, reply: Reply) -> None:
        """Copy a reply's text, tool calls and figures into this turn."""
        self.reply, self.reasoning, self.cut_off = reply.text, reply.reasoning, reply.cut_off
        self.tool_calls, self.asides = calls_in(reply), asides_of(reply)
        self.buttons = None if reply.buttons is None else list(reply.buttons)
        self.passages = None if reply.context is None else list(reply.context)
        self.sources = None if reply.sources is None else list(reply.sources)
        self.latency_ms, self.cached = reply.latency_ms, reply.cached


@dataclass(slots=True)
class Sample:
    """One try at a case, with all of its turns."""

    turns: list[TurnRecord] = field(default_factory=list)
    # for a classification: whether each example was right, by id
    examples: dict[str, bool] = field(default_factory=dict)
    reviewed: Outcome | None = field(default=None, kw_only=True)  # the outcome that people's reviews give these replies
    # Whether the judge found that they mean the same as a reviewed reply, by the digest of that reply.
    same_meaning: dict[str, bool] = field(default_factory=dict, kw_only=True)

    @property
    def outcome(self) -> Outcome:
        """Return a person's verdict if there is one, and otherwise the worst outcome of the turns."""
        return self.reviewed or worst(turn.outcome for turn in self.turns)

    @property
    def reached_max_turns(self) -> bool:
        """Tell whether a simulated user was stopped before it had finished."""
        return bool(self.turns) and self.turns[-1].reached_max_turns


_CARRIED = {
    "formatting": " Since then, only the reply's formatting, spacing or punctuation has changed.",
    "judge": " Since then, the reply was reworded, and the judge finds the same meaning.",
}


@dataclass(kw_only=True, slots=True)
class Review:
    """A person's verdict or note on a case's reply, with the outcome of the checks."""

    verdict: Outcome | None  # None where there is only a note
    note: str
    checks_said: Outcome
    checks_reason: str
    lapsed: str | None = None  # why it has expired
    carried_by: str | None = None  # "formatting" or "judge", if it applies although the reply has changed
    replies: list[str] = field(default_factory=list)  # what the person read in each turn, if that has changed

    @property
    def in_words(self) -> str:
        """Describe the review in a few sentences."""
        note = f' ("{self.note}")' if self.note else ""
        reason = f": {self.checks_reason}" if self.checks_reason else "."
        checks = f"The checks said {self.checks_said.in_words}{reason}"
        if self.lapsed:
            expired = f"A person's {self.verdict or 'note'}{note} has expired: {self.lapsed}."
            return (
                f"{expired} {checks}" if self.verdict and self.checks_said in (Outcome.PASS, Outcome.FAIL) else expired
            )
        carried = _CARRIED.get(self.carried_by or "", "")
        if self.verdict is None:
            return f'A person noted: "{self.note}"{carried}'
        return f"A person said {self.verdict}{note}.{carried} {checks}"


@dataclass(frozen=True, slots=True)
class ItemResult:
    """An outcome that does not come from the samples: a skip, a broken fixture, or a plain test's own result."""

    outcome: Outcome
    reason: str


@dataclass(kw_only=True, slots=True)
class Record:
    """The complete result of one item, which is one line of results.jsonl.

    `outcome`, `reason`, `review` and `tolerated` follow from the other fields: see `results/decision.py`.
    """

    nodeid: str = ""
    kind: str = "case"  # or "classification", or "python"
    suite: str = ""  # the file, relative to pytest's rootdir
    cases_file: str | None = None  # under `cases: {file: ...}`, relative to the suite's folder
    sheet: str | None = None
    row: int | None = None
    line: int | None = None
    case_id: str = ""
    number: str = ""  # see Case.number
    model: str = ""
    outcome: Outcome = Outcome.RECORDED
    reason: str = ""  # one line that explains the outcome
    mode: str | None = None
    system: str | None = None
    conversation: str | None = None
    tags: list[str] = field(default_factory=list)
    vars: AsStored[Mapping[str, Any]] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)
    # Extra samples under --llm-confirm, taken after a failure or for a deep baseline. They depend on the outcome, so no
    # pass rate counts them.
    confirmations: list[Sample] = field(default_factory=list)
    control: str = ""  # the name of the trusted version that a failure of this case is compared with
    control_samples: list[Sample] = field(default_factory=list)
    item_result: ItemResult | None = None  # if set, it decides the outcome instead of the samples
    min_pass: int | None = None  # None means all
    sets_min_pass: bool = False  # false if the case inherits `min_pass`
    critical: bool = False
    compare_only: bool = False
    xfail: str | None = None  # the reason, if the item was expected to fail
    tolerated: str | None = None  # the reason, if a gate tolerates this FAIL
    review: Review | None = None
    attempt: int = 0  # counts pytest-rerunfailures' reruns
    fingerprint: str = ""  # changes when the case is edited
    lead_up: str = ""  # changes when an earlier row of its conversation is edited
    # For a case with no id of its own: a digest of its cells, which distinguishes it from cases with the same prompt.
    cells: str = ""
    has_twins: bool = False  # other cases with no id have the same prompt
    judge: str = ""  # the judge's name, if the case has a check that can use one
    inputs: dict[str, str] = field(default_factory=dict)  # a digest of each thing that the result depends on
    conditions: str = ""  # version 1.1 stored one digest in the place of `inputs`
    measured_at: str = ""  # ISO 8601, in UTC
    kept: bool = False  # copied from an earlier run
    failed_tries: int = 0  # the FAILs that --llm-retest has replaced with this result
    usage: Usage = field(default_factory=Usage)
    judge_usage: Usage = field(default_factory=Usage)
    user_usage: Usage = field(default_factory=Usage)  # of the model that plays a simulated user
    control_usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)  # about the run, not only this item
    layout: AsStored[Mapping[str, Any] | None] = None  # see Suite.layouts
    details: AsStored[Details] = field(default_factory=Details)
    # Base64 files by path in the output folder. The controller writes them out and empties this.
    attachments: dict[str, str] = field(default_factory=dict)
    # With these, the records alone tell whether a run was whole, a subset or cut short.
    run_id: str = ""
    planned: int = 0  # the items that the run selected
    collected: int = 0  # the case items that it collected, selected or not
    suite_cases: int = 0  # the cases in this file
    shard: list[int] | None = None  # under pytest-split: the group, and the number of groups

    def end_as(self, outcome: Outcome, reason: str = "") -> None:
        """Record an outcome that does not come from the samples."""
        self.item_result = ItemResult(outcome, reason)
        self.outcome, self.reason = outcome, reason

    @property
    def is_judged(self) -> bool:
        """Tell whether the result counts in a pass rate. One that needs review counts as not passed."""
        return self.outcome in JUDGED

    @property
    def is_red(self) -> bool:
        """Tell whether this is a failure that is neither expected nor tolerated."""
        return self.outcome in NOT_PASSED and self.xfail is None and not self.tolerated

    @property
    def must_pass(self) -> bool:
        """Tell whether no gate may tolerate a failure of this case."""
        return self.critical or self.sets_min_pass

    @property
    def file(self) -> str:
        """Return the file that `row` and `line` refer to, relative to pytest's rootdir."""
        if self.cases_file is None:
            return self.suite
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.suite), self.cases_file))

    @property
    def place(self) -> str:
        """Describe where the case is written."""
        place = describe_place(self.file, self.sheet, self.row, self.line)
        return f"{place}, case {self.number}" if self.number else place

    @property
    def passes(self) -> int:
        """Count the first samples that passed."""
        return sum(sample.outcome is Outcome.PASS for sample in self.samples)

    @property
    def shown_sample(self) -> Sample:
        """Return the sample that explains the outcome."""
        fallback = self.samples[0] if self.samples else Sample()
        return next((s for s in self.all_samples() if s.outcome is self.outcome), fallback)

    @property
    def prompt(self) -> str:
        """Return the last prompt of the sample that is shown."""
        turns = self.shown_sample.turns
        return turns[-1].prompt if turns else ""

    @property
    def reply(self) -> str | None:
        """Return the last reply of the sample that is shown."""
        turns = self.shown_sample.turns
        return turns[-1].reply if turns else None

    @property
    def verdict(self) -> str:
        """Return the outcome in words, the same in every report."""
        remarks = []
        if self.review and self.review.verdict is self.outcome and not self.review.lapsed:
            remarks.append("reviewed")
        if self.outcome in NOT_PASSED and not self.is_red:
            remarks.append("tolerated" if self.xfail is None else "expected")
        if self.failed_tries and self.is_judged:
            remarks.append(f"try {self.failed_tries + 1}")
        return f"{self.outcome.in_words} ({', '.join(remarks)})" if remarks else self.outcome.in_words

    @property
    def measured_in_words(self) -> str:
        """Return the time at which the case was asked, to the minute."""
        return f"{self.measured_at[:10]} {self.measured_at[11:16]} UTC"

    def all_samples(self) -> list[Sample]:
        """Return the first samples, followed by those that were taken because of their outcome."""
        return [*self.samples, *self.confirmations]

    def turns(self) -> Iterator[TurnRecord]:
        """Iterate over the turns of all the first samples."""
        return (turn for sample in self.samples for turn in sample.turns)

    def to_dict(self) -> dict[str, Any]:
        """Return the record as data for JSON. It shares its lists and mappings with the record."""
        return _as_dict(self) | {
            "samples": [_sample_to_dict(sample) for sample in self.samples],
            "item_result": self.item_result and _as_dict(self.item_result),
            "review": self.review and _as_dict(self.review),
            "confirmations": [_sample_to_dict(sample) for sample in self.confirmations],
            "control_samples": [_sample_to_dict(sample) for sample in self.control_samples],
            "usage": _as_dict(self.usage),
            "control_usage": _as_dict(self.control_usage),
            "judge_usage": _as_dict(self.judge_usage),
            "user_usage": _as_dict(self.user_usage),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Record:
        """Build a record from JSON data, or raise ValueError. Unknown keys are ignored."""
        return msgspec.convert(data, cls)


def _as_dict(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name. Unlike `dataclasses.asdict`, it copies nothing."""
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def screenshot_path(png: bytes) -> str:
    """Return the path in the output folder at which this screenshot is saved."""
    return f"screenshots/llmeval-{hashlib.sha256(png).hexdigest()[:12]}.png"


def _sample_to_dict(sample: Sample) -> dict[str, Any]:
    """Return a sample as data for JSON, without its empty fields."""
    turns = [_turn_to_dict(turn) for turn in sample.turns]
    return {name: value for name, value in _as_dict(sample).items() if value} | {"turns": turns}


def _turn_to_dict(turn: TurnRecord) -> dict[str, Any]:
    """Return a turn as data for JSON."""
    data = _as_dict(turn) | {"checks": [_as_dict(check) for check in turn.checks]}
    for check in data["checks"]:
        if not check["digest"]:
            del check["digest"]
    for name in ("reached_max_turns", "is_press", "asides", "attachments"):
        if not data[name]:
            del data[name]
    if turn.buttons is None:
        del data["buttons"]
    return data
