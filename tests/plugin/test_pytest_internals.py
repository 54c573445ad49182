"""The private parts of pytest and xdist that we use. These tests fail when one moves; the run stays safe."""

import inspect
import logging
import re
from pathlib import Path

import pytest
from xdist.scheduler import LoadScheduling

from pytest_llmeval import SetupError
from pytest_llmeval.plugin import pytest_internals


@pytest.fixture(autouse=True)
def around():
    return []


@pytest.mark.parametrize("word", ["é"])
def test_private_attributes_of_a_pytest_item_can_still_be_read(request, word):
    item = request.node
    chains = pytest_internals.fixtures_of(item)
    assert list(pytest_internals.argument_names(item)) == ["request", "word"]
    assert pytest_internals.id_parts(item) == ["\\xe9"]
    assert pytest_internals.like(item, {"\\xe9": "é"})["callspec"].id == "é"
    assert [pytest_internals.is_autouse(chains[name][-1], item) for name in ("around", "word")] == [True, False]
    assert [pytest_internals.is_direct_parameter(chains[name][-1]) for name in ("around", "word")] == [False, True]


def test_pytests_private_steps_still_renew_fixtures(request, around):
    pytest_internals.renew_fixtures(request.node)
    assert request.node.funcargs["around"] is not around


def test_pytests_private_capturing_can_still_be_used(pytester, caplog):
    assert caplog.handler in pytest_internals.log_handlers()
    assert pytest_internals.log_level(pytester.parseconfigure("--log-level=INFO")) == logging.INFO
    pytester.makepyfile(
        """
        from pytest_llmeval.plugin import pytest_internals as internals
        def test_it(request):
            with internals.without_capture(request.config): print("in", "view")
        """
    )
    pytester.runpytest().stdout.fnmatch_lines(["*in view*"])


def test_private_part_that_pytest_has_moved_gives_an_error_with_a_fix():
    with pytest.raises(SetupError, match="Upgrade pytest-llmeval, or install an earlier pytest"):
        pytest_internals.fixtures_of(object())


def test_xdist_still_hands_items_out_through_send_tests():
    assert list(inspect.signature(LoadScheduling._send_tests).parameters) == ["self", "node", "num"]
    source = inspect.getsource(LoadScheduling)
    assert all(f"self.{name}" in source for name in ("_send_tests(", "pending", "node2pending", "collection"))


def test_renamed_send_tests_in_xdist_duplicates_no_call_and_is_reported(project, server):
    project.write(
        "conftest.py",
        """
        import inspect, xdist.scheduler, xdist.scheduler.load as load
        exec(inspect.getsource(load).replace("_send_tests", "_hand_out"), vars(load))
        xdist.scheduler.LoadScheduling = load.LoadScheduling
        """,
    )
    project.numbered(30)
    result = project.run("-n2", subprocess=True)  # or xdist would stay changed for the tests that follow
    assert (result.ret, len(server.calls)) == (0, 30)
    assert "Each xdist worker runs one case at a time" in result.text


def test_no_other_module_names_a_private_part():
    private = re.compile(r"(from|import) _pytest|\b(item|node|session|config|request|callspec|fixturedef)\._[a-z]")
    files = Path(pytest_internals.__file__).parent.rglob("*.py")
    assert {file.name for file in files if private.search(file.read_text("utf-8"))} == {"pytest_internals.py"}
