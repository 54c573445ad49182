"""Follows docs/tutorial.md as its reader would: writes its files, makes its changes and runs its commands."""

import json
import re
import shlex
import shutil

import yaml

from tests.support.paths import ROOT

# A block, with the file that the sentence before it ends in, if there is one.
STEP = re.compile(r"(?ms)(?:`(?P<file>[\w./]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```")


def change(path, diff):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if line.startswith("-"))
    new = "".join(line[1:] for line in lines if line.startswith("+"))
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def run(project, command):
    program, *args = shlex.split(command)
    assert program == "pytest"
    return project.pytester.runpytest_inprocess(*args)


def replay(project, session):
    """Runs the command of a console block, which must print the lines under it, and gives the exit code."""
    command, *shown = session.splitlines()
    result = run(project, command.removeprefix("$ "))
    assert [line for line in shown if line not in result.outlines] == [], result.stdout.str()
    return result.ret


def test_the_readme_shows_the_example_agents_real_trajectory(project):
    shutil.copytree(ROOT / "example_suites/agent", project.path / "example_suites/agent")
    blocks = [step["text"] for step in STEP.finditer((ROOT / "README.md").read_text("utf-8"))]
    assert [replay(project, block) for block in blocks if block.startswith("$ ")] == [1]


def test_the_tutorial_does_what_it_says(project):
    exit_codes = []
    for step in STEP.finditer((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if step["language"] == "console":
            exit_codes.append(replay(project, step["text"]))
        elif step["language"] == "diff":
            change(project.path / step["file"], step["text"])
        else:
            project.write(step["file"], step["text"])
    assert exit_codes == [1, 0, 1, 0]
    assert (project.path / "llmeval-out/latest/report.html").exists()
    assert (project.path / "llmeval-out/latest/eval_shop.results.csv").exists()
    assert [case["passes"] for case in json.loads((project.path / "baseline.json").read_bytes())["cases"]] == [
        15,
        15,
        15,
    ]

    workflow = yaml.safe_load((project.path / ".github/workflows/evals.yml").read_bytes())
    job = workflow["jobs"]["evals"]["steps"][-1]["run"]
    assert run(project, job).ret == 0
    change(project.path / "bot.py", '-FACTS["open"] = "From 9:00 to 18:00."\n')
    assert run(project, job).ret == 1
