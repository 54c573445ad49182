"""Find the columns of a sheet that hold the replies and people's labels for them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.errors import SetupError
from ..core.model.cases import Case, Suite
from ..core.model.cells import Row, header_key
from ..core.places import Place
from ..core.text import normalise, quoted, suggest
from ..reports.sheets.typed import plain, typed_verdict
from ..tables.layout import HUMAN_VERDICT, NOTES, OLD_REPLY, OUTPUT, RESULT

VERDICTS = {"pass": True, "passed": True, "通过": True, "fail": False, "failed": False, "不通过": False}
VERDICTS |= {"通過": True, "不通過": False}
# Many columns contain these words, so they count as labels only in a column that the user names.
_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_REPLIES = re.compile(r"(^|[ _])(output|reply|response)$|^actual( answer)?$")


def reply_column(suite: Suite, named: str | None) -> str:
    """Return the header of the column that holds the replies."""
    if named:
        return _column(suite, named)
    found = [name for name in _headers(suite) if _REPLIES.search(normalise(name)) and not _holds_checks(suite, name)]
    found = [name for name in found if not name.endswith(OLD_REPLY)]
    # If there are several models, choose the one whose replies a person has judged.
    found = [name for name in found if _holds_verdicts(suite, _human_column(suite, name) or "")] or found
    return _only(suite, found, "the replies", "--replies")


def label_column(suite: Suite, named: str | None, replies: str) -> str:
    """Return the header of the column that holds people's labels for these replies."""
    if named:
        column = _column(suite, named)
        if _is_our_own(column):
            raise SetupError(
                f"{Place(suite.path)}: `{column}` contains the verdicts of a run, and a judge always agrees with "
                "itself. Put people's labels in a column of their own."
            )
        if column == replies:
            raise SetupError(f"{Place(suite.path)}: `{column}` cannot hold both the replies and their labels.")
        return column
    human = _human_column(suite, replies)
    if human and any(_cell(case, human) for case in suite.cases):
        return human
    # Another model's Human Verdict is about other replies.
    others = [name for name in _headers(suite) if name != replies and not _is_our_own(name)]
    others = [name for name in others if not human or not name.endswith(HUMAN_VERDICT)]
    return _only(suite, [n for n in others if _holds_verdicts(suite, n)], "people's PASS or FAIL", "--labels")


def label_of(case: Case, column: str) -> bool | None:
    """Return whether a person passed the row, or None if its cell is empty."""
    if not (cell := _cell(case, column)):
        return None
    if (label := (VERDICTS | _BOOLEANS).get(cell)) is None:
        raise SetupError(
            f"{case.place}: `{column}` is {quoted([case.vars[column]])}. Write PASS or FAIL, or leave the cell empty."
        )
    return label


def _human_column(suite: Suite, replies: str) -> str | None:
    """Return the Human Verdict column that a results sheet has for these replies."""
    headers = {plain(name): name for name in _headers(suite)}
    return headers.get(plain(replies.removesuffix(OUTPUT) + HUMAN_VERDICT)) or headers.get(plain(HUMAN_VERDICT))


def _headers(suite: Suite) -> list[str]:
    """Return the suite's column headers."""
    return list(dict.fromkeys(name for case in suite.cases for name in case.vars))


def _cell(case: Case, column: str) -> str:
    """Return a row's cell, normalised as a verdict. NEEDS REVIEW is not a verdict, so it counts as empty."""
    cell = normalise(typed_verdict(str(case.vars.get(column, ""))))
    return "" if cell.replace("_", " ") == "needs review" else cell


def _is_our_own(column: str) -> bool:
    """Tell whether a run wrote this column. A model's name may stand before it, and a number after it."""
    return any(header_key(ours) in header_key(column) for ours in (RESULT, NOTES))


def _holds_checks(suite: Suite, column: str) -> bool:
    """Tell whether the column holds expectations."""
    return any(isinstance(case.vars, Row) and column in case.vars.expectations for case in suite.cases)


def _holds_verdicts(suite: Suite, column: str) -> bool:
    """Tell whether most cells are PASS or FAIL. A typo is then reported at its row, and the column is still found."""
    cells = [cell for case in suite.cases if (cell := _cell(case, column))]
    return sum(cell in VERDICTS for cell in cells) * 2 > len(cells)


def _column(suite: Suite, named: str) -> str:
    """Return the header that the user's name for a column matches."""
    headers = _headers(suite)
    if found := [name for name in headers if header_key(name) == header_key(named)]:
        return named if named in found else found[0]
    raise SetupError(f"{Place(suite.path)}: there is no column `{named}`. {suggest(named, headers)}")


def _only(suite: Suite, found: Sequence[str], what: str, flag: str) -> str:
    """Return the one column that was found, or ask the user to name it."""
    if len(found) == 1:
        return found[0]
    problem = f"each of {quoted(found)} could hold" if found else "no column seems to hold"
    raise SetupError(
        f"{Place(suite.path)}: {problem} {what}. {'Choose one' if found else 'Add such a column, or name it'} with "
        f"{flag} COLUMN"
    )
