import os
import sys
from pathlib import Path

import hypothesis
import pytest

# pytester forgets the modules that a run in this process imports, and these cannot be imported twice.
import aiohttp  # noqa: F401  # isort: skip
import jsonschema  # noqa: F401  # isort: skip
import openpyxl  # noqa: F401  # isort: skip
import PIL.Image  # isort: skip
import pytest_llmeval._exports  # isort: skip
import pytest_llmeval.plugin.controller  # isort: skip
import pytest_llmeval.plugin.worker  # noqa: F401  # isort: skip
from project import Project  # isort: skip
from scripted import ScriptedServer  # isort: skip

PIL.Image.init()
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
hypothesis.settings.load_profile("seeded")

REAL_HOME = Path.home()


@pytest.fixture
def server(monkeypatch):
    server = ScriptedServer()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    yield server
    server.close()


@pytest.fixture
def project(pytester, monkeypatch, server):
    """Its models reach `server`, and nothing else."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE")) or name in ("CI", "BUILD_NUMBER", "GITHUB_STEP_SUMMARY"):
            monkeypatch.delenv(name)
    # pytester moves HOME, and the downloads lie in the real one.
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(REAL_HOME / ".cache" / "huggingface")))
    if sys.platform == "linux":
        monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(REAL_HOME / ".cache")))
    monkeypatch.setenv("COLUMNS", "200")
    return Project(pytester)
