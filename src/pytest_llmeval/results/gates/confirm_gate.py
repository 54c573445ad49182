"""--llm-confirm with a baseline: only a regression that chance cannot explain fails the run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.flags import BASELINE_SAMPLES, DEEP_SAMPLES
from ...core.model.records import Outcome, Record
from ...core.places import shown_path
from ...core.text import plural
from ..baseline.changes import got_worse_in_words
from ..baseline.comparison import removed_keys
from ..baseline.entry import Entry
from ..baseline.file import WITHOUT_THE_GATE, Baseline, Key
from ..baseline.parts import WHOLE, replies_vary
from ..run import Change, GateResult, RunResults
from .baseline_gate import FLAKY, BaselineGate
from .confirmation import DEFAULT_ALPHA, SHARDS_PART, TOTAL_PART, Confirmation, control_entry
from .drop_gate import paired_cases, total_gate, with_cases_to_rerun

CONTROL_FAILS = "the control now fails too"
_FEWEST_IDENTICAL = 3


class ConfirmGate(BaselineGate):
    """Has a case that starts failing asked again, and tolerates the failure if chance explains it."""

    def __init__(self, baseline: Baseline, file: Path, root: Path, alpha: float | None, *, has_control: bool) -> None:
        super().__init__(baseline, file, root)
        self.confirmation = Confirmation.for_baseline(baseline, alpha)
        self._alpha = alpha or DEFAULT_ALPHA
        self._has_control = has_control

    def change_of(self, record: Record, old: Entry) -> tuple[Change, str]:
        """Decide by the confirming rule."""
        return self.confirmation.change_of(record, old)

    def excuse_for_change(self, change: Change) -> str | None:
        """Tolerate a failure that chance explains, or that the control shares."""
        return {Change.FLAKY: FLAKY, Change.CONTROL_FAILS: CONTROL_FAILS}.get(change)

    def require_enough(self, matched: Sequence[tuple[Key, Entry]]) -> None:
        """Raise SetupError if most of the selected cases have too few samples in the baseline."""
        entries = [entry for _, entry in matched if entry.size]
        weak = sum(map(self.confirmation.has_too_few_samples, entries))
        if 2 * weak > len(entries) and not self._has_control:
            raise SetupError(
                f"The baseline has too few samples to confirm a regression, in {weak:,} of the "
                f"{plural(len(entries), 'selected case')}. {fix_for_few_samples(self.file)} {WITHOUT_THE_GATE}"
            )

    def results(self, run: RunResults) -> list[GateResult]:
        """Return the gate's verdicts, which open with how many cases got worse."""
        gate, *totals = super().results(run)
        if drifted := len(run.with_change(Change.CONTROL_FAILS)):
            run.warnings.append(
                f"In {plural(drifted, 'case')} that passed in the baseline, the control now fails too. So the cause is "
                "something that both share, such as the provider's model."
            )
        return [with_verdict_first(gate, run), *totals]

    def further_results(self, run: RunResults) -> Iterator[GateResult]:
        """Test each model's total of failures."""
        baseline = self.baseline
        present = {baseline.key_of(record, baseline.counterpart(record.model)) for record in run.cases}
        is_whole = baseline.entries.keys() <= present | set(removed_keys(baseline, run.cases, run.root))
        share = self._alpha * (TOTAL_PART if is_whole else SHARDS_PART) / max(baseline.size, 1)
        drifted = {record.nodeid for record in run.with_change(Change.CONTROL_FAILS)}
        counted = {model: [r for r in records if r.xfail is None] for model, records in run.cases_by_model.items()}
        for model, cases in paired_cases(self, counted).items():
            gate = total_gate(model, cases, share)
            if not gate.passed and drifted:  # it must fail without them too
                gate = total_gate(model, [case for case in cases if case[0].nodeid not in drifted], share)
            yield with_cases_to_rerun(gate, run)

    def why_unguarded(self, record: Record, old: Entry) -> str | None:
        """Say why the run would pass if this case always failed, or return None if it would not."""
        if record.tolerated == CONTROL_FAILS:
            return "failing on the control too"
        if old.passes and record.xfail is None and not record.must_pass and old.fingerprint == record.fingerprint:
            has_control = record.control and 2 * old.passes > old.samples
            return None if has_control or self.confirmation.is_watched(WHOLE, old) else "already flaky"
        return super().why_unguarded(record, old)

    def further_remarks(self, run: RunResults) -> Iterator[str]:
        """Say what this run could not have seen."""
        cases = list(self.comparable(run.cases))
        yield from remarks_on_samples(run, cases)
        if self._has_control and (edited := sum(not old.can_use_a_control(record) for record, old in cases)):
            yield (
                f"The control was not used for {plural(edited, 'case')}, because their request or their test's code "
                "has changed since the baseline. The control would get the same change."
            )
        entries = [old for record, old in cases if not record.control]
        weak = sum(map(self.confirmation.has_too_few_samples, entries))
        shallow = sum(0 < old.passes == old.samples < DEEP_SAMPLES for old in entries)
        if weak:
            yield (
                f"The baseline has too few samples of {plural(weak, 'case')} to tell a regression from chance. "
                f"{fix_for_few_samples(self.file)}"
            )
        elif shallow:
            yield (
                f"The baseline has fewer than {DEEP_SAMPLES} samples of {plural(shallow, 'passing case')}. That is "
                "enough to see a case that now always fails. A deeper baseline would also see one that fails most of "
                f"the time. {fix_for_few_samples(self.file)}"
            )


