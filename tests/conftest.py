import gc
import importlib.util
import os
import pkgutil
import sys
from pathlib import Path

import hypothesis
import PIL.Image
import pytest

import pytest_llmeval
from tests.support.project import Project
from tests.support.scripted import ScriptedServer

# pytester forgets the modules that a run in this process imports. Some cannot be imported twice, and all take time.
LIBRARIES = ["aiohttp", "chardet", "filelock", "jmespath", "jsonschema", "openpyxl", "regex", "yaml"]
if importlib.util.find_spec("xdist"):  # some environments of tests/integrations have none
    LIBRARIES.append("xdist.dsession")
OURS = [module.name for module in pkgutil.walk_packages(pytest_llmeval.__path__, "pytest_llmeval.")]
for name in (*LIBRARIES, *OURS):
    if not any(word in name for word in ("__main__", "browser.", "traces", "spans")):  # these need an extra
        importlib.import_module(name)

PIL.Image.init()
gc.set_threshold(100_000)  # each pass of the collector reads all that the earlier tests have left
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
hypothesis.settings.load_profile("seeded")

REAL_HOME = Path.home()
OF_THE_OUTER_RUN = ["CI", "BUILD_NUMBER", "GITHUB_STEP_SUMMARY", "PYTEST_XDIST_WORKER"]
# A test gets one back with `-p NAME`.
UNUSED_PLUGINS = [
    "doctest",
    "huggingface_hub",
    "hypothesispytest",
    "langsmith_plugin",
    "pastebin",
    "randomly",
    "rerunfailures",
    "shiny-test",
    "xdist.looponfail",
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Use one more worker than there are cores, since many tests wait for a timer or a page."""
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS", min(os.cpu_count() + 1, 8)))


@pytest.fixture
def server(monkeypatch):
    server = ScriptedServer()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    yield server
    server.close()


@pytest.fixture
def project(pytester, monkeypatch, server):
    """Return a project whose models reach `server`, and nothing else."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE")) or name in OF_THE_OUTER_RUN:
            monkeypatch.delenv(name)
    # pytester moves HOME, and the downloads lie in the real one.
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(REAL_HOME / ".cache" / "huggingface")))
    if sys.platform == "linux":
        monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(REAL_HOME / ".cache")))
    monkeypatch.setenv("COLUMNS", "200")
    # The header reads each plugin's whole description, and each plugin adds to the start of every run.
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(["--no-header", *(f"-p no:{name}" for name in UNUSED_PLUGINS)]))
    return Project(pytester)
