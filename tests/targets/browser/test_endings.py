"""When a chat page's reply has ended: on evidence, or else after `settle` seconds of silence."""

import json
import re

from pytest_llmeval import load_results
from pytest_llmeval.cli import main
from pytest_llmeval.results.storage.resuming import read_earlier_results
from tests.support.chat_pages import REPLIES, Error, Visit, browser, chat, check_visits, pages, use_browser  # noqa: F401
from tests.support.sheet_files import rows_of, write_csv

CAPITAL = "What is the capital?"
SIGNS = ("aria", "lock", "button", "page", "marked", "loading", "cursor")
NEVER = 3600  # a `settle` that would outlast the run's timeout


def inferred(result):
    """Return the targets whose replies the summary says were ended by silence, once for each mention."""
    return sorted(re.findall(r"(\w+): some replies were taken as finished", result.text))


def test_evidence_that_a_reply_has_ended_stops_the_wait_at_once(project, pages):  # noqa: F811
    visits = {sign: Visit(pages.url(f"signs.html#{sign}"), ["Slowly"], settle=NEVER) for sign in SIGNS}
    # The first reply shows that the sign lasts, which the second is too short to show.
    visits["learnt"] = Visit(pages.url("signs.html#lock"), [chat("Slowly", "What time is it?")], settle=NEVER)
    visits["stop"] = Visit(pages.url("signs.html#stop"), ["Stall at once"], settle=NEVER)
    visits["selector"] = Visit(pages.url("signs.html#custom"), ["Stall at once"], busy=".k7", settle=NEVER)
    visits["typed_after_stop"] = Visit(pages.url("typewriter.html#hurried"), [CAPITAL, "Stall"], settle=NEVER)
    visits["response"] = Visit(pages.url("bare.html"), ["Stall at once"], settle=NEVER)
    visits["response_beside_a_clock"] = Visit(pages.url("in_page.html#clock"), ["Stall"], settle=NEVER)
    assert inferred(check_visits(project, visits)) == []


def test_busy_sign_that_disappears_at_the_first_word_does_not_end_the_reply(project, pages):  # noqa: F811
    signs = (*SIGNS, "dots")
    visits = {sign: Visit(pages.url(f"signs.html?early#{sign}"), ["Stall at once"], settle=5) for sign in signs}
    visits["twice"] = Visit(pages.url("signs.html?early#lock"), [chat("What time is it?", "Stall at once")], settle=5)
    assert inferred(check_visits(project, visits)) == sorted(visits)


def test_wait_lasts_through_timers_animations_and_requests(project, pages):  # noqa: F811
    shapes = ("timer", "task", "animation", "request")
    visits = {shape: Visit(pages.url(f"in_page.html#{shape}"), [CAPITAL], settle=NEVER) for shape in shapes}
    assert inferred(check_visits(project, visits)) == []


def test_a_reply_that_grows_after_it_was_taken_is_an_error(project, pages):  # noqa: F811
    grew = Error(f'the reply to "{CAPITAL}" grew after it was taken')
    visits = {
        "copy": Visit(pages.url("growing.html#copy"), [CAPITAL], [grew]),
        "typing": Visit(pages.url("growing.html#typing"), [chat(CAPITAL, "Stop")], [REPLIES[CAPITAL], grew]),
    }
    assert [record["outcome"] for record in check_visits(project, visits).records] == ["ERROR", "ERROR"]


def test_growth_after_the_verdict_fails_the_run_and_disables_busy_signs(project, pages):  # noqa: F811
    target = {"type": "browser", "url": pages.url("growing.html#later"), "settle": 0.5}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))
    test = f"""
        from urllib.request import ProxyHandler, build_opener

        import pytest

        def test_half_a_reply(llm):
            llm("{CAPITAL}")
            build_opener(ProxyHandler({{}})).open("{pages.url("go-on")}").close()

        @pytest.mark.llm_case(concurrent=False)
        def test_next(llm):
            llm("Stop")

        def test_last(llm):
            llm("Stop")
    """
    project.write("test_it.py", test)
    result = project.run(model="bot", subprocess=True)
    assert (result.ret, [record["outcome"] for record in result.records]) == (1, ["ERROR", "ERROR", "PASS"])
    assert f'the reply to "{CAPITAL}" grew after it was taken' in result.records[1]["reason"]
    assert inferred(result) == ["bot"]


def test_partial_reply_is_not_resumed_or_cached(project, pages):  # noqa: F811
    target = {"type": "browser", "url": pages.url("growing.html#typing"), "settle": 0.5, "version": "1"}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))
    project.write("prompts.csv", f"Prompt,Conversation,Forbidden\n{CAPITAL},a,Lyon\nStop,a,Lyon\n")
    result = project.run("prompts.csv", model="bot", subprocess=True)
    result.assert_outcomes(passed=1, errors=1)
    assert [record["outcome"] for record in result.records] == ["ERROR", "ERROR"]
    assert "grew after it was taken" in result.records[0]["reason"]
    assert list(project.path.glob(".llmeval-cache/*/*.json")) == []
    last_failed = json.loads((project.path / ".pytest_cache/v/cache/lastfailed").read_text())
    assert last_failed.keys() == {record["nodeid"] for record in result.records}

    # As a run that was killed would have left it.
    first, second = result.records
    first["outcome"], first["samples"][0]["turns"][0]["error"] = "PASS", None
    killed = project.write("killed.jsonl", f"{json.dumps(first)}\n{json.dumps(second)}\n")
    assert [record.outcome for record in read_earlier_results(killed)] == ["ERROR", "ERROR"]
    assert list(load_results(killed)["outcome"]) == ["ERROR", "ERROR"]


def test_review_cannot_pass_a_partial_reply(project, pages):  # noqa: F811
    target = {"type": "browser", "url": pages.url("growing.html#typing"), "settle": 0.5}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))
    rows = f"ID,Prompt,Conversation,Forbidden\nfirst,{CAPITAL},a,Lyon\nsecond,Stop,a,Lyon\n"
    project.write("prompts.csv", rows)
    project.run("prompts.csv", "-k", "first", model="bot", subprocess=True)
    sheet = project.out / "prompts.results.csv"
    header, first, second = rows_of(sheet)
    first[header.index("Human Verdict")] = "PASS"
    write_csv(sheet, header, first, second)
    assert main(["review", str(sheet)]) == 0

    result = project.run("prompts.csv", model="bot", subprocess=True)
    assert result.outcomes == {"first": "ERROR", "second": "ERROR"}
    assert main(["report", str(project.out), "--llm-out=again"]) == 1
    assert list(load_results(project.path / "again")["outcome"]) == ["ERROR", "ERROR"]
