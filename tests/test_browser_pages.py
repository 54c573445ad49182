"""Chat pages of many shapes, in real Chromium and with no selectors."""

import json

import pytest
from chat_pages import REPLIES, STALL, browser, pages, use_browser  # noqa: F401
from project import turn_of


@pytest.fixture
def run(project, pages):  # noqa: F811
    def run(page, rows, *args, header=("Prompt",), query="", **settings):
        target = {"type": "browser", "url": pages.url(page) + query, **settings}
        project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))
        project.csv("eval_rows.csv", header, *([row] if isinstance(row, str) else row for row in rows))
        return project.run("--llm-retries=0", "--llm-timeout=40", *args, model="bot", subprocess=True)

    return run


def said(result):
    return [turn_of(record).get("error") or turn_of(record)["reply"] for record in result.records]


@pytest.mark.parametrize(
    "page", ["bare", "editor", "newest_first", "shadow", "framed", "silent", "typewriter", "form", "cards", "named"]
)
def test_each_reply_is_captured_whole_and_alone(run, pages, page):  # noqa: F811
    prompts = list(REPLIES)[:6]
    if page in ("framed", "cards"):  # under a heading, the prompt's words could as well be its echo
        prompts.remove("Say this back")
    rows = [[prompt, "" if prompt == "Stall" else "one"] for prompt in prompts]
    result = run(page, rows, header=["Prompt", "Conversation"], settle=STALL + 1)
    assert said(result) == [REPLIES[prompt] for prompt in prompts]
    assert sorted(pages.prompts) == sorted(prompts)


@pytest.mark.parametrize("shape", ["related", "log_line", "avatar", "reasoning", "table", "notice", "folded"])
def test_what_stands_around_a_reply_is_left_out(run, shape):
    prompts = ["What is the capital?", "What time is it?"]
    assert said(run("trimmings", prompts, query=f"#{shape}")) == [REPLIES[prompt] for prompt in prompts]


@pytest.mark.parametrize(("shape", "settings"), [("pre", {}), ("textarea", {"reply": "#log"}), ("breaks", {})])
def test_a_running_transcript_gives_only_the_bots_last_words(run, shape, settings):
    prompts = list(REPLIES)[:5]
    rows = [[prompt, "one"] for prompt in prompts]
    result = run("transcript", rows, header=["Prompt", "Conversation"], query=f"#{shape}", **settings)
    assert said(result) == [REPLIES[prompt] for prompt in prompts]


def test_with_no_echo_only_a_box_that_is_named_for_an_answer_is_believed(run):
    assert said(run("answer_box", ["What is the capital?"], query="#out")) == ["Paris is the capital."]
    assert "cannot tell which text" in said(run("answer_box", ["What is the capital?"], query="#ease-out"))[0]


def test_a_plain_bubble_and_one_with_paragraphs_are_one_reply(run):
    assert said(run("trimmings", ["What is the capital?"], query="#bubbles")) == ["Good one.\n\nParis is the capital."]


def test_an_apology_in_red_is_an_error(run):
    assert 'shows an error: "Something went wrong' in said(run("trimmings", ["Name it again."], query="#red"))[0]


@pytest.mark.parametrize(("query", "settings"), [("", {}), ("#unnamed", {"new_chat": "#corner"})])
def test_a_closed_widget_is_opened_and_no_other_form_gets_the_prompt(run, query, settings):
    prompts = ["What is the capital?", "What time is it?"]
    assert said(run("launcher", prompts, query=query, **settings)) == [REPLIES[prompt] for prompt in prompts]


def test_a_widget_that_cannot_be_found_says_what_to_set_and_where(run):
    (error,) = said(run("launcher", ["What is the capital?"], "--llm-timeout=4", query="#unnamed"))
    assert "`new_chat` to the button that opens the chat" in error and "llmeval.yaml" in error


def test_markup_becomes_plain_text_without_buttons_or_citations(run):
    assert said(run("rich", ["Area?"])) == [
        "Area\n\nIt is r2 times pi, roughly 3.\n\n1. Measure\n  - twice\n2. Multiply\n\n"
        "if r:\n    print(areas[1])\n\nr | area\n1 | 3.14"
    ]


def test_a_doubt_names_the_selector_that_settles_it(run):
    doubt, two_lines = said(run("two_texts", ["What is the capital?", "天氣如何？\n第二行"]))
    assert 'div.k1 holds "Paris is the capital."; div.k2 holds "Visit Paris' in doubt
    assert "Set `reply`" in doubt
    assert "the prompt was not sent: the page's input has one line only" in two_lines
    assert said(run("two_texts", ["What is the capital?"], reply="div.k1")) == ["Paris is the capital."]


@pytest.mark.parametrize(
    ("page", "prompt", "cause"),
    [
        ("bare", "Break", "the reply's stream broke off"),
        ("bare", "Fail", "got HTTP 500"),
        ("shadow", "Fail", 'The page says: "Something went wrong"'),
        ("editor", "Break", "lost its connection"),
    ],
)
def test_a_failed_reply_is_an_error_and_the_next_row_runs(run, page, prompt, cause):
    failed, after = said(run(page, [prompt, "What is the capital?"]))
    assert cause in failed
    assert after == "Paris is the capital."


def test_a_timeout_keeps_the_partial_text_and_a_screenshot(run, project):
    result = run("bare", ["Hang", "What is the capital?"], "--llm-timeout=6")
    turn = turn_of(result.records[0])
    assert [record["outcome"] for record in result.records] == ["ERROR", "RECORDED"]
    assert "timed out after 6 s" in turn["error"]
    assert turn["reply"] == "The first half of it,"
    assert (project.out / turn["screenshot"]).read_bytes().startswith(b"\x89PNG")
    name = turn["screenshot"].rpartition("/")[2]
    assert name in result.junit.find(".//error").text
    assert name in (project.out / "eval_rows.results.csv").read_text("utf-8-sig")


def test_a_chat_and_a_mode_that_the_server_keeps_do_not_linger(run):
    result = run("account", [["one", "Legal"], ["two", ""], ["three", "Legal"]], header=["Prompt", "Mode"])
    assert said(result) == ["0 earlier, legal True", "0 earlier, legal False", "0 earlier, legal True"]


def test_a_chat_that_cannot_be_started_anew_is_an_error(run):
    first, second = said(run("account", ["one", "two"], query="?stuck"))
    assert first == "0 earlier, legal False"
    assert 'also holds another case\'s prompt, "one". Set `new_chat`' in second


@pytest.mark.parametrize("setting", ["input", "send", "reply", "new_chat", "copy"])
def test_a_selector_that_matches_nothing_is_an_error(run, setting):
    result = run("bare", ["What is the capital?"], "--llm-timeout=5", **{setting: "#absent"})
    assert result.record["outcome"] == "ERROR"
    assert f"`{setting}: #absent`" in result.record["reason"]
    assert turn_of(result.record)["screenshot"]
