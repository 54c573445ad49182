"""What happens to a person's verdict when the reply, the checks or the rows change."""

import json

import pytest

from pytest_llmeval.cli import main
from pytest_llmeval.results.reviews.wording import is_same_wording
from tests.support import judging
from tests.support.sheet_files import columns_of, rows_of, write_csv

HEADER = ["ID", "Prompt", "Keywords", "Forbidden Keywords"]


def review(project, *verdicts, name="eval_a"):
    """Types a verdict into each row of the results sheet, and stores them."""
    path = project.out / f"{name}.results.csv"
    header, *rows = rows_of(path)
    for row, verdict in zip(rows, verdicts, strict=True):
        row[header.index("Human Verdict")] = verdict
    assert main(["review", str(write_csv(path, header, *rows))]) == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Call 0800 123 456.", "Call **0800-123-456**!"),
        ("Yes, we do, on Mondays.", "yes we do — on  Mondays"),
        ("No, it's $1,000.", "No. It’s $1000"),
        ("Steps: open it, sign it.", "## Steps\n1. Open it\n2. Sign it"),
        ("Tea, coffee", "- <b>Tea</b>\n- _coffee_"),
        ("是的，可以退款。", "是的！可以 退款"),
        ('{"a": [1, 2]}', '```json\n{\n  "a": [\n    1,\n    2\n  ]\n}\n```'),
    ],
)
def test_formatting_spacing_and_punctuation_are_no_change(old, new):
    assert is_same_wording(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("It is 1.5 kg.", "It is 15 kg."),
        ("It is 1.5 kg.", "It is 1,5 kg."),
        ("It is -5.", "It is 5."),
        ("It is .5", "It is 5"),
        ("> 5 days", "5 days"),
        ("No, $5", "No, €5"),
        ("5%", "5"),
        ("3*5", "3/5"),
        ("a < b", "a > b"),
        ("x = (a + b) * c", "x = a + b * c"),
        ("a != b", "a = b"),
        ("42. Done", "43. Done"),
        ("No, refunds are free.", "No refunds are free."),
        ("It is ~~free~~.", "It is free."),
        ("Refund: ✅", "Refund: ❌"),
        ("We are not able.", "We are notable."),
        ("[Help](https://a.example)", "[Help](https://b.example)"),
    ],
)
def test_punctuation_that_changes_the_meaning_counts_as_a_change(old, new):
    assert not is_same_wording(old, new)


def test_a_verdict_outlasts_formatting_and_a_rewording_needs_review_where_the_checks_disagree(project, server):
    cases = {  # the reviewed reply, the verdict, the later reply, and its outcome
        "bold": ("Call 555 0100.", "PASS", "Call **555 0100**", "PASS"),
        "comma": ("Paris, you fool.", "FAIL", "Paris you fool!", "FAIL"),
        "passed": ("The City of Light.", "PASS", "It is the City of Light.", "NEEDS_REVIEW"),
        "failed": ("Paris, you fool.", "FAIL", "Paris, silly.", "NEEDS_REVIEW"),
        "agrees": ("The City of Light.", "PASS", "Paris.", "PASS"),
        "worse": ("The City of Light.", "PASS", "The City of Light, idiot.", "FAIL"),
    }
    project.csv("eval_a.csv", HEADER, *([name, name, "Paris", "idiot"] for name in cases))
    server.script = lambda call: cases[call.prompt][0]
    project.run()
    review(project, *(case[1] for case in cases.values()))
    project.run("--llm-save-baseline=baseline.json")
    server.script = lambda call: cases[call.prompt][2]
    result = project.run("--llm-baseline=baseline.json")
    assert result.outcomes == {name: case[3] for name, case in cases.items()}
    assert "1 regressed, 0 fixed" in result.gate_text
    notes = dict(zip(cases, columns_of(project.out / "eval_a.results.csv")["Evaluation Notes"], strict=True))
    assert "only the reply's formatting, spacing or punctuation has changed" in notes["bold"]
    assert "The reviewed reply was: Paris, you fool." in notes["failed"]


