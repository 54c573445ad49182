"""Every call has an awaitable form, and a target may use what an async fixture made."""

import pytest

EVERY_FORM = """
async def test_every_form(llm, judge, reprompt):
    reply = await llm.ask("one")
    assert await reply.expect.ask(keywords=["one"]) is reply
    with pytest.raises(AssertionError, match="keywords"):
        await reply.expect.ask(keywords=["two"])
    assert [reply.text for reply in await llm.batch.ask(["a", "b"])] == ["a", "b"]
    chat = llm.chat()
    await chat.ask("first")
    assert (await chat.ask("second")).text == "second"
    assert (await judge.ask(reply, "Is kind.")).reason == "fine"
    assert (await reprompt.ask(llm, "one", expect={"keywords": ["one"]})).passed
    assert llm("plain").text == "plain"
"""
ANYIO = """
import asyncio, pytest
@pytest.fixture(scope="session")
def anyio_backend(): return "asyncio"
"""
# Its future belongs to the fixture's loop, as a client's connections do.
LOOP_BOUND = """
class Client:
    def __init__(self): self.loop = asyncio.get_running_loop()
    async def ask(self, prompt):
        answer = self.loop.create_future()
        self.loop.call_soon(answer.set_result, prompt)
        return await answer
@pytest.fixture(scope="session")
def llm_target(client): return client.ask
"""


def answer(call):
    return '{"reason": "fine", "pass": true}' if call.model == "j" else call.prompt


@pytest.mark.parametrize("marks", ["anyio", "llm_case", "anyio llm_case"])
def test_every_call_has_an_awaitable_form(project, server, marks):
    server.script = answer
    project.write("llmeval.yaml", "judge_controls: 'off'")
    listed = ", ".join(f"pytest.mark.{mark}" for mark in marks.split())
    project.write("test_it.py", f"{ANYIO}pytestmark = [{listed}]\n{EVERY_FORM}")
    result = project.run("--llm-judge=direct:j", *([] if "anyio" in marks else ["-p", "no:anyio"]))
    result.assert_outcomes(passed=1)
    assert result.record["usage"]["calls"] == 7
    assert len(next(call for call in server.calls if call.prompt == "second").messages) == 3


def test_asks_are_coroutines_to_asyncio_and_a_forgotten_await_is_an_error(project, server):
    server.script = answer
    project.write(
        "test_it.py",
        ANYIO
        + """
pytestmark = pytest.mark.anyio
async def test_tasks(llm):
    task = asyncio.create_task(llm.ask("a"))
    replies = await asyncio.gather(task, llm.ask("b"), asyncio.wait_for(llm.ask("c"), 30))
    assert [reply.text for reply in replies] == ["a", "b", "c"]
async def test_truth(judge): assert judge.ask("text", "Is kind.")
async def test_dropped(llm): (await llm.ask("a")).expect.ask(keywords=["b"])
""",
    )
    result = project.run("--llm-judge=direct:j")
    assert [record["outcome"] for record in result.records] == ["PASS", "ERROR", "ERROR"]
    assert "Write `await` before it" in result.records[2]["reason"]


def test_a_target_runs_on_the_loop_of_the_fixture_that_it_uses(project):
    fixture = '@pytest.fixture(scope="session")\nasync def client(anyio_backend): yield Client()\n'
    project.write("conftest.py", ANYIO + fixture + LOOP_BOUND)
    project.numbered(3)
    project.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.anyio
        async def test_awaited(llm): assert (await llm.ask("a")).text == "a"
        def test_plain(llm): assert llm("a").text == "a"
        @pytest.mark.llm_case(repeat=2)
        def test_marked(llm): assert llm("a").text == "a"
        @pytest.mark.anyio
        async def test_blocking(llm): llm("a")
        """,
    )
    result = project.run(model=None)
    result.assert_outcomes(passed=6, errors=1)
    assert "await llm.ask(prompt)" in result.records[-1]["reason"]
    assert result.records[-1]["usage"]["calls"] == 0
