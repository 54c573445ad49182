"""Finds the run that wrote a results sheet, which may have been renamed, moved or mailed around.

Each run leaves the digests of a few of its replies beside each sheet, so no run's results are read just to rule it out.
"""

from __future__ import annotations

import contextlib
import heapq
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ...core.files import write_atomically
from ...core.model.records import Record
from ...core.text import digest
from ...results.storage.folder import DEFAULT_FOLDER
from ...results.storage.results_file import FILE_NAME
from .matching import squeezed
from .notes import output_of
from .resaved import may_be_rewritten

_SUFFIX = ".replies"
_DIGESTS_KEPT = 200
_RUNS_TRIED = 3


def note_replies(sheet: Path, records: Iterable[Record]) -> None:
    """Store the digests of some of a sheet's replies in a hidden file beside it."""
    digests = heapq.nsmallest(_DIGESTS_KEPT, _digests(map(output_of, records)))
    with contextlib.suppress(OSError):  # without it, the run is only harder to find
        write_atomically(sheet.with_name(f".{sheet.name}{_SUFFIX}"), " ".join(digests).encode())


def likely_runs(sheet: Path, cells: Iterable[str]) -> Iterator[Path]:
    """Yield the run that the sheet lies in, then the few below the working directory that are most like it."""
    around = [folder / FILE_NAME for folder in sheet.parents]
    around += sheet.parent.glob("results.previous*.jsonl")  # set aside with the sheet, by a run that then died
    own = dict.fromkeys(path.resolve() for path in around if path.is_file())
    yield from own
    found = (*Path.cwd().glob(f"*/{FILE_NAME}"), *Path.cwd().glob(f"{DEFAULT_FOLDER}/*/{FILE_NAME}"))
    others = {path.resolve() for path in found} - own.keys()
    shown = _digests(cells)
    yield from heapq.nlargest(_RUNS_TRIED, others, key=lambda run: (_likeness(run.parent, shown), run.stat().st_mtime))


def _likeness(folder: Path, shown: Collection[str]) -> float:
    """Return the share of a run's noted replies that the sheet shows."""
    shares = [0.0]
    for path in (*folder.glob(f".*{_SUFFIX}"), *folder.glob(f"*/.*{_SUFFIX}")):
        noted = path.read_text("latin-1").split()
        shares.append(sum(one in shown for one in noted) / max(len(noted), 1))
    return max(shares)


def _digests(texts: Iterable[str]) -> set[str]:
    """Return the digests of the texts that a spreadsheet program leaves as they are."""
    return {digest(text, 8) for text in map(squeezed, set(texts)) if text and not may_be_rewritten(text)}
