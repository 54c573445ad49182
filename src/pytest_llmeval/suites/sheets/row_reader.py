"""Build the case of one row of a sheet, or of one line of JSON Lines."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.history import read_chat
from ...core.model.cases import EVERY_MODEL, MOST_SAMPLES, Case, CheckSpec, Settings, SimulatedUser, Turn
from ...core.model.cells import Row
from ...core.places import Place, shown_path
from ...core.templates import render
from ...core.text import normalise, shorten
from .. import fields
from ..config import Configs
from . import names
from .cell_checks import cell_check, cell_warnings, has_settings, is_list, list_checks, split_items
from .columns import IGNORE, PROMPTFOO, Columns
from .messages import listed_messages
from .promptfoo import promptfoo_checks


class RowReader:
    """Makes the cases of one set of columns, and gathers the warnings about their cells."""

    def __init__(self, path: Path, columns: Columns, settings: Settings, configs: Configs) -> None:
        self._path, self._columns, self._settings, self._configs = path, columns, settings, configs
        self._checks, self._prompt = columns.checks, columns.message
        self._expectations = frozenset(columns.names[index] for _, index in self._checks)
        self._known_checks: dict[tuple[str, str, str], list[CheckSpec]] = {}
        self.warnings: dict[object, str] = {}  # the first of each kind

    def case(self, place: Place, cells: Sequence[str], written: Sequence[str], values: Mapping[str, Any]) -> Case:
        """Build the case of one row.

        `cells` has the trimmed text of every column, `written` the untrimmed, and `values` becomes `vars`.
        """
        row = Row(values, self._expectations)
        given = self._by_role(cells)
        modes = {target: cells[index] for target, index in self._columns.modes.items() if cells[index]}
        if "mode" in given:
            modes[EVERY_MODEL] = given["mode"]
        filled = ((role, index) for role, index in self._checks if cells[index])
        message = self._message(written, cells, row)
        if message and names.PRESS in given:
            raise SetupError("this row has both a prompt and a button to press. Put one of them on a row of its own.")
        turn = Turn(
            prompt=message or given.get(names.PRESS, ""),
            is_press=names.PRESS in given,
            context=given.get("context"),
            evidence=given.get("evidence"),
            images=self._files(given.get("image")),
            attachments=self._files(given.get(names.ATTACHMENTS)),
            checks=tuple(spec for role, i in filled for spec in self._checks_in(role, i, cells[i], row, place)),
        )
        case = Case(
            id=given.get("id") or given.get("description", ""),
            place=place,
            turns=(turn,),
            system=given.get("system"),
            conversation=given.get("conversation"),
            modes=modes,
            vars=row,
            repeat=self._count("repeat", given),
            min_pass=self._count("min_pass", given),
        )
        self._add_messages(case, given)
        _add_marks(case, given)
        if names.GOAL in given:
            _add_user(case, given, self._configs)
        elif names.PERSONA in given:
            self.warnings.setdefault(
                "persona", f"{place}: this row has a persona but no goal, so no user is simulated."
            )
        return case

    def drop_shared_ids(self, cases: Sequence[Case]) -> None:
        """Clear an id that several rows take from a `Prompt ID` or a description. A repeated `ID` stays an error."""
        if self.id_column is None:
            counts = Counter(case.id for case in cases)
            for case in cases:
                if counts[case.id] > 1:
                    case.id = ""

    @property
    def id_column(self) -> int | None:
        """Return the column of ids whose cells must all differ, if there is one."""
        for column in self._columns.roles.get("id", ()):
            if not names.is_second_choice(self._columns.names[column]):
                return column
        return None

    def _by_role(self, cells: Sequence[str]) -> dict[str, str]:
        """Return the row's text under each role that has any."""
        given = {}
        for role, indexes in self._columns.roles.items():
            if text := "\n".join([cells[index] for index in indexes if cells[index]]):
                given[role] = text
        return given

    def _message(self, written: Sequence[str], cells: Sequence[str], row: Row) -> str:
        """Return the message to send, from the prompt column or the template."""
        columns = self._columns
        if not any(cells[index] for index in self._prompt):
            return ""  # the simulated user opens the conversation
        if self._settings.prompt is not None:
            named = {name: cells[index] for name, index in columns.template.items() if columns.names[index] in row}
            text = render(self._settings.prompt, {**self._settings.vars, **row, **named})
        else:
            text = cells[self._prompt[0]]
        # The cells are not trimmed, because their spaces separate them from the prompt.
        prefix = "".join([written[index] for index in columns.roles.get("prefix", ()) if cells[index]])
        suffix = "".join([written[index] for index in columns.roles.get("suffix", ()) if cells[index]])
        return prefix + text + suffix

    def _add_messages(self, case: Case, given: Mapping[str, str]) -> None:
        """Set the case's system prompt, history and prompt from the row's lists of chat messages, if it has any."""
        earlier, asked = (listed_messages(given.get(role)) for role in (names.HISTORY, "prompt"))
        if earlier is None and given.get(names.HISTORY, "[]") != "[]":
            raise SetupError('the history must be a list such as [{"role": "user", "content": "Hello"}].')
        if not (earlier or asked):
            return
        system, case.history = read_chat([*(earlier or ()), *(asked or ())])
        if system and case.system:
            raise SetupError(
                "this row has two system prompts: one in its messages, and one in a column. Remove one of them."
            )
        case.system = system or case.system
        if asked:
            if not case.history or case.history[-1].role != "user":
                raise SetupError(
                    "the last message is not from the user, so there is no prompt to send. If this is a chat log, "
                    f"convert it to a suite with: llmeval import {shown_path(self._path)}"
                )
            case.turns = (dataclasses.replace(case.turns[0], prompt=case.history[-1].text),)
            case.history = case.history[:-1]

    def _checks_in(self, role: str, index: int, cell: str, row: Row, place: Place) -> list[CheckSpec]:
        """Return the checks in one cell, and note any warning about it."""
        header = self._columns.names[index]
        try:
            if isinstance(row.get(header), list) and role != PROMPTFOO:
                return [
                    dataclasses.replace(spec, column=header) for spec in list_checks(role, row[header], self._configs)
                ]
            if isinstance(row.get(header), dict) and is_list(role, self._configs) and not has_settings(role, cell):
                raise SetupError("an object cannot be checked. Write a list, or text.")
            if (known := self._known_checks.get((role, header, cell))) is not None:
                return known
            specs = [dataclasses.replace(spec, column=header) for spec in self._checks_in_text(role, cell, row)]
        except SetupError as error:
            raise SetupError(f"under `{header}`, {error}") from None
        for warning in cell_warnings(role, cell, self._configs):
            self.warnings.setdefault((index, warning.kind), f"{place}: under `{header}`, {warning.message}")
        if "{{" not in cell:
            self._known_checks[role, header, cell] = specs
        return specs

    def _checks_in_text(self, role: str, cell: str, row: Row) -> list[CheckSpec]:
        """Parse a cell's text as the checks of its role."""
        if role == PROMPTFOO:
            return promptfoo_checks(cell, lambda text: render(text, {**self._settings.vars, **row}))
        spec = cell_check(role, cell, self._configs)
        return [spec] if spec else []

    def _count(self, role: str, given: Mapping[str, str]) -> int | None:
        """Read the cell of `repeat` or `min_pass` as a whole number."""
        text = normalise(given.get(role, ""))
        if text in ("", "-", "n/a", "na", "nan"):
            return None
        if re.fullmatch(r"\d{1,5}(,0{1,2}|\.\d+)?(e\+?0?\d)?", text):
            number = float(text.replace(",", "."))
            if number >= 1 and number.is_integer():
                return int(number)
        (column,) = self._columns.roles[role]
        raise SetupError(
            f"`{self._columns.names[column]}` must be a whole number from 1 to {MOST_SAMPLES:,}, not `{given[role]}`. "
            f"If the column means something else, put `{self._columns.setting(IGNORE, column)}` in llmeval.yaml."
        )

    def _files(self, cell: str | None) -> tuple[Path, ...]:
        """Return the paths of the files that a cell lists."""
        return tuple(map(self._file, split_items(cell, ";\n"))) if cell else ()

    def _file(self, name: str) -> Path:
        """Return the path of a file that a cell names."""
        name = name.replace("\\", "/")
        # A results file lies in an output folder below its input.
        folders = self._path.parents if ".results." in self._path.name else ()
        return next((folder / name for folder in folders if (folder / name).exists()), self._path.parent / name)


