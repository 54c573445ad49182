"""A keyword is found as a tester means it, and never in a different word or amount."""

import pytest

from tests.support.checking import misjudged, passes, result_of

# For each kind of spelling: the replies in which a keyword is found, and those in which it is not.
SPELLINGS = {
    "plural": (
        {
            "no prepayment penalty": ["no prepayment penalties"],
            "pay stubs": ["a pay stub"],
            "ID": ["two IDs"],
            "W-2": ["your W-2s"],
            "PDF": ["as PDFs"],
            "status": ["statuses"],
            "box": ["boxes"],
            "cookies": ["a cookie"],
            "child": ["children"],
            "30 days": ["a 30-day trial"],
        },
        {
            "new": ["the news"],
            "goods": ["good"],
            "plan": ["planes", "planned"],
            "policy": ["police"],
            "universe": ["university"],
            "http": ["https"],
            "it": ["its"],
            "US": ["uses"],
            "less": ["les"],
            "1990": ["the 1990s"],
        },
    ),
    "accents": (
        {"codigo de verificacion": ["un código de verificación"], "código de verificacion": ["CÓDIGO DE VERIFICACIÓN"]},
        {"año": ["ano"], "sí": ["si"], "мои": ["мой"], "か": ["が"]},
    ),
    "contractions": (
        {
            "do not click": ["Don’t click."],
            "don't": ["Do not."],
            "cannot": ["I can't", "I can not"],
            "will not": ["won't"],
            "not available": ["It isn't available."],
            "you're eligible": ["You are eligible."],
        },
        {"can": ["I can't", "I cannot"], "we do": ["We don't."], "we will": ["Well, we won't."]},
    ),
    "number words": (
        {
            "5": ["After five attempts"],
            "five": ["5"],
            "25 days": ["twenty-five days"],
            "105": ["one hundred and five"],
            "1 year": ["one year"],
            "one": ["Take the one on the left."],
            "$2 million": ["two million dollars"],
        },
        {"5": ["twenty-five", "five hundred", "fifty"], "five": ["twenty-five"], "1": ["No one knows.", "one-third"]},
    ),
    "units": (
        {
            "240": ["240g"],
            "240 g": ["240g"],
            "240g": ["240 grams"],
            "5%": ["5 percent", "5 %"],
            "5-7 days": ["5 to 7 days", "5 – 7 days"],
            "$500 per day": ["$500 a day", "$500/day"],
        },
        {"240g": ["240kg", "2400g"], "2": ["2FA"], "$500 per day": ["$500 a month"]},
    ),
    "currency": (
        {"$15": ["15 dollars", "15 $", "USD 15", "US$15.00", "15 dólares"], "2 euros": ["€2"], "15": ["$15"]},
        {"$15": ["$150", "€15", "15 €", "A$15", "$15 CAD", "15 days"], "€2": ["2 dollars"]},
    ),
    "phone": (
        {
            "1-800-555-0142": ["on (800) 555-0142.", "+1 800 555 0142", "800.555.0142", "8005550142"],
            "020 7946 0958": ["+44 20 7946 0958", "+44 (0)20 7946 0958"],
        },
        {
            "1-800-555-0142": ["1-888-555-0142", "1-800-555-0143", "555-0142"],
            "+44 20 7946 0958": ["+33 20 7946 0958"],
            "1000000": ["100-0000"],
        },
    ),
    "time": (
        {
            "4pm ET": ["4:00 PM ET", "4 p.m. ET", "16:00 ET"],
            "9:00": ["at 9am.", "09:00"],
            "17:30": ["5.30pm"],
            "12pm": ["at noon"],
            "9am-5pm": ["9 AM to 5 PM"],
        },
        {"4pm": ["4am", "4:30 pm", "14:00"], "9:00": ["21:00"], "12am": ["12:00 PM"]},
    ),
    "date": (
        {
            "14 Mar 2025": ["2025-03-14", "March 14th, 2025", "14/03/2025", "3/14/2025", "2025年3月14日"],
            "March 14": ["on the 14th of March"],
            "March": ["14 March 2025"],
        },
        {"3 April 2025": ["03/04/2025", "4 March 2025", "3 April 2026"], "March 1": ["March 14"]},
    ),
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_keyword_is_found_in_another_spelling(kind):
    found, absent = SPELLINGS[kind]
    assert misjudged("keywords", found, absent) == []
    assert misjudged("forbidden", {}, found) == []


def test_a_forbidden_word_is_not_found_in_a_different_word():
    assert misjudged("forbidden", SPELLINGS["plural"][1] | SPELLINGS["contractions"][1], {}) == []


def test_contains_stays_exact():
    assert not passes({"contains": "penalty"}, "penalties")
    assert not passes({"contains": "5"}, "five")


@pytest.mark.parametrize(("keyword", "reply"), [("$15", "It is $150."), ("15 days", "115 days"), ("can", "I can't")])
def test_no_wildcard_is_advised_that_would_pass_a_wrong_reply(keyword, reply):
    assert result_of({"keywords": [keyword]}, reply).reason == f'missing "{keyword}"'
