"""Write new reports from stored results. Several runs, such as CI shards, are merged and gated as one."""

from __future__ import annotations

import argparse
import fnmatch
import os
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import SetupError
from ..core.flags import missing_baseline
from ..core.places import relative_path
from ..core.text import printable
from ..reports.files import write_reports
from ..reports.terminal import details, summary
from ..results.analysis.changed_replies import likeliest_first
from ..results.baseline.file import Key
from ..results.conclusion import CANNOT_WRITE, Conclusion
from ..results.decision import finish
from ..results.gates.label_gate import IN_LABEL_SCORES
from ..results.reviews import with_stored_reviews
from ..results.run import RunResults
from ..results.storage.folder import DEFAULT_FOLDER, OutputFolder, new_default_folder
from ..results.storage.merging import merged_run, worst_last
from ..results.storage.results_file import FILE_NAME
from ..results.storage.resuming import read_spare_results, require_first_tries
from ..suites.readers import DEFAULT_PATTERNS
from ._options import absolute_path, add_flags, add_rootdir
from ._rating import add_judge, rate_by_judge

_NO_SUITES_INSIDE = (".*", DEFAULT_FOLDER, "node_modules", "site-packages")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `llmeval report`."""
    parser.add_argument(
        "results", nargs="+", type=absolute_path, metavar="RESULTS", help="a results.jsonl, or its folder"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="also show the statistics behind the verdict")
    add_rootdir(parser)
    add_flags(parser, "out", "min_pass_rate", "baseline", "save_baseline", "confirm", "control", "alpha", "record_only")
    add_judge(parser)


def run(args: argparse.Namespace) -> int:
    """Merge the results, write the reports, and return the exit code."""
    folder = OutputFolder(args.out or new_default_folder(Path.cwd()), is_default=args.out is None)
    try:
        if problem := folder.claim():
            raise SetupError(problem)
        if not any(folder.path.resolve() in (path.resolve(), path.resolve().parent) for path in args.results):
            folder.set_earlier_run_aside()
        return _report(args, folder)
    finally:
        folder.release()


def _report(args: argparse.Namespace, folder: OutputFolder) -> int:
    """Apply the gates to the merged results, and write them and their reports into the folder."""
    if problem := missing_baseline(vars(args)):
        raise SetupError(problem)
    merged = merged_run(args.results, args.rootdir)
    had_gate = any(record.tolerated not in (None, IN_LABEL_SCORES) for record in merged.attempts)
    merged.attempts = with_stored_reviews(merged.attempts, merged.root)
    require_first_tries(merged.attempts, vars(args))
    conclusion = Conclusion(vars(args), merged.root)
    gates = conclusion.gates
    merged.attempts = [finish(record, None, gates.excuse_for) for record in worst_last(merged.attempts, gates)]
    if gates.against:
        gates.against.check_selection([Key.of(record) for record in merged.cases if not record.compare_only])
    if had_gate and not (gates or gates.only_measures):
        merged.warnings.append("The run used a gate. Give the same flags here, or every FAIL counts.")
    merged.suites_left_out = sorted(set(_suites_beside(merged)) - {record.suite for record in merged.records})
    if gates and merged.suites_left_out:
        merged.warnings.append(f"No results were given for {', '.join(merged.suites_left_out)}. Is a shard missing?")
    merged.shards_left_out = _shards_left_out(merged)
    # This folder may replace its input, or become `latest`.
    folder.open([record for path in args.results for record in read_spare_results(path)])
    for record in merged.attempts:
        folder.append(record)
    folder.discard_earlier_run()
    merged.warnings += folder.warnings
    gates.evaluate(merged)
    code = conclusion.reach(merged)
    for line in rate_by_judge(args, merged.changed_replies, merged.root):
        print(printable(line))
    merged.changed_replies = likeliest_first(merged.changed_replies)
    files = [folder.path / FILE_NAME, *conclusion.files, *write_reports(merged, folder.path)]
    merged.warnings += folder.close()
    print(*details(merged, files, list_failures=True, verbose=args.verbose), "", sep="\n")
    print(*(text for text, _ in summary(merged, files, verbose=args.verbose)), sep="\n")
    return 2 if code == CANNOT_WRITE else code  # the command's code for all bad input


def _shards_left_out(run: RunResults) -> list[int]:
    """Return the groups of pytest-split that have no results. One that had no cases to run is not missed."""
    shards = [record.shard for record in run.records if record.shard]
    if not shards or len(run.cases) >= max(record.collected for record in run.records):
        return []
    return sorted(set(range(1, max(count for _, count in shards) + 1)) - {group for group, _ in shards})


def _suites_beside(run: RunResults) -> Iterator[str]:
    """Find the files that are named like suites, in the top folders of the suites that ran.

    A shard that is made of whole files knows nothing of the other files.
    """
    tops = {Path(record.suite).parts[:-1][:1] for record in run.cases} - {("..",)}
    for top in tops:
        for folder, subfolders, names in os.walk(run.root.joinpath(*top)):
            subfolders[:] = [name for name in subfolders if not _matches(name, _NO_SUITES_INSIDE)]
            for name in names:
                if _matches(name, tuple(DEFAULT_PATTERNS)) and ".results." not in name:
                    yield relative_path(Path(folder, name), run.root)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Tell whether the name matches one of the patterns."""
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
