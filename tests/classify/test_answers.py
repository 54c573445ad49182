"""Tests for reading the answers out of a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval import CallError, Reply
from pytest_llmeval.classify.answers import read_labels


def read(text, count=3, labels="AB", finish_reason="stop"):
    return [a.label or a.trouble for a in read_labels(Reply(text, finish_reason=finish_reason), count, labels)]


@pytest.mark.parametrize(
    "text",
    [
        "Answers: A, B, B",
        "Answers: A, B, B\r\n\r\nReasoning:\r\n1. A is leafy\r\n2. B is not",
        "Answers: A, B, B\n1. The first has a leaf.\n2. The second has none.",
        "**Answers:** A, B, B",
        "**Answers: A, B, B**",
        "**Answers**: **A**, **B**, **B**",
        "answers: a, b, b.",
        "ANSWERS:A,B,B",
        "Answers: A, B, and B",
        "Answers: A, B,\nB",
        "Answers: [A, B, B]",
        'Answers: ["A", "B", "B"]',
        "Answers: A, B, B. Reasoning: A, as it has a leaf",
        "Answers: A, B, B. The first has a leaf.",
        "Answers: Class A, Class B, Class B",
        "Answers: A (leaf, green), B, B",
        "Answers: 1. A, 2. B, 3. B",
        "Answers: 1. A 2. B 3. B",
        "Answers:\n1. A\n2. B\n3. B",
        "Answers:\n\n1) **A** - a leaf\n\n2) **B** - no leaf, bare\n\n3) **B** (no leaf)\n\n1. A leaf is there",
        "Answers:\n3. B\n1. A\n2. B",
        "Answers:\n- **Image 1:** A\n- **Image 2:** B\n- **Image 3:** B",
        "Answers:\n- A\n- B\n- B\nI hope that this helps you.",
        "## Answers\n```text\nA, B, B\n```",
        "Sure! A hard one. Here are my answers:\n\nAnswers: A, B, B",
        "Here are the answers: A, B, B",
        "My reasoning: leaves.\n\nFinal answer: A, B, B",
        "Here you go.\n1. A\n2. B\n3. B",
        "Test example 1: A\nTest example 2: B\nTest example 3: B",
        "A, B, B",
        "Answers：A，B，B。",
    ],
)
def test_the_usual_spellings_are_read(text):
    assert read(text) == ["A", "B", "B"]


@pytest.mark.parametrize(
    ("text", "trouble"),
    [
        ("Answers: A, B", "wrong count: 2 answers for 3 examples"),
        ("Answers: A, B, B, A", "wrong count: 4 answers for 3 examples"),
        ("Answers:\n1. A\n3. B", "wrong count: 2 answers for 3 examples"),
        ("Answers:\n1. A\n2. B\n4. B", "the answers are not numbered 1 to 3"),
        ("Answers:\n1. A\n2. B\n2. B", "the answers are not numbered 1 to 3"),
        ("Answers:\n\nReasoning: A, B, B", "no answers in the reply"),
        ("Sorry, I cannot, and will not.", "no answers in the reply"),
    ],
)
def test_batch_with_the_wrong_number_of_answers_gets_no_labels(text, trouble):
    assert read(text) == [trouble] * 3


def test_a_single_answer_may_be_followed_by_prose_but_not_by_a_second():
    assert read("Answers: A\nHope that helps!", count=1) == ["A"]
    assert read("Answers: A\nB", count=1) == ["wrong count: 2 answers for 1 example"]


@pytest.mark.parametrize("entry", ["C", "", "A or B", "A/B", "not A", "A (or B)", "A - maybe B", "A: B", "A. No: B"])
def test_an_unknown_label_keeps_its_place(entry):
    assert read(f"Answers: B, {entry}, A") == ["B", f'unknown label "{entry}"', "A"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Answers: 1, 0, 2.5", ["1", "0", "2.5"]),
        ("Answers:\n1. 1\n2. 0\n3. 2", ["1", "0", "2"]),
        ("Answers: C++, C, C#", ["C++", "C", "C#"]),
        ("Answers: food, drink, food, rent (home, office)", ["Food, drink", "Food", "Rent (home, office)"]),
        ("Answers: Card arrival, lost_card, class 1", ["card_arrival", "lost card", "Class 1"]),
        ("Answers: 1. low, 2. mid, 3. high", ["1. low", "2. mid", "3. high"]),
        ("Answers: 退款、物流、维修", ["退款", "物流", "维修"]),
    ],
)
def test_labels_with_commas_numbers_or_brackets_are_read(text, labels):
    assert read(text, labels=labels) == labels


@pytest.mark.parametrize("text", ["Let me look at", "Answers:", "Answers: car, car,", "Answers: car, car, car", "car"])
def test_a_reply_cut_off_before_its_answers_is_an_error(text):
    with pytest.raises(CallError, match="max_output_tokens"):
        read(text, labels=["car", "carpet"], finish_reason="length")


@pytest.mark.parametrize("text", ["Answers: A, B, B\n\nReasoning: the fir", "Answers: A, B, B\n", "Answers: A, B, B"])
def test_reply_cut_off_after_its_answers_is_scored(text):
    assert read(text, finish_reason="length") == ["A", "B", "B"]


@given(st.lists(st.sampled_from(["A", "B", "zebra"]), min_size=1, max_size=9), st.integers(1, 9), st.booleans())
def test_answers_are_never_shifted(given_labels, count, numbered):
    entries = [f"{n}. {label}" for n, label in enumerate(given_labels, 1)] if numbered else given_labels
    answers = read_labels(Reply("Answers: " + ("\n" if numbered else ", ").join(entries)), count, "AB")
    expected = [None if label == "zebra" else label for label in given_labels]
    assert [answer.label for answer in answers] == (expected if len(expected) == count else [None] * count)


@given(st.lists(st.sampled_from(["Answers:", "A", ", ", "\n", "1. ", "**", " (", ")", "Reasoning:", " ", "-"])))
def test_any_reply_gives_one_answer_for_each_example(pieces):
    assert len(read("".join(pieces))) == 3
