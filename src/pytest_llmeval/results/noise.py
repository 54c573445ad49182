"""--llm-alpha: a drop counts only if chance would rarely explain it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..core.records import Outcome, Record
from ..core.text import listed, plural
from ..stats.paired import mean_with_interval, pairs_needed, sign_flip_p
from .baseline import Baseline, Entry, Key
from .run import GateResult


class Pair(NamedTuple):
    """One case, or one example of a classification, in both runs."""

    name: str
    old_passes: int
    old_samples: int
    passes: int
    samples: int


def pairs_of(records: Iterable[Record], baseline: Baseline) -> Iterator[Pair]:
    for record in records:
        old = baseline.entry_for(Key.of(record))
        if old is None or old.fingerprint != record.fingerprint or record.outcome is Outcome.ERROR:
            continue
        if old.examples:
            for name, now in Entry.of(record).examples.items():
                if name in old.examples:
                    yield Pair(f"{record.nodeid} {name}", *old.examples[name], *now)
        elif record.is_judged:
            yield Pair(record.nodeid, old.passes, old.samples, record.passes, len(record.samples))


def could_drop(entry: Entry) -> int:
    return sum(passes > 0 for passes, _ in entry.examples.values()) if entry.examples else int(entry.passes > 0)


def too_few(model: str, count: int, alpha: float) -> str | None:
    if count >= (needed := pairs_needed(alpha)):
        return None
    return (
        f"{model} has {plural(count, 'case')} that passed in the baseline, and it takes {needed} for any drop to reach "
        f"alpha {alpha:.3g}. Add more cases, select more (-k, --lf), or leave out --llm-alpha so that each "
        "regression counts."
    )


def noise_gate(model: str, pairs: Sequence[Pair], alpha: float) -> GateResult:
    """`alpha` is this model's share."""
    name = f"drop[{model}]"
    if problem := too_few(model, sum(pair.old_passes > 0 for pair in pairs), alpha):
        return GateResult(name, False, [problem])
    differences = [
        Fraction(p.passes * p.old_samples - p.old_passes * p.samples, p.samples * p.old_samples) for p in pairs
    ]
    chance = sign_flip_p(differences)
    mean, low, high = mean_with_interval(differences)
    dropped = chance <= alpha
    finding = "a drop beyond chance" if dropped else "within chance" if mean < 0 else "no drop"
    lines = [
        f"The pass rate of {model} changed by {100 * mean:+.1f} points over {plural(len(pairs), 'case')} "
        f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}): {finding}.",
        f"With nothing changed, a result this bad or worse has a chance of {chance:.2g}; the limit is {alpha:.3g}.",
    ]
    if any(pair.samples != pair.old_samples for pair in pairs):
        lines.append("The baseline took another number of samples, so that chance is approximate.")
    broken = [pair.name for pair in pairs if pair.old_passes == pair.old_samples and not pair.passes]
    return GateResult(name, not dropped, lines + listed("From always passing to always failing", broken, len(broken)))
