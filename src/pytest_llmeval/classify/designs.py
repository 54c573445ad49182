"""Define the prompt designs, which decide what a model is told before it sees the test examples."""

from __future__ import annotations

import abc
import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CallError, SetupError
from ..core.files import unused_backup_of, write_atomically
from ..core.model.messages import Image, Reply
from ..core.places import shown_path
from .answers import CutOff
from .examples import Parts, Problem, Settings
from .prompts import Prompts

FORMAT = 1
NAME = "i3_classification_prompt"
_MARKER = re.compile(r"(?im)classification prompt[*_ ]*(?:[:：](?:[*_]+(?!\w))?|$)")
_HEADING = re.compile(r"(?m)^=== (.+) ===$")


def read_description(reply: Reply) -> str:
    """Return the description of the classes from a training reply, or raise CallError."""
    if reply.cut_off:
        raise CutOff("the description")
    markers = list(_MARKER.finditer(reply.text))
    # A preamble may end with the same words as the line that follows it.
    while len(markers) > 1 and not re.search(r"\w", reply.text[markers[0].end() : markers[1].start()]):
        del markers[0]
    description = reply.text[markers[0].end() :].strip() if markers else ""
    if not re.search(r"\w", description):
        raise CallError("the reply has no description after `Classification Prompt:`.")
    return description


def joined(descriptions: Mapping[str, str]) -> str:
    """Join descriptions into one text, each under the id of its problem. The id of a set of classes is empty."""
    return "\n\n".join(f"=== {name} ===\n{text}" if name else text for name, text in descriptions.items())


def save(prompts: Prompts, problems: Sequence[Problem], descriptions: Mapping[str, str]) -> Path:
    """Save the descriptions and a note of their training examples, keeping a backup of the old file."""
    path = prompts.path(NAME)
    if path.is_file():  # it may hold the user's own edits
        write_atomically(unused_backup_of(path), path.read_bytes())
    seen = {"format": FORMAT, "trained_on": sorted(e.digest for problem in problems for e in problem.train)}
    write_atomically(_training_note(path), json.dumps(seen).encode() + b"\n")
    write_atomically(path, f"{joined(descriptions)}\n".encode(errors="backslashreplace"))
    return path


def load(prompts: Prompts, problems: Sequence[Problem]) -> dict[str, str]:
    """Return the saved descriptions. Raise SetupError if one is missing, or was trained on a test example."""
    path, text = prompts.path(NAME), prompts.optional(NAME)
    _, *pieces = _HEADING.split(text)
    saved = {"": text} | {name: part.strip() for name, part in zip(pieces[::2], pieces[1::2], strict=True)}
    for problem in problems:
        if not saved.get(problem.id):
            raise SetupError(
                f"there is no description{f' of {problem.id}' if problem.id else ''} in {shown_path(path)} to reuse. "
                "Write one yourself, or run `llmeval experiment` and choose `train`."
            )
    seen = _trained_on(_training_note(path))
    for example in (example for problem in problems if not problem.id for example in problem.test):
        if example.digest in seen:
            raise SetupError(
                f"{shown_path(path)} was trained on {example.id}, which is now a test example. Train again. If you "
                f"have rewritten the description yourself, you can instead delete {_training_note(path).name}."
            )
    return saved


def _training_note(description: Path) -> Path:
    """Return the path of the note that says which examples a description was trained on."""
    return description.with_suffix(".trained.json")


def _trained_on(path: Path) -> set[str]:
    """Return the digests of the training examples that a note lists."""
    try:
        note = json.loads(path.read_bytes())
        if note["format"] == FORMAT:
            return set(note["trained_on"])
    except FileNotFoundError:
        return set()  # the user wrote the description
    except (ValueError, LookupError, TypeError):
        pass
    raise SetupError(
        f"{shown_path(path)} is damaged, or was written by a newer version of pytest-llmeval. Train again, or delete "
        "it."
    )


@dataclass(slots=True, kw_only=True)
class Lesson:
    """The material that a prompt design works from. It contains no test example."""

    id: str  # the id of the ARC task, or empty for other tasks
    prompts: Prompts
    examples: Parts  # the labelled examples, ready to send
    ask: Callable[[Sequence[str | Image]], Awaitable[Reply]]  # makes a separate model call, with the system prompt
    description: str | None = None  # a design sets this to have its description logged and reported


class PromptDesign(abc.ABC):
    """The base class of prompt designs. Override `opening` to write your own."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        """Check the settings before any call. Return warnings, or raise SetupError."""
        return []

    @abc.abstractmethod
    async def opening(self, lesson: Lesson) -> Sequence[str | Image]:
        """Return what is sent in front of every batch of test examples. Empty texts are left out."""


class Basic(PromptDesign):
    """The prompt design that shows the task and the labelled examples."""

    async def opening(self, lesson: Lesson) -> Parts:
        """Return the task's prompt and the labelled examples."""
        return (lesson.prompts.of_task("prompt"), *lesson.examples)


class BasicWithContext(PromptDesign):
    """The basic design, with the user's own description of the domain."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        """Read the context, and warn if there is none."""
        self._context = prompts.optional("context_prompt")
        path = shown_path(prompts.path("context_prompt"))
        return [] if self._context else [f"basic_with_context is the same as basic until you fill in {path}."]

    async def opening(self, lesson: Lesson) -> Parts:
        """Return the task's prompt, the context and the labelled examples."""
        return (lesson.prompts.of_task("prompt"), self._context, *lesson.examples)


class I3(PromptDesign):
    """The prompt design in which the model first describes the classes, and then classifies with its description."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        """Read the context, and the saved descriptions if they are to be reused."""
        self._context = prompts.optional("i3_context_prompt")
        self._saved = load(prompts, problems) if settings.reuse_classification_prompt else {}
        if not (self._saved or all(problem.train for problem in problems)):
            raise SetupError(
                "the i3 design needs labelled examples to describe, and there are none. Raise `num_train_examples`."
            )
        return []

    async def opening(self, lesson: Lesson) -> Parts:
        """Get a description, and return it with the test prompt and the labelled examples."""
        if lesson.id in self._saved:
            lesson.description = self._saved[lesson.id]
        else:
            reply = await lesson.ask((lesson.prompts.of_task("i3_train_prompt"), self._context, *lesson.examples))
            lesson.description = read_description(reply)
        return (lesson.prompts.of_task("i3_test_prompt"), lesson.description, self._context, *lesson.examples)
