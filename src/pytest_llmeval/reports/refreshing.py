"""Brings a finished run's report.html and summary.md up to date with the reviews that were stored since."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import SetupError
from ..core.files import write_atomically
from ..core.places import relative_path
from ..results.conclusion import FAILED, OK, Conclusion
from ..results.decision import finish
from ..results.reviews import with_stored_reviews
from ..results.run import OtherFailure, RunResults
from ..results.storage.merging import merged_run
from .html import write_html
from .markdown import write_markdown

_FILE_NAME = ".conclusion.json"
_GATE_FLAGS = ("min_pass_rate", "alpha")
_GATE_SWITCHES = ("confirm", "control", "record_only")


@dataclass(frozen=True, slots=True)
class _Circumstances:
    """What decided a run's verdict, besides its records and reviews."""

    flags: dict[str, Any]
    baseline: str | None  # relative to pytest's rootdir
    only_measures: bool
    other_code: int
    interrupted: bool
    other_failures: list[OtherFailure]
    suites_left_out: list[str]
    shards_left_out: list[int]
    warnings: list[str]


def note_circumstances(run: RunResults, folder: Path) -> list[Path]:
    """Store in a hidden file what `refresh_reports` needs. Return no path, since it is not for people."""
    flags = {name: run.flags.get(name) for name in _GATE_FLAGS} | {n: bool(run.flags.get(n)) for n in _GATE_SWITCHES}
    baseline = run.flags.get("baseline")
    # pytest's exit code 1 also stands for cases that did not pass, and a review may yet pass those.
    is_about_cases = run.other_code == FAILED and any(record.is_red for record in run.records)
    noted = _Circumstances(
        flags,
        baseline and relative_path(baseline, run.root),
        run.only_measures,
        OK if is_about_cases else int(run.other_code),
        run.interrupted,
        run.other_failures,
        run.suites_left_out,
        run.shards_left_out,
        run.warnings,
    )
    write_atomically(folder / _FILE_NAME, json.dumps(asdict(noted)).encode())
    return []


def refresh_reports(folder: Path, root: Path) -> tuple[RunResults, list[Path]]:
    """Conclude the run in a folder again, under its own gates, and write its two reports.

    The results, the results sheets and the baseline stay as they are.
    """
    try:
        noted = msgspec.convert(json.loads((folder / _FILE_NAME).read_bytes()), _Circumstances)
    except (OSError, ValueError, msgspec.ValidationError):
        raise SetupError("the gates that it used are not known.") from None
    conclusion = Conclusion({**noted.flags, "baseline": noted.baseline and root / noted.baseline}, root)
    gates = conclusion.gates = replace(conclusion.gates, saves_to_confirm=noted.only_measures)
    reviewed = with_stored_reviews(merged_run([folder], root).attempts, root)
    run = RunResults(
        [finish(record, None, gates.excuse_for) for record in reviewed],
        root,
        interrupted=noted.interrupted,
        other_failures=noted.other_failures,
        suites_left_out=noted.suites_left_out,
        shards_left_out=noted.shards_left_out,
    )
    gates.evaluate(run)
    conclusion.reach(run, noted.other_code)
    run.warnings = list(dict.fromkeys([*noted.warnings, *run.warnings]))
    return run, [*write_html(run, folder), *write_markdown(run, folder)]
