"""How a run ends, under pytest and in `llmeval report` alike: its exit code, and the baseline that it saves."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.files import why_unwritable
from ..core.model.records import Outcome
from ..core.places import Place
from ..core.text import plural
from .baseline.comparison import removed_keys
from .baseline.file import Baseline, Key
from .gates.baseline_gate import cure_for_few_samples
from .gates.confirm_gate import Confirmation
from .gates.run_gates import Gates
from .run import RunResults
from .storage.resuming import origins_in_words

OK, FAILED, CANNOT_WRITE, NOTHING_JUDGED = 0, 1, 4, 5  # as pytest's exit codes


class Conclusion:
    """What the flags ask of a run's end. Building it reads the baselines, so a bad one is found before any call."""

    def __init__(self, flags: Mapping[str, Any], root: Path) -> None:
        self._flags = flags
        self._root = root
        self._held: Path | None = flags.get("baseline")
        self._saved: Path | None = flags.get("save_baseline")
        self.gates = Gates.from_flags(flags, Baseline.load(self._held, root) if self._held else None, root)
        self.files: list[Path] = []  # the baseline, once it is saved
        if self._saved and (cause := why_unwritable(self._saved.parent)):
            raise SetupError(f"{Place(self._saved)}: the baseline cannot be written: {cause}. Choose another path.")
        self._stored()

    def reach(self, run: RunResults, other_code: int = OK) -> int:
        """The exit code, after `gates.conclude`. `other_code` is what pytest makes of the run without its gates."""
        code = self._exit_code(run, other_code)
        run.passed = code == OK
        run.headline = " ".join(filter(None, (_headline(run, code), *origins_in_words(run.records))))
        run.warnings += _unguarded_critical_cases(run)
        try:
            self._save_baseline(run)
        except (SetupError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            run.passed = False
            run.headline = f"The baseline could not be saved ({cause}). `llmeval report` can save it from the results."
            return code or CANNOT_WRITE
        return code

    def _exit_code(self, run: RunResults, other_code: int) -> int:
        if other_code != OK:
            return other_code
        if _troubles(run):
            return FAILED
        if run.nothing_judged and not self._flags.get("record_only"):
            return NOTHING_JUDGED
        return OK if all(gate.passed for gate in run.gates) else FAILED

    def _save_baseline(self, run: RunResults) -> None:
        if self._saved is None:
            return
        if not run.passed and self._held and self._held.resolve() == self._saved.resolve():
            run.warnings.append(
                "The baseline was not updated, because the run failed against it. To accept these results, use "
                "`llmeval accept`, or run with --llm-save-baseline alone."
            )
            return
        stored = self._stored()
        removed = [] if run.is_partial else removed_keys(stored, run.cases, self._root)
        updated = stored.updated(run.cases, removed)
        if not updated.entries:
            run.warnings.append("No baseline was saved, because no sheet or YAML case has a result.")
            return
        updated.save(self._saved, self._root)
        self.files.append(self._saved)
        if self.gates.saves_to_confirm:
            run.warnings += self._doubts_of(updated, run, self._saved)

    def _doubts_of(self, baseline: Baseline, run: RunResults, file: Path) -> list[str]:
        """What will trouble the runs that are held to a new baseline."""
        confirmation = Confirmation(baseline, self._flags.get("alpha"))
        entries = filter(None, (baseline.entries.get(Key.of(record)) for record in run.cases))
        doubts = []
        if weak := sum(map(confirmation.has_too_few_samples, entries)):
            doubts.append(f"{plural(weak, 'case')} got too few samples to confirm a fall. {cure_for_few_samples(file)}")
        failed = [r.nodeid for r in run.cases if r.must_pass and r.outcome is Outcome.FAIL and r.xfail is None]
        if failed:
            doubts.append(f"No baseline excuses a case that must pass, and {_named(failed)} failed.")
        return doubts

    def _stored(self) -> Baseline:
        return Baseline.load(self._saved, self._root) if self._saved and self._saved.exists() else Baseline({})


def _troubles(run: RunResults, failed_gates: int = 0) -> list[str]:
    counts = {
        "failure": sum(record.is_red for record in run.records),
        "error": sum(record.outcome is Outcome.ERROR for record in run.records),
        "failed gate": failed_gates,
    }
    troubles = [plural(count, noun) for noun, count in counts.items() if count]
    if run.other_failures:
        troubles.append(f"{_named([other.nodeid for other in run.other_failures])} failed outside the cases")
    if run.interrupted:
        troubles.append("stopped before the end")
    return troubles


def _headline(run: RunResults, code: int) -> str:
    if code == NOTHING_JUDGED:
        return (
            "No case that ran has a check, so the exit code is 5. Add an `Expected Keywords` column or an `expect:` "
            "key, or pass --llm-record-only if collecting replies is the point."
        )
    if code != OK:
        troubles = _troubles(run, failed_gates=sum(not gate.passed for gate in run.gates))
        return f"{', '.join(troubles) or 'pytest reports a failure outside the cases'}."
    tally = run.tally
    if not tally.judged:
        return ""
    passed = f"{tally.outcomes[Outcome.PASS]:,} of {tally.judged:,} passed"
    if failures := tally.outcomes[Outcome.FAIL]:
        return f"{passed}; {plural(failures, 'failure')} expected or tolerated."
    return f"{passed}."


def _unguarded_critical_cases(run: RunResults) -> list[str]:
    cases = [r.nodeid for r in run.cases if r.critical and r.outcome is Outcome.RECORDED and not r.compare_only]
    if not cases:
        return []
    return [f"A `critical` case with no checks can never fail, and so guards nothing: {_named(cases)}. Add a check."]


def _named(nodeids: list[str]) -> str:
    rest = f" and {len(nodeids) - 3:,} more" if len(nodeids) > 3 else ""
    return ", ".join(nodeids[:3]) + rest
