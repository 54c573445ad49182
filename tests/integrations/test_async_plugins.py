"""The awaitable calls under pytest-asyncio, and under anyio on trio."""

import pytest

from tests.api.test_async import EVERY_FORM, LOOP_BOUND, answer

pytest.importorskip("pytest_asyncio")
pytest.importorskip("trio")


@pytest.mark.parametrize(
    ("marks", "flags"),
    [
        ("pytest.mark.asyncio", []),
        ("pytest.mark.llm_case(repeat=2)", ["--asyncio-mode=auto"]),
        ("[pytest.mark.asyncio, pytest.mark.llm_case(repeat=2, concurrent=False)]", []),
        ("[pytest.mark.anyio, pytest.mark.llm_case(repeat=2)]", []),
    ],
)
def test_every_awaitable_call_works_under_async_plugins(project, server, marks, flags):
    server.script = answer
    project.write("llmeval.yaml", "judge_controls: 'off'")
    project.write("test_it.py", f"import pytest\npytestmark = {marks}\n{EVERY_FORM}")
    result = project.run("--llm-judge=direct:j", *flags, subprocess=True)
    result.assert_outcomes(passed=2 if "anyio" in marks else 1)


def test_marked_tests_overlap_under_pytest_asyncio(project):
    project.write(
        "test_it.py",
        """
        import asyncio, pytest
        together = asyncio.Barrier(8)
        @pytest.mark.llm_case(concurrent=True)
        @pytest.mark.parametrize("n", range(8))
        async def test_it(llm, n):
            await asyncio.wait_for(together.wait(), 30)
            assert (await llm.ask("a")).text == "a"
        """,
    )
    project.run("--asyncio-mode=auto", subprocess=True).assert_outcomes(passed=8)


@pytest.mark.parametrize("scope", ["session", "function"])
def test_a_target_uses_the_client_of_an_async_fixture(project, scope):
    fixture = f'@pytest_asyncio.fixture(scope="{scope}", loop_scope="{scope}")\nasync def client(): yield Client()\n'
    project.write(
        "conftest.py", f"import asyncio, pytest, pytest_asyncio\n{fixture}{LOOP_BOUND.replace('session', scope)}"
    )
    project.numbered(3)
    project.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.asyncio
        async def test_awaited(llm): assert (await llm.ask("a")).text == "a"
        def test_plain(llm): assert llm("a").text == "a"
        class TestIt:
            @pytest.mark.asyncio
            @pytest.mark.llm_case(repeat=3)
            async def test_marked(self, llm): assert (await llm.ask("a")).text == "a"
        """,
    )
    project.run(model=None, subprocess=True).assert_outcomes(passed=6)
