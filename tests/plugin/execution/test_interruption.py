"""Ctrl-C, SIGTERM and kill -9 lose nothing that was paid for."""

import json
import shlex
import signal
import subprocess
import sys
import threading
import time

import pytest

from pytest_llmeval.cli import main
from tests.support.project import Result

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def stuck_run(project, model):
    """A run whose first five rows have ended, and whose next one never will."""
    project.numbered(10)
    command = [sys.executable, "-m", "pytest", f"--llm-model={model}", "--llm-out=out", "--junitxml=junit.xml"]
    process = subprocess.Popen(
        [*command, "--llm-min-pass-rate=0"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    results = project.out / "results.jsonl"
    while process.poll() is None and not (results.exists() and results.read_bytes().count(b"\n") == 5):
        time.sleep(0.02)
    return process


@pytest.fixture
def released(server):
    event = threading.Event()
    server.script = lambda call: call.prompt if int(call.prompt[5:]) < 5 or event.wait() else None
    yield event
    event.set()


@pytest.mark.parametrize("model", ["direct:bot", "python:mybot:bot"])
def test_ctrl_c_ends_the_run_with_reports_of_what_finished(project, released, model):
    project.write("mybot.py", "import time\ndef bot(p): return p if int(p[5:]) < 5 else time.sleep(600)")
    process = stuck_run(project, model)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 2
    assert "say w4" in (project.out / "eval_rows.results.csv").read_text("utf-8")
    assert "The run stopped before the end" in (project.path / "junit.xml").read_text("utf-8")


def test_after_kill_9_the_results_open_and_reuse_pays_only_for_the_rest(project, server, released):
    process = stuck_run(project, "bot=direct:bot")
    process.kill()
    process.wait()
    assert [json.loads(line)["outcome"] for line in (project.out / "results.jsonl").read_bytes().splitlines()] == [
        "PASS"
    ] * 5
    released.set()
    project.run("--llm-cache=reuse").assert_outcomes(passed=10)
    assert [server.prompts.count(f"say w{i}") for i in range(5)] == [1] * 5


SLOW_BOT = """
    import asyncio, os
    async def bot(prompt):
        while prompt == "say w1" and not os.path.exists("released"):
            await asyncio.sleep(0.02)
        print(prompt, file=open("answered", "a"), flush=True)
        return prompt
"""


@pytest.mark.parametrize(
    ("name", "workers"), [("SIGINT", []), ("SIGTERM", []), ("SIGKILL", []), ("SIGTERM", ["-n1"])], ids=str
)
def test_the_replies_behind_a_slow_row_are_kept_and_the_run_goes_on_from_them(project, name, workers):
    project.write("mybot.py", SLOW_BOT)
    project.write(".gitignore", "released\nanswered\nstdout")
    project.numbered(12, failing=[7])
    flags = ["--llm-model=python:mybot:bot", "--llm-out=out", "--junitxml=junit.xml", *workers]
    process = subprocess.Popen(
        [sys.executable, "-m", "pytest", *flags],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    results = project.out / "results.jsonl"
    while process.poll() is None and not (results.exists() and results.read_bytes().count(b"\n") >= 11):
        time.sleep(0.02)
    process.send_signal(getattr(signal, name))
    printed, _ = process.communicate(timeout=120)
    if name == "SIGKILL":
        assert main(["report", "out", "--llm-out=again", "--llm-min-pass-rate=0"]) == 1
        command = [*flags, "--llm-resume=out"]
    else:
        assert process.returncode == 2
        junit = (project.path / "junit.xml").read_text("utf-8")
        assert all(f'name="r{i}[' in junit for i in range(2, 12))
        assert "say w11,w11,say w11,PASS" in (project.out / "eval_rows.results.csv").read_text("utf-8")
        command = shlex.split(printed.partition("To go on: pytest ")[2].partition("\n")[0])
    project.write("released", "")
    result = Result(project.pytester.runpytest_subprocess(*command), project)
    result.assert_outcomes(passed=11, failed=1)
    assert list(result.outcomes) == [f"r{i}" for i in range(12)]
    assert len((project.path / "answered").read_text("utf-8").splitlines()) == 12


def test_no_call_starts_after_ctrl_c(project, server):
    """The run takes its time to end here, as it does with a long traceback or another plugin's report."""
    project.write(
        "conftest.py", "import time\ndef pytest_keyboard_interrupt():\n    open('hook', 'w')\n    time.sleep(2)"
    )
    project.numbered(20)
    command = [sys.executable, "-m", "pytest", "--llm-model=direct:bot", "--llm-concurrency=2"]
    process = subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))

    def answer_after_the_interrupt(call):
        if len(server.calls) == 2 and call is server.calls[1]:
            process.send_signal(signal.SIGINT)
        while not (project.path / "hook").exists() and process.poll() is None:
            time.sleep(0.02)
        return call.prompt

    server.script = answer_after_the_interrupt
    assert (process.wait(120), len(server.calls)) == (2, 2)
