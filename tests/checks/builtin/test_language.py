"""`language` passes or fails a reply whose language is clear, and leaves the rest for review."""

import json

SPANISH, ENGLISH = "Su pedido llegará mañana por la tarde.", "Your order will arrive tomorrow afternoon."


def test_language_of_a_reply(project):
    rows = {
        "right": ({"language": "es-MX"}, SPANISH, "PASS"),
        "wrong": ({"language": "es"}, ENGLISH, "FAIL"),
        "one-of": ({"language": ["en", "zh"]}, "您的订单明天下午到达。", "PASS"),
        "yaml-no": ({"language": "no"}, ENGLISH, "FAIL"),
        "code": ({"language": "es"}, f"{SPANISH}\n```\nprint('{ENGLISH * 3}')\n```", "PASS"),
        "short": ({"language": "es"}, "OK, 5 km.", "NEEDS_REVIEW"),
        "mixed": ({"language": "es"}, f"{SPANISH} {SPANISH} {ENGLISH}", "NEEDS_REVIEW"),
        "not": ({"not": {"language": "en"}}, "Hi!", "NEEDS_REVIEW"),
    }
    cases = [{"id": name, "prompt": reply, "expect": expect} for name, (expect, reply, _) in rows.items()]
    project.write("eval_a.yaml", json.dumps({"cases": cases}).replace('"no"', "no"))
    assert project.run().outcomes == {name: outcome for name, (_, _, outcome) in rows.items()}


def test_an_unknown_code_is_refused(project):
    project.write("eval_a.yaml", "cases: [{prompt: hola, expect: {language: Spanish}}]")
    result = project.run()
    assert result.ret != 0
    assert '`language` is "Spanish", which is not a known language code' in result.text


def test_a_language_column_is_checked_only_if_the_user_says_so(project):
    project.csv("eval_a.csv", ["Prompt", "Keywords", "Language"], [ENGLISH, "order", "es"])
    result = project.run()
    assert result.ret == 0
    assert "`Language`" not in result.text
    project.write("llmeval.yaml", "columns: {language: Language}")
    project.run().assert_outcomes(failed=1)


def test_an_old_detector_is_refused(project):
    project.write("py3langid-0.2.2.dist-info/METADATA", "Name: py3langid\nVersion: 0.2.2\n")
    project.write("eval_a.yaml", "cases: [{prompt: hola, expect: {language: es}}]")
    result = project.run(subprocess=True)
    assert result.ret != 0
    assert "`language` needs py3langid 0.4 or later, but 0.2.2 is installed" in result.text
