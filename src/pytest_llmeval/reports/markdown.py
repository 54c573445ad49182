"""summary.md, for a pull request's comment or a CI job's summary."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.files import write_atomically
from ..core.model.records import Outcome, Record, TurnRecord
from ..core.text import plural, printable, shorten
from ..results.baseline.changes import excerpts
from ..results.run import Change, GateResult, RunResults
from ..results.storage.resuming import passed_after_retest
from . import breakdown, figures, findings, scores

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
    write_atomically(path, ("\n\n".join(filter(None, _blocks(run))) + "\n").encode())
    return [path]


def _blocks(run: RunResults) -> Iterator[str]:
    """Yield the blocks of the summary in order. An empty one is left out by the caller."""
    banner, gates = findings.banner(run), sorted(run.gates, key=lambda gate: gate.passed)
    yield f"## {_SIGNS[banner.tone]} LLM tests: {banner.title.lower()}"
    yield banner.sentence and f"**Verdict:** {_prose(banner.sentence)}"
    yield _some((f"> ⚠️ **Warning:** {_prose(text)}" for text in run.warnings), len(run.warnings), "\n\n")
    yield _some(map(_gate, gates), len(gates), share=_LARGE_SHARE)
    if others := run.other_failures:
        yield f"### Failures outside the cases ({len(others):,})"
        yield _some((f"- {_code(other.nodeid)}: {_code(other.reason, 300)}" for other in others), len(others))
    regressed, unconfirmed = run.with_change(Change.REGRESSED), run.with_change(Change.NOT_CONFIRMED)
    if suspected := [*regressed, *unconfirmed]:
        more = f", of which {len(unconfirmed):,} not confirmed" if unconfirmed else ""
        yield f"### Regressions ({len(suspected):,}{more})"
        yield _descriptions(run, suspected)
    edits = [f"- {_name(r)}: {_prose(run.compared[r.nodeid].note)}" for r in run.with_change(Change.EDITED)]
    edits += (f"- {_code(name)}: removed" for name in run.removed)
    if edits:  # not folded, so that a reviewer sees a test being weakened
        yield f"### Edited or removed tests ({len(edits):,})"
        yield _some(edits, len(edits))
    yield "### Models"
    yield _model_table(run)
    yield figures.reuse(run)
    remarks = [*scores.ranking_in_words(run), *findings.pass_all_in_words(run)]
    yield _some(map(_prose, remarks), len(remarks), "\n\n")
    yield _check_score_table(run)
    yield _score_table(run)
    if causes := [(group.name, len(group.records)) for group in breakdown.by_cause(run.records)]:
        yield f"### Errors ({sum(count for _, count in causes):,})"
        yield _some((f"- {plural(count, 'result')}: {_code(cause, 300)}" for cause, count in causes), len(causes))
    told = {record.nodeid for record in suspected}
    failed = [r for r in run.records if r.outcome is Outcome.FAIL and r.nodeid not in told]
    failed.sort(key=lambda record: (not record.is_red, not record.critical))
    yield _folded("Other failures" if suspected else "Failures", len(failed), _descriptions(run, failed))
    if waiting := findings.needing_review(run):
        advice = _prose(findings.how_to_decide(run))
        yield _folded("Needs review", len(waiting), f"{advice}\n\n{_descriptions(run, waiting, _LARGE_SHARE // 3)}")
    changed = run.changed_replies
    entries = (f"- {_name(one.record)}: {_code(one.in_words, 200)}" for one in changed)
    yield _folded(findings.CHANGED_REPLIES, len(changed), _some(entries, len(changed), share=_SMALL_SHARE // 2))
    unstable = run.unstable
    entries = (f"- {_name(record)}: {record.passes} of {len(record.samples)} passed" for record in unstable)
    yield _folded("Unstable", len(unstable), _some(entries, len(unstable)))
    lucky = passed_after_retest(run.records)
    entries = (f"- {_name(record)}: {record.verdict}" for record in lucky)
    yield _folded("Passed after a retest", len(lucky), _some(entries, len(lucky), share=_SMALL_SHARE // 2))
    for title, reviewed in findings.reviews(run).items():
        entries = (f"- {_name(record)}: {_code(words, 400)}" for record, words in reviewed)
        yield _folded(title, len(reviewed), _some(entries, len(reviewed)))
    for change in (Change.CONTROL_FAILS, Change.WORSE, Change.FLAKY, Change.FIXED):
        records = run.with_change(change)
        entries = (f"- {_name(record)}. {_prose(run.compared[record.nodeid].note)}".rstrip() for record in records)
        yield _folded(change.capitalize(), len(records), _some(entries, len(records), share=_SMALL_SHARE // 2))
    statistics = [f"- {_code(gate.name)}: {_prose(gate.figures)}" for gate in gates if gate.figures]
    yield _folded("Statistics", len(statistics), _some(statistics, len(statistics), share=_SMALL_SHARE // 2))
    yield "Every reply is in `report.html`."


def _gate(gate: GateResult) -> str:
    """Return a gate's verdict as a list item."""
    state = ("passed" if gate.passed else "failed") + (" (partial)" if gate.partial else "")
    main, *rest = gate.lines or [""]
    notes = (f"  - {_prose(line)}" for line in rest)
    return f"- Gate {_code(gate.name)} **{state}**. {_prose(main)}\n{_some(notes, len(rest))}".rstrip()


