"""Formats latency, tokens and cost for every report. An unknown figure is never shown as 0."""

from __future__ import annotations

from ..core.model.records import Usage
from ..core.text import plural
from ..results.run import RunResults
from . import first_screen

UNKNOWN = "unknown"


def latency(usage: Usage) -> str:
    """Format the mean latency of a call."""
    if not usage.calls:
        return "-"
    return UNKNOWN if usage.latency_ms is None else f"{usage.latency_ms / usage.calls / 1000:.2f} s"


def tokens(usage: Usage) -> str:
    """Format the total of input and output tokens."""
    if not usage.calls:
        return "-"
    if usage.input_tokens is None or usage.output_tokens is None:
        return UNKNOWN
    return f"{usage.input_tokens + usage.output_tokens:,}"


def cost(usage: Usage) -> str:
    """Format the total cost in dollars."""
    if not usage.calls:
        return "-"
    if usage.cost is None:
        return UNKNOWN
    if not usage.cost:
        return "$0"
    return f"${usage.cost:.6f}" if 0 < usage.cost < 0.01 else f"${usage.cost:,.4f}"


def model_table(run: RunResults) -> list[list[str]]:
    """Return the table of counts and usage by model, header first."""
    standings = first_screen.standings_in(run)
    rows = [["model", *standings, "mean latency", "tokens", "cost"]]
    for model, tally in run.by_model.items():
        counted = first_screen.counts(run, (record for record in run.records if record.model == model))
        counts = [f"{counted[standing]:,}" for standing in standings]
        rows.append([model or "(no model)", *counts, latency(tally.usage), tokens(tally.usage), cost(tally.usage)])
    for name, usage in run.helper_usage.items():
        rows.append([name, *[""] * len(standings), latency(usage), tokens(usage), cost(usage)])
    return rows


def reuse(run: RunResults) -> str:
    """Say how many replies came from the cache, or return "" if none did."""
    usage = Usage.total([*(tally.usage for tally in run.by_model.values()), *run.helper_usage.values()])
    reused = f"{usage.reused:,} of {plural(usage.calls, 'reply', 'replies')} reused from the cache"
    return f"{reused}. Their latency and cost are from when they were first asked." if usage.reused else ""
