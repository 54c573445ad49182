"""summary.md, for a pull request's comment or a CI job's summary."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.excerpts import excerpts
from ..core.files import write_atomically
from ..core.model.records import Outcome, Record, TurnRecord
from ..core.text import plural, printable, shorten
from ..results.baseline.changes import title_of
from ..results.baseline.differences import labelled_differences
from ..results.run import Change, GateResult, RunResults
from ..results.storage.results_file import FILE_NAME
from ..results.storage.resuming import passed_after_retest
from . import breakdown, figures, findings, first_screen, scores
from .first_screen import Standing

# Each list gets a share of bytes, and at most `_LISTED` entries. All shares together stay well under the
# 65,536 characters of a GitHub comment, so no cut ever falls inside a fence or a table.
_SMALL_SHARE, _LARGE_SHARE = 3_000, 12_000
_LISTED = 20
_SIGNS = {"pass": "✅", "fail": "❌", "neutral": "⚪"}
# What neither Markdown nor a forge acts on: no mention, reference, link, emoji code, formula or command.
_PLAIN_WORD = re.compile(
    r"""(?!.*(www\.|gh-\d))[("']*[+-]?[^\W_]([^\W_]|[-–.,'])*%?[)"'.,;:?!…]*|[=≤≥]|pass\^\d+""", re.I
)
_WORD = re.compile(r"`([^`]+)`([.,;:]?)(?!\S)|\S+")


def write_markdown(run: RunResults, folder: Path) -> list[Path]:
    """Write summary.md into the folder."""
    path = folder / "summary.md"
    write_atomically(path, ("\n\n".join(filter(None, _blocks(run, folder))) + "\n").encode())
    return [path]


def _blocks(run: RunResults, folder: Path) -> Iterator[str]:
    """Yield the blocks of the summary in order. An empty one is left out by the caller."""
    verdict, gates = first_screen.verdict(run), sorted(run.gates, key=lambda gate: gate.passed)
    yield f"## {_SIGNS[verdict.tone]} LLM tests: {verdict.title.lower()}"
    yield _prose(verdict.sentence)
    yield f"**{first_screen.counts_line(run)}**"
    yield _some(map(_gate, gates), len(gates), share=_LARGE_SHARE)
    yield _some((f"> ⚠️ **Warning:** {_prose(text)}" for text in run.warnings), len(run.warnings), "\n\n")
    yield from (f"**Next:** {_prose(step)}" for step in first_screen.next_steps(run, [folder / FILE_NAME]))
    if others := run.other_failures:
        yield f"### Failures outside the cases ({len(others):,})"
        yield _some((f"- {_code(other.nodeid)}: {_code(other.reason, 300)}" for other in others), len(others))
    standings = {record.nodeid: first_screen.standing_of(record, run) for record in run.records}
    for standing in (Standing.NEWLY_FAILING, Standing.FAILED):
        if failed := sorted((r for r in run.records if standings[r.nodeid] is standing), key=_most_urgent_first):
            yield f"### {standing.capitalize()} ({len(failed):,})"
            yield _descriptions(run, failed, _LARGE_SHARE if standing is Standing.NEWLY_FAILING else 2 * _SMALL_SHARE)
    edits = [f"- {_name(r)}: {_prose(run.compared[r.nodeid].note)}" for r in run.with_change(Change.EDITED)]
    edits += (f"- {_code(name)}: removed" for name in run.removed)
    if edits:  # not folded, so that a reviewer sees a test being weakened
        yield f"### Edited or removed tests ({len(edits):,})"
        yield _some(edits, len(edits))
    yield "### Models"
    yield _model_table(run)
    yield figures.reuse(run)
    remarks = list(scores.ranking_in_words(run))
    yield _some(map(_prose, remarks), len(remarks), "\n\n")
    yield _check_score_table(run)
    yield _score_table(run)
    if causes := [(group.name, len(group.records)) for group in breakdown.by_cause(run.records)]:
        yield f"### Errors ({sum(count for _, count in causes):,})"
        yield _some((f"- {plural(count, 'result')}: {_code(cause, 300)}" for cause, count in causes), len(causes))
    known = [record for record in run.records if standings[record.nodeid] is Standing.KNOWN_FAILURE]
    yield _folded("Known failures", len(known), _descriptions(run, known, _SMALL_SHARE))
    waiting = findings.needing_review(run)
    yield _folded("Needs review", len(waiting), _descriptions(run, waiting, _LARGE_SHARE // 3))
    changed = run.changed_replies
    entries = (f"- {_name(one.record)}: {_code(one.in_words, 200)}" for one in changed)
    yield _folded(findings.CHANGED_REPLIES, len(changed), _some(entries, len(changed), share=_SMALL_SHARE // 2))
    unstable = run.unstable
    entries = (f"- {_name(record)}: {record.passes} of {len(record.samples)} passed" for record in unstable)
    yield _folded(findings.UNSTABLE, len(unstable), _some(entries, len(unstable)))
    lucky = passed_after_retest(run.records)
    entries = (f"- {_name(record)}: {record.verdict}" for record in lucky)
    yield _folded("Passed after a retest", len(lucky), _some(entries, len(lucky), share=_SMALL_SHARE // 2))
    for title, reviewed in findings.reviews(run).items():
        entries = (f"- {_name(record)}: {_code(words, 400)}" for record, words in reviewed)
        yield _folded(title, len(reviewed), _some(entries, len(reviewed)))
    for change in (Change.CONTROL_FAILS, Change.WORSE, Change.FLAKY, Change.FIXED):
        records = run.with_change(change)
        entries = (f"- {_name(record)}. {_prose(run.compared[record.nodeid].note)}".rstrip() for record in records)
        yield _folded(title_of(change), len(records), _some(entries, len(records), share=_SMALL_SHARE // 2))
    notes = first_screen.gate_notes(run)
    yield _folded("Notes on the gates", len(notes), _some((f"- {_prose(note)}" for note in notes), len(notes)))
    statistics = [f"- {_code(gate.name)}: {_prose(gate.figures)}" for gate in gates if gate.figures]
    statistics += (f"- {_prose(line)}" for line in scores.statistics_in_words(run))
    statistics += _intervals(run)
    yield _folded("Statistics", len(statistics), _some(statistics, len(statistics)))
    yield "Every reply is in `report.html`."


def _most_urgent_first(record: Record) -> tuple[bool, bool]:
    """Return a sort key that puts first the failures that fail the run, and among those the critical ones."""
    return not record.is_red, not record.critical


def _gate(gate: GateResult) -> str:
    """Return a gate's verdict as a list item."""
    main, *rest = first_screen.gate_lines(gate) or [""]
    notes = _some((f"  - {_prose(line)}" for line in rest), len(rest))
    return f"- Gate {_code(gate.name)} **{first_screen.gate_state(gate).lower()}**. {_prose(main)}\n{notes}".rstrip()


def _intervals(run: RunResults) -> Iterator[str]:
    """Yield a list item for the 95% interval of each pass rate, accuracy and mean score."""
    for model, tally in run.by_model.items():
        if rate := findings.pass_rate(tally):
            yield f"- The pass rate of {_code(model or findings.NO_MODEL)}: 95% interval {findings.span(*rate[1:])}."
    for name, model, given, _ in findings.scores(run):
        yield f"- The accuracy of {_code(model)} on {_code(name)}: 95% interval {findings.span(*given['interval'])}."
    for check, model, _, _, interval, *change in scores.score_table(run)[1:]:
        of_change = f", and {change[1]} for its change" if change and change[1] != "-" else ""
        if interval != "-":
            yield f"- The score of {_code(check)} on {_code(model)}: 95% interval {interval}{of_change}."


def _model_table(run: RunResults) -> str:
    """Return the table of outcomes and usage by model."""
    reprompted = Counter(record.model for record in findings.reprompted(run))
    standings, rows = first_screen.standings_in(run), []
    for model, tally in run.by_model.items():
        counted = first_screen.counts(run, (record for record in run.records if record.model == model))
        counts = [f"{counted[standing]:,}" for standing in standings]
        if later := reprompted[model]:
            counts[0] += f" ({tally.outcomes[Outcome.PASS] - later:,} first try, {later:,} reprompted)"
        rate = "-" if tally.pass_rate is None else findings.percent(tally.pass_rate)
        name = _code(model) if model else findings.NO_MODEL
        rows.append([name, rate, *counts, figures.latency(tally.usage), figures.cost(tally.usage)])
    for name, usage in run.helper_usage.items():
        rows.append([name, *[""] * (1 + len(standings)), figures.latency(usage), figures.cost(usage)])
    header = ["Model", "Pass rate", *(standing.capitalize() for standing in standings), "Mean latency", "Cost"]
    return _table(header, rows, names=1)


def _check_score_table(run: RunResults) -> str:
    """Return the table of each check's mean score."""
    header, *rows = scores.score_table(run, with_intervals=False) or [[]]
    inert = [[_code(check), _code(model), *rest] for check, model, *rest in rows]
    return _table([name.capitalize() for name in header], inert, names=2)


def _score_table(run: RunResults) -> str:
    """Return the table of classification scores."""
    rows = []
    for name, model, given, _ in findings.scores(run):
        correct = f"{given['correct']:,} of {given['total']:,}"
        macro_f1 = "-" if given["macro_f1"] is None else f"{given['macro_f1']:.2f}"
        rows.append([_code(name), _code(model), findings.percent(given["accuracy"]), correct, macro_f1])
    return _table(["Classification", "Model", "Accuracy", "Correct", "Macro F1"], rows, names=2)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], names: int) -> str:
    """Format a table whose first `names` columns are aligned left."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    if not rows:
        return ""
    rule = ["---"] * names + ["--:"] * (len(header) - names)
    return "\n".join((line(header), line(rule), _some(map(line, rows), len(rows))))


def _descriptions(run: RunResults, records: Sequence[Record], share: int = _LARGE_SHARE) -> str:
    """Describe as many of the records as fit."""
    return _some((_description(run, record) for record in records), len(records), "\n\n", share)


def _description(run: RunResults, record: Record) -> str:
    """Describe one record: its verdict, prompt, reply and reason."""
    compared = run.compared.get(record.nodeid)
    was = ""
    if compared and compared.was:
        was = f", {'on the control' if compared.is_control else 'was'} {_prose(compared.was)}"
    if compared and compared.was and not compared.is_known_failure:
        parts = list(labelled_differences(record, compared, 300))
    else:
        parts = list(_failing_turn(record))
    if compared and compared.note:
        parts.append(("change", compared.note))
    # One labelled line each: no text starts a line, so none can close the fence.
    lines = [f"{label + ':':<7} {_line(text, 300)}" for label, text in parts]
    critical = ", critical" if record.critical else ""
    return "\n".join((f"**{record.verdict}**{critical}{was}: {_name(record)}", "```text", *lines, "```"))


def _failing_turn(record: Record) -> Iterator[tuple[str, str]]:
    """Yield the prompt and reply of the first turn that did not pass, and the reason, each with its label."""
    turns = record.shown_sample.turns or [TurnRecord(prompt="")]
    turn = next((turn for turn in turns if turn.outcome is record.outcome), turns[-1])
    yield "prompt", turn.prompt
    reply = turn.reply
    if record.review and record.review.replies and turn is turns[-1] and record.review.replies[-1] != reply:
        before, reply = excerpts(record.review.replies[-1], reply or "", 300)
        yield "before", before
    if reply is not None:
        yield "reply", reply
    yield "why", record.reason


def _some(entries: Iterable[str], total: int, separator: str = "\n", share: int = _SMALL_SHARE) -> str:
    """Join the entries that fit into `share` bytes, and say how many were left out."""
    kept = []
    for entry in itertools.islice(entries, _LISTED):
        if (share := share - len((entry + separator).encode())) < 0:
            break
        kept.append(entry)
    rest = f"\n\n…and {total - len(kept):,} more in `report.html`." if total > len(kept) else ""
    return separator.join(kept) + rest


def _folded(title: str, count: int, body: str) -> str:
    """Wrap a list in a collapsed section, or return "" if the list is empty."""
    return f"<details><summary>{title} ({count:,})</summary>\n\n{body}\n\n</details>" if count else ""


def _name(record: Record) -> str:
    """Name a record by its case, model and place."""
    on = f" on {_code(record.model)}" if record.model else ""
    return f"{_code(record.case_id or record.nodeid)}{on}, {_code(record.place)}"


def _line(text: str, limit: int) -> str:
    """Shorten a text to one printable line."""
    return printable(shorten(text, limit))


def _code(text: str, limit: int = 120) -> str:
    """Put a text into a code span, the one place where GitHub and GitLab make no link and notify nobody."""
    line = _line(text, limit) or " "
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _prose(text: str) -> str:
    """Escape one of our sentences. It may quote names and providers' messages, so odd words go into code spans."""

    def inert(word: re.Match[str]) -> str:
        if word[1]:
            return _code(word[1], 600) + word[2]
        opens_a_list = word.start() == 0 and re.fullmatch(r"\d+[.)]", word[0])
        return word[0] if _PLAIN_WORD.fullmatch(word[0]) and not opens_a_list else _code(word[0], 600)

    return _WORD.sub(inert, _line(text, 600))
