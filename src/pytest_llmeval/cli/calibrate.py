"""Measure how well the judge, or a classifier, agrees with people's PASS/FAIL labels."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from ..core.errors import SetupError
from ..core.model.cases import Case, CheckSpec, Suite
from ..core.model.records import Outcome, Record, Usage
from ..core.places import Place
from ..core.text import aligned, plural, printable, quoted, shorten
from ..reports import figures
from ..running.file_context import FileContext
from ..running.jobs.suite import jobs_of
from ..running.run_context import RunContext
from ..stats.agreement import Agreement, Estimate
from ..suites.loading import load_suite
from ..suites.schema.arguments import check_specs
from ._labelled import label_column, label_of, reply_column
from ._options import CALL_FLAGS, add_flags, running


class Judged(NamedTuple):
    """One reply, with a person's label and the checks' record."""

    label: bool
    record: Record

    @property
    def verdict(self) -> bool | None:
        """Return whether the checks passed, or None if they gave no verdict."""
        return {Outcome.PASS: True, Outcome.FAIL: False}.get(self.record.outcome)

    @property
    def needs_review(self) -> bool:
        """Tell whether the judge left the reply to a person."""
        return self.record.outcome is Outcome.NEEDS_REVIEW


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("sheet", type=Path, metavar="SHEET", help="a sheet of prompts, replies and people's labels")
    parser.add_argument(
        "--llm-judge", action="append", dest="judges", metavar="NAME", help="the same as pytest's option of this name"
    )
    parser.add_argument(
        "--labels",
        metavar="COLUMN",
        help="the column with people's labels (default: Human Verdict, or the only PASS/FAIL column)",
    )
    parser.add_argument(
        "--replies", metavar="COLUMN", help="the column with the replies (default: the only Output column)"
    )
    parser.add_argument(
        "--check", metavar="YAML", help="a check to use instead of the sheet's checks, such as 'grounded: true'"
    )
    parser.add_argument(
        "--min-kappa", type=float, metavar="K", help="exit with code 1 if the agreement (Cohen's kappa) is below K"
    )
    add_flags(parser, *CALL_FLAGS)


def run(args: argparse.Namespace) -> int:
    """Judge the labelled replies, print the agreement, and return the exit code."""
    if args.min_kappa is not None and not 0 < args.min_kappa <= 1:
        raise SetupError("--min-kappa must be above 0 and at most 1. A kappa of 0 is no better than guessing.")
    if args.sheet.suffix.lower() in (".yaml", ".yml", ".jsonl"):
        raise SetupError(f"{args.sheet} is not a sheet. Put the prompts, replies and labels in a .csv or .xlsx file.")
    with running(args) as run_context:

        def say(*lines: str) -> None:
            print(printable(run_context.secrets.mask("\n".join(lines))), flush=True)

        suite = load_suite(args.sheet.absolute(), run_context.configs)
        replies = reply_column(suite, args.replies)
        labels = label_column(suite, args.labels, replies)
        for warning in suite.warnings:
            if f"`{labels}`" not in warning:  # the reader mistakes the labels for an expectation that nothing checks
                run_context.dispatcher.notify(warning)
        given = _given_checks(args.check, run_context) if args.check else None
        suite = dataclasses.replace(
            suite, cases=[_for_judging(case, given, labels, run_context) for case in suite.cases]
        )
        say(*_plan(suite, replies, labels))
        rows = _judged(suite, replies, labels, run_context)
        agreement = Agreement.of((row.label, row.verdict) for row in rows if row.verdict is not None)
        problems = list(_problems(rows, agreement, args.min_kappa))
        left = sum(row.needs_review for row in rows)
        note = [f"Left for review, and not counted above: {left:,} of {len(rows):,}."] if left else []
        say(*_listings(rows), "", *_figures(agreement), *note, *_spending(rows, run_context), *problems)
    return 1 if problems else 0


def _given_checks(text: str, run_context: RunContext) -> list[CheckSpec]:
    """Read the checks that --check gives."""
    try:
        specs = check_specs(yaml.safe_load(text), run_context.configs.schema)
    except (yaml.YAMLError, SetupError) as error:
        raise SetupError(
            f"--check: {shorten(str(error), 300)} Write the check as you would under `expect:` in a suite."
        ) from None
    # Its relative paths start in the working directory, and its errors name the flag.
    return [dataclasses.replace(spec, place=Place(Path.cwd() / "--check")) for spec in specs]


def _for_judging(case: Case, given: Sequence[CheckSpec] | None, labels: str, run_context: RunContext) -> Case:
    """Return the case with one sample, and only the checks that a model decides.

    A row with no label stays, since it may be part of a conversation.
    """

    def is_measured(spec: CheckSpec) -> bool:
        inner, _ = spec.innermost()
        is_the_label = inner.value == case.vars.get(labels)  # under a header such as `Expected`
        return (run_context.registry.checks[inner.name].asks_judge or inner.name == "classifier") and not is_the_label

    checks = () if label_of(case, labels) is None else given or filter(is_measured, case.turns[-1].checks)
    turn = dataclasses.replace(case.turns[-1], images=(), attachments=(), checks=tuple(checks))
    skip = None if turn.checks else case.skip
    return dataclasses.replace(case, turns=(turn,), repeat=1, min_pass=None, reprompt=None, modes={}, skip=skip)


def _plan(suite: Suite, replies: str, labels: str) -> Iterator[str]:
    """Say what will be measured, and which rows are left out."""
    labelled = [case for case in suite.cases if label_of(case, labels) is not None]
    names = dict.fromkeys(spec.name for case in labelled for spec in case.turns[0].checks)
    if not labelled:
        raise SetupError(f"{Place(suite.path)}: no row has a label under `{labels}`. Write PASS or FAIL there.")
    if not names:
        raise SetupError(
            f"{Place(suite.path)}: no labelled row has a check that a judge or a classifier decides. "
            "Add an `Expected Behaviour` column, or pass one check for all rows, such as --check 'grounded: true'."
        )
    yield (
        f"{Place(suite.path)}: checking `{replies}` with {', '.join(names)}, and comparing with the labels in "
        f"`{labels}`"
    )
    unchecked = sum(not case.turns[0].checks for case in labelled)
    for count, lack in ((len(suite.cases) - len(labelled), "label"), (unchecked, "check that a model decides")):
        if count:
            yield f"Left out: {plural(count, 'row')} with no {lack}."


def _judged(suite: Suite, replies: str, labels: str, run_context: RunContext) -> list[Judged]:
    """Run the checks on each labelled reply."""
    if suite.settings.judge_controls is None:  # a weak judge is worth measuring too
        suite = dataclasses.replace(suite, settings=dataclasses.replace(suite.settings, judge_controls="warn"))
    setup = FileContext.of_suite(run_context, suite)
    checks_answers = any(spec.name == "answer" for case in suite.cases for spec in case.turns[0].checks)
    if setup.check_setup.by_person or (checks_answers and not setup.check_setup.has_judge):
        raise SetupError("there is no judge to measure. Pass --llm-judge NAME, or set `judge:` in llmeval.yaml.")
    (column,) = setup.targets([f"sheet=column:{replies}"])
    jobs = [job for job in jobs_of(suite, setup) if job.case.turns[0].checks]
    started = [(job.case, run_context.loop.start(job.run(column, 0))) for job in jobs]
    return [Judged(bool(label_of(case, labels)), run_context.loop.wait(future)) for case, future in started]


def _listings(rows: Sequence[Judged]) -> Iterator[str]:
    """List the replies with no verdict, and those where the judge and people disagree."""
    for title, listed in (
        ("No verdict", [row for row in rows if row.verdict is None and not row.needs_review]),
        ("Left for review", [row for row in rows if row.needs_review]),
        (
            "False fails (people passed these replies, and the judge failed them)",
            [row for row in rows if row.label and row.verdict is False],
        ),
        (
            "False passes (people failed these replies, and the judge passed them)",
            [row for row in rows if not row.label and row.verdict],
        ),
    ):
        if listed:
            yield f"\n{title} ({len(listed):,}):"
        for record in (row.record for row in listed):
            reasons = record.reason or "; ".join(f"{c.name}: {c.reason}" for t in record.turns() for c in t.checks)
            sheet = f"sheet {record.sheet!r}, " if record.sheet else ""
            yield f"  {sheet}row {record.row}: {quoted([record.reply or ''])}\n    {shorten(reasons, 400)}"


def _figures(agreement: Agreement) -> list[str]:
    """Return the table of agreement figures."""

    def line(name: str, estimate: Estimate | None, form: str, count: str) -> list[str]:
        if estimate is None:
            return [name, figures.UNKNOWN, "", count]
        return [name, format(estimate.value, form), f"{estimate.low:{form}} to {estimate.high:{form}}", count]

    a = agreement
    return aligned(
        [
            ["", "measured", "95% interval", "replies"],
            line("agreement", a.rate, ".1%", f"{a.both_pass + a.both_fail:,} of {a.total:,}"),
            line("Cohen's kappa", a.kappa, ".2f", f"{a.total:,}"),
            line("false-pass rate", a.false_pass_rate, ".1%", f"{a.false_passes:,} of {a.labelled_fail:,}"),
            line("false-fail rate", a.false_fail_rate, ".1%", f"{a.false_fails:,} of {a.labelled_pass:,}"),
        ]
    )


def _spending(rows: Sequence[Judged], run_context: RunContext) -> Iterator[str]:
    """Say what the judging cost."""
    usage = Usage.total([*(row.record.judge_usage for row in rows), run_context.claim_judge_usage()])
    if usage.calls:
        yield f"Judging: {plural(usage.calls, 'call')}, {usage.reused:,} from the cache; cost {figures.cost(usage)}."


def _problems(rows: Sequence[Judged], agreement: Agreement, min_kappa: float | None) -> Iterator[str]:
    """Give the reasons why the command fails."""
    if unjudged := sum(row.verdict is None and not row.needs_review for row in rows):
        yield (
            f"FAILED: {unjudged:,} of {plural(len(rows), 'reply', 'replies')} got no verdict and could not be counted."
        )
    elif not agreement.total:
        yield "FAILED: the judge left every reply for review, so nothing was measured."
    if min_kappa is None:
        return
    if agreement.kappa is None:
        yield (
            "FAILED: --min-kappa needs verdicts on both kinds of reply: some that people passed, and some that "
            "people failed."
        )
    elif agreement.kappa.value < min_kappa:
        yield f"FAILED: kappa is {agreement.kappa.value:.3f}, below --min-kappa {min_kappa:g}."
