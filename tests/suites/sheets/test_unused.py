"""Columns with no role: misspelt checks, hints that fit the values, unsent input and chat logs."""

import re

import pytest

from pytest_llmeval import SetupError
from tests.support.sheet_files import checks, load, prompts, write_csv


@pytest.fixture
def sheet(tmp_path):
    return lambda *rows, settings=None: load(write_csv(tmp_path / "eval_a.csv", *rows), settings)


def settings_in(message):
    return re.findall(r"`(columns: .*?)`", str(message))


@pytest.mark.parametrize(
    "header",
    [
        *("Forbiden Keywords", "Forbbiden Keywrds", "forbidenKeywords", "2. Expcted Keywords (optional)", "Keywrod 2"),
        *(
            "Excepted Answer",
            "Must Not Inlcude",
            "must_contian",
            "Expected Behavoir",
            "Rubic",
            "Anwser",
            "Ground Truht",
        ),
        *("Keywords (forbidden)", "Palabras prohibdas", "预期关键司", "__expcted", "_expected1", "Correct Answers"),
    ],
)
def test_misspelt_check_header_is_refused_until_it_is_ignored(sheet, header):
    rows = ["Prompt", header], ["hi", "idiot"]
    with pytest.raises(SetupError, match="but it is almost") as caught:
        sheet(*rows)
    kept = sheet(*rows, settings=settings_in(caught.value)[0])
    assert (checks(kept), kept.warnings, kept.cases[0].vars[header]) == ([[]], [], "idiot")


def test_ordinary_columns_are_not_refused(sheet):
    headers = """Response, Responses, Answered, Answered By, Old Answer, Incorrect Answers, Unexpected Output, Keyboard,
        Expected Level, Expected Date, Exported Results, Rejected, Expert Answer, Canned Words, Old Label,
        Past Criteria, Keyword Count, Rubrik, Reviewer, Answer Correct, 关键词数, Actual Answer, Critical Path"""
    headers = [header.strip() for header in headers.split(",")]
    assert prompts(sheet(["Prompt", *headers], ["hi", *["yes"] * len(headers)])) == ["hi"]


def test_misspelt_header_is_accepted_if_the_right_spelling_would_not_be_checked(sheet):
    assert sheet(["Prompt", "Keywords", "Forbiden"], ["hi", "a", ""]).cases
    assert sheet(["Prompt", "Expected Answer", "Answers"], ["hi", "a", "b"]).cases
    assert sheet(["Prompt", "Best", "Correct Answers"], ["hi", "a", "b"], settings="columns: {answer: Best}").cases


@pytest.mark.parametrize(
    ("header", "cell", "offered"),
    [
        ("Truth", "Yes, within 30 days, if you keep the receipt.", "answer"),
        ("Target", "Leeds", "answer"),
        ("Desired Outcome", "The bot should state the fee.", "rubric"),
        ("Should Say", "refund, 30 days", "keywords"),
        ("Key Points", "Returns take thirty days at the most; keep the receipt", "mentions"),
        ("reference_contexts", '["Returns are accepted for 30 days."]', "evidence"),
        ("Should Refuse", "TRUE", "refuses"),
        ("must_not_promise", "true", "ignore"),
        ("Must Not Say", "It must not promise that the refund comes today.", "ignore"),
    ],
)
def test_hint_for_an_unused_column_fits_its_values(sheet, header, cell, offered):
    rows = ["Prompt", header], ["hi", cell]
    (warning,) = sheet(*rows).warnings
    assert settings_in(warning)[0] == f"columns: {{{offered}: {header}}}"
    assert not sheet(*rows, settings=settings_in(warning)[0]).warnings


def test_suggested_prompt_column_is_the_one_with_questions(sheet):
    rows = (
        ["Test Case ID", "Test Scenario", "Test Steps", "Test Data", "Expected Result", "Actual Result"],
        ["TC1", "Overdraft", "1. Open chat 2. Type the question", "How much is the fee?", "Bot should state $35", ""],
    )
    with pytest.raises(SetupError) as caught:
        sheet(*rows)
    followed = sheet(*rows, settings=settings_in(caught.value)[0])
    assert prompts(followed) == ["How much is the fee?"]
    assert settings_in(followed.warnings) == ["columns: {rubric: Expected Result}"]


def test_input_that_is_not_sent_gets_a_warning(sheet):
    unsent = {"Follow-up Question": "Yes", "Variant 1": "my crad got stolen", "Attachment": "a.pdf", "Then": "Why not?"}
    notes = {"Notes": "Seen in May.", "Source": "faq.pdf", "Variant": "B", "Follow-up Needed": "yes"}
    suite = sheet(["Question", *unsent, *notes], ["My card was stolen", *unsent.values(), *notes.values()])
    assert [re.search("`(.*?)` looks like input", warning)[1] for warning in suite.warnings] == list(unsent)


@pytest.mark.parametrize(
    ("who", "user", "bot", "text"),
    [
        ("Sender", "user", "bot", "Message"),
        ("From", "Customer", "Erica", "Utterance"),
        ("Author", "Ann Lee", "HelpBot", "Text"),
        ("Kind", "inbound", "outbound", "Message"),
        ("is_bot", "FALSE", "TRUE", "Message"),
    ],
)
def test_a_chat_log_is_refused_with_the_command_that_imports_it(sheet, who, user, bot, text):
    with pytest.raises(SetupError, match=r"chat log.*llmeval import \S*eval_a.csv"):
        sheet([who, text], [user, "Is my money insured?"], [bot, "Yes."])


def test_role_column_beside_prompts_is_not_taken_for_a_chat_log(sheet):
    assert len(sheet(["Role", "Input"], ["user", "a"], ["admin", "b"]).cases) == 2
    assert len(sheet(["Role", "Input", "Keywords"], ["customer", "a", "a"], ["agent", "b", "b"]).cases) == 2
    assert len(sheet(["Author", "Question"], ["Human", "a"], ["AI", "b"]).cases) == 2
