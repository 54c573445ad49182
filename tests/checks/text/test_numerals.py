"""Numbers read alike in `number`, `answer` and keywords."""

import pytest

from tests.support.checking import misjudged, passes

THE_SAME = {
    "42": ["42 [1]", "42 [1][2]", "42 [3, 4]", "42【1†source】", "[42]", "42.0", "**42**", "４２", "٤٢", "$42"],
    "-5": ["-5", "−5", "minus 5", "-$5", "-**5**"],
    "12.5": ["12,5", "12.50", "12 1/2", "12½", "25/2", r"12\frac{1}{2}"],
    "1200": ["1 200", "1,200", "1\u202f200", "1'200", "1,200.00", "1.200,00", "1.2k", "1.2 thousand", "1.2e3"],
    "100000": ["1,00,000", "10万", "1 lakh", "100 000"],
    "42000000": ["42M", "42 million", "$42m", "42 Millionen", "4200万", "42,000,000"],
    "-42": ["-HK$42", "-USD 42", "負 42", "-4.2 × 10^1", "-4.2x10¹", r"-420 \times 10^{-1}"],
    "2.5": ["2 and a half", "5 / 2", "2.5 m^2", "2.5 [source 1]"],
    "15000": ["1万5000", "1万5千", "1.5万"],
}
ANOTHER = {
    "50": ["-50", "minus 50", "50.5", "1.50", "50,000", "50 000", "1/50", "50k", "9:50", "50²", "50^2", "负50"],
    "2": ["1/2", "2/3", "2 1/2", "2½", "2 dozen", "2bn", "2B", "2億", "unknown [2]", "2,5"],
    "0.5": ["2 1/2", "2½", "-1/2", "10.5"],
    "500": ["1 500", "1,500", "1.500,00", "500 million", "500-million"],
    "42": ["42M", "42 million", "4.2", "42 Mio.", "7 [42]"],
    "12": ["√12", r"\sqrt{12}", "2**12", "1 / 12", "12 M", "12T", "12 grand", "12 mil", "12 milyon", "12兆", "5分之12"],
    "2004000": ["4千2百万"],
    "5000": ["1万5000", "5千克"],
}


@pytest.mark.parametrize("check", ["number", "answer", "keywords"])
def test_a_number_is_its_value(check):
    def table(rows):
        return {float(n) if check == "number" else n: [f"It is {s} in all." for s in rows[n]] for n in rows}

    assert misjudged(check, table(THE_SAME), table(ANOTHER)) == []


def test_numbers_inside_phrases():
    right = {
        "£60": ["It is £60.00"],
        "30.0": ["30 days"],
        "1.5 million users": ["1,500,000 users"],
        "9:00": ["from 9:00-17:00"],
        "2024": ["on 12/25/2024", "on 2024-01-05", "in 05/2024", "the 2023/2024 season"],
        "9": ["We open at 9:00."],
        "800 123 456": ["Call +34 800 123 456."],
        "iPhone 15": ["the iPhone 15 128 GB"],
        "19": ["COVID-19"],
        "[1]": ["as shown [1]"],
        "1.": ["1. Open it\n2. Close it"],
        "llama 7b": ["Llama 7B"],
        "555 1234": ["call 800 555 1234"],
        "H2O": ["H₂O"],
        "5*": ["50"],
        "24/7": ["open 24/7"],
        "10": ["plans of 5 / 10 / 15", "10 miles", "10 T-shirts", "10 grandchildren"],
        "Acme": ["Acme™", "Acme¹"],
    }
    wrong = {
        "£60": ["$60", "£60.50", "-£60", "£60k"],
        "30 days": ["1 030 days", "-30 days", "1/30 days"],
        "5 m^2": ["5 m^3"],
        "9": ["9:30", "19:00"],
        "500": ["+1 500"],
        "007": ["7"],
        "7": ["007"],
        "5/5": ["1", "4/4"],
        "9:00": ["9", "19:00"],
        "Python 3.10": ["Python 3.1"],
        "2": ["1. Open it\n2. Close it"],
    }
    assert misjudged("keywords", right, wrong) == []


def test_a_forbidden_number_is_found_by_its_digits_and_by_its_value():
    assert not passes({"forbidden": ["10000"]}, "up to 10,000")
    assert not passes({"forbidden": ["50%"]}, "Sale: -50%")
    assert passes({"forbidden": ["5"]}, "25 or 5.5")
