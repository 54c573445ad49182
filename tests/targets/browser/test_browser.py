"""The browser target on the demo bots: modes, copying, logins, conversations and crashes, in real Chromium."""

import functools
import json
import os
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import openpyxl
import pytest

from pytest_llmeval.cli import main
from pytest_llmeval.targets.browser.cleaning import cleaned
from pytest_llmeval.targets.browser.logins import Login, login_path
from tests.support.chat_pages import Error, Visit, browser, check_visits, records_of, said, use_browser  # noqa: F401
from tests.support.paths import ROOT
from tests.support.project import turn_of

EXAMPLE = ROOT / "example_suites" / "chatbots"
FERRY = "Take the ferry from **Central** to Tsim Sha Tsui.\n\nHarbour answered in {} mode."
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds the browser's processes in /proc")


@pytest.fixture
def bot(use_browser):  # noqa: F811
    with runpy.run_path(str(EXAMPLE / "demo_bots.py"))["harbour"]() as bot:
        bot.stall = 0.5
        yield bot


@pytest.fixture
def write(project, bot):
    def write(cases, **settings):
        project.write("llmeval.yaml", json.dumps({"targets": {"bot": {"type": "browser", "url": bot.url, **settings}}}))
        project.write("eval_bot.yaml", json.dumps({"cases": cases}))

    return write


@pytest.fixture
def run(project, write):
    def run(cases, *args, **settings):
        write(cases, **settings)
        return project.run(*args, model="bot", subprocess=True)

    return run


def test_the_example_fills_the_workbook_with_both_outputs_and_modes(project, use_browser):  # noqa: F811
    shutil.copytree(EXAMPLE, project.path / "chatbots")
    result = project.run("chatbots", model=None, subprocess=True)
    header, *rows = openpyxl.load_workbook(project.out / "eval_prompts.results.xlsx").worksheets[0].values
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert result.ret == 0
    assert columns["Compass Mode"] == ("Research", "Search", "Research", "Search", "Search")
    assert columns["Compass Output"][1].endswith("氣溫約 28 度。\n\nCompass answered in Search mode.")
    assert columns["Harbour Output"][0].endswith("from windows.\n\nHarbour answered in Thinking mode.")
    assert columns["Harbour Output"][3:] == (FERRY.format("its default"), "You first asked: Where does the ferry go?")


def test_a_retest_asks_a_chat_page_only_what_failed(project, run):
    cases = [{"id": word, "prompt": "ferry", "expect": {"keywords": [word]}} for word in ("Central", "airport")]
    run(cases)
    project.out.rename("before")
    records = run(cases, "--llm-retest=before").records
    assert [(r["outcome"], r["kept"], r["failed_tries"]) for r in records] == [("PASS", True, 0), ("FAIL", False, 1)]


def test_modes_and_selectors_work_and_unsupported_input_is_an_error(project, bot):
    modes = [{"prompt": "ferry", "mode": mode} for mode in ("legal", "Cooking", "Weather")]
    unknown = Error("the mode `Cooking` cannot be set")
    selectors = {"input": "textarea", "send": "text=Send", "new_chat": "#new", "reply": ".assistant", "busy": "#stop"}
    thinking, answer = [{"prompt": "ferry", "mode": "Thinking"}], FERRY.format("Thinking")
    visits = {
        "modes": Visit(bot.url, modes, [FERRY.format("Legal"), unknown, FERRY.format("Weather")]),
        "copied": Visit(bot.url, thinking, [answer], copy="text=Copy", **selectors),
        "rendered": Visit(bot.url, thinking, [answer.replace("**", "")], copy=False, **selectors),
        "system": Visit(bot.url, [{"prompt": "ferry", "system": "Be brief."}], [Error("cannot take a system prompt")]),
    }
    turn = turn_of(records_of(check_visits(project, visits, "--llm-retries=1"), "modes")[1])
    assert "tried" not in turn["error"]
    assert turn["screenshot"]


def test_cached_turns_are_typed_again_before_a_new_one(run):
    turns = [{"prompt": "ferry"}, {"prompt": "typhoon"}, {"prompt": "My first question?"}]
    run([{"id": "a", "turns": turns[:2]}], "--llm-cache=reuse", version="1")
    result = run([{"id": "a", "turns": turns}], "--llm-cache=reuse", version="1")
    assert turn_of(result.record)["reply"] == "You first asked: ferry"


def test_a_simulated_user_holds_one_chat_with_the_page(run, server):
    server.in_turn("ferry", "My first question?", "[END]")
    case = {"user": {"goal": "Learn about the ferry."}, "overall": {"keywords": ["Central", "You first asked: ferry"]}}
    result = run([case], "--llm-user=direct:player")
    assert result.record["outcome"] == "PASS", result.text
    assert said(result.records) == [FERRY.format("its default"), "You first asked: ferry"]
    assert "Tsim Sha Tsui" in server.prompts[1]


