"""Seeded edits between two runs, with reviews, resuming and gates.

The rule, for a deterministic bot: no run passes that a fresh run would fail, apart from what the baseline or a
person's verdict openly tolerates. A run after harmless edits must not fail either.
"""

import json
import random
import sys
from dataclasses import dataclass, field

import pytest

from pytest_llmeval.cli import main
from tests.plugin.execution.test_resume import run
from tests.results.test_reviews import type_into

CODE = """
    import json, pathlib
    from policy import DAYS, SHORTEST

    def bot(prompt, vars):
        return f"{vars['Country']} has {DAYS[vars['Country']]} days. " + pathlib.Path("prompt.txt").read_text()

    def within_limit(exchange):
        return SHORTEST <= int(exchange.reply.text.split()[2]) <= int(exchange.vars["Limit"])

    def lenient(prompt):
        return json.dumps({"reason": "It is.", "pass": True})

    def strict(prompt):
        return json.dumps({"reason": "It is not.", "pass": "Goodbye" not in prompt})
"""
EDITS = ["module", "prompt", "check code", "cell", "keyword", "judge", "order", "row"]


@dataclass
class State:
    """The project. UK fails a keyword from the start, and the three rows share one prompt."""

    has_ids: bool
    rows: dict = field(default_factory=lambda: {c: {"Keywords": "30", "Limit": "60"} for c in ("UK", "DE", "FR")})
    days: dict = field(default_factory=lambda: {"UK": 14, "DE": 30, "FR": 30})
    shortest: int = 1
    prompt: str = "Goodbye."
    judge: str = "lenient"

    def edit(self, kind, country):
        if kind == "module":
            self.days[country] = 90
        elif kind == "prompt":
            self.prompt += " It is a secret."
        elif kind == "check code":
            self.shortest = 20
        elif kind == "cell":
            self.rows[country]["Limit"] = "10"
        elif kind == "keyword":
            self.rows[country]["Keywords"] += "; free"
        elif kind == "judge":
            self.judge = "strict"
        elif kind == "order":
            self.rows = dict(reversed(self.rows.items()))
        elif kind == "row":
            del self.rows[country]

    def write(self, project):
        project.write("app.py", CODE)
        project.write("policy.py", f"DAYS = {self.days}\nSHORTEST = {self.shortest}")
        project.write("prompt.txt", self.prompt)
        checks = {"python": "app:within_limit", "forbidden": "secret", "rubric": "Is polite."}
        settings = {"judge": f"python:app:{self.judge}", "judge_controls": "off", "expect": checks}
        project.write("llmeval.yaml", json.dumps(settings))
        rows = [[c * self.has_ids, "How long?", c, *cells.values()] for c, cells in self.rows.items()]
        project.csv("eval_a.csv", ["ID", "Prompt", "Country", "Keywords", "Limit"], *rows)

    def failures(self):
        """What a fresh run with no gate and no review fails: pairs of a country and a check or a keyword."""
        found = set()
        for country, cells in self.rows.items():
            days = self.days[country]
            found |= {(country, word) for word in cells["Keywords"].split("; ") if word != str(days)}
            broken = {
                "python": not self.shortest <= days <= int(cells["Limit"]),
                "forbidden": "secret" in self.prompt,
                "rubric": self.judge == "strict",
            }
            found |= {(country, name) for name, is_broken in broken.items() if is_broken}
        return found


@pytest.mark.parametrize("seed", range(24))
def test_no_run_passes_that_a_fresh_run_would_fail(project, monkeypatch, seed):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a cached module of the same size and second is not reread
    dice = random.Random(seed)
    tolerated_by = ["review", "baseline", "confirm"][seed // len(EDITS)]
    state = State(has_ids=tolerated_by == "review" or dice.random() < 0.3)
    gate = ["--llm-confirm"] * (tolerated_by == "confirm")

    def run_with(*flags):
        state.write(project)
        return run(project, *flags, model="bot=python:app:bot")

    if tolerated_by == "review":
        run_with()
        type_into(project.out / "eval_a.results.csv", {("UK", "Human Verdict"): "PASS"})
        assert main(["review", "out/eval_a.results.csv"]) == 0
    else:
        run_with(*gate, "--llm-save-baseline=base.json")
        gate.append("--llm-baseline=base.json")
    assert run_with(*gate).ret == 0
    tolerated = state.failures()
    edits = [EDITS[seed % len(EDITS)], *dice.sample(["order", "row"], dice.randint(0, 1))]
    for kind in dict.fromkeys(edits):
        state.edit(kind, dice.choice(["UK", *state.rows]))
    going_on = dice.choice(["--llm-resume=out", "--llm-resume=out", "--llm-retest=out", None])
    if tolerated_by == "confirm" and going_on:
        going_on = "--llm-resume=out"
    result = run_with(*gate, *filter(None, [going_on]))
    if state.failures() - tolerated:
        assert result.ret == 1, (edits, going_on, result.text)
    elif set(edits) <= {"order", "row"}:
        assert result.ret == 0, (edits, going_on, result.text)
    assert main(["report", "out", *gate]) == result.ret
