def test_capital(llm):
    reply = llm("What is the capital of Italy?", system="Answer with the name alone.")
    assert "Rome" in reply.text
    reply.expect(keywords=["Rome"], words={"max": 30})