def _add_user(case: Case, given: Mapping[str, str], configs: Configs) -> None:
    """Give the case its simulated user, and move the checks of the whole conversation to `overall`."""
    if case.conversation:
        raise SetupError(
            "a row with a goal is a whole conversation, so it cannot be part of another. Remove its goal, or its "
            "conversation name."
        )
    case.user = SimulatedUser(given[names.GOAL], given.get(names.PERSONA))
    (turn,) = case.turns
    # No bot says or does everything in each of its replies.
    case.overall = tuple(spec for spec in turn.checks if configs.registry.checks[spec.name].per_conversation)
    case.turns = (dataclasses.replace(turn, checks=tuple(spec for spec in turn.checks if spec not in case.overall)),)


def _add_marks(case: Case, given: Mapping[str, str]) -> None:
    """Set the case's number, tags, `skip`, `xfail` and `critical` from its row."""
    if names.CASE_NUMBER in given:
        case.number = shorten(given[names.CASE_NUMBER])
    if "tags" in given:
        case.tags = fields.tags(given["tags"])
    if "skip" in given:
        case.skip = fields.reasons(given["skip"])
    if "xfail" in given:
        case.xfail = fields.reasons(given["xfail"])
    if "critical" in given:
        case.critical = fields.is_yes(given["critical"])
