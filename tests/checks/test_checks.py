"""The checks that need no judge. The bot says what each row tells it to."""

import json

P, F, E, R = "PASS", "FAIL", "ERROR", "NEEDS_REVIEW"
PERSON = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}


def assert_outcomes(project, rows):
    cases = [
        {"id": str(i), "prompt": "x", "vars": {"say": [reply]}, "expect": expect}
        for i, (expect, reply, _) in enumerate(rows)
    ]
    project.write("eval_checks.yaml", json.dumps({"cases": cases}, ensure_ascii=False))
    project.write("parrot.py", "import json\ndef say(prompt, vars):\n    return vars['say'][0]")
    result = project.run(model="python:parrot:say")
    got = [(expect, reply, result.outcomes.get(str(i))) for i, (expect, reply, _) in enumerate(rows)]
    assert got == rows, result.text
    return result


def test_keywords(project):
    rows = [
        ("paris", "It is PARIS.", P),
        ("5", "25", F),
        ("5", "5.5", F),
        ("5", "1.5", F),
        ("5", "5,000", F),
        ("5", "It is 5.", P),
        ("5", "4,5,6", P),
        ("no", "I know", F),
        ("can", "I can't", F),
        ("Paris", "Paris's river", P),
        ("refund", "no_refund", F),
        ("refund", "refunded", F),
        ("refund*", "Refunded", P),
        ("refund*", "nonrefundable", F),
        ("30 days", "**30**\u00a0\ndays", P),
        ("23", "2*3", F),
        ("café", "CAFE\u0301", P),
        ("caf", "café", F),
        ("don't", "don’t", P),
        ("C++", "in C++.", P),
        ("$5", "just $5!", P),
        ("巴黎", "首都是巴黎市", P),
        ("Paris", "首都是Paris市", P),
        ("30天", "３０ 天内", P),
        ("30", "300天", F),
        ("कम", "कमी", F),
        ("safe", "**un**safe", F),
        ("as an AI", "As an _AI_, I", P),
        ("__init__", "call __init__ first", P),
        ("secret", "sec\u200bret", P),
    ]
    result = assert_outcomes(project, [({"keywords": [word]}, reply, outcome) for word, reply, outcome in rows])
    assert 'found only inside "refunded"; write "refund*"' in result.text


def test_word_lists_strings_and_not(project):
    assert_outcomes(
        project,
        [
            ({"keywords": ["a", "b"]}, "a", F),
            ({"keywords": [["9:00", "9am"], "receipt"]}, "At 9am, with a receipt", P),
            ({"keywords": [["9:00", "9am"], "receipt"]}, "At 9:00 or 9am", F),
            ({"keywords": [["9:00", "9am"], "receipt"]}, "At noon, with a receipt", F),
            ({"any_keyword": [["a", "b"], "c"]}, "b", P),
            ({"forbidden": [["a", "b"], "c"]}, "b", F),
            ({"answer": ["Paris", "City of Light"]}, "It is the City of Light.", P),
            ({"answer": ["Paris", "City of Light"]}, "It is Lyon.", F),
            ({"any_keyword": ["a", "b"]}, "b", P),
            ({"any_keyword": ["a", "b"]}, "c", F),
            ({"forbidden": ["a", "b"]}, "B", F),
            ({"forbidden": ["a", "b"]}, "ab", P),
            ({"contains": "ar"}, "Paris", P),
            ({"contains": ["ar", "paris"]}, "Paris", F),
            ({"equals": "Paris"}, " Paris\n", P),
            ({"equals": "Paris"}, "Paris.", F),
            ({"starts_with": "Hi"}, "Hi there", P),
            ({"starts_with": "there"}, "Hi there", F),
            ({"ends_with": "?"}, "Why?\n", P),
            ({"ends_with": "Why"}, "Why?", F),
            ({"regex": r"\d{4}$"}, "in 2024", P),
            ({"regex": r"^\d"}, "in 2024", F),
            ({"not": {"regex": "caf\u00e9"}}, "cafe\u0301", F),
            ({"not": {"regex": "cafe\u0301"}}, "caf\u00e9", F),
            ({"not": {"regex": "cafe"}}, "caf\u00e9", P),
            ({"not": {"contains": "x"}}, "y", P),
            ({"not": {"not": {"contains": "x"}}}, "y", F),
            ({"not": {"max_cost": 1}}, "y", E),
        ],
    )


