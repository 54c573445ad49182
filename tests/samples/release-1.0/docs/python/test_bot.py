# test_bot.py
import pytest


def test_capital(llm, judge):  # runs once per model
    reply = llm("What is the capital of France?")
    assert "Paris" in reply.text
    reply.expect(keywords=["Paris"], words={"max": 30})
    assert judge(reply, "Answers without hedging.")


def test_many(llm):
    replies = llm.batch(["Name a fruit.", "Name a fish."])  # concurrent, in order
    assert len(replies) == 2


@pytest.mark.llm(models=["direct:gpt-4o-mini"])  # in place of the chosen models
def test_memory(llm):
    chat = llm.chat(system="Be brief.")
    chat("My bike is green.")
    chat("What colour is my bike?").expect(keywords=["green"])
