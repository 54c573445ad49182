"""A user's project in a temporary folder, and what a pytest run leaves in it."""

import csv
import importlib.metadata
import json
import textwrap
from unittest import mock
from xml.etree import ElementTree

# pytest looks through every installed package for plugins, four times a run. Runs in this process get just these.
PLUGINS = [package for package in importlib.metadata.distributions() if package.entry_points.select(group="pytest11")]
ANY_MODEL = "bot=direct:bot"


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.out = self.path / "out"

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def csv(self, name, *rows):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return path

    def numbered(self, count, name="eval_rows.csv", failing=()):
        """Rows r0, r1, ... that pass when the bot echoes them."""
        rows = [[f"r{i}", f"say w{i}", "absent" if i in failing else f"w{i}"] for i in range(count)]
        return self.csv(name, ["ID", "Prompt", "Expected Keywords"], *rows)

    def run(self, *args, model=ANY_MODEL, subprocess=False):
        """Runs pytest. Use a subprocess for litellm, a browser or a model: they cannot be imported twice."""
        for stale in (self.out / "results.jsonl", self.path / "junit.xml"):
            stale.unlink(missing_ok=True)
        args = [*map(str, args), "--llm-out=out", "--junitxml=junit.xml"]
        if model is ANY_MODEL and not any(word.startswith("--llm-model") for word in args):
            args.append(f"--override-ini=llm_model={model}")  # on the command line, an unused one is refused
        elif model:
            args.append(f"--llm-model={model}")
        if subprocess:
            return Result(self.pytester.runpytest_subprocess(*args), self)
        with mock.patch("importlib.metadata.distributions", lambda: PLUGINS):
            return Result(self.pytester.runpytest_inprocess(*args), self)


class Result:
    def __init__(self, result, project):
        self.ret, self.stdout, self.assert_outcomes = result.ret, result.stdout, result.assert_outcomes
        self.text = f"{result.stdout.str()}\n{result.stderr.str()}"
        results, junit = project.out / "results.jsonl", project.path / "junit.xml"
        self.records = [json.loads(line) for line in results.read_bytes().splitlines()] if results.exists() else []
        self.junit = ElementTree.parse(junit).getroot() if junit.exists() else None

    @property
    def outcomes(self):
        """By case id, for a run with one model."""
        return {record["case_id"]: record["outcome"] for record in self.records}

    @property
    def record(self):
        (record,) = self.records
        return record

    @property
    def gate_text(self):
        """All that JUnit says of the gates, with the figures that the terminal shows only under -v."""
        return "\n".join(entry.get("value") for entry in self.junit.iter("property") if entry.get("name") == "gate")

    @property
    def junit_kinds(self):
        """By test name: passed, failure, error or skipped."""
        return {
            case.get("name"): next((c.tag for c in case if c.tag in ("failure", "error", "skipped")), "passed")
            for case in self.junit.iter("testcase")
        }


def turn_of(record, index=-1):
    return record["samples"][0]["turns"][index]
