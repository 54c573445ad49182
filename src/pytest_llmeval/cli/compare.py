"""Compare two or more runs side by side, in a web page and a workbook. No baseline is needed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.files import ignore_in_git
from ..core.places import shown_path
from ..core.text import printable
from ..reports.compare.tables import summary_lines
from ..reports.html import write_compare_page
from ..results.analysis.history import History, NamedRun
from ..results.reviews import with_stored_reviews
from ..results.storage.folder import new_default_folder
from ..results.storage.merging import merged_run
from ..results.storage.results_file import FILE_NAME
from ._options import add_flags
from ._rating import add_judge, rate_by_judge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `llmeval compare`."""
    what = "a run's output folder or its results.jsonl; the oldest first"
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help=what)
    add_flags(parser, "out")
    add_judge(parser)


def run(args: argparse.Namespace) -> int:
    """Write the page and the workbook, and print a summary."""
    from ..reports.compare.workbook import write_workbook

    history = History(_named_runs([path.absolute() for path in args.runs]))
    changed = [one for index in range(len(history.runs)) for one in history.changed_replies(index)]
    judging = rate_by_judge(args, changed, history.runs[-1].results.root)
    folder = args.out or _default_folder()
    page, workbook = folder / "compare.html", folder / "compare.xlsx"
    write_compare_page(history, page)
    write_workbook(history, workbook)
    for line in (*summary_lines(history), *judging, f"Wrote {shown_path(page)}", f"Wrote {shown_path(workbook)}"):
        print(printable(line))
    return 0


def _named_runs(paths: Sequence[Path]) -> list[NamedRun]:
    """Read the runs. One that is named twice, say by its folder and as `latest`, counts once."""
    files: dict[Path, Path] = {}
    for path in paths:
        file = path / FILE_NAME if path.is_dir() else path
        files.setdefault(file.resolve(), file)
    results = [merged_run([file], None) for file in files.values()]
    if len(results) < 2:
        raise SetupError("Give two or more different runs to compare, the oldest first.")
    for result in results:  # or a review that was stored between two runs would look like a change in the bot
        result.attempts = with_stored_reviews(result.attempts, result.root)
    names = _names(list(files.values()))
    folders = [file.parent for file in files.values()]
    return list(map(NamedRun, names, folders, results))


def _names(files: Sequence[Path]) -> list[str]:
    """Name the runs by the shortest ends of their paths that tell them apart."""
    paths = [(file.parent if file.name == FILE_NAME else file).parts for file in files]
    for length in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-length:]) for parts in paths]
        if len(set(names)) == len(names):
            break
    return names


def _default_folder() -> Path:
    """Return a new folder that neither replaces `latest` nor matches `llmeval-out/2*`."""
    folder = new_default_folder(Path.cwd())
    ignore_in_git(folder.parent)
    return folder.with_name(f"compare-{folder.name}")
