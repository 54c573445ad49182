"""What every report says first: the verdict, one set of counts that add up, and what to do next."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.model.records import Outcome, Record
from ..core.places import as_argument, shown_path
from ..core.text import plural
from ..results.run import Change, GateResult, RunResults
from ..results.storage.results_file import FILE_NAME
from ..tables.layout import HUMAN_VERDICT, RESULT
from .sheets.source import sheet_suites


class Standing(enum.StrEnum):
    """The group in which a result is counted. Each result is in exactly one."""

    PASSED = "passed"
    FAILED = "failed"  # with nothing earlier to compare it with, or it must pass
    NEWLY_FAILING = "newly failing"
    KNOWN_FAILURE = "known failures"
    FLAKY = "failed by chance"
    NEEDS_REVIEW = "need review"
    ERROR = "errors"
    RECORDED = "not checked"
    SKIPPED = "skipped"

    def words_for(self, count: int) -> str:
        """Return the words that follow this count."""
        return _SINGULAR.get(self, self.value) if count == 1 else self.value


_SINGULAR = {Standing.KNOWN_FAILURE: "known failure", Standing.NEEDS_REVIEW: "needs review", Standing.ERROR: "error"}


class Verdict(NamedTuple):
    """The verdict on a run, with the sentences that explain it."""

    title: str
    tone: Literal["pass", "fail", "neutral"]
    sentence: str


def verdict(run: RunResults) -> Verdict:
    """Return the run's verdict. Only a run in which something passed is called passed."""
    if run.interrupted:
        return Verdict("Interrupted", "fail", run.headline)
    if not (run.tally.judged or run.tally.outcomes[Outcome.ERROR] or run.other_failures):
        return Verdict("Nothing was judged", "neutral" if run.passed else "fail", run.headline)
    if not run.passed:
        return Verdict("Failed", "fail", run.headline)
    if not run.tally.outcomes[Outcome.PASS]:
        return Verdict("No case passed", "neutral", run.headline)
    return Verdict("Passed", "pass", run.headline)


def verdict_line(run: RunResults) -> str:
    """Return the run's verdict as one line of text."""
    title, _, sentence = verdict(run)
    title = title if " " in title else title.upper()
    return f"{title}: {sentence}" if sentence else f"{title}."


def standing_of(record: Record, run: RunResults) -> Standing:
    """Return the group in which a result is counted."""
    compared = run.compared.get(record.nodeid)
    if compared and compared.change in (Change.REGRESSED, Change.NOT_CONFIRMED) and record.xfail is None:
        return Standing.NEWLY_FAILING  # also one that lost its checks, or that passed with a forbidden call
    if record.outcome is not Outcome.FAIL:
        return Standing.PASSED if record.outcome is Outcome.PASS else Standing[record.outcome.name]
    if record.xfail is not None:
        return Standing.KNOWN_FAILURE
    if compared is None or (compared.is_known_failure and record.is_red):
        return Standing.FAILED
    if compared.is_known_failure:
        return Standing.KNOWN_FAILURE
    return Standing.FLAKY if compared.change is Change.FLAKY else Standing.NEWLY_FAILING


def counts(run: RunResults, records: Iterable[Record] | None = None) -> Counter[Standing]:
    """Count the run's results, or some of them, by their standing."""
    return Counter(standing_of(record, run) for record in (run.records if records is None else records))


def standings_in(run: RunResults) -> list[Standing]:
    """Return the standings that get a column in a table: PASSED, and each other that a result has."""
    counted = counts(run)
    return [standing for standing in Standing if counted[standing] or standing is Standing.PASSED]


def total_in_words(run: RunResults) -> str:
    """Say how many results there are. With one model, each case has one."""
    models = len(run.by_model.keys() - {""})
    return f"{len(run.records):,} results on {models:,} models" if models > 1 else plural(len(run.records), "case")


def counts_line(run: RunResults) -> str:
    """Return the counts as one sentence."""
    counted = counts(run)
    parts = [f"{counted[one]:,} {one.words_for(counted[one])}" for one in Standing if counted[one]]
    return f"{total_in_words(run)}: {', '.join(parts)}." if parts else "No case ran."


