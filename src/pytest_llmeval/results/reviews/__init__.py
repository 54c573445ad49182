"""People's verdicts on replies: the file beside a suite that keeps them, and what they do to a record."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.cases import Case
from ...core.model.records import Outcome, Record
from ...core.places import Place
from ...core.text import plural, quoted
from ..baseline.file import Key
from ..decision import Reviewed, finish
from .applying import Mask, ReviewedSample
from .stored import FailedCheck, StoredReview, read_reviews, write_reviews

_SUFFIX = ".reviews.json"
_SHOWN_FIRST = {Outcome.FAIL: 0, Outcome.NEEDS_REVIEW: 1, Outcome.PASS: 2, None: 3}


class Reviews:
    """The reviews of one suite: one for each reviewed reply of a case, since a bot may give it again."""

    def __init__(self, suite: Path) -> None:
        """Read the file. Raise SetupError if it is damaged."""
        self.path = _path_for(suite)
        self._by_case: dict[tuple[str, str], list[StoredReview]] = defaultdict(list)  # of all models, the newest last
        stored = read_reviews(self.path)
        counts = Counter((r.sheet, r.id, r.model, r.cells, r.fingerprint, r.reply_digest) for r in stored)
        if twice := [name for (_, name, *_), count in counts.items() if count > 1]:
            raise SetupError(f"{Place(self.path)}: one reply of `{twice[0]}` is reviewed twice. Delete one line.")
        for review in stored:
            self._by_case[_case(review.sheet, review.id)].append(review)

    def __bool__(self) -> bool:
        return bool(self._by_case)

    def add(
        self, record: Record, verdict: Outcome | None, note: str, also_covers: Sequence[FailedCheck] = ()
    ) -> StoredReview | None:
        """Add a review and return the earlier one of that reply, which fills in what the new one leaves empty."""
        review = StoredReview.of(record, verdict, note)
        review.failed_checks.extend(also_covers)
        replaced = [
            old
            for old in self.of_case(record)
            if old.reply_digest == review.reply_digest and old.has_question_of(record, record.prompt)
        ]
        earlier = replaced[-1] if replaced else None
        if earlier:  # a note alone must not stretch an earlier PASS over checks that have failed since
            review = dataclasses.replace(review if verdict else earlier, note=note or earlier.note)
        case = _case(review.sheet, review.id)
        self._by_case[case] = [*(old for old in self._by_case[case] if old not in replaced), review]
        return earlier

    def save(self, beside: Path | None = None) -> None:
        """Write the file, or a copy of it for another suite."""
        reviews = (review for case in sorted(self._by_case) for review in self._by_case[case])
        write_reviews(_path_for(beside) if beside else self.path, reviews)

    def without_a_case(self, cases: Iterable[Case]) -> Iterator[str]:
        """Yield a warning if reviewed cases are gone. A row with no ID is renamed when its prompt is edited."""
        if not self:
            return
        present = {_case(case.place.sheet, case.id) for case in cases}
        if gone := [name for sheet, name in self._by_case if (sheet, name) not in present]:
            yield (
                f"{Place(self.path)}: the reviews of {plural(len(gone), 'case')} have expired, because the suite no "
                f"longer has {quoted(gone[:5])}. Review the new replies, and delete the old lines."
            )

    def of_case(self, record: Record) -> list[StoredReview]:
        """Return the reviews of a record's case on its model, the newest last."""
        stored = self._by_case.get(_case(record.sheet, record.case_id), ())
        return [review for review in stored if review.model == record.model and _is_same_row(review, record)]

    def review_of(self, record: Record, mask: Mask = lambda value: value) -> Reviewed | None:
        """Return what people said about a record's replies. `mask` is for a record that still holds its secrets."""
        stored = self._by_case.get(_case(record.sheet, record.case_id))
        if not stored:
            return None
        own = self.of_case(record)
        others = [review for review in stored if review.id == record.case_id or _is_same_row(review, record)]
        samples = [ReviewedSample(record, sample, mask) for sample in record.all_samples()]
        applied = [sample.apply(own) if own else sample.failed_elsewhere(others) for sample in samples]
        reviews = [one.review for one in sorted(filter(None, applied), key=lambda one: _SHOWN_FIRST[one.verdict])]
        return Reviewed([one.verdict if one else None for one in applied], reviews) if reviews else None


def _path_for(suite: Path) -> Path:
    """Return the path of a suite's reviews."""
    return suite.with_name(suite.name + _SUFFIX)


def _case(sheet: str | None, name: str) -> tuple[str, str]:
    """Return a key that rows with one prompt and no ID share, since sorting the sheet swaps their ids."""
    return sheet or "", Key("", "", name, "").first_twin.id


def _is_same_row(review: StoredReview, record: Record) -> bool:
    """Tell a row from the others that share its key."""
    if review.cells and record.cells and (review.has_twins or record.has_twins):
        return review.cells == record.cells
    return review.id == record.case_id


def without_a_suite(folder: Path) -> Iterator[str]:
    """Yield a warning for each file of reviews whose suite was renamed or deleted."""
    for path in sorted(folder.glob(f"*{_SUFFIX}")):
        suite = path.name.removesuffix(_SUFFIX)
        if not (folder / suite).exists():
            yield (
                f"{Place(path)}: its reviews have expired, because there is no {suite} beside it. "
                "If you renamed the suite, rename this file too. Otherwise, delete it."
            )


def with_stored_reviews(records: Sequence[Record], root: Path) -> list[Record]:
    """Finish stored records with today's reviews. Where their suite is not found, they keep those that they have."""
    suites = {record.suite for record in records}
    review_of = {suite: Reviews(root / suite).review_of for suite in suites if (root / suite).is_file()}
    finished = [finish(record, review_of.get(record.suite)) for record in records]
    for old, new in zip(records, finished, strict=True):
        new.tolerated = old.tolerated if new.outcome is old.outcome else None  # as the gates of its own run had it
    return finished
