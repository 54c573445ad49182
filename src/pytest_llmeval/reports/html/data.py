"""A run as the JSON that the page draws. Figures are worked out and worded here, not in the browser."""

from __future__ import annotations

import dataclasses
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from ...core.records import Outcome, Record, Usage
from ...results.run import RunResults, Tally
from .. import figures, findings
from .cases import Cases
from .pictures import Pictures


def page_data(run: RunResults, folder: Path) -> dict[str, Any]:
    pictures = Pictures(folder)
    cases = Cases(run, pictures)
    rows, scores = cases.rows(), [_scores(entry, pictures) for entry in findings.scores(run)]
    reprompted = Counter(record.model for record in findings.reprompted(run))
    return {
        "written": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "banner": findings.banner(run)._asdict(),
        "warnings": run.warnings,
        "gates": [{**dataclasses.asdict(gate), "lines": findings.gate_lines(gate)} for gate in run.gates],
        "changes": findings.change_counts(run),
        "removed": run.removed,
        "errors": findings.error_causes(run),
        "models": [
            {
                "name": model or findings.NO_MODEL,
                "rate": _rate(tally),
                "reprompted": reprompted[model],
                "usage": _usage(tally.usage),
            }
            for model, tally in run.by_model.items()
        ],
        "judging": _usage(run.judge_usage),
        "tags": _tags(run),
        "scores": scores,
        "rows": rows,
        "texts": cases.texts(),
        "pictures": list(pictures.urls),
    }


def _bar(value: float, low: float, high: float) -> dict[str, Any]:
    return {"value": value, "low": low, "high": high, "text": findings.percent(value), "span": findings.span(low, high)}


def _rate(tally: Tally) -> dict[str, Any]:
    rate = findings.pass_rate(tally)
    return {
        "bar": rate and _bar(*rate),
        "passes": tally.outcomes[Outcome.PASS],
        "judged": tally.judged,
        "errors": tally.outcomes[Outcome.ERROR],
    }


def _usage(usage: Usage) -> dict[str, Any]:
    mean = usage.latency_ms / usage.calls if usage.latency_ms and usage.calls else None
    return {
        "calls": usage.calls,
        "reused": usage.reused,
        "tokens": figures.tokens(usage),
        "latency": {"value": mean, "text": figures.latency(usage)},
        "cost": {"value": usage.cost, "text": figures.cost(usage)},
    }


def _tags(run: RunResults) -> list[dict[str, Any]]:
    """The weakest first."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in run.records:
        for tag in set(record.tags):
            groups[tag].append(record)
    tags = []
    for tag, records in groups.items():
        tallies = {model: Tally() for model in run.by_model}
        for record in records:
            tallies[record.model].outcomes[record.outcome] += 1
        tags.append((tag, [_rate(tally) for tally in tallies.values()]))
    tags.sort(key=lambda tag: (min((rate["bar"]["value"] for rate in tag[1] if rate["bar"]), default=2), tag[0]))
    return [{"name": name, "rates": rates} for name, rates in tags]


def _scores(scores: findings.Scores, pictures: Pictures) -> dict[str, Any]:
    given = scores.figures
    kept = ("description", "labels", "correct", "total", "macro_f1", "per_class", "confusion", "unread")
    return {
        "name": scores.name,
        "model": scores.model,
        "nodeid": scores.nodeid,
        "bar": _bar(given["accuracy"], *given["interval"]),
        "missed": [
            {**miss, "thumbnail": pictures.thumbnail(miss.get("thumbnail"))} for miss in given.get("missed", ())
        ],
        **{key: given.get(key) for key in kept},
    }
