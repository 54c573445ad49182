"""Real Gradio, Streamlit and Chainlit apps, with no selectors."""

import pytest
from chat_apps.answers import PROMPTS, answer
from chat_apps.serving import COMMANDS, loopback_browser, serving
from project import turn_of


@pytest.fixture(scope="module", autouse=True)
def browser(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLMEVAL_BROWSER", loopback_browser(tmp_path_factory.mktemp("browser")))
        yield


@pytest.fixture(scope="module", params=COMMANDS)
def url(request):
    with serving(request.param) as url:
        yield url


def test_twenty_of_twenty_replies_are_captured_exactly(project, url):
    project.csv("prompts.csv", ["Prompt"], *([prompt] for prompt in PROMPTS))
    result = project.run("prompts.csv", "-p", "no:randomly", "--llm-retries=0", model=url, subprocess=True)
    assert [record["outcome"] for record in result.records] == ["RECORDED"] * 20
    assert [turn_of(record)["reply"] for record in result.records] == [answer(prompt) for prompt in PROMPTS]


def test_a_conversation_gets_each_turns_own_reply(project, url):
    prompts = ["Question 4", "Question 14", "Question 3", "Question 3"]
    project.csv("prompts.csv", ["Conversation", "Prompt"], *(["one", prompt] for prompt in prompts))
    result = project.run("prompts.csv", "-p", "no:randomly", "--llm-retries=0", model=url, subprocess=True)
    assert [turn_of(record)["reply"] for record in result.records] == [answer(prompt) for prompt in prompts]
