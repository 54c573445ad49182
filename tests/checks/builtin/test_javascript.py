"""The `javascript` check: promptfoo's meaning, in a sandbox."""

import sys

import pytest

from pytest_llmeval import SetupError
from pytest_llmeval.checks.builtin import javascript
from tests.support.checking import result_of


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("output.length < 200;", "PASS"),
        ("output === 'a;b'", "FAIL"),
        ("const mark = ';'; output.includes(mark + 'b\\n') || output.includes(';')", "PASS"),
        ("const n = output.length\nconsole.log(n)\nreturn n === 4", "PASS"),
        ("1 / (output.length + 1)", "PASS"),
        ("0", "FAIL"),
        ({"code": "0.4", "min": 0.5}, "FAIL"),
        ({"code": "0", "min": 0}, "PASS"),
        ("({pass: false, score: 1, reason: 'no'})", "FAIL"),
        ("Promise.resolve(true)", "PASS"),
        ("JSON.parse(output).ok", "FAIL"),
        ("const n = 1\nn === 1", "ERROR"),
        ("'true'", "ERROR"),
        ("NaN", "ERROR"),
        ("[true, 1, 'a']", "ERROR"),
        ("({pass: 'false', score: 1, reason: ''})", "ERROR"),
        ("new Promise(() => {})", "ERROR"),
        ("!context.providerResponse?.error", "ERROR"),
        *((f"!!{name}", "ERROR") for name in ("require", "process", "fetch", "std", "os")),
        ("import('fs').then(() => true)", "ERROR"),
    ],
)
def test_a_script_decides_as_it_does_in_promptfoo(code, outcome):
    assert result_of({"javascript": code}, "a;b\n").outcome.name == outcome


def test_an_exception_does_not_pass_under_not():
    assert result_of({"not": {"javascript": "JSON.parse(output).leak"}}, "no JSON").outcome.name == "ERROR"


@pytest.mark.parametrize(
    "code",
    [
        "try { while (true) {} }\ncatch { return true }",
        "/(a+)+$/.test('a'.repeat(60) + 'b')",
        "const again = () => Promise.resolve().then(again); again()",
        "'x'.repeat(2 ** 29).split('').length",
    ],
)
def test_a_script_is_stopped_at_its_limits(code, monkeypatch):
    monkeypatch.setattr(javascript, "MAX_SECONDS", 0.1)
    assert result_of({"javascript": code}, "a").outcome.name == "ERROR"


@pytest.mark.parametrize(("code", "message"), [("return true", "leave out `return`"), ("file://a.js", "reads no file")])
def test_a_script_that_cannot_run_is_refused(code, message):
    with pytest.raises(SetupError, match=message):
        result_of({"javascript": code}, "a")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "_quickjs", None)
    with pytest.raises(SetupError, match="needs the extra `javascript`"):
        result_of({"javascript": "true"}, "a")
