"""A user's pattern cannot stall the run, and means what Python's `re` says it means."""

import json
import re

import jsonschema
import pytest

from tests.support.checking import passes

SLOW, BAIT = "^(a|a)+$", "a" * 60 + "!"


def test_a_pattern_that_backtracks_is_that_cases_error(project):
    cases = {
        "regex": (BAIT, {"not": {"regex": SLOW}}),
        "pattern": (json.dumps(BAIT), {"json_schema": {"pattern": SLOW}}),
        "key": (json.dumps({BAIT: 1}), {"json_schema": {"patternProperties": {SLOW: {"type": "integer"}}}}),
        "after": ("aaa", {"regex": SLOW}),
        "invalid": ('"b"', {"json_schema": {"pattern": SLOW}}),
    }
    listed = [{"id": name, "prompt": reply, "expect": expect} for name, (reply, expect) in cases.items()]
    project.write("eval_a.yaml", json.dumps({"cases": listed}))
    result = project.run()
    assert result.outcomes == {"regex": "ERROR", "pattern": "ERROR", "key": "ERROR", "after": "PASS", "invalid": "FAIL"}
    assert all("stopped after 2 s" in record["reason"] for record in result.records[:3])


def test_a_pattern_means_what_it_does_to_re():
    patterns = [r"^\w+$", r"^[^\W\d]+$", r"कम\b", r"\Bी", r"^\S+$", "a{e<=1}", "x*", "\ud800", "^a{,2}$", r"[]\w]{2}"]
    patterns += ["[a[:digit:]]", "[a|b~]", "(?i)^strasse$", r"(?a)^\w+$", r"(?i)\bA\w", "(?x) a  # [ \n | []b]"]
    replies = ["कमी", "b", "\ud800", "aa", "x²", "a\x1cb", "1", "a]", "|", "straße", "a{e<=1}"]
    for pattern in patterns:
        for reply in replies:
            assert passes({"regex": pattern}, reply) == bool(re.search(pattern, reply)), (pattern, reply)


def test_a_schema_pattern_decides_which_properties_are_additional():
    schema = {"patternProperties": {"^(a+)+$": {"type": "integer"}}, "additionalProperties": False}
    documents = [{"aa": 1}, {"aa": "x"}, {BAIT: 1}]
    assert [passes({"json_schema": schema}, json.dumps(document)) for document in documents] == [True, False, False]


def test_a_format_of_the_users_own_is_still_checked(monkeypatch):
    checkers = jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers
    monkeypatch.setitem(checkers, "sku", (lambda text: text.startswith("S"), ()))
    schema = {"format": "sku", "pattern": "1$"}
    assert [passes({"json_schema": schema}, reply) for reply in ('"S1"', '"X1"')] == [True, False]


@pytest.mark.parametrize(
    ("schema", "warns"),
    [
        ({"required": ["a"]}, True),
        ({"type": "object", "properties": {"a": {"required": ["b"]}}}, True),
        ({"type": "object", "anyOf": [{"required": ["a"]}], "properties": {"required": {"type": "null"}}}, False),
    ],
)
def test_required_with_no_type_gets_a_warning(project, schema, warns):
    project.write("shape.json", json.dumps(schema))
    project.write("eval_a.yaml", "cases: [{prompt: 'null', expect: {json_schema: shape.json}}]")
    assert ("Add `type: object`" in project.run().text) == warns
