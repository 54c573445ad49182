"""The second seam: what a model is told before it sees the test examples."""

from __future__ import annotations

import abc
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ..core.errors import SetupError
from ..core.messages import Image, Reply
from ..core.places import shown_path
from . import descriptions
from .examples import Parts, Problem
from .prompts import Prompts
from .settings import Settings


@dataclass(slots=True, kw_only=True)
class Lesson:
    """What a design works from. It holds no test example."""

    id: str  # of the ARC task; otherwise empty
    prompts: Prompts
    examples: Parts  # the labelled examples, ready to send
    ask: Callable[[Sequence[str | Image]], Awaitable[Reply]]  # a call of its own, after the system prompt
    description: str | None = None  # set it to have it logged and reported


class PromptDesign(abc.ABC):
    """A design of your own writes `opening`."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        """Runs before any call. Returns warnings, or raises SetupError."""
        return []

    @abc.abstractmethod
    async def opening(self, lesson: Lesson) -> Sequence[str | Image]:
        """What goes in front of every batch of test examples. Empty texts are left out."""


class Basic(PromptDesign):
    """The prompt design that shows the task and the labelled examples."""

    async def opening(self, lesson: Lesson) -> Parts:
        return (lesson.prompts.of_task("prompt"), *lesson.examples)


class BasicWithContext(PromptDesign):
    """The basic design, with the user's own description of the domain."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        self._context = prompts.optional("context_prompt")
        path = shown_path(prompts.path("context_prompt"))
        return [] if self._context else [f"basic_with_context is the same as basic until you fill in {path}."]

    async def opening(self, lesson: Lesson) -> Parts:
        return (lesson.prompts.of_task("prompt"), self._context, *lesson.examples)


class I3(PromptDesign):
    """The model first describes the classes, and then classifies with its own description."""

    def prepare(self, settings: Settings, prompts: Prompts, problems: Sequence[Problem]) -> list[str]:
        self._context = prompts.optional("i3_context_prompt")
        self._saved = descriptions.load(prompts, problems) if settings.reuse_classification_prompt else {}
        if not (self._saved or all(problem.train for problem in problems)):
            raise SetupError("i3 has no labelled example to describe. Raise `num_train_examples`.")
        return []

    async def opening(self, lesson: Lesson) -> Parts:
        if lesson.id in self._saved:
            lesson.description = self._saved[lesson.id]
        else:
            reply = await lesson.ask((lesson.prompts.of_task("i3_train_prompt"), self._context, *lesson.examples))
            lesson.description = descriptions.read_description(reply)
        return (lesson.prompts.of_task("i3_test_prompt"), lesson.description, self._context, *lesson.examples)
