"""The scores of cases with a `label` check, for each suite and model, and their thresholds as gates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...core.model.records import NOT_PASSED, Outcome, Record, Sample
from ...core.text import plural, shorten
from ...stats.scores import headline, is_prediction, score_pairs
from ...stats.thresholds import Threshold
from ..run import GateResult, RunResults

IN_LABEL_SCORES = "counted in the label scores"
_LONGEST_TEXT = 500


def label_scores(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Return the scores of each suite and model, in the shape of `details["classification"]`."""
    return [scores for group in _groups(records) if (scores := _scores(group))]


class LabelGate:
    """Under thresholds such as `accuracy`, a wrong label counts in the scores and fails nothing itself."""

    def excuse_for(self, record: Record) -> str | None:
        """Tolerate a case that failed only by a wrong label."""
        labels = record.details.get("labels")
        failed = [check for turn in record.turns() for check in turn.checks if check.outcome in NOT_PASSED]
        if labels and labels["thresholds"] and failed and all(map(is_prediction, failed)):
            return IN_LABEL_SCORES
        return None

    def results(self, run: RunResults) -> list[GateResult]:
        """Compare the scores of each suite and model with their thresholds."""
        return [_gate(group) for group in _groups(run.cases) if group[0].details["labels"]["thresholds"]]


def _groups(records: Iterable[Record]) -> list[list[Record]]:
    """Group the labelled cases by suite and model."""
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if "labels" in record.details and not record.compare_only:
            groups[record.suite, record.model].append(record)
    return [group for group in groups.values() if any(r.outcome is not Outcome.SKIPPED for r in group)]


def _gate(records: Sequence[Record]) -> GateResult:
    """Compare one group's scores with its thresholds."""
    first = records[0]
    name, given = f"labels[{first.suite}-{first.model}]", first.details["labels"]
    is_partial = len({(record.sheet, record.case_id) for record in records}) < given["cases"]
    subject = f"{first.model} on {first.suite}"
    scores = _scores(records)
    if scores is None:
        return GateResult(name, False, [f"{subject} has no score: no label was read."], is_partial, model=first.model)
    thresholds = [Threshold(t["metric"], t["minimum"], t["label"]) for t in given["thresholds"]]
    verdicts = [(threshold.name, threshold.judge(scores)) for threshold in thresholds]
    missed = [f"{metric}: {verdict.reason}" for metric, verdict in verdicts if not verdict]
    missed_by = [record.nodeid for record in records] if missed else []
    if errors := sum(record.outcome is Outcome.ERROR for record in records):
        missed.append(f"The score leaves out {plural(errors, 'case')} that ended in an error.")
    verdict = "does not meet" if missed else "meets"
    right = f"{scores['correct']:,} out of {scores['total']:,} labels are right"
    lines = [f"{subject}: {right}, which {verdict} the minimum under `expect`.", *missed]
    return GateResult(name, not missed, lines, is_partial, missed_by, first.model, figures=f"{headline(scores)}.")


def _scores(records: Sequence[Record]) -> dict[str, Any] | None:
    """Score one group. Return None if no label was read."""
    examples, missed, pairs = [], [], []
    for record in records:
        for name, prompt, expected, predicted in _examples(record):
            pairs += [(expected, label) for label in predicted]
            wrong = [label for label in predicted if label != expected]
            row = {"id": name, "expected": expected, "predicted": (wrong or predicted)[0]}
            examples.append(row | {"passes": len(predicted) - len(wrong), "samples": len(predicted)})
            if wrong:
                missed.append(row | {"text": shorten(prompt, _LONGEST_TEXT), "thumbnail": None})
    if not pairs:
        return None
    return {
        "suite": records[0].suite,
        "model": records[0].model,
        "strategy": None,
        "task": "label",
        **score_pairs(pairs, len(examples)).to_dict(),
        "examples": examples,
        "missed": missed,
        "description": None,
    }


def _examples(record: Record) -> Iterator[tuple[str, str, str, list[str | None]]]:
    """Yield for each `label` check an id, its prompt, the expected label and each sample's prediction."""
    if record.outcome is Outcome.ERROR:
        return
    found: dict[tuple[int, str, str], list[str | None]] = defaultdict(list)
    for sample in record.samples:
        for index, turn in enumerate(sample.turns):
            # A check that the case and its suite both have counts once.
            results = {c.data["expected"]: c.data["predicted"] for c in turn.checks if c.data and is_prediction(c)}
            for expected, predicted in results.items():
                found[index, turn.prompt, expected].append(_as_reviewed(sample, expected, predicted))
    name = "/".join(filter(None, (record.sheet, record.case_id)))
    for number, ((_, prompt, expected), labels) in enumerate(found.items(), 1):
        yield name if len(found) == 1 else f"{name}/{number}", prompt, expected, labels


def _as_reviewed(sample: Sample, expected: str, predicted: str | None) -> str | None:
    """Return the label to score: a reply that a person passed is right, and one that they failed is not."""
    if sample.reviewed is Outcome.PASS:
        return expected
    if sample.reviewed is Outcome.FAIL and predicted == expected:
        return None
    return predicted
