"""How a run ends, under pytest and in `llmeval report` alike."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.records import Outcome
from ..core.text import plural
from .baseline import Baseline
from .comparison import removed_keys
from .gates import Gates
from .run import RunResults

NOTHING_JUDGED = (
    "Nothing was judged: no case that ran has a check, so the exit code is 5. Add an `Expected Keywords` "
    "column or an `expect:` key, or pass --llm-record-only if collecting replies is the point."
)


class Judgement:
    """The gates and the baseline to save, from the flags. Building it reads both files, before any call."""

    def __init__(self, flags: Mapping[str, Any], root: Path) -> None:
        self._root = root
        self._held: Path | None = flags.get("baseline")
        self._saved: Path | None = flags.get("save_baseline")
        baseline = Baseline.load(self._held, root) if self._held else None
        self.gates = Gates(flags.get("min_pass_rate"), baseline, flags.get("alpha"))
        self._stored()

    def save_baseline(self, run: RunResults) -> list[Path]:
        if self._saved is None:
            return []
        if not run.passed and self._held and self._held.resolve() == self._saved.resolve():
            run.warnings.append(
                "The baseline was not updated, because the run failed against it. "
                "To accept these results, run with --llm-save-baseline alone."
            )
            return []
        stored = self._stored()
        removed = [] if run.is_partial else removed_keys(stored, run.cases, self._root)
        updated = stored.updated(run.cases, removed)
        if not updated.entries:
            run.warnings.append("No baseline was saved, because no sheet or YAML case has a result.")
            return []
        updated.save(self._saved, self._root)
        return [self._saved]

    def _stored(self) -> Baseline:
        return Baseline.load(self._saved, self._root) if self._saved and self._saved.exists() else Baseline({})


def reasons_to_fail(run: RunResults) -> list[str]:
    """As far as the records tell. pytest also knows of the project's other tests."""
    counts = {
        "failure": sum(record.is_red for record in run.records),
        "error": sum(record.outcome is Outcome.ERROR for record in run.records),
        "failed gate": sum(not gate.passed for gate in run.gates),
    }
    reasons = [plural(count, noun) for noun, count in counts.items() if count]
    return [*reasons, "stopped before the end"] if run.interrupted else reasons


def headline(run: RunResults) -> str:
    if not run.passed:
        return f"FAILED: {', '.join(reasons_to_fail(run)) or 'pytest reports a failure outside the cases'}."
    judged = [record for record in run.records if record.is_judged]
    passes = sum(record.outcome is Outcome.PASS for record in judged)
    if not judged:
        return "Nothing was judged."
    tolerated = f"; {plural(len(judged) - passes, 'failure')} expected or tolerated" if passes < len(judged) else ""
    return f"PASSED: {passes:,} of {len(judged):,} passed{tolerated}."