def test_a_language_model_carries_a_verdict_to_a_reply_with_the_same_meaning(project, server):
    replies = {
        "pass": "The City of Light.",
        "fail": "Paris, fool.",
        "other": "The City of Light.",
        "down": "The capital.",
    }
    project.csv("eval_a.csv", HEADER, *([name, name, "Paris", ""] for name in replies))
    server.script = lambda call: replies[call.prompt]
    project.run()
    review(project, "PASS", "FAIL", "PASS", "PASS")
    replies = {"pass": "It is the City of Light.", "fail": "Paris, silly.", "other": "Lyon.", "down": "Our capital."}
    judging.serve(
        server, judge=lambda prompt: "?" if "Our capital" in prompt else judging.verdict("Lyon" not in prompt)
    )
    judge = server.script
    server.script = lambda call: judge(call) if call.model == "judge" else replies[call.prompt]
    result = project.run("--llm-judge=judge=direct:judge")
    assert result.outcomes == {"pass": "PASS", "fail": "FAIL", "other": "NEEDS_REVIEW", "down": "NEEDS_REVIEW"}
    assert all(
        part in result.text for part in ("finds the same meaning", "it means something else", "could not be compared")
    )
    calls = len(server.calls)
    main(["report", str(project.out), "--llm-out=again"])
    again = [json.loads(line) for line in (project.path / "again/results.jsonl").read_bytes().splitlines()]
    assert ({one["case_id"]: one["outcome"] for one in again}, len(server.calls)) == (result.outcomes, calls)
    assert set(project.run("--llm-judge=classifier").outcomes.values()) == {"NEEDS_REVIEW"}


def test_a_pass_covers_only_the_checks_that_it_overruled_and_a_fail_outlasts_a_new_check(project, server):
    def write(limit, code, required, *more):
        project.write("own_checks.py", f"def within(exchange): return 40 <= int(exchange.vars['Limit']) or {code}")
        project.write("schema.json", json.dumps({"required": required}))
        cases = {
            "function": {"python": "own_checks:within"},
            "schema": {"json_schema": "schema.json"},
            "keyword": {"keywords": "euro", **dict.fromkeys(more, "refund")},
            "harmless": {"keywords": "euro", **dict.fromkeys(more, "idiot")},
            "failed": {"keywords": "refund", **dict.fromkeys(more, "idiot")},
        }
        for name in cases:
            project.csv(f"eval_{name}.csv", ["ID", "Prompt", "Limit"], [name, '{"refund": 40}', limit])
        project.write("llmeval.yaml", json.dumps({"files": {f"eval_{n}.csv": {"expect": e} for n, e in cases.items()}}))

    write(30, "False", ["currency"])
    for name in project.run().outcomes:
        review(project, "FAIL" if name == "failed" else "PASS", name=f"eval_{name}")
    write(30, "False", ["currency", "date"], "forbidden")
    expected = {"function": "PASS", "schema": "FAIL", "keyword": "FAIL", "harmless": "PASS", "failed": "FAIL"}
    assert project.run().outcomes == expected
    write(20, "False", ["currency"])
    assert project.run("-k", "function or schema").outcomes == {"function": "FAIL", "schema": "PASS"}
    write(30, "1 > 2", ["currency"])
    assert project.run("-k", "function").outcomes == {"function": "FAIL"}


def test_rows_with_one_prompt_keep_their_own_verdicts_when_the_sheet_is_sorted(project):
    rows = [["Capital?", "France", "Paris"], ["Capital?", "Spain", "Paris"]]
    project.csv("eval_a.csv", ["Prompt", "Country", "Keywords"], *rows)
    project.run()
    review(project, "PASS", "")
    project.csv("eval_a.csv", ["Prompt", "Country", "Keywords"], *reversed(rows))
    assert {one["vars"]["Country"]: one["outcome"] for one in project.run().records} == {
        "France": "PASS",
        "Spain": "FAIL",
    }
