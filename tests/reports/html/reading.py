"""What the tests read off a page, on the screen and on paper."""

import pypdfium2

from tests.support.reported import record


def case_ids(page):
    return page.locator(".grid tbody th button").all_inner_texts()


def open_case(page, name):
    page.locator(".grid").get_by_role("button", name=name, exact=True).click()
    return page.get_by_role("dialog")


def shop():
    return [
        record("returns", "PASS", "big", "Thirty days.", tags=["policy"]),
        record("returns", "FAIL", "small", "Never.", tags=["policy"]),
        record("hours", "PASS", "big", "Nine to five.", tags=["policy", "times"]),
        record("hours", "ERROR", "small", tags=["policy", "times"]),
        record("hello", "RECORDED", "big", "你好，Ｗorld"),
    ]


def printed(page):
    return pypdfium2.PdfDocument(page.pdf(format="A4"))


def text_of(pdf):
    """Only what lies on the paper."""
    return " ".join(" ".join(sheet.get_textpage().get_text_bounded() for sheet in pdf).split())
