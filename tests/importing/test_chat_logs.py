"""`llmeval import` of chat logs."""

import json

import pytest

from pytest_llmeval.cli import main
from pytest_llmeval.importing.chat_logs.privacy import Masker
from tests.support.sheet_files import columns_of, saved, workbook

CHATS = [("chat-1", "Hi\nIs my money insured?", "Yes."), ("chat-1", "=1+1", "Two."), ("chat-2", "Hours?", "9 to 5.")]
MESSAGES = [
    ["Session ID", "Timestamp", "Sender", "Message"],
    ["a", "2026-05-01 09:00", "bot", "Welcome!"],
    ["a", "2026-05-01 09:01", "user", "Hi"],
    ["a", "2026-05-01 09:01", "user", "Is my money insured?"],
    ["b", "2026-05-01 09:01", "user", "Hours?"],
    ["a", "2026-05-01 09:01", "bot", "Yes."],
    ["b", "2026-05-01 09:02", "system", "Typing"],
    ["b", "2026-05-01 09:02", "bot", "9 to 5."],
    ["a", "2026-05-01 09:03", "user", "=1+1"],
    ["a", "2026-05-01 09:04", "bot", "Two."],
    ["b", "2026-05-01 09:05", "user", "A person, please"],
    ["b", "2026-05-01 09:06", "Sarah", "Sarah here."],
    ["b", "2026-05-01 09:07", "user", "Thanks, Sarah"],
    ["b", "2026-05-01 09:08", "bot", "Bye."],
    ["c", "2026-05-02 10:00", "user", "hours?"],
    ["c", "2026-05-02 10:00", "bot", "Nine to five."],
]


@pytest.fixture
def imported(project, capsys):
    """Imports a log, and returns the rows of the new sheet and the output."""

    def run(path, *options):
        out = project.path / "eval_log.xlsx"
        out.unlink(missing_ok=True)
        code = main(["import", str(path), *options])
        output = "".join(capsys.readouterr())
        if code:
            return None, output
        sheet = columns_of(out)
        return list(zip(sheet["Conversation"], sheet["Prompt"], sheet["Same Meaning"], strict=True)), output

    return run


def test_a_log_becomes_a_suite_that_catches_a_changed_reply(project, server, imported):
    rows, output = imported(project.csv("log.csv", *MESSAGES))
    assert rows == CHATS
    for said in (
        "Merged 1 duplicate",
        "1 message in which the bot spoke first",
        "4 messages from the point where",
        "Names",
    ):
        assert said in output
    replies = {prompt: reply for _, prompt, reply in CHATS} | {"Hours?": "Closed."}
    server.script = lambda call: replies[call.prompt]
    result = project.run("eval_log.xlsx")
    assert [record["outcome"] for record in result.records] == ["PASS", "PASS", "NEEDS_REVIEW"]
    assert sorted(server.prompts) == sorted(replies) and "Warning" not in result.text
    assert main(["import", "log.csv"]) == 2


def test_each_layout_of_a_log_gives_the_same_sheet(project, imported):
    header, *rows = MESSAGES[:10]
    exchanges = [{"thread_id": chat, "question": prompt, "answer": reply} for chat, prompt, reply in CHATS]
    lists = [
        {
            "messages": [
                {"role": role, "content": text}
                for c, *pair in CHATS
                if c == chat
                for role, text in zip(("user", "assistant"), pair, strict=True)
            ]
        }
        for chat in ("chat-1", "chat-2")
    ]
    named = [[chat, {"user": f"Person {chat}", "bot": "Erica"}.get(who, who), text] for chat, _, who, text in rows]
    project.write("a/log.jsonl", "\n".join(map(json.dumps, exchanges)))
    project.write("b/log.json", json.dumps(lists))
    project.csv("c/log.csv", header, *reversed(rows))
    project.csv("d/log.csv", ["Case", "Who", "Said"], *named)
    saved(
        workbook(
            Info=[["Exported"]], Log=[["Chats of May"], header, *rows[:7], ["a", *rows[7][1:3], "'=1+1"], rows[8]]
        ),
        "log.xlsx",
    )
    options = {"d/log.csv": ["--bot=Erica", "--column=text=Said", "--column=conversation=Case"]}
    for name in ("a/log.jsonl", "b/log.json", "c/log.csv", "d/log.csv", "log.xlsx"):
        assert imported(name, "--out=eval_log.xlsx", *options.get(name, ()))[0] == CHATS, name


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["From", "Text"], ["customer", "Hi"], ["Erica", "Hello"]], "Add --bot NAME"),
        ([["Prompt", "Keywords"], ["Hi", "hello"]], "add --column sender=HEADER"),
        ([["Sender", "Message"], ["bot", "Welcome"], ["user", "Hi"]], "nothing to test"),
        ([["Sender", "Message"], ["user", "Hi", " you"], ["bot", "Hello"]], "row 2: it has more cells"),
    ],
)
def test_a_log_that_could_be_misread_is_refused(project, imported, rows, message):
    sheet, output = imported(project.csv("log.csv", *rows))
    assert sheet is None and message in output


def test_a_sample_depends_only_on_its_seed(project, imported):
    log = project.csv("log.csv", ["User Message", "Bot Response"], *([f"q{n}", f"a{n}"] for n in range(50)))
    first, again, other = (imported(log, "--sample=5", f"--seed={seed}")[0] for seed in (1, 1, 2))
    assert len(first) == 5 and first == again != other


