"""Update a baseline from a finished run, after a rename, or after a merge conflict. No model is called."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..core.errors import SetupError
from ..core.model.records import Outcome
from ..core.places import find_rootdir, relative_path, shown_path
from ..core.text import listed, plural, printable, suggest
from ..results.baseline import renaming
from ..results.baseline.accepting import changes_to_take
from ..results.baseline.comparison import removed_keys
from ..results.baseline.conflicts import resolve_conflicts
from ..results.baseline.file import Baseline
from ..results.gates.confirm_gate import fix_for_few_samples
from ..results.gates.confirmation import Confirmation
from ..results.reviews import with_stored_reviews
from ..results.run import RunResults
from ..results.storage.merging import merged_run
from ..results.storage.resuming import refuse_retested
from ._options import absolute_path, add_flags, add_rootdir
from ._selection import keyword_filter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `llmeval accept`."""
    parser.add_argument("runs", nargs="*", type=absolute_path, metavar="RUN", help="a results.jsonl, or its folder")
    parser.add_argument(
        "-k", dest="keywords", metavar="EXPRESSION", help="only the cases that pytest's -k would select"
    )
    parser.add_argument(
        "--renamed", nargs=2, metavar=("OLD", "NEW"), help="move the entries of a FILE, FILE::SHEET or FILE::TEST"
    )
    parser.add_argument("--resolve", action="store_true", help="resolve git's merge conflicts in the baseline")
    add_rootdir(parser)
    add_flags(parser, "baseline")


def run(args: argparse.Namespace) -> int:
    """Update the baseline, and print what changed."""
    if not args.baseline or sum(map(bool, (args.runs, args.renamed, args.resolve))) != 1:
        raise SetupError(
            "Give --llm-baseline FILE, and one of these: a run such as llmeval-out/latest, --renamed OLD NEW, "
            "or --resolve."
        )
    if args.resolve:
        lines = _resolve(args.baseline)
    elif args.renamed:
        lines = _rename(args.baseline, *args.renamed)
    else:
        lines = _accept(merged_run(args.runs, args.rootdir), args.baseline, args.keywords)
    print(printable("\n".join(lines)))
    return 0


def _accept(run: RunResults, file: Path, keywords: str | None) -> list[str]:
    """Take the selected changes into the baseline, and return the lines to print."""
    run.attempts = with_stored_reviews(run.attempts, run.root)
    if not find_rootdir({r.suite for r in run.records}, given=run.root):  # the entries' paths would lead nowhere
        raise SetupError(
            f"The run's suite, {run.records[0].suite}, was not found. Use --rootdir to name the folder that this "
            "path starts in."
        )
    baseline = Baseline.load(file, run.root)
    is_selected = keyword_filter(keywords)
    selected = {record.nodeid: record for record in run.cases if is_selected([record.nodeid, *record.tags])}
    removed = {
        key: name
        for key in removed_keys(baseline, run.cases, run.root)
        if is_selected([name := "::".join(filter(None, key.case)) + f"[{key.model}]"])
    }
    refuse_retested(selected.values(), "enter a baseline")
    if not selected and not removed:
        raise SetupError("No case of this run is selected, so the baseline was not changed. Check the -k expression.")
    for old, new in renaming.renames_in(run, baseline):
        if any(map(old.holds, removed)):  # its samples would be lost
            raise SetupError(renaming.advice(old, new, file, run.root))
    taken = [(record, change) for record, change in changes_to_take(run, baseline) if record.nodeid in selected]
    entries = [f"{record.nodeid}: {change}" for record, change in taken]
    entries += [f"{name}: removed" for name in removed.values()]
    errors = [nodeid for nodeid, record in selected.items() if record.outcome is Outcome.ERROR]
    not_taken = listed("Not accepted, because they ended in an error", errors)
    if not entries:
        return [*not_taken, f"There is nothing to accept, so {shown_path(file)} was not changed."]
    updated = baseline.updated([record for record, _ in taken], removed)
    updated.save(file, run.root)
    lines = [*listed("Accepted", entries, len(entries)), *not_taken]
    confirmation = Confirmation.for_baseline(updated, None)
    weak = [r.nodeid for r, _ in taken if (entry := updated.entry_of(r)) and confirmation.has_too_few_samples(entry)]
    if weak:
        lines += [*listed("These cases now have too few samples for --llm-confirm", weak), fix_for_few_samples(file)]
    return [*lines, f"Wrote {shown_path(file)}"]


def _resolve(file: Path) -> list[str]:
    """Resolve the merge conflicts in the baseline, and return the lines to print."""
    root = Path.cwd()
    baseline, chosen = resolve_conflicts(file, root)
    baseline.save(file, root)
    names = ["::".join(filter(None, key.case)) + f"[{key.model}]" for key in chosen]
    lines = listed("The branches had different entries, and the one that passes more often was kept", names)
    if chosen:
        lines.append("If one of these cases was edited, or is meant to fail, run it and use `llmeval accept`.")
    return [*lines, f"Wrote {shown_path(file)}, with {plural(len(baseline.entries), 'entry', 'entries')}."]


def _rename(file: Path, old_name: str, new_name: str) -> list[str]:
    """Move the entries of a suite, a sheet or a test to a new name, and return the lines to print."""
    root = Path.cwd()
    baseline = Baseline.load(file, root)
    old, new = _home(old_name, root), _home(new_name, root)
    if not (root / new.suite).is_file():
        raise SetupError(f"There is no file {new.suite}.")
    homes = {renaming.Home.of(key) for key in baseline.entries}
    if old.suite.endswith(".py") and bool(old.sheet) != bool(new.sheet):
        raise SetupError("Name two files, or two tests as FILE::TEST.")
    moves = {old: new} if any(map(old.holds, baseline.entries)) else {}
    if not old.sheet and not new.sheet:  # a whole workbook, whose sheets keep their names
        moves = {home: home._replace(suite=new.suite) for home in homes if home.suite == old.suite}
    if not moves:
        tests = {renaming.Home(key.suite, key.first_twin.id) for key in baseline.entries if key.is_python}
        names = sorted(home.shown(root) for home in homes | tests)
        raise SetupError(f"The baseline has no entries of {old_name}. {suggest(old_name, names)}")
    count = sum(source.holds(key) for source in moves for key in baseline.entries)
    for source, destination in moves.items():
        baseline = renaming.moved(baseline, source, destination)
    baseline.save(file, root)
    return [f"Moved {plural(count, 'entry', 'entries')} from {old_name} to {new_name}.", f"Wrote {shown_path(file)}"]


def _home(name: str, root: Path) -> renaming.Home:
    """Parse FILE, FILE::SHEET or FILE::TEST."""
    path, _, sheet = name.partition("::")
    return renaming.Home(relative_path(root / path, root), sheet)
