"""A chat page's quick-reply buttons and uploads, in real Chromium."""

import json

import PIL.Image
import pytest

from tests.support.chat_pages import Error, Visit, browser, buttons_of, check_visits, pages, records_of, use_browser  # noqa: F401
from tests.support.project import turn_of
from tests.support.sheet_files import rows_of


def test_buttons_are_captured_and_pressed_and_files_uploaded(project, pages):  # noqa: F811
    shapes = ("inline", "bar", "chips", "locked")
    turns = [{"press": label} for label in ("Start", "billing", "Yes", "No", "Goodbye")]
    texts = ["What is it about?", "Is it the last bill?", "Are you sure?", "", "Bye."]
    visits = {shape: Visit(pages.url(f"menu.html#{shape}"), [{"turns": turns}], texts, settle=2) for shape in shapes}
    PIL.Image.new("RGB", (4, 4)).save(project.path / "cat.png")
    project.write("bill.txt", "$12")
    one, two = ([{"prompt": "Look.", "image": ["cat.png"] * count}] for count in (1, 2))
    menu = pages.url("menu.html")
    visits |= {
        "absent": Visit(menu, [{"press": "Stop"}], [Error('no button "Stop" to press', '"Start"')]),
        "retry_alone": Visit(menu, ["Break"], [Error("no reply was found")], settle=0.5),
        "wrong_selector": Visit(menu, ["Start"], [Error("no new message matches")], reply="#absent", settle=0.5),
        "image": Visit(menu, one, ["Got image1.png as image/png."]),
        "too_many": Visit(menu, two, [Error("takes one file, and the turn has 2")]),
        "refused": Visit(pages.url("menu.html?full"), one, [Error("did not take the file", "The disk is full.")]),
        "no_upload": Visit(pages.url("bare.html"), one, [Error("no place to upload a file")]),
        "attached": Visit(menu, [{"prompt": "Read.", "attachments": "bill.txt"}], ["Got bill.txt as text/plain."]),
    }
    result = check_visits(project, visits)
    offered = [["💳 Billing", "Delivery"], ["Yes", "No"], ["Yes", "No"], ["Start", "Goodbye"], []]
    assert {shape: buttons_of(result, shape) for shape in shapes} == dict.fromkeys(shapes, offered)


def test_a_sheet_presses_and_checks_buttons_and_cached_presses_are_played_again(project, pages):  # noqa: F811
    target = {"type": "browser", "url": pages.url("menu.html"), "version": "1"}
    columns = {"press": "Tap", "buttons": "Offers"}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}, "columns": columns}))
    rows = [
        ["ID", "Conversation", "Prompt", "Tap", "Offers", "Forbidden"],
        ["typed", "a", "Start", "", "Billing, Delivery", ""],
        ["pressed", "a", "", "Billing", "Yes, Maybe", ""],
        ["alone", "a", "", "No", "", "Goodbye"],
    ]
    for count in (3, 4):
        project.csv("eval_menu.csv", *rows[:count])
        result = project.run("--llm-cache=reuse", model="bot", subprocess=True)
    assert result.outcomes == {"typed": "PASS", "pressed": "FAIL", "alone": "FAIL"}
    assert [turn_of(record)["cached"] for record in result.records] == [True, True, False]
    result.stdout.fnmatch_lines(["pressed:  Billing", "buttons:  Yes | No", '*missing "Maybe"*'])
    assert "[Start] [Goodbye]" in rows_of(project.out / "eval_menu.results.csv")[-1]


def test_a_target_without_buttons_never_passes(project):
    cases = "[{id: press, press: Yes}, {id: check, prompt: Hi, expect: {not: {buttons: [Yes, No]}}}]"
    project.write("eval_a.yaml", f"cases: {cases}")
    assert project.run().outcomes == {"press": "ERROR", "check": "ERROR"}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("{press: Yes, prompt: Hi}", "cannot have both `press` and `prompt`"),
        ("{press: Yes, context: Hi}", "cannot have a context"),
        ("{press: Yes, attachments: a.pdf}", "cannot have a context, a file"),
        ("{turns: [{expect: {buttons: [Yes]}}]}", "needs `prompt` or `press`"),
    ],
)
def test_a_press_that_cannot_work_is_refused_with_its_line(project, case, message):
    project.write("eval_a.yaml", f"cases: [{case}]")
    project.run().stdout.fnmatch_lines([f"*eval_a.yaml:1: *{message}*"])
