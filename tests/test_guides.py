"""Follows the two guides and the README as a reader would: writes their files and runs their commands."""

import csv
import json
import re
import runpy
import shlex

import openai  # noqa: F401  (runs in this process cannot import it a second time)
import yaml

from pytest_llmeval.cli import main
from tests.support.paths import ROOT
from tests.support.scripted import completion

# A block, with the file that the sentence before it ends in, if there is one.
STEP = re.compile(r"(?ms)(?:`(?P<file>[\w./]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```")


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if line.startswith("-"))
    new = "".join(line[1:] for line in lines if line.startswith("+"))
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def follow(project, page, run_pytest):
    """Does the page's steps, and yields the exit code of each `pytest` and `llmeval` command."""
    output = ""
    for step in STEP.finditer(page):
        if step["language"] == "console":
            for program, *args in (shlex.split(line, comments=True) for line in step["text"].splitlines()):
                if program == "pytest":
                    result = run_pytest(*args)
                    output = result.stdout.str()
                    yield result.ret
                elif program == "llmeval":
                    yield main(args)
        elif step["language"] == "text":
            assert [line for line in step["text"].splitlines() if line.strip() not in output] == [], output
        elif step["language"] == "diff":
            edit(project.path / step["file"], step["text"])
        else:
            project.write(step["file"], step["text"])


def rows_of(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_readmes_first_commands_pass(project):
    first_steps = (ROOT / "README.md").read_text("utf-8").split("\n## ")[1]
    assert list(follow(project, first_steps, project.pytester.runpytest_inprocess)) == [0, 0]
    assert (project.path / "llmeval-out/latest/report.html").exists()


def test_the_guide_for_testers_does_what_it_says(project):
    page = (ROOT / "docs/tester-guide.md").read_text("utf-8")
    promised = re.findall(r"(?m)^\| (ferry|museum|typhoon) \| (.*?) \|", page)
    sheet = project.path / "llmeval-out/latest/prompts.results.csv"
    with runpy.run_path(str(ROOT / "example_suites/chatbots/demo_bots.py"))["harbour"]() as bot:
        steps = follow(project, page.replace("http://127.0.0.1:44551", bot.url), project.pytester.runpytest_subprocess)
        assert next(steps) == 1
        first = rows_of(sheet)
        first[-1]["Human Verdict"] = "PASS"
        project.csv(sheet, list(first[0]), *(row.values() for row in first))
        assert list(steps) == [0, 1]
    assert [(row["ID"], row["Evaluation Result"]) for row in first + rows_of(sheet)] == promised


def test_the_guide_for_developers_does_what_it_says(project, server, monkeypatch):
    server.script = lambda call: completion(call.body["messages"][0]["content"])  # it repeats the system prompt
    monkeypatch.setenv("OPENAI_API_KEY", "any text")
    run = project.pytester.runpytest_inprocess
    page = (ROOT / "docs/developer-guide.md").read_text("utf-8")
    assert list(follow(project, page, run)) == [1, 0, 1, 0, 0, 0, 0]
    assert [case["passes"] for case in json.loads((project.path / "baseline.json").read_bytes())["cases"]] == [15] * 3

    workflow = yaml.safe_load((project.path / ".github/workflows/evals.yml").read_bytes())
    _, *job = shlex.split(workflow["jobs"]["evals"]["steps"][-1]["run"])
    monkeypatch.delenv("OPENAI_API_KEY")
    calls = len(server.calls)
    assert run(*job).ret == 0
    bot = project.path / "bot.py"
    project.write("bot.py", bot.read_text("utf-8").replace("30 days", "two weeks"))
    missed = run(*job)
    assert missed.ret == 1
    assert missed.parseoutcomes()["errors"] == 3
    assert len(server.calls) == calls
