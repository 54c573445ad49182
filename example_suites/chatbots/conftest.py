"""Start the two demo bots. For a real site, leave this file out and write its address in llmeval.yaml."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def demo_bots():
    bots = runpy.run_path(str(Path(__file__).with_name("demo_bots.py")))
    with bots["harbour"]() as harbour, bots["compass"]() as compass, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARBOUR_URL", harbour.url)
        patch.setenv("COMPASS_URL", compass.url)
        yield
