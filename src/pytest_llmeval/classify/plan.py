"""Prepare an experiment before any call: load the data, split it, and read the prompts and thresholds."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import SetupError, describe_exception
from ..core.registry import as_list
from ..core.text import digest, suggest
from ..core.user_code import load_object
from ..stats.thresholds import thresholds_of
from .arc import ArcTask
from .designs import I3, Basic, BasicWithContext, PromptDesign
from .examples import Settings
from .images import ImageTask
from .prompts import Prompts
from .tasks import Task
from .texts import TextTask

_T = TypeVar("_T")
TASKS: Mapping[str, type[Task]] = {task.name: task for task in (ImageTask, TextTask, ArcTask)}
DESIGNS: Mapping[str, type[PromptDesign]] = {"basic": Basic, "basic_with_context": BasicWithContext, "i3": I3}


class Plan:
    """The examples, prompts and thresholds of an experiment, shared by all of its strategies and models."""

    def __init__(self, written: Mapping[str, Any], folder: Path, encoding_of: Callable[[Path], str | None]) -> None:
        """Load the data, or raise SetupError. `written` fits `classify:`, but a task or a design may be a class."""
        settings = Settings.of(written, folder)
        if settings.data:
            settings = dataclasses.replace(settings, encoding=encoding_of(settings.data))
        self.settings = settings
        task = written.get("task_strategy", ImageTask.name)
        task = ArcTask.name if task == "arcagi" else task  # as the i3 test suite spells it
        with _naming_errors(f"the task `{_name(task)}`"):
            self.task: Task = _class_of(task, "task_strategy", TASKS, Task, folder)(settings)
            self.problems = self.task.problems()
            self.prompts = Prompts(settings.base_data_path / "prompts", self.task.name, self.task.default_prompts)
        self.tested = [example for problem in self.problems for example in problem.test]
        tested_classes = sorted({example.label for example in self.tested}) if self.task.labels else []
        self.thresholds = thresholds_of(written.get("expect", {}), tested_classes)
        self.warnings = list(self.task.warnings)
        self.designs: dict[str, PromptDesign] = {}
        for strategy in as_list(written.get("prompt_design_strategy", "basic")):
            self._add_design(strategy)
        self.warnings += self.prompts.near_misses(TASKS)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Return a digest of the examples and thresholds.

        The prompts are left out, because changing them is what a regression run is for.
        """
        split = [[[(e.id, e.label, e.digest) for e in part] for part in (p.train, p.test)] for p in self.problems]
        thresholds = sorted((threshold.name, float(threshold.minimum)) for threshold in self.thresholds)
        return digest([self.task.name, split, self.settings.attempts, thresholds], 12)

    def _add_design(self, strategy: object) -> None:
        """Load and prepare one prompt design."""
        name = _name(strategy)
        if name in self.designs:
            raise SetupError(
                f"`prompt_design_strategy` names `{name}` twice. Remove one. To take several samples, use `repeat`."
            )
        with _naming_errors(f"the prompt design `{name}`"):
            design = _class_of(strategy, "prompt_design_strategy", DESIGNS, PromptDesign, self.settings.folder)()
            self.warnings += design.prepare(self.settings, self.prompts, self.problems) or ()
        self.designs[name] = design


def _name(chosen: object) -> str:
    """Return the name of a task or design that was given as a name or as a class."""
    return chosen.__name__ if isinstance(chosen, type) else str(chosen)


def _class_of(chosen: object, key: str, built_in: Mapping[str, type[_T]], base: Any, folder: Path) -> type[_T]:
    """Return the built-in class of that name, or load the user's class and check its base."""
    if isinstance(chosen, str) and ":" not in chosen:
        if chosen not in built_in:
            raise SetupError(f"`{key}` cannot be `{chosen}`. {suggest(chosen, built_in)}")
        return built_in[chosen]
    found = load_object(chosen, folder) if isinstance(chosen, str) else chosen
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SetupError(f"`{key}` is `{_name(chosen)}`, which is not a subclass of pytest_llmeval.{base.__name__}.")
    return found


@contextlib.contextmanager
def _naming_errors(source: str) -> Iterator[None]:
    """Turn an exception in the user's task or design into a SetupError that names it."""
    try:
        yield
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(f"{source} raised {describe_exception(error)}") from error
