"""A reply's Markdown is drawn safely, and its source is a click away."""

import html
import re

from markdown_it import MarkdownIt
from playwright.sync_api import expect

from pytest_llmeval.results.run import Change, Compared
from tests.support.reported import record, turn

from .reading import open_case

COMMON = [
    "We offer:\n\n- **Helmets**, from *20*\n- `locks` and ~~bells~~\n  - with a key\n  - with a code\n- ***Lights***",
    "1. Open the app.\n2. Tap **Orders**.\n\n   Then wait.\n\n3. Pay:\n   * by card\n   * in _cash_\n\nThat is all.",
    "| Plan | Price |\n|:--|--:|\n| **Basic** | 5 \\| 6 |\n| Pro | `9` |\n\nAsk us.",
    "> Quoted **text**\n> - and a list\n\n---\n\n```\nx = a * b * c\n\n- no list\n```\nAfter.",
    "**Note:** a **bold *and stressed* part**, 这是**重点**内容, and 5 \\* 3.",
]
UNCHANGED = [
    "2*3*4 = 24, 2**3**2 and 5 * 3 * 2",
    "Use snake_case_names at https://a.example/_x_/y",
    '{"note": "*not* stressed"}',
    "-5 degrees\n>10 items\n#1 seller\n1984.",
    "<b>bold</b> <img src=x> [go](javascript:alert(1))",
    "**never closed, and a | b",
]
# The tags of a table, and the text, in the order of the page. Paragraphs are left out, since lists may omit them.
OUTLINE = """root => {
    const tags = {table: "table", row: "tr", columnheader: "th", cell: "td"};
    const outline = (node) => {
        if (node instanceof Text) return node.data;
        const tag = tags[node.role] ?? node.localName, inside = [...node.childNodes].map(outline).join("");
        return `<${tag}>${inside}</${tag}>`;
    };
    return outline(root);
}"""


def essentials(markup):
    return "".join(html.unescape(re.sub(r"</?(p|div|thead|tbody)>|</hr>| style=\S+?\"| /(?=>)", "", markup)).split())


def test_common_markdown_is_drawn_as_commonmark_draws_it_and_other_text_is_unchanged(show, page):
    show(record("a", turns=[turn(reply) for reply in COMMON + UNCHANGED]))
    replies = open_case(page, "a").locator(".answered > .text").all()
    reference = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for source, reply in zip(COMMON, replies, strict=False):
        expected = essentials(reference.render(source))
        expected = expected.replace("<em><strong>Lights</strong></em>", "<strong><em>Lights</em></strong>")
        assert essentials(reply.evaluate(OUTLINE)) == expected
    assert [reply.text_content() for reply in replies[len(COMMON) :]] == UNCHANGED


def test_links_and_images_are_text_and_the_source_is_a_click_away(show, page):
    source = "# Help\n7. [Our shop](https://shop.example/a) ![logo](https://shop.example/a.png) <script>x()</script>"
    show(record("a", reply=source))
    box = open_case(page, "a").locator(".answered")
    shown = "Our shop (https://shop.example/a) Image: logo (https://shop.example/a.png) <script>x()</script>"
    expect(box.locator("li[value='7']")).to_have_text(shown)
    assert box.locator("a, img, script").count() == 0
    box.get_by_role("button", name="Show source").click()
    assert box.locator(".text").text_content() == source
    box.get_by_role("button", name="Show formatted").click()
    expect(box.locator("strong")).to_have_text("Help")


def test_deep_nesting_and_unclosed_signs_lose_no_text(show, page):
    replies = ["> " * 9000 + "end", "- " * 9000 + "end", "**a " * 5000 + "end", "[`" * 9000 + "end", "```\nend"]
    show(record("a", turns=[turn(reply) for reply in replies]))
    expect(open_case(page, "a").locator(".answered > .text")).to_contain_text(["end"] * len(replies))


def test_a_change_of_formatting_alone_is_marked_in_the_source(show, page):
    now = record("a", "FAIL", reply="It takes **30** days to arrive.")
    show(now, compared={now.nodeid: Compared(Change.REGRESSED, "PASS", "It takes 30 days to arrive.")})
    expect(page.locator("#newly-failing ins")).to_have_text(["**", "**"])
