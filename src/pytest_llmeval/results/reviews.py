"""People's verdicts on replies: the file beside a suite that keeps them, and what they do to a record."""

from __future__ import annotations

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.files import write_atomically
from ..core.model.cases import Case
from ..core.model.records import Outcome, Record, Review, Sample
from ..core.places import Place
from ..core.text import digest, plural, quoted, shorten
from .decision import Reviewed, finish

FORMAT = 1
_SUFFIX = ".reviews.json"
_VERDICTS = {"PASS": Outcome.PASS, "FAIL": Outcome.FAIL, None: None}
# These are not about the reply, so they can fail on one that a person has passed.
_MEASURES = ("max_latency_ms", "max_cost", "latency", "cost")

Mask = Callable[[Any], Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredReview:
    """Hold one line of the file. The prompt and the reply are shortened: they are there for whoever reads it."""

    sheet: str
    id: str
    model: str
    verdict: Outcome | None
    note: str
    prompt: str
    reply: str
    failed_checks: list[str]
    fingerprint: str
    reply_digest: str

    @classmethod
    def of(cls, record: Record, verdict: Outcome | None, note: str) -> StoredReview:
        """Make a review of the sample that the results sheet shows."""
        return cls(
            sheet=record.sheet or "",
            id=record.case_id,
            model=record.model,
            verdict=verdict,
            note=note,
            prompt=shorten(record.prompt, 200),
            reply=shorten(record.reply or "", 200),
            failed_checks=_failed_checks(record.shown_sample),
            fingerprint=_fingerprint(record),
            reply_digest=digest(_replies(record.shown_sample), 16),
        )

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> StoredReview:
        """Read one line of the file."""
        if row["verdict"] not in _VERDICTS:
            raise ValueError(f"the verdict on `{row['id']}` is neither PASS, FAIL nor null")
        texts = {field.name: str(row[field.name]) for field in dataclasses.fields(cls) if field.type == "str"}
        return cls(**texts, verdict=_VERDICTS[row["verdict"]], failed_checks=list(row["failed_checks"]))

    @property
    def case(self) -> tuple[str, str, str]:
        """Return the sheet, id and model."""
        return self.sheet, self.id, self.model

    @property
    def subject(self) -> tuple[str, str]:
        """Return the digests that must stay the same for the review to apply."""
        return self.fingerprint, self.reply_digest


class Reviews:
    """Keep the reviews of one suite: one for each reviewed reply of a case, since a bot may give it again."""

    def __init__(self, suite: Path) -> None:
        """Read the file. Raise SetupError if it is damaged, since a lost FAIL would be a false pass."""
        self.path = suite.with_name(suite.name + _SUFFIX)
        self._by_case: dict[tuple[str, str, str], dict[tuple[str, str], StoredReview]] = defaultdict(dict)
        self._failed: dict[tuple[str, str], list[StoredReview]] = defaultdict(list)  # by sheet and id, of any model
        for review in _read(self.path):
            if review.subject in self._by_case[review.case]:
                raise SetupError(f"{Place(self.path)}: one reply of `{review.id}` is reviewed twice. Delete one line.")
            self._by_case[review.case][review.subject] = review
            if review.verdict is Outcome.FAIL:
                self._failed[review.sheet, review.id].append(review)

    def add(self, review: StoredReview) -> StoredReview | None:
        """Add a review and return the earlier one of that reply, which fills in what the new one leaves empty."""
        earlier = self._by_case[review.case].pop(review.subject, None)
        if earlier:
            review = dataclasses.replace(
                review, verdict=review.verdict or earlier.verdict, note=review.note or earlier.note
            )
        self._by_case[review.case][review.subject] = review
        return earlier

    def save(self) -> None:
        """Write the file, with one review on each line."""
        reviews = (review for case in sorted(self._by_case) for review in self._by_case[case].values())
        lines = ",\n".join(json.dumps(dataclasses.asdict(review), ensure_ascii=False) for review in reviews)
        text = f'{{"format": {FORMAT}, "reviews": [\n{lines}\n]}}\n'
        write_atomically(self.path, text.encode(errors="backslashreplace"))

    def without_a_case(self, cases: Iterable[Case]) -> Iterator[str]:
        """Yield a warning if reviewed cases are gone. A row with no ID is renamed when its prompt is edited."""
        if not self._by_case:
            return
        present = {(case.place.sheet or "", case.id) for case in cases}
        if gone := [name for sheet, name, _ in self._by_case if (sheet, name) not in present]:
            yield (
                f"{Place(self.path)}: the reviews of {plural(len(gone), 'case')} have expired, because the suite no "
                f"longer has {quoted(gone[:5])}. Review the new replies, and delete the old lines."
            )

    def review_of(self, record: Record, mask: Mask = lambda value: value) -> Reviewed | None:
        """Return what people said about a record's replies. `mask` is for a record that still holds its secrets."""
        samples = record.all_samples()
        verdicts: list[Outcome | None] = [None] * len(samples)
        stored = self._by_case.get((record.sheet or "", record.case_id, record.model))
        if not stored:
            elsewhere = self._failed_for_another_model(record, mask)
            return Reviewed(verdicts, [elsewhere]) if elsewhere else None
        applying, lapsed = [], _why_expired(record, stored.values())
        for index, sample in enumerate(samples):
            review = stored.get(_subject(record, sample, mask))
            if review and (measure := _newly_missed_measure(sample, review)):
                lapsed = review, f"`{measure}` fails now"
            elif review:
                verdicts[index] = review.verdict
                applying.append(_review(record, review))
        return Reviewed(verdicts, applying or [_review(record, *lapsed)])

    def _failed_for_another_model(self, record: Record, mask: Mask) -> Review | None:
        """Find a FAIL of the same reply from another model, so that a rename cannot hide it."""
        for review in self._failed.get((record.sheet or "", record.case_id), ()):
            if any(review.subject == _subject(record, sample, mask) for sample in record.all_samples()):
                return _review(record, review, f"it was given to this reply from {review.model}")
        return None


def without_a_suite(folder: Path) -> Iterator[str]:
    """Yield a warning for each file of reviews whose suite was renamed or deleted."""
    for path in sorted(folder.glob(f"*{_SUFFIX}")):
        suite = path.name.removesuffix(_SUFFIX)
        if not (folder / suite).exists():
            yield (
                f"{Place(path)}: its reviews have expired, because there is no {suite} beside it. "
                "Rename it after the suite, or delete it."
            )


def with_stored_reviews(records: Sequence[Record], root: Path) -> list[Record]:
    """Finish stored records with today's reviews. Where their suite is not found, they keep those that they have."""
    suites = {record.suite for record in records}
    review_of = {suite: Reviews(root / suite).review_of for suite in suites if (root / suite).is_file()}
    finished = [finish(record, review_of.get(record.suite)) for record in records]
    for old, new in zip(records, finished, strict=True):
        new.tolerated = old.tolerated if new.outcome is old.outcome else None  # as the gates of its own run had it
    return finished


def _read(path: Path) -> list[StoredReview]:
    """Read a file of reviews, which may be missing."""
    try:
        # Deleting the last review's line leaves the comma before it.
        data = json.loads(re.sub(rb",(?=\s*+]\s*+}\s*+\Z)", b"", path.read_bytes()))
        if data["format"] != FORMAT:
            raise SetupError(
                f"{Place(path)}: this is reviews format {data['format']}, and this version reads format {FORMAT}. "
                "Upgrade pytest-llmeval."
            )
        return [StoredReview.from_row(row) for row in data["reviews"]]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SetupError(f"{Place(path)}: cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else getattr(error, "msg", error)
        place = Place(path, line=getattr(error, "lineno", None))
        raise SetupError(f"{place}: it is damaged ({cause}). Mend it, or restore it from version control.") from None


def _subject(record: Record, sample: Sample, mask: Mask) -> tuple[str, str]:
    """Return the digests of a case and of one sample's replies."""
    return _fingerprint(record), digest(mask(_replies(sample)), 16)


def _fingerprint(record: Record) -> str:
    """Return the digest of a case and of the earlier rows of its conversation."""
    return record.fingerprint + record.lead_up


def _replies(sample: Sample) -> list[object]:
    """Return all that the bot said and did, and that a check may have looked at."""
    replies: list[object] = []
    for turn in sample.turns:
        calls = [[call["name"], call["arguments"], bool(call.get("error"))] for call in turn.tool_calls]
        replies.append([turn.reply, calls, turn.sources, turn.passages])
    return replies


def _failed_checks(sample: Sample) -> list[str]:
    """Return the names of a sample's failed checks."""
    return [check.name for turn in sample.turns for check in turn.checks if check.outcome is Outcome.FAIL]


def _newly_missed_measure(sample: Sample, review: StoredReview) -> str | None:
    """Return a limit on time or cost that fails now and did not when a person gave their PASS."""
    if review.verdict is not Outcome.PASS:
        return None
    missed = (name for name in _failed_checks(sample) if name not in review.failed_checks)
    return next((name for name in missed if name.removeprefix("overall ") in _MEASURES), None)


def _why_expired(record: Record, stored: Iterable[StoredReview]) -> tuple[StoredReview, str]:
    """Return the newest review, and why it has expired."""
    *_, newest = stored
    if newest.fingerprint != _fingerprint(record):
        return newest, "the case or its checks have changed"
    return newest, "the reply has changed"


def _review(record: Record, stored: StoredReview, lapsed: str | None = None) -> Review:
    """Make the review that a record carries."""
    return Review(
        verdict=stored.verdict, note=stored.note, checks_said=record.outcome, checks_reason=record.reason, lapsed=lapsed
    )
