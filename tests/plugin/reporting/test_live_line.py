"""The live line, on a real pseudo-terminal."""

import os
import re
import subprocess
import sys
import threading

import pyte
import pytest

from pytest_llmeval.core.model.call_counts import Progress
from pytest_llmeval.reports.call_counts import progress_line
from tests.support.scripted import Raw, completion

pty = pytest.importorskip("pty")


def watch(project, on_screen, *arguments):
    """Runs pytest on a terminal of 8 lines. Calls `on_screen` with each picture, and returns all that stayed."""
    ours, theirs = pty.openpty()
    screen = pyte.HistoryScreen(120, 8, history=1000)
    stream = pyte.ByteStream(screen)
    command = [sys.executable, "-m", "pytest", "--llm-model=bot", *arguments]
    variables = {**os.environ, "COLUMNS": "120", "TERM": "xterm"}
    with subprocess.Popen(command, cwd=project.path, env=variables, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        try:
            while data := os.read(ours, 65536):
                stream.feed(data)
                on_screen("\n".join(screen.display))
        except OSError:  # how Linux says that the other end has closed
            pass
        finally:
            os.close(ours)
    scrolled = ("".join(line[x].data for x in range(120)) for line in screen.history.top)
    return "\n".join([*scrolled, *screen.display])


@pytest.mark.parametrize("arguments", [["-v"], ["-n1"]], ids=["serial", "xdist"])
def test_the_live_line_shows_progress_and_waits_and_is_erased_at_the_end(project, server, arguments):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: bot, price: {input: 1000, output: 0}}}")
    project.numbered(4)
    saw_calls, saw_wait = threading.Event(), threading.Event()

    def script(call):
        if call.prompt != "say w0":
            saw_calls.wait(100)
            if not saw_wait.is_set():
                return Raw(429, headers={"Retry-After": "5"})
        return completion(call.prompt)

    def on_screen(text):
        if re.search(r"llmeval: 1 of 4 done, 3 in flight, \$0.0100 spent, about \d+ \w+ left", text):
            saw_calls.set()
        if "llmeval: 1 of 4 done, bot: waiting for its rate limit to reset" in text:
            saw_wait.set()

    server.script = script
    left = watch(project, on_screen, *arguments)
    assert (saw_calls.is_set(), saw_wait.is_set()) == (True, True)
    assert "4 cases: 4 passed." in left
    assert not re.search("of 4 done|in flight|spent", left)


def test_there_is_no_live_line_when_output_is_not_a_terminal(project, server):
    project.numbered(1)
    server.delay = 3
    assert not re.search("\x1b|in flight", project.run(subprocess=True).text)


def test_an_unknown_cost_is_not_shown_as_zero():
    processes = [Progress(2, 1.5, 0, []), Progress(1, 0, 4, [])]
    line = progress_line(100, 1000, 60, processes)
    assert line == "llmeval: 100 of 1,000 done, 3 in flight, over $1.50 spent, about 9 min left"
    assert progress_line(0, 9, 60, processes[1:]) == "llmeval: 0 of 9 done, 1 in flight, cost unknown"
