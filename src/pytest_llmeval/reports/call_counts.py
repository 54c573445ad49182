"""Counts of calls in words: the summary of a dry run, and the live line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.flags import flag_of
from ..core.model.call_counts import BYTES_PER_TOKEN, IMAGE_TOKENS, REPLY_TOKENS, Forecast, Progress, Range
from ..core.text import aligned, listed, plural
from . import figures


def forecast_lines(forecast: Forecast, flags: Mapping[str, Any]) -> Iterator[str]:
    """Yield the summary of a dry run: a table of calls and costs, then what it assumes."""
    total = Range()
    for one in forecast.ranges.values():
        total.least.add(one.least)
        total.most.add(one.most)
        total.cached += one.cached
    if forecast.ranges:
        rows = [_row(name, one) for name, one in forecast.ranges.items()]
        if len(rows) > 1:
            rows.append(_row("all", total))
        yield from aligned([["model", "calls", "from the cache", "tokens in", "tokens out", "cost"], *rows])
    if total.most.calls:
        yield from _assumptions(total)
    if forecast.stored:
        yield f"With --llm-cache reuse, {plural(forecast.stored, 'call')} or more would be served from the cache."
    if forecast.kept:
        yield f"{plural(forecast.kept, 'case')} would keep the earlier run's result, with no call."
    if "confirm" in flags and flags.keys() & {"baseline", "control"}:
        yield "Not counted: the further samples that are taken when a case fails."
    if "confirm" in flags and "save_baseline" in flags and total.least.calls != total.most.calls:
        yield "Saving a baseline takes more samples of a case while it keeps passing, unless a repeat is set."
    yield from _budget(total, flags)
    yield from listed(
        "These calls would end in an error", [f"{plural(n, 'call')} to {cause}" for cause, n in forecast.errors.items()]
    )


def _row(name: str, one: Range) -> list[str]:
    """Return one model's row of the forecast table."""
    least, most = one.least, one.most
    cost = figures.cost(most)
    if most.cost:
        cost = f"{figures.cost(least) if least.calls else '$0'} to {cost}"
    return [
        name,
        _between(least.calls, most.calls),
        f"{one.cached:,}",
        _between(least.input_tokens or 0, most.input_tokens or 0),
        _between(least.output_tokens or 0, most.output_tokens or 0),
        cost,
    ]


def _between(least: int, most: int) -> str:
    """Format a range, or one number if both ends are equal."""
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _assumptions(total: Range) -> Iterator[str]:
    """Yield the sentences that say what the forecast assumes."""
    yield (
        f"This estimate assumes list prices and no retries. It counts {_between(*BYTES_PER_TOKEN)} bytes of text as "
        f"one token, and {_between(*IMAGE_TOKENS)} tokens for an image. It expects replies of "
        f"{_between(*REPLY_TOKENS)} tokens with their reasoning, or up to `max_tokens` if that is set."
    )
    if total.least.calls != total.most.calls:
        yield "The higher number of calls assumes that every `max_steps`, `max_turns` and `max_iterations` is reached."
    if total.most.cost is None:
        yield "To see a cost that is unknown, set the target's `price`."


def _budget(total: Range, flags: Mapping[str, Any]) -> Iterator[str]:
    """Yield a warning for each budget option that could stop the run."""
    needs = {
        "max_calls": (total.least.calls, total.most.calls),
        "max_cost": (total.least.cost or 0, total.most.cost or 0),
    }
    for name, (least, most) in needs.items():
        if name in flags and most > flags[name]:
            verb = "would" if least > flags[name] else "may"
            yield f"{flag_of(name)} {flags[name]:g} {verb} stop the run before its end."


def progress_line(done: int, total: int, seconds: float, processes: Sequence[Progress]) -> str:
    """Return the live progress line. A wait comes first, as a narrow terminal cuts off the end."""
    waits = dict.fromkeys(wait for process in processes for wait in process.waits)
    in_flight = sum(process.in_flight for process in processes)
    parts = [f"{done:,} of {total:,} done", *waits, f"{in_flight:,} in flight", _spent(processes)]
    if 0 < done < total and not waits:
        parts.append(f"about {_duration(seconds / done * (total - done))} left")
    return f"llmeval: {', '.join(parts)}"


def _spent(processes: Sequence[Progress]) -> str:
    """Describe the cost so far."""
    spent = sum(process.spent for process in processes)
    amount = f"${spent:.4f}" if 0 < spent < 1 else f"${spent:,.2f}"
    if not any(process.unpriced for process in processes):
        return f"{amount} spent"
    return f"over {amount} spent" if spent else "cost unknown"


def _duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