def _model_table(run: RunResults) -> str:
    """Return the table of outcomes and usage by model."""
    reprompted = Counter(record.model for record in findings.reprompted(run))
    outcomes, rows = figures.counted_outcomes(run), []
    for model, tally in run.by_model.items():
        counts = [f"{tally.outcomes[o]:,}" for o in outcomes]
        if later := reprompted[model]:
            counts[0] += f" ({tally.outcomes[Outcome.PASS] - later:,} first try, {later:,} reprompted)"
        rate = findings.pass_rate(tally)
        words = [findings.percent(rate[0]), findings.span(*rate[1:])] if rate else ["-", "-"]
        name = _code(model) if model else findings.NO_MODEL
        rows.append([name, *words, *counts, figures.latency(tally.usage), figures.cost(tally.usage)])
    for name, usage in run.helper_usage.items():
        rows.append([name, *[""] * (2 + len(outcomes)), figures.latency(usage), figures.cost(usage)])
    counted = [outcome.in_words.capitalize() for outcome in outcomes]
    header = ["Model", "Pass rate", "95% interval", *counted, "Mean latency", "Cost"]
    return _table(header, rows, names=1)


def _check_score_table(run: RunResults) -> str:
    """Return the table of each check's mean score."""
    header, *rows = scores.score_table(run) or [[]]
    inert = [[_code(check), _code(model), *rest] for check, model, *rest in rows]
    return _table([name.capitalize() for name in header], inert, names=2)


def _score_table(run: RunResults) -> str:
    """Return the table of classification scores."""
    rows = []
    for name, model, given, _ in findings.scores(run):
        accuracy = [findings.percent(given["accuracy"]), findings.span(*given["interval"])]
        correct = f"{given['correct']:,} of {given['total']:,}"
        macro_f1 = "-" if given["macro_f1"] is None else f"{given['macro_f1']:.2f}"
        rows.append([_code(name), _code(model), *accuracy, correct, macro_f1])
    return _table(["Classification", "Model", "Accuracy", "95% interval", "Correct", "Macro F1"], rows, names=2)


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
    was = f", was {_prose(compared.was)}" if compared and compared.was else ""
    turns = record.shown_sample.turns
    turn = turns[compared.turn if compared else -1] if turns else TurnRecord(prompt="")
    before, reply = None, turn.reply
    old = compared.old_reply if compared else None
    if record.review and record.review.replies and turns and turn is turns[-1]:
        old = record.review.replies[-1]
    if old and old != reply:
        before, reply = excerpts(old, reply or "", 300)
    parts = {"prompt": turn.prompt, "before": before, "reply": reply, "why": record.reason}
    if compared and compared.note:
        parts["change"] = compared.note
    # One labelled line each: no text starts a line, so none can close the fence.
    lines = [f"{label + ':':<8}{_line(text, 300)}" for label, text in parts.items() if text is not None]
    critical = ", critical" if record.critical else ""
    return "\n".join((f"**{record.verdict}**{critical}{was}: {_name(record)}", "```text", *lines, "```"))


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
