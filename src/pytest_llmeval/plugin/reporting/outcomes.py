"""Make pytest's report of an item agree with its record."""

from __future__ import annotations

import functools
from pathlib import Path

import pytest

from ...core.errors import CallError, NeedsReview, SetupError, describe_exception
from ...core.model.records import CheckRecord, Outcome, Record
from ...core.secrets import Secrets
from ...core.text import printable, shorten
from ...reports.failure_text import failure_text, labelled, model_calls_text, origin_of, trajectory
from ...results.baseline.differences import labelled_differences
from ...results.gates.run_gates import Gates
from ...results.run import Change
from ..collection.items import LlmItem

_LONGEST_PROPERTY = 2000
_FREE_TEXT = (
    *("reason", "item_result", "system", "vars", "review", "details", "warnings"),
    *("samples", "confirmations", "control_samples"),
)
_SUBTEST_ERRORS = pytest.StashKey[list[BaseException]]()
_PROPERTIES = pytest.StashKey[list[tuple[str, str]]]()


def set_outcome_from_report(
    record: Record, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
) -> None:
    """Set the outcome of a plain test, or of a case that never ran, from what was raised."""
    raised = [*([call.excinfo.value] if call.excinfo else []), *item.stash.get(_SUBTEST_ERRORS, ())]
    item.stash[_SUBTEST_ERRORS] = []
    error = min(raised, key=lambda e: (not _is_unmeasured(e), isinstance(e, pytest.skip.Exception)), default=None)
    if error and _is_unmeasured(error) and (not call.excinfo or error is not call.excinfo.value):
        report.longrepr = printable(f"A subtest ended in ERROR: {error}")
    if error is None:
        record.end_as(Outcome.PASS)
    elif isinstance(error, pytest.skip.Exception) or (report.skipped and call.when == "setup" and _is_xfail(error)):
        record.end_as(Outcome.SKIPPED, str(error))
    elif _is_unmeasured(error):
        record.end_as(Outcome.ERROR, str(error).partition("\n")[0])
    else:
        is_failure = call.when == "call" and record.kind == "python"
        failure = Outcome.NEEDS_REVIEW if isinstance(error, NeedsReview) else Outcome.FAIL
        record.end_as(failure if is_failure else Outcome.ERROR, describe_exception(error).partition("\n")[0])


