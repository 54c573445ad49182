"""Where a sentence ends."""

import pytest

from pytest_llmeval.checks.builtin.counts import count_sentences


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("A cat with eyes of green\nProwls the night.\nIt sleeps by day.", 2),
        ("all in lower case.\nand another line.", 2),
        ("No full stop\n\nNor here", 2),
        ("Bring:\n- a lock\n- a pump\n1. a map", 4),
        ("# Title\nOne sentence.", 2),
        ("<summary>\n<point>One.</point>\n<point>Two.</point>\n</summary>", 2),
        ("It holds if a < b. Then b > a.", 2),
        ("Dr. Lee paid 3.50. Really?! yes.", 3),
        ("Open Mon.-Sun. from 9, since Mar. 3. Come in.", 2),
        ("It is the Sun. 8 planets orbit it.", 2),
    ],
)
def test_sentences(text, count):
    assert count_sentences(text) == count
