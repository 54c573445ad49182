"""One Chromium for all the tests of the pages."""

import pytest
from playwright.sync_api import sync_playwright

from pytest_llmeval.reports.html import write_html
from tests.support.chat_pages import browser_path
from tests.support.reported import run_of


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    path = browser_path(tmp_path_factory)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """No test may end with a script error, a refusal by the page's policy, or a request."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    page.trouble = trouble
    yield page
    page.close()
    assert trouble == []


@pytest.fixture
def show(page, tmp_path):
    def show(*records, **fields):
        (path,) = write_html(run_of(*records, **fields), tmp_path)
        page.goto(path.as_uri())

    return show
