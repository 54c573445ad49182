"""`python`: a function of the Exchange."""

import json

import pytest

from tests.support.project import turn_of

RULES = """
import asyncio, os, sys, time
import numpy, pytest
from pytest_llmeval import Verdict

def within(exchange):
    with pytest.raises(RuntimeError):
        asyncio.get_running_loop()
    return float(exchange.reply.text) <= float(exchange.vars["total"])

async def scored(exchange):
    await asyncio.sleep(0)
    return Verdict(False, "too dear", 0.25)

def array(exchange): return numpy.float64(1) > 0
def nothing(exchange): assert exchange.reply.text
def words(exchange): return "FAIL"
def one(exchange): return 1
def broken(exchange): return 1 / 0
def exits(exchange): sys.exit(0)
async def skips(exchange): pytest.skip("no")
async def hangs(exchange): await asyncio.sleep(60)
def objects(exchange):
    error = ValueError(os.environ["SHOP_KEY"])
    return Verdict(False, error, numpy.float32(0.5), {"why": error})
def pairs(exchange): return Verdict(True, None, data={(1, 2): 3})
def two(reply, total): return True
"""


def run(project, expectations, *flags):
    project.write("rules.py", RULES)
    cases = [{"id": name, "prompt": "40", "vars": {"total": "50"}, "expect": e} for name, e in expectations.items()]
    project.write("eval_a.yaml", json.dumps({"cases": cases}))
    return project.run(*flags)


def test_only_a_bool_or_a_verdict_decides(project):
    decided = {"within": "PASS", "scored": "FAIL", "array": "PASS"}
    outcomes = decided | dict.fromkeys(("nothing", "words", "one", "broken", "exits", "skips"), "ERROR")
    expectations = {name: {"python": f"rules:{name}"} for name in outcomes}
    result = run(project, expectations | {"negated": {"not": {"python": "rules:nothing"}}})
    assert result.outcomes == outcomes | {"negated": "ERROR"}
    assert "too dear" in result.text and "returned None" in result.text and "rules.py:" in result.text


def test_objects_in_a_verdict_are_masked_and_stored(project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "zq8Xw71LmP0aa93K")
    result = run(project, {name: {"python": f"rules:{name}"} for name in ("objects", "pairs")})
    assert result.outcomes == {"objects": "FAIL", "pairs": "PASS"}
    assert turn_of(result.records[0])["checks"][0]["score"] == 0.5
    assert "zq8Xw" not in result.text + json.dumps(result.records)


def test_a_function_that_hangs_is_an_error(project):
    result = run(project, {"hangs": {"python": "rules:hangs"}}, "--llm-timeout=1")
    assert result.outcomes == {"hangs": "ERROR"} and "timed out" in result.text


@pytest.mark.parametrize(("name", "problem"), [("withn", "Did you mean `within`?"), ("two", "must take one argument")])
def test_a_function_that_cannot_be_called_is_refused_before_any_call(project, server, name, problem):
    result = run(project, {"a": {"python": f"rules:{name}"}})
    assert result.ret and problem in result.text and not server.calls
