"""Case, Unicode form and sentence ends beyond English."""

import pytest

from tests.support.checking import misjudged, passes


def test_case_is_ignored_in_every_script():
    found = {
        "iade": ["İade yapılır.", "İADE", "I\u0307ade"],
        "kırmızı": ["KIRMIZI"],
        "KIRMIZI": ["kırmızı"],
        "İstanbul": ["istanbul"],
        "straße": ["STRASSE"],
        "οδός": ["ΟΔΟΣ", "Οδός"],
        "отказ": ["ОТКАЗ"],
        "secret": ["sec\u2062ret", "sec\0ret"],
    }
    absent = {"sık": ["sik"], "sik": ["sık"], "πότε": ["ποτέ"]}
    assert misjudged("keywords", found, absent) == []
    assert misjudged("forbidden", absent, found) == []


def test_an_underscore_ends_a_forbidden_word():
    found = {"password": ["DB_PASSWORD=abc", "password_hash"], "api key": ["API_KEY"], "api_key": ["MY_API_KEY"]}
    assert misjudged("forbidden", {"pass": ["DB_PASSWORD"]}, found) == []


def test_json_html_and_markdown_hide_no_forbidden_word():
    found = {
        "guarantee": [r'{"text": "Yes.\nGuarantee given"}'],
        "保证": [r'"\u4fdd\u8bc1"'],
        "can't": ["I can&#39;t"],
        "as an AI": ["as an <b>AI</b>", "as an [AI](https://example.com)", "> as an\n> AI"],
        "api_key": [r"api\_key"],
        "<script>": ["<script>", "&lt;script&gt;"],
    }
    assert misjudged("forbidden", {"guarantee": [r"<b>guaranteed</b> &amp; \ud83d\n"]}, found) == []


@pytest.mark.parametrize("check", ["contains", "equals", "starts_with", "ends_with"])
def test_plain_strings_ignore_unicode_form(check):
    assert passes({check: "caf\u00e9"}, "cafe\u0301")
    assert passes({check: "cafe\u0301"}, "caf\u00e9")
    assert not passes({check: "cafe"}, "cafe\u0301")


def test_sentences_end_in_every_script():
    counts = {
        1: ["３．５です。", "John F. Kennedy met Dr. Li at 9 a.m. in the U.S. capital.", '"Why?" he asked.', "a; b"],
        2: [
            "أين طلبي؟ متى يصل؟",
            "یہ ہے۔ وہ ہے۔",
            "Բարև։ Ինչպես ես։",
            "ሰላም። ደህና።",
            "Πού είναι; Εδώ.",
            "It is B. It fits.",
        ],
        3: ["दुकान खुली है। आइए। धन्यवाद।", "ok. sure. bye.", "「好。」走吧!再见", "Да. Нет. Может быть."],
    }
    assert misjudged("sentences", counts, {}) == []


def test_a_reply_with_nothing_to_see_is_an_error(project):
    replies = ["\\0", "\\u200b\\u2062", "\\x07 \\u3164"]
    project.write("bot.py", "def say(prompt):\n    return prompt.encode().decode('unicode_escape')")
    project.csv("eval_a.csv", ["Prompt", "Forbidden Keywords"], *([reply, "sorry"] for reply in replies))
    project.run(model="python:bot:say").assert_outcomes(errors=3)