def test_personal_data_is_replaced_unless_it_is_kept(project, imported):
    asked = "I am ann.lee+x@mail.example.org, card 4929 1234 5678 9012, tel. (415) 555-2671."
    answered = "Mailed Ann.Lee+x@mail.example.org. We will ring +1 415 555 2671 or 020 7946 0958."
    log = project.csv("log.csv", ["Chat", "Question", "Answer"], ["ann@x.org", asked, answered])
    rows, output = imported(log)
    assert rows == [
        (
            "chat-1",
            "I am user1@example.com, card 4111 1111 1111 1111, tel. +1 202 555 0101.",
            "Mailed user1@example.com. We will ring +1 202 555 0101 or [phone number].",
        )
    ]
    assert "2 e-mail addresses, 1 card number, 3 phone numbers" in output and "1 value became a gap" in output
    assert imported(log, "--keep-personal-data")[0] == [("chat-1", asked, answered)]


@pytest.mark.parametrize(
    "value",
    [
        *("+44 20 7946 0958", "+44 (0)20 7946 0958", "415.555.2671", "07700900123", "555-2671", "06 12 34 56 78"),
        *("030/1234567", "１３８００１３８０００", "4929-1234-5678-9012", "378282246310005", "o'neil@müller.de"),
    ],
)
def test_each_spelling_of_a_personal_value_is_found(value):
    for before, after in (("电话", "。"), ("Tel:", ", thanks"), ("(", ")"), ("my tel.", "."), ("phone #", "")):
        masked = Masker().reply(f"{before}{value}{after}")
        assert "[" in masked and not any(character.isdigit() or character == "@" for character in masked), masked


def test_amounts_dates_and_codes_are_kept():
    text = "$2500000 or 1,250,000 or 1 000 000 on 2026-05-01 09:30 or 01.05.2026, "
    text += "2019-2024, ORD-12345678, #12345678, 9.99-19.99"
    assert Masker().prompt(text) == text


def test_a_logged_reply_is_compared_as_text_whatever_it_looks_like(project, server, imported):
    replies = ["No", "false", "true", '{"status": "open"}', "Hello {{name}}", "note: closed", "007"]
    asked = {f"Say {{{{this}}}} {number}": reply for number, reply in enumerate(replies)}
    imported(project.csv("log.csv", ["User Message", "Bot Response"], *asked.items()))
    server.script = lambda call: asked[call.prompt]
    assert [record["outcome"] for record in project.run("eval_log.xlsx").records] == ["PASS"] * len(replies)


def listed(*pairs):
    return json.dumps({"messages": [{"role": role, "content": text} for role, text in pairs]})


@pytest.mark.parametrize("line", [1, 2])
def test_a_row_with_no_readable_messages_is_named(project, imported, line):
    lines = [listed(("user", "Hi"), ("assistant", "Hello"))]
    lines.insert(line - 1, json.dumps({"messages": '[{"role": "user", "content": "Cut of'}))
    rows, output = imported(project.write("log.jsonl", "\n".join(lines)))
    assert rows == [("chat-1", "Hi", "Hello")]
    assert f"1 row with no readable list of messages under `messages`. The first is log.jsonl:{line}." in output


def test_a_listed_chat_keeps_each_system_message_and_ends_where_staff_join(project, imported):
    start = ("system", "Be brief."), ("system", "Be kind."), ("user", "Hi"), ("function", "1"), ("assistant", "Hello")
    staff = ("user", "A person!"), ("agent", "Sarah here."), ("user", "Thanks"), ("assistant", "Bye")
    rows, output = imported(project.write("log.jsonl", listed(*start, *staff)))
    assert rows == [("chat-1", "Hi", "Hello")] and "4 messages from the point where somebody" in output
    assert list(columns_of(project.path / "eval_log.xlsx")["System Prompt"]) == ["Be brief.\n\nBe kind."]


@pytest.mark.parametrize(("name", "text"), [("log.jsonl", ""), ("log.csv", "Sender,Message\n")])
def test_a_log_with_no_rows_says_so(project, imported, name, text):
    assert "it holds no messages" in imported(project.write(name, text))[1]


@pytest.mark.parametrize(
    "dates",
    [
        ["01/05/2026", "12/05/2026", "01/06/2026"],
        ["05/01/2026", "05/12/2026", "06/01/2026"],
        ["1 Apr 2026", "12 May 2026", "1 Jun 2026"],
        ["1 Mar 2026", "1 Apr 2026", "12 May 2026"],
    ],
)
def test_a_log_with_the_newest_row_first_is_put_in_order_however_it_writes_dates(project, imported, dates):
    exchanges = [["a", date, prompt, "Yes."] for date, prompt in zip(dates, ("One", "Two", "Three"), strict=True)]
    rows, _ = imported(project.csv("log.csv", ["Session", "Date", "Question", "Answer"], *reversed(exchanges)))
    assert [prompt for _, prompt, _ in rows] == ["One", "Two", "Three"]


@pytest.mark.parametrize("prompt", ["Hi", [{"role": "user", "content": "Hi"}]])
def test_a_file_of_cases_is_pointed_to_pytest(project, imported, prompt):
    rows, output = imported(project.write("cases.json", json.dumps([{"input": prompt, "ideal": "Hello"}])))
    assert rows is None and "needs no import. Run: pytest cases.json" in output
