# test_repair.py
def test_repair(llm, reprompt):
    result = reprompt(llm, "Describe a bicycle.", expect={"words": {"max": 12}}, max_iterations=3)
    assert result.passed, result.summary