def with_verdict_first(gate: GateResult, run: RunResults) -> GateResult:
    """Open a gate's lines with how many cases got worse. Fail it if both the bot and the control fail every case."""
    judged = [record for record in run.cases if record.is_judged]
    has_a_pass = any(sample.outcome is Outcome.PASS for record in judged for sample in record.all_samples())
    first = got_worse_in_words(run)
    if not first and len(judged) > 1 and not (has_a_pass or run.is_partial) and any(r.control_samples for r in judged):
        first = "No case passed, and the control fails too. Check what both share, such as a service or the judge."
    if not first:
        return gate
    if gate.passed:  # its lines say why it would have passed
        return dataclasses.replace(gate, passed=False, lines=[first], notes=[*gate.lines, *gate.notes])
    return dataclasses.replace(gate, lines=list(dict.fromkeys([first, *gate.lines])))


def remarks_on_samples(run: RunResults, cases: Iterable[tuple[Record, Entry]]) -> Iterator[str]:
    """Yield lines on samples that were not taken, or that say less than they seem to."""
    if run.with_change(Change.NOT_CONFIRMED):
        yield (
            "A case that is not confirmed fails the run too. To save cost, asking stops soon after the first "
            "confirmed regression. To ask these cases again, run `pytest --lf` with the same flags."
        )
    cases = list(cases)
    failing = {
        record.nodeid for change in (Change.REGRESSED, Change.NOT_CONFIRMED) for record in run.with_change(change)
    }
    if repeated := sum(record.nodeid in failing and _looks_cached(record, old) for record, old in cases):
        yield (
            f"In {plural(repeated, 'case')} that got worse, all new replies are identical, but the old ones were not. "
            "If a gateway caches the replies, they are not independent samples, and the failure may be chance."
        )
    if reused := sum(record.usage.reused > 0 for record, _ in cases):
        yield f"{plural(reused, 'case')} used replies from the cache, which do not show what the model says today."


def _looks_cached(record: Record, old: Entry) -> bool:
    """Tell whether the new samples are all identical, although the baseline's or the control's were not."""
    earlier = (entry for entry in (old, control_entry(record)) if entry)
    has_varied = any(entry.varied or 0 < entry.passes < entry.samples for entry in earlier)
    samples = record.all_samples()
    return has_varied and record.reply is not None and len(samples) >= _FEWEST_IDENTICAL and not replies_vary(samples)


def fix_for_few_samples(file: Path) -> str:
    """Say how to give a baseline enough samples."""
    return (
        f"Run `pytest --llm-confirm --llm-save-baseline {shown_path(file)}`, which takes {BASELINE_SAMPLES} to "
        f"{DEEP_SAMPLES} samples of each case unless a repeat is set."
    )
