"""`llmeval review --as-expected`: a copy of a suite that expects the approved replies, and passes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..checks.identity import check_digest
from ..core.errors import SetupError
from ..core.model.cells import cell_text
from ..core.model.checks import CheckSetup
from ..core.model.records import Outcome, Record
from ..core.places import shown_path
from ..core.text import plural
from ..reports.sheets.as_expected import write_with_expected_answers
from ..reports.sheets.notes import output_of
from ..results.reviews import Reviews
from ..results.reviews.stored import FailedCheck
from ..running.run_context import installed_registry
from ..suites.config import Configs
from ..suites.loading import load_suite
from ..tables.layout import HUMAN_VERDICT
from ._typed_rows import Typed


def write_approved_copies(by_suite: Mapping[str, Sequence[Typed]], roots: Mapping[str, Path]) -> list[str]:
    """Write a copy of each suite, with the approved replies as expected answers. Return the lines to print."""
    lines, has_written = [], False
    for suite, typed in by_suite.items():
        expected: dict[tuple[str | None, int | None], Record] = {}
        others = []
        for record in (one.record for one in typed if one.verdict is Outcome.PASS):
            if problem := _why_no_answer(record):
                lines.append(f"{record.place}: {problem}.")
            elif output_of(first := expected.setdefault((record.sheet, record.row), record)) != output_of(record):
                lines.append(f"{record.place}: {first.model}'s reply is the expected answer, not {record.model}'s.")
                others.append(record)
        if expected:
            lines += _write(roots[suite], list(expected.values()), others)
            has_written = True
    if not has_written:
        advice = f"--as-expected: no reply can be an expected answer. Put PASS under `{HUMAN_VERDICT}`."
        raise SetupError(" ".join([advice, *lines[:3]]))
    return lines


def _why_no_answer(record: Record) -> str | None:
    """Say why an approved reply cannot be an expected answer, if it cannot."""
    reply = output_of(record)
    if "user" in record.details:
        return "a conversation with a simulated user has no single expected answer"
    if not reply.strip() or cell_text(reply).split() != reply.split():
        return "the reply is empty or does not fit into a cell, so it cannot be an expected answer"
    return None


def _write(root: Path, expected: Sequence[Record], others: Sequence[Record]) -> Iterator[str]:
    """Write one copy. It gets the suite's reviews too, since it keeps the checks that an approved reply failed."""
    suite, copy = expected[0].suite, write_with_expected_answers(root, expected)
    yield f"Wrote {shown_path(copy)}, with {plural(len(expected), 'approved reply', 'approved replies')}."
    if expected[0].cases_file:
        yield f"To run it with the prompts and checks of {suite}, put its name under `cases` in that file."
        return
    reviews = Reviews(root / suite)
    try:
        answers = _answer_checks(copy) if others else {}
    except SetupError as error:  # such as a check that only a conftest.py defines
        answers = {}
        yield f"The other models' approved replies will need a new review there: {error}"
    for record in others:
        reviews.add(record, Outcome.PASS, "", also_covers=answers.get((record.sheet, record.row), ()))
    reviews.save(beside=copy)


def _answer_checks(copy: Path) -> dict[tuple[str | None, int | None], list[FailedCheck]]:
    """Return the `answer` checks of each row, which another model's approved reply may fail."""
    registry = installed_registry()
    setup = CheckSetup(types=registry.checks, folder=copy.parent)
    return {
        (case.place.sheet, case.place.row): [
            FailedCheck(spec.name, 1, check_digest(spec, setup, turn.evidence, case.vars))
            for turn in case.turns
            for spec in turn.checks
            if spec.name == "answer"
        ]
        for case in load_suite(copy, Configs(registry)).cases
    }
