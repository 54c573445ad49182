"""Installs a browser for the tests if none is found. In CI, ending without one is a failure."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from pytest_llmeval.core.errors import SetupError
from pytest_llmeval.targets.browser.chromium import find_browser


def found():
    with sync_playwright() as playwright:
        try:
            return find_browser(playwright.chromium.executable_path)
        except SetupError:
            return None


def installers():
    # Debian's package brings its libraries along. Playwright's download needs them to be there.
    if shutil.which("apt-get") and os.geteuid() == 0:
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-qqy", "--no-install-recommends", "chromium"]]
    yield [[sys.executable, "-m", "playwright", "install", "chromium"]]


def main():
    for commands in installers():
        if found():
            return 0
        for command in commands:
            subprocess.run(command, check=False, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    if found():
        return 0
    print("No browser could be installed. Put Chromium on PATH, or set LLMEVAL_BROWSER.", file=sys.stderr)
    return 1 if os.environ.get("CI") else 0


if __name__ == "__main__":
    sys.exit(main())
