"""The parts of a record that one workflow adds. They are stored as they stand, so each is a typed mapping."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict, cast


class ExampleResult(TypedDict):
    """How one example of a classification fared, over all its samples."""

    id: str
    expected: str
    predicted: str | None
    passes: int
    samples: int


class MissedExample(TypedDict):
    """An example that got the wrong label, with enough of it to show."""

    id: str
    expected: str
    predicted: str | None
    text: str | None
    thumbnail: str | None
    trouble: NotRequired[str]


class ClassificationDetails(TypedDict):
    """The scores of one experiment, with its examples."""

    strategy: str | None
    task: str
    labels: list[str]
    correct: int
    total: int
    accuracy: float
    interval: list[float]
    macro_f1: float | None
    per_class: dict[str, dict[str, float]]
    confusion: dict[str, dict[str, int]]
    examples: list[ExampleResult]
    missed: list[MissedExample]
    unread: dict[str, int]  # how many answers gave no label, by cause
    description: str | None
    wrong_by_batch: NotRequired[list[list[int]]]  # for examples that can fail together, how many did in each sample
    story: list[str]  # lines for the item's failure text


class LabelThreshold(TypedDict):
    """A score that a suite's labels must reach."""

    metric: str
    label: str | None
    minimum: float


class LabelDetails(TypedDict):
    """What each labelled case carries, so that the suite's scores can be judged from the records alone."""

    thresholds: list[LabelThreshold]
    cases: int


class Notes(TypedDict):
    """What an xdist worker found at collection, on its way to the controller's terminal."""

    lines: list[str]


class UserDetails(TypedDict):
    """The simulated user of a case, and the model that played it."""

    goal: str
    persona: str | None
    max_turns: int
    model: str


class WithdrawnReply(TypedDict):
    """An earlier reply of the run that this case found not to be whole."""

    prompt: str
    reply: str
    reason: str


class LoggedCall(TypedDict):
    """One call to a model, as --llm-capture logs it."""

    caller: str  # the target, the judge, the check or the test that made it
    sample: str  # calls of one sample have the same text here; that of the first sample may be empty
    model: str
    request: Any  # the JSON that was sent
    response: str
    error: str
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cached: bool
    is_captured: bool  # the user's code made it, and not the plugin


class Details(TypedDict, total=False):
    """`Record.details`. A Python test's further experiments are `classification 2`, `classification 3` and so on."""

    calls: list[LoggedCall]
    classification: ClassificationDetails
    failed_teardown: list[str]  # the fixtures that failed, if other cases share them
    labels: LabelDetails
    notes: Notes
    stops_at: str  # where a marked test failed with code left to run, as FILE:LINE
    user: UserDetails
    withdraws: list[WithdrawnReply]


def experiments_in(details: Details) -> Iterator[ClassificationDetails]:
    """Iterate over the scores of each classification experiment in a record's details."""
    for name, value in details.items():
        if name.partition(" ")[0] == "classification":
            yield cast(ClassificationDetails, value)


def add_experiment(details: Details, experiment: ClassificationDetails) -> None:
    """Store an experiment's scores under the next free name."""
    number = len(list(experiments_in(details))) + 1
    name = "classification" if number == 1 else f"classification {number}"
    cast(dict[str, object], details)[name] = experiment


class CallDetails(TypedDict):
    """One tool call of a turn."""

    name: str
    arguments: Any
    result: NotRequired[Any]
    error: NotRequired[str]
    step: NotRequired[int]  # the model call that made it, from 1
    said: NotRequired[str]  # what the model wrote in that step, kept with the step's first call


WRONG_CALLS = "wrong_calls"  # in the `data` of a failed `tool_calls`: [the number of a call, what is wrong with it]


class CallRow(TypedDict):
    """An expected tool call beside an actual one. A failed `tool_calls` keeps these under `data["calls"]`."""

    expected: str
    actual: str
    parts: bool  # this is the step that went wrong


class RepromptStep(TypedDict):
    """One iteration of a reprompted turn."""

    prompt: str
    reply: str
    violations: list[str]
    residual_error: float
    latency_ms: float


class RepromptDetails(TypedDict):
    """How a reprompted turn went."""

    summary: str
    stop_reason: str
    best: int  # the number of the step whose reply was kept, from 1
    first_try_passed: bool
    steps: list[RepromptStep]
    error: str | None
