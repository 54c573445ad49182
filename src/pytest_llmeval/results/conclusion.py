"""How a run ends, under pytest and in `llmeval report` alike: its exit code, and the baseline that it saves."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.files import why_unwritable
from ..core.model.records import NOT_PASSED, Outcome
from ..core.places import Place
from ..core.text import plural
from .baseline.file import Baseline
from .baseline.saving import Update
from .gates.confirm_gate import fix_for_few_samples
from .gates.confirmation import Confirmation
from .gates.run_gates import Gates
from .run import RunResults
from .storage.resuming import origins_in_words

OK, FAILED, CANNOT_WRITE, NOTHING_JUDGED = 0, 1, 4, 5  # as pytest's exit codes


class Conclusion:
    """Ends a run as its flags ask. It reads the baselines when it is built, so a bad one is found before any call."""

    def __init__(self, flags: Mapping[str, Any], root: Path) -> None:
        self._flags = flags
        self._root = root
        self._against: Path | None = flags.get("baseline")
        self._saved: Path | None = flags.get("save_baseline")
        self.gates = Gates.from_flags(flags, Baseline.load(self._against, root) if self._against else None, root)
        self.files: list[Path] = []  # the baseline, once it is saved
        if self._saved and (cause := why_unwritable(self._saved.parent)):
            raise SetupError(f"{Place(self._saved)}: the baseline cannot be written: {cause}. Choose another path.")
        self._stored()

    def reach(self, run: RunResults, other_code: int = OK) -> int:
        """Set the run's verdict, save the baseline, and return the exit code.

        Call it after the gates have given their results. `other_code` is pytest's own exit code without the gates.
        """
        run.flags, run.other_code = self._flags, other_code
        code = self._exit_code(run, other_code)
        run.passed = code == OK
        run.headline = " ".join(filter(None, (_headline(run, code), *origins_in_words(run.records))))
        run.warnings += _unguarded_critical_cases(run)
        try:
            if refusal := self._save_baseline(run):
                run.passed, run.headline = False, refusal
                return code or FAILED
        except (SetupError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            run.passed = False
            run.headline = f"The baseline could not be saved ({cause}). `llmeval report` can save it from the results."
            return code or CANNOT_WRITE
        return code

    def _exit_code(self, run: RunResults, other_code: int) -> int:
        """Return the exit code for the run's results and gates."""
        if other_code != OK:
            return other_code
        if _problems(run):
            return FAILED
        if run.nothing_judged and not self._flags.get("record_only"):
            return NOTHING_JUDGED
        return OK if all(gate.passed for gate in run.gates) else FAILED

    def _save_baseline(self, run: RunResults) -> str | None:
        """Save the baseline if the flags ask for it. Return the reason if that is refused."""
        if self._saved is None:
            return None
        if not run.passed and self._against and self._against.resolve() == self._saved.resolve():
            run.warnings.append(
                "The baseline was not updated, because the run failed against it. To accept these results, use "
                "`llmeval accept`, or run with --llm-save-baseline alone."
            )
            return None
        update = Update(self._stored(), run, keeps_stronger=run.passed and self.gates.comparing is not None)
        if refusal := update.refusal:
            return refusal
        if not update.baseline.entries:
            run.warnings.append("No baseline was saved, because no sheet or YAML case has a result.")
            return None
        update.baseline.save(self._saved, self._root)
        run.warnings += update.warnings
        self.files.append(self._saved)
        if self.gates.saves_to_confirm:
            run.warnings += self._warnings_on(update.baseline, run, self._saved)
        return None

    def _warnings_on(self, baseline: Baseline, run: RunResults, file: Path) -> list[str]:
        """Return warnings about the problems that later runs will have with a new baseline."""
        confirmation = Confirmation.for_baseline(baseline, self._flags.get("alpha"))
        entries = filter(None, map(baseline.entry_of, run.cases))
        warnings = []
        if weak := sum(map(confirmation.has_too_few_samples, entries)):
            warnings.append(
                f"{plural(weak, 'case')} got too few samples to confirm a regression. {fix_for_few_samples(file)}"
            )
        failed = [r.nodeid for r in run.cases if r.must_pass and r.outcome in NOT_PASSED and r.xfail is None]
        if failed:
            warnings.append(
                f"These cases must pass, so they will fail later runs even under this baseline: {_named(failed)}."
            )
        return warnings

    def _stored(self) -> Baseline:
        """Read the baseline that is about to be updated, which may not exist yet."""
        return Baseline.load(self._saved, self._root) if self._saved and self._saved.exists() else Baseline({})


def _problems(run: RunResults) -> list[str]:
    """Return a sentence for each thing that fails the run, apart from its gates. The counts are given elsewhere."""
    failed = [run.compared.get(r.nodeid) for r in run.records if r.is_red and r.outcome is Outcome.FAIL]
    newly = sum(bool(compared and not compared.is_known_failure) for compared in failed)
    counts = {
        ("A case is newly failing.", "Some cases are newly failing."): newly,
        ("A case failed.", "Some cases failed."): len(failed) - newly,
        ("A case needs review.", "Some cases need review."): (
            sum(r.is_red and r.outcome is Outcome.NEEDS_REVIEW for r in run.records)
        ),
        ("A case ended in an error.", "Some cases ended in an error."): run.tally.outcomes[Outcome.ERROR],
    }
    left = f", so {plural(run.not_reached, 'more case')} did not run" if run.not_reached else ""
    problems = [f"The run stopped before the end{left}."] if run.interrupted else []
    problems += [sentences[count > 1] for sentences, count in counts.items() if count]
    if shards := ", ".join(map(str, run.shards_left_out)):
        problems.append(f"The run is incomplete: no results were given for shard {shards}.")
    if run.other_failures:
        problems.append(f"{_named([other.nodeid for other in run.other_failures])} failed outside the cases.")
    return problems


def _headline(run: RunResults, code: int) -> str:
    """Say why the run passed or failed."""
    if code == NOTHING_JUDGED:
        return (
            "No case that ran has a check, so the exit code is 5. Add an `Expected Keywords` column or an `expect:` "
            "key. If you only want to collect replies, add --llm-record-only."
        )
    if code != OK:
        has_failed_gate = not all(gate.passed for gate in run.gates)
        other = "A gate failed." if has_failed_gate else "pytest reports a failure outside the cases."
        return " ".join(_problems(run)) or other
    if not any(run.tally.outcomes[outcome] for outcome in NOT_PASSED):
        return "No case failed." if run.tally.judged else ""
    allowed = [record for record in run.records if record.outcome in NOT_PASSED]
    if run.only_measures:
        return "Some cases did not pass. That is allowed, because this run only records a baseline."
    if all(record.xfail is not None for record in allowed):
        return "Only cases that are expected to fail did not pass."
    return f"{'A case' if len(allowed) == 1 else 'Some cases'} did not pass, but the gate allows that."


def _unguarded_critical_cases(run: RunResults) -> list[str]:
    """Return a warning if a `critical` case has no checks."""
    cases = [r.nodeid for r in run.cases if r.critical and r.outcome is Outcome.RECORDED and not r.compare_only]
    if not cases:
        return []
    return [f"These `critical` cases have no checks, so they can never fail: {_named(cases)}. Add a check to each."]


def _named(nodeids: list[str]) -> str:
    """Join the first three node ids, and count the rest."""
    rest = f" and {len(nodeids) - 3:,} more" if len(nodeids) > 3 else ""
    return ", ".join(nodeids[:3]) + rest