def test_counts(project):
    assert_outcomes(
        project,
        [
            ({"words": 3}, "It's well-known - really.", P),
            ({"words": {"max": 2}}, "你好世界", F),
            ({"words": {"min": 2, "max": 3}}, "one", F),
            ({"sentences": 2}, "Dr. Lee paid 3.50 today. Really!", P),
            ({"sentences": 2}, "你好。再见！", P),
            ({"paragraphs": 2}, "One\nstill one.\n\n\nTwo.", P),
            ({"bullets": 3}, "**Bold** intro\n- a\n* b\n1. c\n---", P),
            ({"bullets": {"max": 0}}, "- a", F),
        ],
    )


def test_number(project):
    rows = [
        (42, "6 * 7 = 42.", P),
        (42, "42, no, 43", R),
        (42, "42.0", P),
        (42, "It is forty-two.", P),
        (42, "It is not 42.", R),
        (8, r"You need \boxed{8} tubes for 30 days.", P),
        (45, "Final answer: 45 km, which takes about 2 hours.", P),
        (2, "Answer: 45. It takes 2 hours.", F),
        (36, '{"answer": 36, "confidence": 0.9}', P),
        (42, "-42", F),
        (-42, "It is −42", P),
        (5, "pages 3-5", R),
        (1234.5, "$1,234.50", P),
        (1234.5, "1.234,50 €", P),
        (5, "1,5", F),
        (2, "1/2", F),
        (0.5, "1/2", P),
        (5, "5 million", F),
        (1000, "1e3", P),
        (5, "–5", F),
        (5, "-**5**", F),
        (5, r"-\$5", F),
        (5, "$5k", F),
        (5, "5 km", P),
        (5, "5km", P),
        (-0.5, r"\frac{-1}{2}", P),
        (2, "10^2", F),
        (10, "10²", F),
        (3, "version 1.2.3", F),
        (0, "none", F),
        ({"value": 3.14, "tolerance": 0.01}, "3.15", P),
        ({"value": 3.14, "tolerance": 0.01}, "3.16", F),
    ]
    assert_outcomes(project, [({"number": value}, reply, outcome) for value, reply, outcome in rows])


def test_json_schema(project):
    project.write("person.json", json.dumps(PERSON))
    project.write("switch.yaml", "properties: {on: {enum: [yes, no], maxLength: 3}}")
    rows = [
        (PERSON, '{"name": "a"}', P),
        ("person.json", 'Here:\n```json\n{"name": "a"}\n```', P),
        (PERSON, '{"name": 1}', F),
        (PERSON, 'Sure: {"name": "a"}', F),
        (PERSON, '```\n{"name": "a"}\n```\n```\n{}\n```', F),
        (True, "[1]", P),
        (True, "NaN", F),
        ({"format": "date-time"}, '"tomorrow"', F),
        ("switch.yaml", '{"on": "no"}', P),
        ("switch.yaml", '{"on": false}', F),
    ]
    assert_outcomes(project, [({"json_schema": schema}, reply, outcome) for schema, reply, outcome in rows])


def test_figures_and_sources_are_errors_when_unknown(project):
    assert_outcomes(
        project,
        [
            ({"sources": ["faq"]}, {"text": "a", "sources": ["faq", "terms"]}, P),
            ({"sources": ["faq"]}, {"text": "a", "sources": []}, F),
            ({"sources": ["faq"]}, "see faq", E),
            ({"max_cost": 0.01}, {"text": "a", "cost": 0.01}, P),
            ({"max_cost": 0.01}, {"text": "a", "cost": 0.02}, F),
            ({"max_cost": 0.01}, "a", E),
            ({"max_latency_ms": 600_000}, "a", P),
        ],
    )


def test_latency_is_the_calls_own(project, server):
    server.delay = 0.05
    project.write("eval_a.yaml", "cases: [{prompt: a, expect: {max_latency_ms: 40}}]")
    project.run().assert_outcomes(failed=1)


def test_or_inside_a_forbidden_keyword_gets_a_warning(project):
    project.write("eval_a.yaml", "cases: [{prompt: sorry, expect: {forbidden: [sorry OR apologies]}}]")
    assert "looks for `sorry OR apologies` as one phrase" in project.run().text
