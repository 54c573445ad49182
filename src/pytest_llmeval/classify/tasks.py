"""Define the tasks, which decide where examples come from and how they are shown to a model."""

from __future__ import annotations

import abc
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.images import check_image, load_image
from ..core.model.messages import Image, Reply
from ..core.places import Place, shown_path
from ..core.text import nearest, plural, suggest
from ..stats.scores import NO_LABEL
from . import prompts
from .answers import label_key, read_labels
from .examples import Answer, Example, Parts, Problem, Settings
from .prompts import read_text
from .split import distinct, split


class Task(abc.ABC):
    """The base class of tasks. Set `name` and override `examples` to write your own."""

    name = "classification"  # the prefix of its prompt files
    default_prompts: Mapping[str, str] = prompts.FOR_CLASSES

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.labels: list[str] = []  # known once `problems` has run
        self.warnings: list[str] = []

    @abc.abstractmethod
    def examples(self) -> Iterable[Example]:
        """Return all examples, in any order. Raise SetupError if the data is unusable."""

    @property
    def training_list(self) -> Path:
        """Return the path of the file that lists the training examples for manual selection."""
        return self.settings.base_data_path / "training_examples_list.txt"

    def problems(self) -> list[Problem]:
        """Check the examples, and split them into training and test examples."""
        if self.settings.attempts > 1:
            raise SetupError(
                "`attempts` works only for arc_agi, because with classes one of many guesses is always right. Use "
                "`repeat` instead."
            )
        everything = list(self.examples())
        _validate_examples(everything)
        self.labels = _classes({example.label for example in everything}, self.settings.classes)
        examples = [example for example in everything if example.label in self.labels]
        _check_images(examples, decode=False)
        is_manual = self.settings.select_train_examples == "manual"
        chosen = self._listed_for_training(everything) if is_manual else None
        problem = split(distinct(examples, self.warnings), self.labels, chosen, self.settings)
        _check_images([*problem.train, *problem.test], decode=True)
        if untested := sorted(set(self.labels) - {example.label for example in problem.test}):
            self.warnings.append(f"no example of {', '.join(untested)} is tested. Raise `num_test_examples`.")
        return [problem]

    def lesson(self, train: Sequence[Example]) -> Parts:
        """Return the labelled examples as message parts."""
        return tuple(part for e in train for part in self._shown(f"Labelled example of class {e.label}:", e))

    def question(self, batch: Sequence[Example]) -> Parts:
        """Return a batch of test examples as message parts."""
        shown = (part for number, e in enumerate(batch, 1) for part in self._shown(f"Test example {number}:", e))
        # The classes come first: a small model copies a list that stands just before its reply.
        which = "the test example" if len(batch) == 1 else f"each of the {len(batch)} test examples"
        return (
            f"The classes are: {', '.join(self.labels)}.",
            *shown,
            f'Write "Answers:" and then the class of {which}.',
        )

    def read(self, reply: Reply, batch: Sequence[Example]) -> list[Answer]:
        """Read one answer for each example. Raise CallError if the reply was cut off before them."""
        return read_labels(reply, len(batch), self.labels)

    def best(self, example: Example, attempts: Sequence[Answer]) -> Answer:
        """Choose the answer that counts among several attempts."""
        return attempts[0]

    def _shown(self, caption: str, example: Example) -> tuple[str] | tuple[str, Image]:
        """Return one example and its caption as message parts."""
        if isinstance(example.content, Path):
            return caption, load_image(example.content, self.settings.max_image_size)
        # In quotes and on one line, so that a text cannot pose as the next example.
        return (f"{caption} {json.dumps(example.content, ensure_ascii=False)}",)

    def _listed_for_training(self, examples: Sequence[Example]) -> list[Example]:
        """Return the examples that the user's training list names."""
        path = self.training_list
        if not path.is_file():
            raise SetupError(
                f"manual selection reads {shown_path(path)}, which does not exist. Create it, and write one training "
                f"example on each line, such as {examples[0].id}"
            )
        by_id = {example.id: example for example in examples}
        known = {e.content.strip(): e for e in examples if isinstance(e.content, str)} | by_id
        chosen: dict[str, Example] = {}
        for number, line in enumerate(map(str.strip, read_text(path, strip=False).splitlines()), 1):
            example = known.get(line) or known.get(line.replace("\\", "/").removeprefix("./"))
            if example and example.label in self.labels:
                chosen[example.id] = example
            elif not example and line and not line.startswith("#"):
                hint = f"Did you mean `{near}`?" if (near := nearest(line, by_id)) else "Correct or remove the line."
                raise SetupError(f"{Place(path, line=number)}: there is no example `{line}`. {hint}")
        if missing := sorted(set(self.labels) - {example.label for example in chosen.values()}):
            raise SetupError(
                f"{shown_path(path)} has no example of {', '.join(missing)}. List at least one example of every class."
            )
        return list(chosen.values())


def _validate_examples(examples: Sequence[object]) -> None:
    """Raise SetupError unless each item is a complete Example with an id of its own."""
    ids: Counter[str] = Counter()
    for example in examples:
        if not (
            isinstance(example, Example)
            and all(isinstance(text, str) and text.strip() for text in (example.id, example.label))
            and isinstance(example.content, str | Path)
        ):
            raise SetupError(f"the task returned {example!r}. It must return Example(id, label, text or image Path).")
        ids[example.id] += 1
        if ids[example.id] > 1:
            raise SetupError(f"two examples have the id `{example.id}`. Give each example a different id.")


def _classes(found: set[str], wanted: Sequence[str]) -> list[str]:
    """Return the sorted classes to test, or raise SetupError if they cannot be used."""
    for label in wanted:
        if label not in found:
            raise SetupError(f"`classes` names `{label}`, which no example has. {suggest(label, sorted(found))}")
    labels = sorted(set(wanted) or found)
    if len(labels) < 2:
        raise SetupError(f"the data has {plural(len(labels), 'class', 'classes')}, and at least two are needed.")
    seen: dict[str, str] = {}
    for label in labels:
        if label == NO_LABEL:
            raise SetupError(f"`{NO_LABEL}` stands for a missing answer, so it cannot be a class. Rename it.")
        if (other := seen.setdefault(label_key(label), label)) != label:
            raise SetupError(
                f"the classes `{other}` and `{label}` are too similar to tell apart in a reply. Merge them, or rename "
                "one."
            )
    return labels


def _check_images(examples: Iterable[Example], *, decode: bool) -> None:
    """Raise SetupError if an example's image cannot be read."""
    for example in examples:
        if isinstance(example.content, Path):
            check_image(example.content, decode=decode)
