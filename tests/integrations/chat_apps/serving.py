"""Runs one of the apps on loopback, with its analytics off."""

import contextlib
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from pytest_llmeval.targets.browser.chromium import find_browser

HERE = Path(__file__).parent
COMMANDS = {
    "gradio": "{app} {port}",
    "streamlit": "-m streamlit run {app} --server.address=127.0.0.1 --server.port={port} --server.headless=true "
    "--browser.gatherUsageStats=false --browser.serverAddress=127.0.0.1 --server.fileWatcherType=none",
    "chainlit": "-m chainlit run {app} --headless --host 127.0.0.1 --port {port}",
    "shiny": "-m shiny run {app} --host 127.0.0.1 --port {port} --no-dev-mode --log-level warning",
}
QUIET = {"GRADIO_ANALYTICS_ENABLED": "False", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@contextlib.contextmanager
def serving(name):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    arguments = [word.format(app=HERE / f"{name}_app.py", port=port) for word in COMMANDS[name].split()]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=os.environ | QUIET, stdout=subprocess.DEVNULL
        ) as app,
    ):
        try:
            _wait_for(port, app)
            yield f"http://127.0.0.1:{port}"
        finally:
            app.kill()


def loopback_browser(folder):
    """Return the path of a browser that resolves no host's name: the apps' pages ask for fonts from outside."""
    with sync_playwright() as playwright:
        path = find_browser(playwright.chromium.executable_path)
    if os.name != "posix":
        return path
    script = folder / "browser.sh"
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([path, rules])} "$@"\n', "utf-8")
    script.chmod(0o700)
    return str(script)


def _wait_for(port, app):
    deadline = time.monotonic() + 180
    while app.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)
    raise RuntimeError(f"{app.args} did not start")
