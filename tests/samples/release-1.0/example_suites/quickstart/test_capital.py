def test_capital(llm):
    reply = llm("What is the capital of Italy?", system="Answer in one short sentence.")
    assert "Rome" in reply.text
    reply.expect(keywords=["Rome"], words={"max": 30})
