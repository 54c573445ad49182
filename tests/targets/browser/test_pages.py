"""Chat pages of many shapes, in real Chromium and with no selectors."""

from tests.support.chat_pages import REPLIES, Error, Visit, browser, chat, check_visits, pages, records_of, use_browser  # noqa: F401
from tests.support.project import turn_of

CAPITAL, AGAIN, TWO_LINES, SAY_BACK, TIME = list(REPLIES)[:5]
PARIS = REPLIES[CAPITAL]


def test_each_reply_is_captured_whole_and_alone(project, pages):  # noqa: F811
    visits = {}
    for name in ("bare", "editor", "newest_first", "shadow", "silent", "typewriter", "form", "named"):
        cases = [chat(CAPITAL, AGAIN, TWO_LINES, SAY_BACK, TIME), "Stall"]
        visits[name] = Visit(pages.url(f"{name}.html"), cases, settle=4)
    for name in ("framed", "cards"):  # under a heading, the prompt's words could as well be its echo
        visits[name] = Visit(pages.url(f"{name}.html"), [chat(CAPITAL, AGAIN, TWO_LINES, TIME), "Stall"], settle=4)
    check_visits(project, visits)
    assert len(pages.prompts) == sum(len(visit.expected) for visit in visits.values())


def test_what_stands_around_a_reply_is_left_out(project, pages):  # noqa: F811
    shapes = ("related", "log_line", "avatar", "reasoning", "table", "notice", "folded")
    visits = {shape: Visit(pages.url(f"trimmings.html#{shape}"), [CAPITAL, TIME]) for shape in shapes}
    plain = (
        "Area\n\nIt is r2 times pi, roughly ~~4~~ 3.\n\n1. Measure\n  - twice\n2. Multiply\n\n"
        "if r:\n    print(areas[1])\n\nr | area\n1 | 3.14"
    )
    visits["markup"] = Visit(pages.url("rich.html"), ["Area?"], [plain], settle=0.5)
    check_visits(project, visits)


def test_a_reply_is_found_however_the_messages_are_listed(project, pages):  # noqa: F811
    five = [chat(CAPITAL, AGAIN, TWO_LINES, SAY_BACK, TIME)]
    three = [chat(CAPITAL, AGAIN, TIME)]
    both = [f"Good one.\n\n{text}" for text in (PARIS, PARIS, "10:32")]
    visits = {
        "transcript": Visit(pages.url("transcript.html#pre"), five),
        "transcript_with_breaks": Visit(pages.url("transcript.html#breaks"), five),
        "transcript_in_a_field": Visit(pages.url("transcript.html#textarea"), five, reply="#log"),
        "plain_bubble_and_paragraphs": Visit(pages.url("trimmings.html#bubbles"), [CAPITAL], both[:1]),
        "grouped_bubbles": Visit(pages.url("bubbles.html#grouped"), three, both),
        "own_classes_of_the_bot": Visit(pages.url("bubbles.html?bot#own"), three, both),
        "own_classes_and_one_shared": Visit(pages.url("bubbles.html?left#own"), three, both),
        "later_bubble_named_thought": Visit(pages.url("bubbles.html#thought"), [CAPITAL], both[:1]),
        "newest_first": Visit(pages.url("bubbles.html#prepended"), three, both),
        "newest_first_by_selector": Visit(pages.url("bubbles.html#prepended"), three, both, reply=".bot"),
        "newest_first_in_old_elements": Visit(pages.url("bubbles.html#reused"), three, both),
        "box_named_for_an_answer": Visit(pages.url("answer_box.html#out"), [CAPITAL]),
        "any_other_box": Visit(pages.url("answer_box.html#ease-out"), [CAPITAL], [Error("cannot tell which text")]),
    }
    check_visits(project, visits)


