"""Load and score ARC puzzles.

Each file is a puzzle with its own solved examples. It counts as solved only if every test grid is exactly right.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.model.messages import Reply
from ..core.places import shown_path
from ..core.text import plural
from . import prompts
from .answers import CutOff, answer_section, unread
from .examples import Answer, Example, Parts, Problem
from .prompts import read_text
from .split import shuffled
from .tasks import Task

_ROW = r"\[\s*+\d++(?:[\s,]++\d++)*+[\s,]*+\]"
_BARE_ROW = r"^[ \t]*\[?\d(?:[ ,]*\d)*\]?,?[ \t]*$"
_GRID = re.compile(rf"(?m)\[\s*{_ROW}(?:[\s,]*{_ROW})*[\s,]*\]|{_BARE_ROW}(?:\n{_BARE_ROW})*")
_LONGEST_CAPTION = 40  # what may stand between two grids of one answer, such as "Test output 2:"


class ArcTask(Task):
    """ARC puzzles. An example's content is its input grids and its label is their outputs, as JSON, one a line."""

    name = "arc_agi"
    default_prompts = prompts.FOR_GRIDS

    def examples(self) -> Iterator[Example]:
        """Yield the test example of each puzzle."""
        return (problem.test[0] for problem in self._all())

    def problems(self) -> list[Problem]:
        """Return the puzzles that the seed picks."""
        if self.settings.classes or self.settings.select_train_examples == "manual":
            raise SetupError(
                "an ARC task has its own examples and no classes. Remove `classes`, and do not use manual selection."
            )
        by_id = {problem.id: problem for problem in self._all()}
        wanted = self.settings.num_test_examples or len(by_id)
        if wanted > len(by_id):
            raise SetupError(
                f"`num_test_examples` is {wanted:,}, but `data` has {plural(len(by_id), 'task')}. Lower it."
            )
        order = shuffled((problem.test[0] for problem in by_id.values()), "pick", self.settings.seed)
        return [by_id[example.id] for example in order[:wanted]]

    def lesson(self, train: Sequence[Example]) -> Parts:
        """Return the solved examples as message parts."""
        return tuple(f"Solved example {n}\nInput: {e.content}\nOutput: {e.label}" for n, e in enumerate(train, 1))

    def question(self, batch: Sequence[Example]) -> Parts:
        """Return the test inputs of one puzzle as message parts."""
        grids = str(batch[0].content).split("\n")
        shown = (f"Test input {number}: {grid}" for number, grid in enumerate(grids, 1))
        return (*shown, f'Write "Answers:" and then {plural(len(grids), "output grid")}.')

    def read(self, reply: Reply, batch: Sequence[Example]) -> list[Answer]:
        """Read the output grids from a reply."""
        count = len(str(batch[0].content).split("\n"))
        section, is_marked, is_closed = answer_section(reply.text)
        grids, end = _grids_in(section, only_first_run=is_marked)
        is_complete = len(grids) >= count and (section[:end].endswith("]") or "\n\n" in section[end:])
        if reply.cut_off and not (is_marked and (is_closed or is_complete)):
            raise CutOff
        return [Answer("\n".join(grids))] if len(grids) == count else unread(count, len(grids))[:1]

    def best(self, example: Example, attempts: Sequence[Answer]) -> Answer:
        """Combine the attempts. As in the ARC Prize, a test input is solved if any attempt solves it."""
        tries = [attempt.label.split("\n") for attempt in attempts if attempt.label]
        if not tries:
            return attempts[0]
        by_input = zip(example.label.split("\n"), zip(*tries, strict=True), strict=True)
        return Answer("\n".join(right if right in given else given[0] for right, given in by_input))

    def _all(self) -> list[Problem]:
        """Read every puzzle in the data folder."""
        folder = self.settings.data
        paths = sorted(p for p in folder.glob("*.json") if not p.name.startswith(".")) if folder else []
        if not paths:
            raise SetupError("arc_agi needs `data`, a folder with a JSON file for each task.")
        return [_problem(path) for path in paths]


def _problem(path: Path) -> Problem:
    """Read one puzzle's file."""
    try:
        task = json.loads(read_text(path))
        train, test = _pairs(task["train"]), _pairs(task["test"])
    except (ValueError, LookupError, TypeError):
        raise SetupError(
            f"{shown_path(path)} is not an ARC task. It must be JSON with `train` and `test`, each a list of `input` "
            "and `output` grids, where a grid is a list of rows of digits that all have the same length."
        ) from None
    solved = tuple(Example(f"{path.stem}/{n}", output, given) for n, (given, output) in enumerate(train, 1))
    inputs, outputs = zip(*test, strict=True)
    return Problem(path.stem, solved, (Example(path.stem, "\n".join(outputs), "\n".join(inputs)),))


def _pairs(written: Any) -> list[tuple[str, str]]:
    """Return the input and output grids of a puzzle's `train` or `test` list as text."""
    if not written:
        raise ValueError(written)
    return [(_text(pair["input"]), _text(pair["output"])) for pair in written]


def _text(grid: Any) -> str:
    """Return a grid as compact JSON, or raise ValueError if it is not a rectangle of digits."""
    cells = [cell for row in grid for cell in row]
    if not cells or len(set(map(len, grid))) > 1 or any(type(cell) is not int or not 0 <= cell <= 9 for cell in cells):
        raise ValueError(grid)
    return json.dumps(grid, separators=(",", ":"))


def _grids_in(section: str, *, only_first_run: bool) -> tuple[list[str], int]:
    """Return the grids in a text, spelt as `_text` spells them, and where the last one ends."""
    grids: list[str] = []
    end = 0
    for match in _GRID.finditer(section):
        if grids and only_first_run and len(section[end : match.start()].strip()) > _LONGEST_CAPTION:
            break
        if rows := re.findall(_ROW, match[0]):
            cells = [re.findall(r"\d+", row) for row in rows]
        else:
            cells = [re.findall(r"\d", line) for line in match[0].split("\n")]
        grids.append("[" + ",".join(f"[{','.join(row)}]" for row in cells) + "]")
        end = match.end()
    return grids, end
