"""Real Gradio, Streamlit, Chainlit and Shiny apps, with no selectors."""

import pytest

from tests.integrations.chat_apps.answers import ALONE, IN_ONE_CHAT, answer
from tests.integrations.chat_apps.serving import COMMANDS, loopback_browser, serving
from tests.support.chat_pages import Visit, chat, check_visits


@pytest.fixture(scope="module", autouse=True)
def browser(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLMEVAL_BROWSER", loopback_browser(tmp_path_factory.mktemp("browser")))
        yield


@pytest.mark.parametrize("app", COMMANDS)
def test_every_reply_is_captured_exactly(project, app):
    # Shiny's sign must hold the wait through a pause that is longer than `settle`. The others' replies must all end
    # on evidence, since their `settle` would outlast the timeout.
    settle = 2 if app == "shiny" else 3600
    with serving(app) as url:
        expected = [answer(prompt) for prompt in (*ALONE, *IN_ONE_CHAT)]
        check_visits(project, {app: Visit(url, [*ALONE, chat(*IN_ONE_CHAT)], expected, settle=settle)})
