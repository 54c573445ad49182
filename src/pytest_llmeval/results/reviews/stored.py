"""The file of reviews beside a suite: what one review holds, and how the file is read and written."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ...core.errors import SetupError
from ...core.files import write_atomically
from ...core.model.records import NOT_PASSED, RULES, Outcome, Record, Sample
from ...core.places import Place
from ...core.text import digest, shorten

FORMAT = 2
_FINGERPRINT_LENGTH = 12
_LONGEST_PROMPT = 200


@dataclass(frozen=True, slots=True)
class FailedCheck:
    """A check that did not pass. Version 1.1 stored only its name."""

    name: str
    turn: int | None = None  # from 1
    digest: str = ""
    rules: tuple[str, ...] = ()  # of a check with several, such as keywords, those that failed


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredReview:
    """One line of the file."""

    sheet: str
    id: str
    model: str
    verdict: Outcome | None
    note: str
    prompt: str  # shortened
    replies: list[str]  # of each turn. Without `actions` there is only the start of the last one
    failed_checks: list[FailedCheck] = field(default_factory=list)
    question: str = ""  # a digest of what the case asks; version 1.1 had none
    cells: str = ""  # see Record.cells
    has_twins: bool = False
    fingerprint: str  # of the case with its checks, followed by that of its conversation's earlier rows
    reply_digest: str  # of all that the bot said and did
    actions: str = ""  # a digest of what it did alone

    @classmethod
    def of(cls, record: Record, verdict: Outcome | None, note: str) -> StoredReview:
        """Make a review of the sample that the results sheet shows."""
        sample = record.shown_sample
        said = said_and_done(sample)
        return cls(
            sheet=record.sheet or "",
            id=record.case_id,
            model=record.model,
            verdict=verdict,
            note=note,
            prompt=shorten(record.prompt, _LONGEST_PROMPT),
            replies=[turn.reply or "" for turn in sample.turns],
            failed_checks=[check for check, _ in failed_checks(sample)],
            question=record.inputs.get("question", ""),
            cells=record.cells,
            has_twins=record.has_twins,
            fingerprint=record.fingerprint + record.lead_up,
            reply_digest=digest(said, 16),
            actions=actions_digest(said),
        )

    def is_unedited(self, record: Record) -> bool:
        """Tell whether the case and its checks are written as they were."""
        return self.fingerprint == record.fingerprint + record.lead_up

    def has_question_of(self, record: Record, prompt: str) -> bool:
        """Tell whether the case asks what it asked then. `prompt` is its last one.

        Where version 1.1 left no digest, the start of the prompt must do, and that is too little for a PASS.
        """
        if self.question and record.inputs.get("question"):
            return self.question == record.inputs["question"]
        is_alike = (self.prompt, self.fingerprint[_FINGERPRINT_LENGTH:]) == (
            shorten(prompt, _LONGEST_PROMPT),
            record.lead_up,
        )
        return self.is_unedited(record) or (is_alike and self.verdict is not Outcome.PASS)


def said_and_done(sample: Sample) -> list[list[Any]]:
    """Return each turn's reply, followed by all else that a check may have looked at."""
    said: list[list[Any]] = []
    for turn in sample.turns:
        calls = [[call["name"], call["arguments"], bool(call.get("error"))] for call in turn.tool_calls]
        said.append([turn.reply, calls, turn.sources, turn.passages])
    return said


def actions_digest(said: list[list[Any]]) -> str:
    """Return a digest of the tool calls, sources and passages in what `said_and_done` gave."""
    return digest([turn[1:] for turn in said], 12)


def failed_checks(sample: Sample) -> list[tuple[FailedCheck, Outcome]]:
    """Return the checks that failed or need review, each with its outcome."""
    found = []
    for number, turn in enumerate(sample.turns, 1):
        for check in turn.checks:
            if check.outcome in NOT_PASSED:
                held = (check.data or {}).get(RULES)
                rules = [digest(rule, 8) for rule in held if not held[rule]] if isinstance(held, Mapping) else []
                found.append((FailedCheck(check.name, number, check.digest, tuple(rules)), check.outcome))
    return found


def write_reviews(path: Path, reviews: Iterable[StoredReview]) -> None:
    """Write the file, with one review on each line."""
    lines = ",\n".join(json.dumps(dataclasses.asdict(review), ensure_ascii=False) for review in reviews)
    write_atomically(path, f'{{"format": {FORMAT}, "reviews": [\n{lines}\n]}}\n'.encode(errors="backslashreplace"))


def read_reviews(path: Path) -> list[StoredReview]:
    """Read a file of reviews, which may be missing.

    A damaged one is a SetupError, since a lost FAIL would be a false PASS.
    """
    try:
        # Deleting the last review's line leaves the comma before it.
        data = json.loads(re.sub(rb",(?=\s*+]\s*+}\s*+\Z)", b"", path.read_bytes()))
        if data["format"] not in (1, FORMAT):
            raise SetupError(
                f"{Place(path)}: this is reviews format {data['format']}, and this version reads up to format "
                f"{FORMAT}. Upgrade pytest-llmeval."
            )
        # After a merge of two branches, a file can have lines of both formats.
        rows = [_from_format_1(row) if "reply" in row else row for row in data["reviews"]]
        if odd := [row for row in rows if row["verdict"] not in ("PASS", "FAIL", None)]:
            raise ValueError(f"the verdict on `{odd[0]['id']}` is neither PASS, FAIL nor null")
        return msgspec.convert(rows, list[StoredReview])
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SetupError(f"{Place(path)}: cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, msgspec.ValidationError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else getattr(error, "msg", error)
        place = Place(path, line=getattr(error, "lineno", None))
        raise SetupError(f"{place}: it is damaged ({cause}). Fix it, or restore it from version control.") from None


def _from_format_1(row: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a line of format 1. Its digest shows whether its shortened reply is all that the bot said and did."""
    said: list[list[Any]] = [[row["reply"], [], None, None]]
    return {
        **row,
        "replies": [row["reply"]],
        "failed_checks": [{"name": name} for name in row["failed_checks"]],
        "actions": actions_digest(said) if digest(said, 16) == row["reply_digest"] else "",
    }
