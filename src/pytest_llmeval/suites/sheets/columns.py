"""Give each column of a sheet its role."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.cases import Settings
from ...core.model.cells import header_key
from ...core.places import Place
from ...core.registry import as_list
from ...core.text import suggest
from ...tables.grid import Grid, column_letters, trimmed
from ...tables.layout import headers_of, unique_names
from . import names
from .header import Header, placeholders
from .hints import column_setting
from .messages import listed_messages

IGNORE = "ignore"
PROMPTFOO = "promptfoo"
_PROMPTFOO_ROLES = {"__description": "description", "__prefix": "prefix", "__suffix": "suffix"}


def check_roles(settings: Settings, checks: Collection[str]) -> None:
    """Refuse an unknown role under `columns:`, and several columns for a role that takes one."""
    known = [*names.CASE_ROLES, IGNORE, names.FORBIDDEN_TOOLS, *checks]
    for role, value in settings.columns.items():
        place = settings.places["columns"]
        if role not in known:
            raise SetupError(
                f"{place}: `{role}` under `columns` is not a role or a check. {suggest(role, known)} The role comes "
                "first, then the header: `prompt: Utterance`."
            )
        if len(as_list(value)) > 1 and role in names.CASE_ROLES and role not in names.REPEATABLE:
            raise SetupError(
                f"{place}: `{role}` can be only one column. To join several columns, use a `prompt:` template."
            )


class Columns:
    """The role of each column of one sheet, numbered from 0. Raises SetupError if two columns could have one role."""

    def __init__(self, grid: Grid, header: Header, settings: Settings, checks: Collection[str], place: Place) -> None:
        self._grid, self._header = grid, header
        self.headers, self.settings, self.check_names, self.place = header.cells, settings, checks, place
        self.names = unique_names(header.cells if any(header.cells) else headers_of(grid, header.row))
        self.roles: dict[str, list[int]] = {}
        self.modes: dict[str, int] = {}  # by target
        self.template: dict[str, int] = {}  # the columns that the `prompt:` template names
        # the columns that `columns:` names but the sheet does not have, each with its role
        self.missing: dict[str, str] = {}
        self._take_named()
        self._take_chats()
        self._take_recognised()
        self._take_prompt()
        self._take_user()
        self._take_case_number()

    @property
    def prompt(self) -> list[int]:
        """Return the columns that make a row a case: the message's, a simulated user's goal, and a button's."""
        return [*self.message, *self.roles.get(names.GOAL, ()), *self.roles.get(names.PRESS, ())]

    @property
    def message(self) -> list[int]:
        """Return the columns that the message is made from."""
        return list(self.template.values()) if self.settings.prompt is not None else self.roles.get("prompt", [])

    @property
    def has_plain_prompts(self) -> bool:
        """Return whether the sheet clearly has prompts.

        Goals do not count, and neither does a column whose header only ends with a word for prompt.
        """
        if not self.is_prompt_guessed:
            return bool(self.message)
        return any(names.prompt_rank(self.headers[index]) != names.LAST_RESORT for index in self.message)

    @property
    def checks(self) -> list[tuple[str, int]]:
        """Return the role and the index of each column that holds a check."""
        roles = (role for role in self.roles if role in self.check_names or role in (PROMPTFOO, names.FORBIDDEN_TOOLS))
        return [(role, index) for role in roles for index in self.roles[role]]

    @property
    def with_role(self) -> list[str]:
        """Return the names of the columns that have a role."""
        return [self.names[index] for role, indexes in self.roles.items() if role != IGNORE for index in indexes]

    @property
    def used(self) -> set[int]:
        """Return the columns that a role, a mode or any template reads."""
        needed = (indexes for role, indexes in self.roles.items() if role not in (IGNORE, names.CASE_NUMBER))
        taken = {index for indexes in needed for index in indexes}
        settings = self.settings
        texts = repr([settings.system, settings.context, settings.evidence, settings.expect, settings.variants])
        read = {index for name in placeholders(texts) for index in self._find(name)}
        return taken | read | {*self.modes.values(), *self.template.values()}

    @property
    def present(self) -> list[int]:
        """Return the columns that have a header or a value."""
        return [index for index, header in enumerate(self.headers) if header or self._has_values(index)]

    @property
    def unused(self) -> list[int]:
        """Return the columns that have values, and that no role, mode or template reads."""
        used = self.used
        return [index for index in self._free() if index not in used and self._has_values(index)]

    def values(self, index: int) -> list[str]:
        """Return a column's filled cells below the header."""
        return list(self._filled(index))

    def describe(self) -> str:
        """Say which column was taken as what."""
        taken = [
            f"{', '.join(f'`{self.names[index]}`' for index in indexes)} as {role}"
            for role, indexes in self.roles.items()
            if role != IGNORE
        ]
        taken.sort(key=lambda text: not text.endswith(" as prompt"))
        taken += [f"`{self.names[index]}` as the mode of {target}" for target, index in self.modes.items()]
        if self.template:
            taken.insert(0, "the prompt from its template")
        return "; ".join(taken)

    def setting(self, role: str, index: int) -> str:
        """Return the setting that gives a column this role, without taking the role from other columns."""
        is_single = role in names.CASE_ROLES and role not in names.REPEATABLE
        others = [] if is_single else self.roles.get(role, [])
        return column_setting(self.place.path, role, [self.names[column] for column in (*others, index)])

    @property
    def is_prompt_guessed(self) -> bool:
        """Return whether the prompt column was found by its header, and not named in the settings."""
        return "prompt" not in self.settings.columns and self.settings.prompt is None

    def _filled(self, index: int) -> Iterator[str]:
        """Yield a column's filled cells below the header."""
        return filter(None, (trimmed(self._grid.cell(row, index)) for row in self._grid.rows if row > self._header.row))

    def _has_values(self, index: int) -> bool:
        """Return whether any cell below the header is filled in."""
        grid, rows = self._grid, (row for row in self._grid.rows if row > self._header.row)
        return any(trimmed(grid.cell(row, index)) or (row, index) in grid.broken for row in rows)

    def _free(self) -> list[int]:
        """Return the columns that have no role yet."""
        taken = {index for indexes in self.roles.values() for index in indexes}
        return [index for index in range(len(self.names)) if index not in taken]

    def _find(self, name: str) -> list[int]:
        """Return the columns with this header, or else the headerless column with this letter."""
        cells = self.headers
        exact = [index for index, header in enumerate(cells) if header == name.strip()]
        alike = [index for index, header in enumerate(cells) if header and header_key(header) == header_key(name)]
        return exact or alike or [index for index, own in enumerate(self.names) if own.upper() == name.upper()]

    def _take_named(self) -> None:
        """Assign the roles that `columns:` names."""
        for role, value in self.settings.columns.items():
            for name in as_list(value):
                if found := self._find(name):
                    self._take(role, [*self.roles.get(role, ()), *found])
                elif role != IGNORE:
                    self.missing[name] = role

    def _take_chats(self) -> None:
        """Take a column of chat messages as the history if another column is the prompt, and else as the prompt."""
        if self.settings.prompt is not None:
            return
        chats = [index for index in self._free() if listed_messages(next(self._filled(index), ""))]
        others = (self.headers[index] for index in self._free() if index not in chats)
        if "prompt" not in self.roles and all(names.prompt_rank(header) is None for header in others):
            role = "prompt"
        else:
            role, chats = names.HISTORY, [index for index in chats if "history" in header_key(self.headers[index])]
        if chats and role not in self.roles:
            self._take(role, chats)

    def _take_recognised(self) -> None:
        """Assign the roles, other than the prompt, whose usual names stand in the header."""
        found: dict[str, list[int]] = {}
        targets = {header_key(name): name for name in self.settings.targets}
        for index in self._free():
            header = self.headers[index]
            role = PROMPTFOO if names.is_promptfoo(header) else _PROMPTFOO_ROLES.get(header) or names.role_of(header)
            if role and role != "prompt":
                found.setdefault(role, []).append(index)
            elif target := names.mode_target(header):
                self.modes[target if target in targets.values() else targets.get(header_key(target), target)] = index
        for role, indexes in found.items():
            if role not in self.roles:
                plainer = [index for index in indexes if not names.is_second_choice(self.headers[index])]
                self._take(role, (plainer or indexes)[: 1 if role == "id" else None])

    def _take_prompt(self) -> None:
        """Choose the prompt column, or find the columns that the `prompt` template names."""
        if "prompt" not in self.roles and self.names:
            ranks = {index: names.prompt_rank(self.headers[index]) for index in self._free()}
            best = min((rank for rank in ranks.values() if rank is not None), default=None)
            found = [index for index, rank in ranks.items() if rank is not None and rank == best]
            if found and self.settings.prompt is None:
                chosen = self.headers[found[0]]
                found = [i for i in ranks if i in found or names.rivals_prompt(self.headers[i], chosen)]
            if not self.settings.header:
                found = [index for index in self._free() if self._has_values(index)][:1]
            if found and (self.settings.prompt is None or len(found) == 1):
                self._take("prompt", found)
        for name in placeholders(self.settings.prompt or ""):
            found = self._find(name) or (self.roles.get("prompt", []) if name.lower() == "prompt" else [])
            if found:
                self.template[name] = found[0]
        if self.settings.prompt is not None:
            self.roles.pop("prompt", None)

    def _take_user(self) -> None:
        """Assign the goal and the persona of a simulated user, in a sheet with no prompt column."""
        goals = [index for index in self._free() if names.is_goal(self.headers[index])]
        is_prompt_meant = self.settings.prompt is not None or any(map(names.resembles_prompt, self.headers))
        if goals and not self.prompt and not is_prompt_meant:
            self._take(names.GOAL, goals)
        personas = [index for index in self._free() if names.is_persona(self.headers[index])]
        if personas and names.GOAL in self.roles and names.PERSONA not in self.roles:
            self._take(names.PERSONA, personas)

    def take_dataset_answer(self) -> None:
        """Take a key such as `ideal` or `target` as the answer, as other tools do, if nothing else is checked."""
        found = [index for index in self.unused if self.headers[index] in names.DATASET_ANSWERS]
        if len(found) == 1 and not (self.checks or self.settings.expect or self.settings.overall):
            self.roles["answer"] = found

    def _take_case_number(self) -> None:
        """Choose the column of the tester's own case numbers."""
        ranks = {index: names.case_number_rank(self.headers[index]) for index in self._free()}
        for _, index in sorted((rank, index) for index, rank in ranks.items() if rank is not None):
            if names.CASE_NUMBER not in self.roles and self._holds_case_numbers(index):
                self.roles[names.CASE_NUMBER] = [index]

    def _holds_case_numbers(self, index: int) -> bool:
        """Return whether most cells are short and have a digit. `Test Case` may hold titles, and `No` answers."""
        filled = self.values(index)
        numbers = [cell for cell in filled if len(cell) <= 30 and re.search(r"\d", cell)]
        return len(numbers) * 2 > len(filled)

    def _take(self, role: str, indexes: list[int]) -> None:
        """Give the columns a role, and refuse a tie for a role that takes one column."""
        if len(indexes) > 1:
            indexes = [index for index in indexes if self._has_values(index)] or indexes[:1]
        if len(indexes) > 1 and role in names.CASE_ROLES and role not in names.REPEATABLE:
            tied = " and ".join(f"`{self.headers[i]}` (column {column_letters(i)})" for i in indexes)
            alike = len({self.headers[index] for index in indexes}) == 1
            advice = "Rename one." if alike else f"Choose in llmeval.yaml: `{self.setting(role, indexes[0])}`."
            raise SetupError(f"{self.place}: {tied} could each be the {role}. {advice}")
        self.roles[role] = indexes


def check_named_columns(path: Path, sheets: Sequence[Columns], settings: Settings) -> list[str]:
    """Refuse a name under `columns:` that no sheet has, or return a warning if no check is lost by it.

    The name may be meant for another sheet or file.
    """
    warnings, first = [], sheets[0]
    for name, role in first.missing.items():
        if all(name in columns.missing for columns in sheets):
            problem = f"{Place(path)}: there is no column `{name}`, which `columns:` names as {role}."
            is_one_of_several = len(as_list(settings.columns[role])) > 1
            if is_one_of_several or not all(role in columns.roles for columns in sheets):
                headers = dict.fromkeys(header for columns in sheets for header in columns.names)
                raise SetupError(
                    f"{problem} {suggest(name, headers)} If the setting is meant for other files, put it under "
                    "`files:`."
                )
            warnings.append(f"{problem} `{first.names[first.roles[role][0]]}` is used instead.")
    return warnings