def adopt_soft_failure(record: Record, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
    """Fail a record whose report another plugin has failed. pytest-check does so, and raises nothing in the test."""
    has_failed = report.failed or (report.skipped and hasattr(report, "wasxfail"))
    is_strict_xpass = call.excinfo is None and str(report.longrepr).startswith("[XPASS(strict)]")
    if has_failed and not is_strict_xpass and record.outcome in (Outcome.PASS, Outcome.RECORDED):
        reason = shorten(str(report.longrepr or "another plugin failed the test").strip(), 300)
        for sample in record.samples:  # which of them it was is not known
            sample.turns[-1].checks.append(CheckRecord("assert", Outcome.FAIL, reason))
        record.end_as(Outcome.FAIL, f"assert: {reason}")


def note_side_failure(item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
    """Note the failure of a subtest or a teardown, which has a report of its own and no record."""
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        if call.when == "call":
            item.stash.setdefault(_SUBTEST_ERRORS, []).append(call.excinfo.value)
        if _is_unmeasured(call.excinfo.value):
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)


def raise_subtest_errors(item: pytest.Item) -> None:
    """Raise what a subtest kept to itself, because the sample that it ran in has failed too."""
    __tracebackhide__ = True
    errors, item.stash[_SUBTEST_ERRORS] = item.stash.get(_SUBTEST_ERRORS, []), []
    if errors:
        raise min(errors, key=lambda error: isinstance(error, AssertionError))


def masked(record: Record, secrets: Secrets) -> Record:
    """Return a record with the secrets in its free text masked.

    The other fields stay: a header's value may also be a word in a file's name, or the record's `kind`.
    """
    data = record.to_dict()
    text = {name: data[name] for name in _FREE_TEXT}
    safe = secrets.mask_all(text)
    return record if safe is text else Record.from_dict(data | safe)


def mask(report: pytest.TestReport, secrets: Secrets) -> None:
    """Mask the secrets in a report's texts."""
    report.sections = [(title, secrets.mask(text)) for title, text in report.sections]
    if isinstance(getattr(report, "wasxfail", None), str):  # a mark may say reason=None
        report.wasxfail = secrets.mask(report.wasxfail)
    if isinstance(report.longrepr, tuple):  # a skip
        path, line, reason = report.longrepr
        report.longrepr = (path, line, secrets.mask(reason))
    elif report.longrepr is not None:
        text = str(report.longrepr)
        if (safe := printable(secrets.mask(text))) != text:
            report.longrepr = safe


def show(
    record: Record, item: LlmItem, call: pytest.CallInfo[None], report: pytest.TestReport, folder: Path, gates: Gates
) -> None:
    """Make a report say what the record says."""
    if record.outcome is Outcome.ERROR:
        _make_error(report)
    if record.kind != "python" and record.samples:
        _describe_result(record, item, report, folder, gates)
        if record.tolerated and report.failed:
            report.outcome, report.wasxfail = "skipped", printable(f"{record.tolerated}: {record.reason}")
    elif call.excinfo and isinstance(call.excinfo.value, SetupError):
        report.longrepr = printable(record.reason)
    elif screenshots := [turn.screenshot for turn in record.turns() if turn.screenshot]:
        report.sections.append(("screenshots", "\n".join(str(folder / name) for name in screenshots)))
    if report.failed and (calls := model_calls_text(record, verbose=item.node.config.get_verbosity() > 0)):
        report.sections.append(("model calls", calls))
    if record.outcome is not Outcome.SKIPPED:
        _add_properties(record, item.node, report)


def _is_xfail(error: BaseException) -> bool:
    """Return whether an exception comes from `pytest.xfail`."""
    return isinstance(error, pytest.xfail.Exception)


def _is_unmeasured(error: BaseException) -> bool:
    """Return whether an exception means that nothing was measured."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_unmeasured, error.exceptions))
    return isinstance(error, CallError | SetupError)


def _make_error(report: pytest.TestReport) -> None:
    """Turn a report into an error, which no xfail may swallow. pytest knows one only as a failure outside the call."""
    report.outcome, report.when = "failed", "setup"
    vars(report).pop("wasxfail", None)


def _describe_result(record: Record, item: LlmItem, report: pytest.TestReport, folder: Path, gates: Gates) -> None:
    """Give a case's report its duration and its failure text."""
    # A prefetched item itself only waited.
    seconds = [usage.latency_ms / 1000 for usage in (record.usage, record.judge_usage) if usage.latency_ms]
    report.duration = sum(seconds) or report.duration
    line = record.row or record.line or 1
    if record.outcome is Outcome.RECORDED:
        report.longrepr = (str(item.node.path), line, f"recorded: {record.reason}")
    elif record.outcome is not Outcome.PASS:
        item.replace_failure_text(report, record, failure_text(record, folder, _against_baseline(record, gates)))


def _against_baseline(record: Record, gates: Gates) -> list[str]:
    """Return the lines that compare a failed case with the baseline or the control."""
    compared = gates.comparing and gates.comparing.compare(record)
    if not compared:
        return []
    was = f"; it was {compared.was}" if compared.was else ""
    lines = labelled(compared.source, compared.note or f"{compared.change}{was}")
    if compared.change in (Change.REGRESSED, Change.NOT_CONFIRMED):
        lines += (f"  {label}: {text}" for label, text in labelled_differences(record, compared, 300))
    return lines


def properties_of(record: Record, *, has_failed: bool) -> list[tuple[str, str]]:
    """Return a record's properties for JUnit."""
    usage = record.usage
    values: dict[str, object] = {"model": record.model, "outcome": record.verdict}
    if usage.calls:
        figures = {
            "latency_ms": usage.latency_ms and round(usage.latency_ms),
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cost": None if usage.cost is None else f"{usage.cost:.10f}".rstrip("0").rstrip("."),
        }
        values |= {name: "unknown" if value is None else value for name, value in figures.items()}
    # A failure's text holds these already.
    if not has_failed and record.reply is not None:
        checks = [f"{c.outcome} {c.name}: {c.reason}" for turn in record.shown_sample.turns for c in turn.checks]
        values |= {"prompt": record.prompt, "reply": record.reply, "checks": "\n".join(checks)}
        if calls := [line for turn in record.shown_sample.turns for line in trajectory(turn)]:
            values["tool_calls"] = "\n".join(calls)
    if record.review:
        values["review"] = record.review.in_words
    if loops := [turn.reprompt["summary"] for turn in record.turns() if turn.reprompt]:
        values["reprompt"] = "\n".join(loops)
    if origin := origin_of(record):
        values["origin"] = " ".join(origin)
    return [_property(name, str(value)[:_LONGEST_PROPERTY]) for name, value in values.items()]


@functools.lru_cache(maxsize=1024)
def _property(name: str, value: str) -> tuple[str, str]:
    """Return one property. pytest keeps them all to the end, so the items share those that are equal."""
    return name, printable(value)


def _add_properties(record: Record, item: pytest.Item, report: pytest.TestReport) -> None:
    """Add a record's properties to its item and its report."""
    own = properties_of(record, has_failed=report.failed)
    # JUnit takes them from the teardown report, which copies the item's. A rerun replaces the earlier ones.
    earlier = item.stash.get(_PROPERTIES, [])
    item.user_properties[:] = [*(pair for pair in item.user_properties if pair not in earlier), *own]
    item.stash[_PROPERTIES] = own
    report.user_properties = list(item.user_properties)
