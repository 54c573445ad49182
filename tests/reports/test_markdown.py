"""summary.md, as a Markdown parser reads it."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_llmeval.core.model.records import Sample
from pytest_llmeval.reports.markdown import write_markdown
from pytest_llmeval.results.run import Change, Compared, GateResult
from tests.support.reported import classification, record, reprompted, run_of, turn
from tests.support.scripted import Raw

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@someone", "#12", "GH-12", "www.example.test", "http://127.0.0.1/", "[a](b)", "![a](b)", ":smile:", "$x$"),
    *("<img src=x>", "</details>", "<!--", "&amp;", "**", "_", "~~", "`", "```", "|", "\\", "\\|", "# ", "/close"),
    *("\n", "\r", "\n\n", " ", "    ", "\0", "\ud800", "word", "1. ", "- ", "---", "="),
]


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    return lambda run: write_markdown(run, folder)[0].read_text(encoding="utf-8")


def run_full_of(text, size=1):
    records, compared = [], {}
    for n in range(size):
        name, samples = f"{n}{text}", [Sample([turn(text, outcome, text)]) for outcome in ("PASS", "FAIL")]
        fields = {"model": name, "suite": text, "reason": name, "samples": samples, "warnings": [name]}
        kinds = {"regressed": "FAIL", "still failing": "FAIL", "worse": "FAIL", "fixed": "PASS", "new": "ERROR"}
        for change, outcome in kinds.items():
            records.append(record(change + name, outcome, tolerated="known" if change == "worse" else None, **fields))
            is_known = change in ("still failing", "worse")
            compared[records[-1].nodeid] = Compared(Change(change), "PASS", f"old {text}", is_known_failure=is_known)
        records.append(classification())
        records[-1].nodeid = records[-1].model = records[-1].case_id = name
    gates = [GateResult(text, False, [text, *[f"x{text}", f"{text}x"] * size], lists=[text])] * size
    return run_of(*records, headline=f"x {text}", gates=gates, compared=compared, removed=[text] * size)


def test_the_summary_tells_the_verdict_the_regression_and_the_figures(project, server):
    project.numbered(3)
    project.run("--llm-save-baseline=baseline.json")
    server.script = lambda call: {"say w0": "something else", "say w1": Raw(400)}.get(call.prompt, call.prompt)
    project.run("--llm-baseline=baseline.json")
    lines = [
        "## ❌ LLM tests: failed",
        "**3 cases: 1 passed, 1 newly failing, 1 error.**",
        "- Gate `baseline` **failed**. 1 case got worse.",
        "**Next:** Fix the cause of the errors. *`--llm-resume out`*",
        "### Newly failing (1)",
        "**FAIL**, was PASS: `r0` on `bot`, `eval_rows.csv, row 2`",
        "before: say w0",
        "now:    something else",
        'why:    keywords: missing "w0"',
        "| `bot` | 50% | 1 | 1 | 1 | * s | unknown |",
        "### Errors (1)",
    ]
    pytest.LineMatcher((project.out / "summary.md").read_text(encoding="utf-8").splitlines()).fnmatch_lines(lines)


def test_a_pass_after_reprompting_is_told_from_a_first_try(summary):
    run = run_of(record("a", turns=[reprompted("Fine.")]), record("b", turns=[reprompted("Wordy.", "Short.")]))
    assert "| 2 (1 first try, 1 reprompted) |" in summary(run)


def test_meeting_min_pass_without_reprompting_counts_as_a_first_try_pass(summary):
    samples = [Sample([reprompted("Fine.")]), Sample([reprompted("Wordy.", "Short.")])]
    assert "reprompted" not in summary(run_of(record("a", samples=samples, min_pass=1)))
    assert "1 reprompted" in summary(run_of(record("a", samples=samples)))


def test_free_text_answers_have_an_accuracy_and_no_f1(summary):
    assert "| 70% | 7 of 10 | - |" in summary(run_of(classification(macro_f1=None)))


def test_one_failure_among_thousands_is_not_rounded_away(summary):
    assert "| 99.9% |" in summary(run_of(record("bad", "FAIL"), *(record(f"c{n}") for n in range(2500))))


def test_a_run_that_judged_nothing_has_no_tick_and_no_rate(summary):
    text = summary(run_of(record("a", "RECORDED"), passed=True))
    assert text.startswith("## ⚪ LLM tests: nothing was judged")
    assert "| `bot` | - | 0 | 1 |" in text


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
@example(" ".join(PIECES))
@example("1. word")
@example("---")
def test_no_text_becomes_markup_a_mention_or_a_link(summary, text):
    def shape(tokens):
        inline = [child for token in tokens for child in token.children or ()]
        return [token.type for token in (*tokens, *inline) if token.type not in ("text", "code_inline")]

    tokens = PARSER.parse(summary(run_full_of(text)))
    assert shape(tokens) == shape(PARSER.parse(summary(run_full_of("plain"))))
    outside_code = " ".join(c.content for token in tokens for c in token.children or () if c.type == "text")
    assert not re.search(r"[@#<>\[\]|`\\&*_~/]|www\.|GH-|:smile:|\$x", outside_code)


@pytest.mark.parametrize("text", ["😀 " * 400, "@ " * 400, "\0 " * 400, "a " * 30], ids=["wide", "odd", "nul", "short"])
def test_the_summary_fits_in_a_comment_whatever_the_run_holds(summary, text):
    written = summary(run_full_of(text, size=40))
    assert len(written.encode()) < 60_000
    assert "### Newly failing (40)" in written
    assert "more in `report.html`." in written
    assert PARSER.parse(written)[-2].content == "Every reply is in `report.html`."
