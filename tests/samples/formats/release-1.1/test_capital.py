import pytest


@pytest.mark.llm_case
def test_it(llm):
    assert "Paris" in llm("Name a capital.").text
