"""Functions that stream, return objects, keep their own chat, or come from a fixture with settings."""

import json

from tests.support.project import turn_of

APP = """
import dataclasses, datetime, itertools, sqlite3, pydantic

class Ticket(pydantic.BaseModel):
    city: str
    note: str | None = None

@dataclasses.dataclass
class Order:
    text: str
    day: datetime.date
    ticket: Ticket

def plain(prompt):
    database = sqlite3.connect(":memory:")  # which only this thread may use
    return (word for (word,) in database.execute("values ('Pa'), (null), ('ris')"))

async def streamed(prompt):
    yield "Pa"
    yield {"sources": ["atlas"]}
    yield "ris"

async def returns_a_stream(prompt): return streamed(prompt)
def model(prompt): return Ticket(city="Köln")
def models(prompt): return [Ticket(city="a")]
def under_text(prompt): return {"text": Ticket(city="a"), "cost": 1}
def order(prompt): return Order("x", datetime.date(2026, 1, 2), Ticket(city="a"))

def breaks(prompt):
    yield "Paris"
    raise ConnectionError("lost")

def nothing(prompt): yield from ()
def events(prompt): yield from ("Paris", {"error": "lost"})
def endless(prompt): return itertools.repeat("")

class Message(pydantic.BaseModel):
    __module__ = "langchain_core.messages"
    content: str

def envelope(prompt): return Message(content="Paris")
"""


def test_pieces_are_joined_and_objects_become_json(project):
    project.write("app.py", APP)
    replies = {
        **dict.fromkeys(("plain", "streamed", "returns_a_stream"), "Paris"),
        "model": '{"city": "Köln", "note": null}',
        "models": '[{"city": "a", "note": null}]',
        "under_text": '{"city": "a", "note": null}',
        "order": '{"text": "x", "day": "2026-01-02", "ticket": {"city": "a", "note": null}}',
    }
    errors = {
        "breaks": "ConnectionError: lost",
        "nothing": "empty",
        "events": "yielded {'error': 'lost'}",
        "endless": "more than 1,000,000 pieces",
        "envelope": "It must return text",
    }
    models = [f"{name}=python:app:{name}" for name in (*replies, *errors)]
    project.write(
        "eval_a.yaml", json.dumps({"models": models, "cases": [{"prompt": "?", "expect": {"forbidden": "z"}}]})
    )
    turns = {record["model"]: turn_of(record) for record in project.run(model=None).records}
    assert {name: turns[name]["reply"] for name in replies} == replies
    assert turns["streamed"]["sources"] == ["atlas"]
    for name, cause in errors.items():
        assert cause in turns[name]["error"]


def test_conversation_id_stays_the_same_after_cached_turns(project):
    project.write(
        "chatty.py",
        """
        chats = {}
        def bot(prompt, conversation_id):
            chats.setdefault(conversation_id, []).append(prompt)
            return " ".join(chats[conversation_id])
        def run(prompt, conversation_id=None): return prompt
        run.__module__ = "pydantic_ai.agent"
        """,
    )
    suite = """
        targets: {own: {type: python, function: "chatty:bot", version: "1"}}
        cases:
          - {id: two, repeat: 2, turns: [{prompt: a}, {prompt: LAST, expect: {equals: a LAST}}]}
          - {id: one, prompt: c, expect: {equals: c}}
          - {id: given, prompt: c, history: [{role: user, content: a}, {role: assistant, content: b}]}
    """
    for last in "bd":
        project.write("eval_a.yaml", suite.replace("LAST", last))
        two, one, given = project.run("--llm-cache=reuse", model="own").records
        assert (two["outcome"], one["outcome"]) == ("PASS", "PASS")
        assert "cannot take a `history`" in turn_of(given)["error"]
    assert turn_of(two, 0)["cached"]
    assert "cannot take earlier turns" in turn_of(project.run("-k", "two", model="python:chatty:run").record)["error"]


def test_fixture_function_takes_version_price_and_concurrency(project):
    project.write(
        "conftest.py",
        """
        import pytest, threading
        both = threading.Barrier(2, timeout=20)

        @pytest.fixture(scope="session", params=["old", "new"])
        def style(request): return request.param

        @pytest.fixture(scope="session")
        def llm_target(style):
            def shop(prompt):
                both.wait()
                return {"text": f"{style} {prompt}", "input_tokens": 1000, "output_tokens": 1000}
            return {"function": shop, "version": "1", "concurrency": 2, "price": {"input": 1, "output": 2}}
        """,
    )
    project.numbered(2)
    for cached in (False, True):
        records = project.run("--llm-cache=reuse").records
        turns = [turn_of(record) for record in records]
        assert sorted(turn["reply"] for turn in turns) == ["new say w0", "new say w1", "old say w0", "old say w1"]
        assert {turn["cached"] for turn in turns} == {cached}
        assert cached or {record["usage"]["cost"] for record in records} == {0.003}
        assert all(record["model"].startswith("shop") for record in records)