def test_one_login_serves_parallel_chats_which_keep_their_own_texts(project, bot, run):
    bot.password = "demo"
    assert "the page asks for a login. Run: llmeval login bot" in run([{"prompt": "ferry"}]).record["reason"]

    has_display = sys.platform != "linux" or "DISPLAY" in os.environ
    if not (has_display or shutil.which("xvfb-run")):
        pytest.skip("a visible browser needs a display or xvfb-run")
    # In place of the person who types the password.
    bot.login_page += "<script>setTimeout(() => (f = document.forms[0], f.password.value = 'demo', f.submit()), 3000)"
    bot.login_page += "</script>"
    command = [*([] if has_display else ["xvfb-run", "-a"]), Path(sys.executable).with_name("llmeval"), "login", "bot"]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=120)
    (saved,) = (project.path / "logins").glob("*.json")
    assert (saved.parent / ".gitignore").read_text("utf-8") == "*\n"
    assert os.name != "posix" or saved.stat().st_mode & 0o077 == 0

    together = threading.Barrier(3, timeout=60)
    bot.login_page, bot.answer = "Logged out", lambda prompts, mode: (together.wait(), f"{prompts} {bot.session}")[1]
    result = run([{"prompt": f"q{number}"} for number in range(6)], concurrency=3)
    assert said(result.records) == [f"['q{number}'] [secret:login]" for number in range(6)]


def test_the_login_command_works_when_pasted(project, bot):
    bot.password = "demo"
    target = {"type": "browser", "url": "${SHOP_URL}", "account": "a"}
    cases = [{"prompt": "ferry"}]
    project.write("keys.env", f"SHOP_URL={bot.url}")
    project.write("sub/llmeval.yaml", json.dumps({"targets": {"my shop": target}}))
    project.write("sub/eval_nested.yaml", json.dumps({"models": ["short=my shop"], "cases": cases}))
    project.write("eval_own.yaml", json.dumps({"models": ["own"], "targets": {"own": target}, "cases": cases}))
    project.write("eval_address.yaml", json.dumps({"models": [f"page={bot.url}"], "cases": cases}))
    records = project.run("--llm-env-file=keys.env", model=None, subprocess=True).records
    logins = [login_path({"url": bot.url, "account": account}) for account in (None, "a", "a")]
    for record, login in zip(records, logins, strict=True):
        Login().save(login)
        assert main([*shlex.split(record["reason"].partition("Run: llmeval ")[2]), "--forget"]) == 0
        assert not login.exists()


def descendants(pid):
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in read(path).split()]
    return [found for child in children for found in (child, *descendants(child))]


def read(path):
    try:
        return Path(path).read_text("utf-8")
    except OSError:  # the process has ended
        return ""


@pytest.fixture
def start(project, bot, write):
    """Return a function that starts a run, and returns it while its first reply is in progress."""
    asked, answer = threading.Event(), bot.answer
    bot.stall, bot.answer = 600, lambda prompts, mode: (asked.set(), answer(prompts, mode))[1]
    write([{"prompt": "ferry", "mode": "Thinking"}, {"prompt": "ferry"}])
    command = [sys.executable, "-m", "pytest", "--llm-model=bot", "--llm-out=out", "--llm-retries=0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    # A shell's background job would hand down an ignored Ctrl-C.
    interruptible = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=interruptible, **output) as process:
        try:
            assert asked.wait(60)
            yield process
        finally:
            process.kill()


@linux_only
def test_a_crashed_page_is_an_error_and_the_next_row_runs(project, start):
    for pid in descendants(start.pid):
        if "--type=renderer" in read(f"/proc/{pid}/cmdline"):
            os.kill(pid, signal.SIGKILL)
    start.communicate(timeout=60)
    crashed, after = map(json.loads, (project.out / "results.jsonl").read_bytes().splitlines())
    assert "the page crashed" in crashed["reason"]
    assert turn_of(after)["reply"] == FERRY.format("its default")


@linux_only
def test_ctrl_c_leaves_no_browser_behind(start):
    started = descendants(start.pid)
    start.send_signal(signal.SIGINT)
    output, _ = start.communicate(timeout=30)
    assert start.returncode == 2
    assert "Traceback" not in output
    for _ in range(300):
        if not (alive := [pid for pid in started if read(f"/proc/{pid}/cmdline")]):
            break
        threading.Event().wait(0.1)
    assert started
    assert not alive


@pytest.mark.parametrize(
    ("shown", "kept"),
    [
        ("Paris[1][2] is big [3]. Yes.[4]", "Paris is big. Yes."),
        ("多雲[1]。有雨【2†source】", "多雲。有雨"),
        ("\ufeffa\u200bb\u200d\u00a0c", "ab c"),
        ('x = [1], a[2], `items[1]` and {"ids": [3]}', None),
        ("[1] comes first", None),
        ("Use this:\nfirst = items[1]\nreturn items[2]", None),
        ("👩\u200d💻 می\u200cروم", None),
    ],
)
def test_cleaning_removes_citation_markers_and_keeps_content(shown, kept):
    assert cleaned(shown) == (kept or shown)
