"""The closing summary, as lines with a colour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.places import shown_path
from ..core.records import Usage
from ..core.text import plural, printable
from ..results.run import Run
from .figures import aligned, model_table

Line = tuple[str, str | None]
_LISTED = 20


def summary(run: Run, files: Sequence[Path]) -> Iterator[Line]:
    for text, colour in _lines(run, files):
        yield printable(text), colour


def listed(title: str, entries: Sequence[str]) -> list[str]:
    if not entries:
        return []
    rest = [f"  and {len(entries) - _LISTED:,} more"] if len(entries) > _LISTED else []
    return [f"{title} ({len(entries):,}):", *(f"  {entry}" for entry in entries[:_LISTED]), *rest]


def _lines(run: Run, files: Sequence[Path]) -> Iterator[Line]:
    plain = aligned(model_table(run))
    usage = Usage.total([*(tally.usage for tally in run.by_model.values()), run.judge_usage])
    if usage.reused:
        plain.append(
            f"{usage.reused:,} of {plural(usage.calls, 'reply', 'replies')} reused from the cache, "
            "shown with their original latency and cost."
        )
    plain += listed("Unstable", [f"{r.nodeid}: {r.passes} of {len(r.samples)}" for r in run.unstable])
    yield from ((line, None) for line in plain)
    yield from ((f"Warning: {warning}", "yellow") for warning in run.warnings)
    yield from ((f"Wrote {shown_path(path)}", None) for path in files)
    if run.headline:
        yield run.headline, "green" if run.passed else "red"