def gate_state(gate: GateResult) -> str:
    """Say whether a gate passed, and whether it saw only some of the cases."""
    return ("passed" if gate.passed else "FAILED") + (" (not all cases ran)" if gate.partial else "")


def gate_lines(gate: GateResult) -> Sequence[str]:
    """Return what the first screen says of a gate. One that passed takes one line."""
    return gate.lines[:1] if gate.passed else gate.lines


def gate_notes(run: RunResults) -> list[str]:
    """Return the lines of the gates that the first screen leaves out."""
    return [line for gate in run.gates for line in (*gate.lines[len(gate_lines(gate)) :], *gate.notes)]


def next_steps(run: RunResults, files: Sequence[Path] = (), *, in_report: bool = False) -> Iterator[str]:
    """Yield what to do next, the most urgent first.

    `files` are those that the run wrote, so that the steps can name them. Set `in_report` inside report.html.
    """
    paths = {path.name: path for path in files}
    folder = as_argument(paths[FILE_NAME].parent) if FILE_NAME in paths else "RUN_FOLDER"
    where = "" if in_report else f", in `{shown_path(paths.get('report.html', Path('report.html')))}`"
    counted = counts(run)
    has_regressions = counted[Standing.NEWLY_FAILING] > len(run.with_change(Change.CONTROL_FAILS))
    if run.other_failures:
        yield "Fix the failures outside the cases. pytest's own output has their details."
    if counted[Standing.ERROR]:
        yield f"Fix the cause of the errors. Then add `--llm-resume {folder}`, to ask only those cases again."
    if has_regressions:
        yield f"Read what changed in the newly failing cases{where}. Then fix the bot, or the check if that is wrong."
    elif counted[Standing.FAILED] and not run.passed:
        yield f"Read the replies that failed{where}. Then fix the bot, or the check if that is wrong."
    elif not all(gate.passed for gate in run.gates) and not run.interrupted and counted[Standing.FLAKY]:
        yield f"Read the replies that failed{where}. Each could be chance, but together they are too many."
    if counted[Standing.NEEDS_REVIEW]:
        yield how_to_decide(run, files)
    if baseline := run.flags.get("baseline"):
        accept = f"`llmeval accept {folder} --llm-baseline {as_argument(Path(baseline))}`"
        if has_regressions and not counted[Standing.ERROR]:
            yield f"If the change is intended, put it into the baseline with {accept}."
        elif run.passed and run.with_change(Change.FIXED) and not run.flags.get("save_baseline"):
            yield f"Some known failures pass now. To be told if they fail again, run {accept}."
    elif (saved := run.flags.get("save_baseline")) and saved in files:
        flags = f"{'--llm-confirm ' if run.flags.get('confirm') else ''}--llm-baseline {as_argument(saved)}"
        yield f"The baseline is saved. To fail only on what gets worse from now on, run pytest with `{flags}`."


def how_to_decide(run: RunResults, files: Sequence[Path] = ()) -> str:
    """Say how to decide the results that need review. `files` are those that the run wrote, if they are known."""
    suites = [s for s in sheet_suites(run.records) if any(r.outcome is Outcome.NEEDS_REVIEW for r in s.records)]
    if not suites:
        return "To decide the cases that need review, name a language model as the judge: `--llm-judge MODEL`."
    sheet = "RESULTS_SHEET"
    if len(suites) == 1 and (folder := next((path.parent for path in files if path.name == FILE_NAME), None)):
        usual = folder / suites[0].results  # the file has a number in its name if this one was locked
        sheet = as_argument(next((path for path in files if path.with_suffix("").stem == usual.stem), usual))
    return (
        f"To decide the cases that need review, open the results sheet and filter `{RESULT}` by NEEDS REVIEW. Put "
        f"PASS or FAIL under `{HUMAN_VERDICT}`, save, and run `llmeval review {sheet}`."
    )
