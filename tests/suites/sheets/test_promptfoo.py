"""promptfoo's `__expected` columns."""

import pytest

from pytest_llmeval import SetupError
from tests.support.sheet_files import checks, load, prompts, write_csv

# The cell, a reply that passes, and one that fails.
MEANINGS = [
    ("Paris", "Paris", "paris"),
    ("Note: yes", "Note: yes", "yes"),
    ("Python", "Python", "ruby"),
    ("file", "file", "folder"),
    ("equals: moderation", "moderation", "ok"),
    ("equals: a, b", "a, b", "a"),
    ("contains: ari", "Paris", "PARIS"),
    ("contains: a, b", "a, b", "b, a"),
    ("icontains: a.I", "xA.ix", "ari"),
    ('contains-all: "1,000", b', "b 1,000", "b 1 000"),
    (r'contains-all: "say \"hi\", ok", b', 'b say "hi", ok', 'b say "hi" ok'),
    (r'not-contains-any: "a \"b\"", "c\\", "d""e"', "a b c d", 'a "b"'),
    (r'contains-any: "C:\dir\", x', "x", "y"),
    ("contains-any: a, b", "cb", "AB"),
    ("icontains-all: a, b", "B\nA", "a"),
    ("icontains-any: x, É", "é", "e"),
    ("starts-with: Yes", "Yes.", "Oh Yes"),
    (r"regex: \d{3}$", "a 123", "12"),
    ("is-json", '{"a": "`"}', "{a}"),
    ("is-json", "[1]", "```json\n[1]\n```"),
    ("is-json: {type: object, required: [a]}", '{"a": 1}', "{}"),
    ("not-is-json", "text", "1"),
    ("not-equals: a", "b", "a"),
    ("not-contains: {{city}}", "Lyon", "Paris"),
    ("not-contains-all: a, b", "a", "ab"),
    ("not-icontains-all: a, b", "A", "AB"),
    ("not-icontains-any: a, b", "c", "B"),
]


def test_each_type_has_promptfoos_meaning(project):
    rows = [[reply, "Paris", cell] for cell, *replies in MEANINGS for reply in replies]
    project.csv("eval_a.csv", ["input", "city", "__expected"], *rows)
    records = project.run().records
    outcomes = [(record["vars"]["__expected"], record["outcome"]) for record in records]
    assert outcomes == [(cell, outcome) for cell, *_ in MEANINGS for outcome in ("PASS", "FAIL")]
    assert records[-1]["reason"].startswith("not-icontains-any: ")


def test_promptfoo_limits_rubrics_and_other_columns_are_read(tmp_path):
    header = ["question", "__expected1", "__expected2", "__expected3", "__description", "__prefix", "__threshold"]
    row = ["hi", "latency(1000)", "cost(0.01)", "grade: Is kind", "greets", "Say: ", "0.5"]
    suite = load(write_csv(tmp_path / "a.csv", header, row))
    assert checks(suite) == [[("max_latency_ms", 1000), ("max_cost", 0.01), ("rubric", "Is kind")]]
    assert (suite.cases[0].id, prompts(suite)) == ("greets", ["Say: hi"])
    assert "`__threshold` column is not supported" in suite.warnings[0]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("similar(0.8): hi", "`similar` is not supported"),
        ("python: len(output) > 1", "`python` is not supported"),
        ("not-contains-json", "`contains-json` is not supported"),
        ("moderation", "`moderation` is not supported.*put `equals:` in front"),
        ("not-guardrails", "`guardrails` is not supported"),
        ("python", "`python` is not supported"),
        ("file://expected.txt", "`file` is not supported"),
        ("file://check.py", "`file` is not supported"),
        ("some-new-type: x", "`some-new-type` is not supported"),
        ("contains: file://a.txt", "is a file"),
        ("Contains: x", "Did you mean `contains`"),
        ("contains : x", "Did you mean `contains`"),
        ("not_icontain: x", "Did you mean `icontains`"),
        ("is_json", "Did you mean `is-json`"),
        ("contains:", "has no value"),
        ("latency: 100", "in brackets"),
        ("llm-rubric(0.9): kind", "threshold"),
    ],
)
def test_other_types_and_near_misses_are_refused(tmp_path, cell, message):
    with pytest.raises(SetupError, match=f"row 2: under `__expected`.*{message}"):
        load(write_csv(tmp_path / "a.csv", ["Prompt", "__expected"], ["hi", cell]))
