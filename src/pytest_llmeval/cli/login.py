"""Log in to a chat page in a visible browser, and keep that login for later runs."""

from __future__ import annotations

import argparse
import asyncio
import sys
import threading
from pathlib import Path

from ..calls.target_settings import expanded
from ..core.errors import SetupError
from ..core.text import printable, suggest
from ..suites.readers import YAML, reader_of
from ..suites.yaml.document import Document
from ..targets.browser import require_playwright
from ..targets.browser.logins import login_path
from ._options import add_flags, running


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `llmeval login`."""
    parser.add_argument("target", help="a browser target's name in llmeval.yaml, or a page's address")
    parser.add_argument(
        "--suite",
        type=Path,
        help="the suite or llmeval.yaml that defines the target (default: the llmeval.yaml of this folder)",
    )
    parser.add_argument("--forget", action="store_true", help="delete the saved login")
    add_flags(parser, "env_file")


def run(args: argparse.Namespace) -> int:
    """Save a login for the target, or delete it under `--forget`."""
    with running(args) as run_context:
        if args.suite and reader_of(args.suite) is YAML:
            path = args.suite.resolve()
            settings = run_context.configs.settings_for(path, Document(path, run_context.configs.schema))
        else:
            settings = run_context.configs.settings_for((args.suite or Path("suite")).resolve())
        defined = settings.targets
        spec = run_context.specs.named(args.target, defined, [Path.cwd()])
        if spec.type != "browser":
            pages = [name for name, target in defined.items() if target["type"] == "browser"]
            raise SetupError(
                f"`{args.target}` is neither a browser target nor an address. {suggest(args.target, pages)}"
            )
        target = expanded(spec.settings)
    path = login_path(target)
    if args.forget:
        path.unlink(missing_ok=True)
        print(f"No login is saved for {printable(spec.name)} now.")
        return 0

    require_playwright()
    from ..targets.browser.signing_in import sign_in

    print("Log in using the browser window. When you see the chat, press Enter here or close the window.", flush=True)
    asyncio.run(sign_in(target, spec.folder or Path.cwd(), _on_enter())).save(path)
    print(f"Saved the login in {path}. Keep that file secret, like a password.")
    return 0


def _on_enter() -> threading.Event:
    """Return an event that is set when the user presses Enter."""
    pressed = threading.Event()

    def listen() -> None:
        # Unbuffered: a daemon thread that holds the buffer's lock would abort the exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            if keys.readline():
                pressed.set()

    threading.Thread(target=listen, daemon=True).start()
    return pressed
