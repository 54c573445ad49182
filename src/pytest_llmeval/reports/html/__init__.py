"""report.html and compare.html. Each is one file that needs no network."""

from __future__ import annotations

from pathlib import Path

from ...core.files import write_atomically
from ...results.analysis.history import History
from ...results.run import RunResults
from .compare import compare_data
from .document import document
from .report import report_data


def write_html(run: RunResults, folder: Path) -> list[Path]:
    """Write report.html into the folder."""
    data = report_data(run, folder)
    path = folder / "report.html"
    write_atomically(path, document(data["verdict"]["title"], data, ["verdict.js", "overview.js", "report.js"]))
    return [path]


def write_compare_page(history: History, path: Path) -> None:
    """Write compare.html to the path."""
    write_atomically(path, document("Comparison", compare_data(history), ["trends.js", "compare.js"]))
