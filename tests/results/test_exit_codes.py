"""Seeded mixes of gates, repeats, xfails, the cache, selection, xdist and faults, against a model of the exit code."""

import json
import random
from dataclasses import dataclass

import pytest

from pytest_llmeval.cli import main
from tests.support.scripted import Raw

SOLID = 7  # enough for --llm-alpha 0.05 to be reached, with one to spare


@dataclass(frozen=True)
class Case:
    name: str
    before: str  # pass or fail
    now: str  # pass, fail or error
    mark: str | None  # xfail or critical


@dataclass(frozen=True)
class Run:
    cases: list[Case]
    baseline: str | None  # plain, alpha or confirm
    rate: float | None
    repeat: int
    cache: str
    left_out: str | None
    fault: str | None
    xdist: bool


def draw(seed):
    dice = random.Random(seed)
    broken = dice.choice([0, 0, 0, 0, 1, 6])
    cases = [Case(f"solid{n}", "pass", "fail" if n < broken else "pass", None) for n in range(SOLID)]
    for n in range(2):
        now = dice.choices(["pass", "fail", "error"], [12, 7, 1])[0]
        cases.append(
            Case(f"odd{n}", dice.choice(["pass", "fail"]), now, dice.choice([None, None, "xfail", "critical"]))
        )
    return Run(
        cases,
        baseline=[None, "plain", "alpha", "confirm", "confirm"][seed % 5],
        rate=dice.choice([None, None, None, 0.5, 0.9]),
        repeat=dice.choice([1, 2]),
        cache=dice.choice(["refresh", "reuse", "replay", "off"]),
        left_out=dice.choice([None, "solid0", "odd0"]),
        fault=dice.choice([*[None] * 14, "unit test", "exit", "budget"]),
        xdist=seed % 14 == 4,
    )


def should_be_red(run):
    cases = [case for case in run.cases if case.name != run.left_out]
    if run.fault or any(case.now == "error" for case in cases):
        return True
    failed = [case for case in cases if case.now == "fail" and case.mark != "xfail"]
    if any(case.mark == "critical" for case in failed):
        return True
    if run.rate and sum(case.now == "pass" for case in cases) < run.rate * len(cases):
        return True
    if run.baseline == "alpha":
        fell, rose = (sum((c.before, c.now) == pair for c in cases) for pair in (("pass", "fail"), ("fail", "pass")))
        return fell >= (5, 7, 9)[rose]  # the sign test at 0.05
    if run.baseline:
        return any(case.before == "pass" for case in failed)
    return bool(failed) and not run.rate


def gate_flags(run):
    flags = {None: [], "plain": [], "alpha": ["--llm-alpha=0.05"], "confirm": ["--llm-confirm"]}[run.baseline]
    if run.baseline:
        flags.append("--llm-baseline=base.json")
    if run.rate:
        flags.append(f"--llm-min-pass-rate={run.rate}")
    return flags


def answer_as(server, cases, when):
    replies = {"pass": "yes", "fail": "no", "error": Raw(400)}
    by_name = {case.name: replies[getattr(case, when)] for case in cases}
    server.script = lambda call: by_name[call.prompt]


@pytest.mark.parametrize("seed", range(30))
def test_the_exit_code_matches_a_simple_model_of_the_rules(project, server, seed):
    run = draw(seed)
    rows = [{"id": c.name, "prompt": c.name} | ({c.mark: True} if c.mark else {}) for c in run.cases]
    project.write("eval_a.yaml", json.dumps({"expect": {"keywords": "yes"}, "cases": rows}))
    if run.baseline:
        answer_as(server, run.cases, "before")
        assert (
            project.run("--llm-confirm", "--llm-save-baseline=base.json", "--llm-repeat=5", "--llm-cache=off").ret == 0
        )
    answer_as(server, run.cases, "now")
    flags = [*gate_flags(run), f"--llm-repeat={run.repeat}", *(["-k", f"not {run.left_out}"] if run.left_out else [])]
    if run.cache == "replay" and run.fault != "budget":
        project.run(*flags, "--llm-cache=reuse")
    if run.fault == "budget":
        flags.append("--llm-max-calls=3")
    elif run.fault:
        body = {"unit test": "(): assert 0", "exit": "(llm): __import__('pytest').exit('', returncode=0)"}[run.fault]
        project.write("test_z.py", f"def test_z{body}")
    result = project.run(*flags, f"--llm-cache={run.cache}", *["-n", "2"] * run.xdist)
    assert (result.ret != 0) == should_be_red(run), run
    assert (project.out / "summary.md").read_text("utf-8").startswith("## ✅") == (result.ret == 0)
    if run.fault != "unit test":  # of which the results know nothing
        assert main(["report", "out", *gate_flags(run)]) == should_be_red(run)
