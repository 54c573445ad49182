"""Everything that a result holds can be found in report.html, and read there."""

from playwright.sync_api import expect

from pytest_llmeval.core.model.records import CheckRecord, Outcome, Sample, Usage
from tests.support.reported import record, reprompted, turn

from .reading import case_ids, open_case


def test_each_stored_text_is_found_and_the_open_case_shows_it(show, page):
    words = []

    def word(name):
        words.append(f"{name}-7x")
        return words[-1]

    data = {"criterion": word("criterion"), "votes": {word("judge"): word("vote")}, "own": [word("data")]}
    tool = {"name": word("tool"), "arguments": {"to": word("argument")}, "said": word("said")}
    full = turn(
        word("reply"),
        prompt=word("prompt"),
        context="Long. " * 100 + word("context"),
        reasoning=word("reasoning"),
        passages=["First.", word("passage")],
        sources=[word("source")],
        buttons=[word("button")],
        images=[word("image")],
        attachments=[word("attachment")],
        asides=[word("aside")],
        tool_calls=[tool | {"result": word("result")}, tool | {"error": word("toolerror")}],
        checks=[CheckRecord(word("check"), Outcome.PASS, word("reason"), data=data)],
    )
    loop = reprompted(word("firsttry"), "Kept.")
    loop.reprompt["steps"][0] |= {"prompt": word("sent"), "violations": [word("violation")]}
    call = {"caller": "bot", "sample": "", "model": "m", "error": "", "cached": False, "is_captured": True}
    call |= {"request": {"messages": [{"content": f"One.\n{word('request')}"}]}, "response": "." * 99 + word("said2")}
    call |= {"input_tokens": 1200, "output_tokens": 30, "cost": 0.5}
    everything = record(
        "all",
        samples=[Sample([full, loop, *[turn()] * 25, turn(word("late"))]), Sample([turn(word("sample"))])],
        confirmations=[Sample([turn(word("confirmation"))])],
        control="production",
        control_samples=[Sample([turn(word("control"))])],
        system=word("system"),
        vars={"Area": word("value")},
        details={"calls": [call]},
    )
    show(everything, record("other"))
    for one in words:
        page.get_by_label("Search").fill(one.upper())
        assert case_ids(page) == ["all"], one
        expect(open_case(page, "all").locator("mark.found").first, one).to_be_in_viewport()
        page.keyboard.press("Escape")


def test_an_open_case_gives_the_tokens_and_cost_of_the_bot_and_of_judging(show, page):
    show(record("a", judge_usage=Usage(2, 0, 9, 1500, 40, 0.03), user_usage=Usage(1, 0, 9, None, None, None)))
    expect(open_case(page, "a").locator(".usage")).to_have_text(
        [
            "Bot: 1 call · 10 tokens in, 5 out · cost $0.0200",
            "Judging: 2 calls · 1,500 tokens in, 40 out · cost $0.0300",
            "Simulated user: 1 call · tokens unknown · cost unknown",
        ]
    )
