"""Rebuild the reports from one or several results.jsonl files, and apply the gates to them as one run."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..core.errors import SetupError
from ..reports.files import write_reports
from ..reports.terminal import summary
from ..results.baseline import Key
from ..results.folder import OutputFolder, new_default_folder
from ..results.gates import is_tolerated_by_gate
from ..results.merging import merged_run
from ..results.reviews import apply_stored_reviews
from ..results.store import FILE_NAME
from ..results.verdict import NOTHING_JUDGED, Judgement, headline, reasons_to_fail
from ._flags import add_flags


def _absolute(text: str) -> Path:
    return Path(text).absolute()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", type=_absolute, metavar="RESULTS", help="a results.jsonl, or its folder")
    parser.add_argument(
        "--rootdir", type=_absolute, help="pytest's rootdir (default: found from the working directory)"
    )
    add_flags(parser, "out", "min_pass_rate", "baseline", "save_baseline", "alpha", "record_only")


def run(args: argparse.Namespace) -> int:
    if args.alpha and not args.baseline:
        raise SetupError("--llm-alpha needs --llm-baseline FILE to compare with.")
    merged = merged_run(args.results, args.rootdir)
    apply_stored_reviews(merged.attempts, merged.root)
    judgement = Judgement(vars(args), merged.root)
    judgement.gates.check_selection([Key.of(record) for record in merged.cases if not record.compare_only])
    folder = OutputFolder(args.out or new_default_folder(Path.cwd()), is_default=args.out is None)
    had_gates = any(map(is_tolerated_by_gate, merged.attempts))
    for record in merged.attempts:
        judgement.gates.apply(record)
        folder.append(record)
    merged.warnings += folder.warnings
    if had_gates and not judgement.gates:
        merged.warnings.append("These results were held to a gate. Give its flags here too, or every FAIL counts.")
    judgement.gates.conclude(merged)
    code = 1 if reasons_to_fail(merged) else 5 if merged.nothing_judged and not args.record_only else 0
    merged.passed = code == 0
    merged.headline = NOTHING_JUDGED if code == 5 else headline(merged)
    files = [folder.path / FILE_NAME, *judgement.save_baseline(merged), *write_reports(merged, folder.path)]
    folder.close()
    for text, _ in summary(merged, files, list_failures=True):
        print(text)
    return code