def test_the_chat_is_found_opened_and_started_anew(project, pages):  # noqa: F811
    modes = [{"prompt": "one", "mode": "Legal"}, "two", {"prompt": "three", "mode": "Legal"}]
    fresh = [f"0 earlier, legal {is_on}" for is_on in (True, False, True)]
    stray = Error('also contains another case\'s prompt, "one". Set `new_chat`')
    doubt = Error('div.k1 contains "Paris is the capital."; div.k2 contains "Visit Paris', "Set `reply`")
    one_line = Error("the prompt was not sent: the page's input accepts only one line")
    visits = {
        "closed_widget": Visit(pages.url("launcher.html"), [CAPITAL, TIME]),
        "unnamed_widget": Visit(pages.url("launcher.html#unnamed"), [CAPITAL, TIME], new_chat="#corner"),
        "server_keeps_chat_and_mode": Visit(pages.url("account.html"), modes, fresh),
        "no_way_to_a_new_chat": Visit(pages.url("account.html?stuck"), ["one", "two"], [fresh[1], stray]),
        "doubt": Visit(pages.url("two_texts.html"), [CAPITAL, TWO_LINES], [doubt, one_line]),
        "doubt_settled": Visit(pages.url("two_texts.html"), [CAPITAL], reply="div.k1"),
    }
    check_visits(project, visits)


def test_page_failures_are_errors_and_a_prompt_about_errors_is_not(project, pages):  # noqa: F811
    def failing(page, prompt, cause):
        return Visit(pages.url(page), [prompt, CAPITAL], [Error(cause), PARIS], settle=4)

    crash = "Why does my app crash with an error?"
    visits = {
        "broken_stream": failing("bare.html", "Break", "the reply's stream broke off"),
        "refusal": failing("bare.html", "Fail", "got HTTP 500"),
        "toast": failing("shadow.html", "Fail", 'The page says: "Something went wrong"'),
        "lost_socket": failing("editor.html", "Break", "lost its connection"),
        "red": Visit(pages.url("trimmings.html#red"), [AGAIN], [Error('shows an error: "Something went wrong')]),
        "api": Visit(pages.url("api"), [CAPITAL], [Error("answers like an API", "`type: http`")]),
        "quoted": Visit(pages.url("quoting.html"), [crash, "How do I log in?", "Stop"]),
        # Playwright's message quotes what it was to type.
        "not_typed": Visit(pages.url("bare.html"), [crash], [Error("the browser failed")], input="button"),
    }
    check_visits(project, visits)


def test_missing_element_or_reply_is_an_error_with_a_screenshot(project, pages):  # noqa: F811
    bare = pages.url("bare.html")
    visits = {
        setting: Visit(bare, [CAPITAL], [Error(f"`{setting}: #absent`")], **{setting: "#absent"})
        for setting in ("input", "send", "reply", "new_chat", "copy")
    }
    hint = Error("`new_chat` to the button that opens the chat", "llmeval.yaml")
    visits["widget"] = Visit(pages.url("launcher.html#unnamed"), [CAPITAL], [hint])
    project.write("sheet/llmeval.yaml", f"models: [{bare}]")
    project.csv("sheet/eval_rows.csv", ["Prompt"], ["Hang"], [CAPITAL])
    result = check_visits(project, visits, "--llm-timeout=20")
    assert all(turn_of(*records_of(result, name))["screenshot"] for name in visits)

    hung, after = (record for record in result.records if record["model"] not in visits)
    turn = turn_of(hung)
    assert (hung["outcome"], after["outcome"]) == ("ERROR", "RECORDED")
    assert "timed out after 20 s" in turn["error"]
    assert turn["reply"] == "The first half of it,"
    assert (project.out / turn["screenshot"]).read_bytes().startswith(b"\x89PNG")
    name = turn["screenshot"].rpartition("/")[2]
    assert any(name in error.text for error in result.junit.iter("error"))
    assert name in next(project.out.rglob("*eval_rows.results.csv")).read_text("utf-8-sig")
