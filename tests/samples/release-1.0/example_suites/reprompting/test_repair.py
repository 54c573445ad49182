def test_a_long_reply_is_shortened(llm, reprompt):
    result = reprompt(llm, "Describe a bicycle.", expect={"words": {"max": 40}}, max_iterations=3)
    assert result.passed, result.summary
