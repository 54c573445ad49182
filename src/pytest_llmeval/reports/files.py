"""Writes every report of a run into its folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from ..core.errors import SetupError, describe_exception
from ..results.run import RunResults
from .html import write_html
from .markdown import write_markdown
from .refreshing import note_circumstances
from .sheets import write_sheets

# Each returns the files that it wrote, and may add to `run.warnings`, which the later ones show.
_WRITERS: Sequence[Callable[[RunResults, Path], list[Path]]] = (
    write_sheets,
    write_html,
    write_markdown,
    note_circumstances,
)


def write_reports(run: RunResults, folder: Path) -> list[Path]:
    """Write every report into the folder and return the paths. A report that fails becomes a warning."""
    written = []
    for write in _WRITERS:
        try:
            written += write(run, folder)
        except Exception as error:  # noqa: BLE001  (one report's trouble must not cost the others, or JUnit)
            run.warnings.append(f"A report could not be written: {_cause(error)} Every reply is in results.jsonl.")
    return written


def _cause(error: Exception) -> str:
    """Describe why a report could not be written."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return str(error) if isinstance(error, SetupError) else describe_exception(error)
