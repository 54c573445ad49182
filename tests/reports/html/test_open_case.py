"""What an open case in report.html tells."""

from playwright.sync_api import expect

from pytest_llmeval.core.model.records import CheckRecord, Outcome, Review
from pytest_llmeval.results.run import Change, Compared
from tests.support.reported import record, reprompted, turn
from tests.support.tool_scripts import TOOLS, calling, write_suite

from .reading import case_ids, open_case


def test_a_judged_case_has_its_rubric_votes_whole_reason_and_score(show, page):
    data = {"criterion": "Is polite.", "votes": {"first": "PASS (fine)", "second": "FAIL (too curt)"}}
    check = CheckRecord("rubric", Outcome.PASS, "It goes on. " * 60 + "The end.", 0.8, data)
    judged = record("a", turns=[turn(checks=[check])])
    show(judged, compared={judged.nodeid: Compared(Change.UNCHANGED, "PASS", old_scores={"rubric": 0.9})})
    expect(page.locator("#checks tbody tr")).to_have_text("rubric0.801 caseChange: -0.10 on 1 case")
    told = open_case(page, "a").locator(".checks")
    for words in ("(score 0.80)", "The end.", "Judged againstIs polite.", "first: PASS (fine)second: FAIL (too curt)"):
        expect(told).to_contain_text(words)


def test_reprompting_shows_each_try_whole_with_its_prompt_and_marks_the_new_words(show, page):
    long = " ".join(f"w{n}" for n in range(100))
    show(record("a", turns=[reprompted(f"{long} bad", f"{long} bad", f"{long} good")]))
    steps = open_case(page, "a").locator(".steps > li")
    expect(steps).to_contain_text(["residual error 1.00", "The same reply as try 1.", "residual error 0.00"])
    expect(steps.locator(".answered")).to_have_text([f"{long} bad", f"{long} good"])
    expect(steps.locator("ins")).to_have_text(["good"])
    steps.get_by_text("Prompt as it was sent").first.click()
    expect(steps.locator(".asked")).to_have_text("ask 1")


def test_a_review_shows_its_note_and_what_the_checks_said_until_it_expires(show, page):
    said = {"verdict": Outcome.PASS, "note": "a week is fine", "checks_said": Outcome.FAIL, "checks_reason": "no 7"}
    expired = Review(**said, lapsed="the reply changed")
    show(record("held", review=Review(**said), number="TC-17"), record("expired", "FAIL", review=expired))
    held = page.locator(".grid td").first
    for words in ("PASS (reviewed)", "a week is fine", "The checks said FAIL: no 7"):
        expect(held).to_contain_text(words)
    page.get_by_label("Search").fill("tc-17")
    assert case_ids(page) == ["held"]
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_label("Outcome").select_option("review expired")
    expect(open_case(page, "expired")).to_contain_text("has expired: the reply changed")


def test_kept_and_retested_results_say_so(show, page):
    show(record("old", kept=True, measured_at="2026-03-04T05:06:07+00:00"), record("lucky", failed_tries=2))
    expect(page.locator(".grid tr", has_text="lucky")).to_contain_text("PASS (try 3)")
    expect(open_case(page, "old")).to_contain_text("Kept from an earlier run, measured 2026-03-04 05:06 UTC.")


def test_a_confirmed_regression_shows_its_evidence_and_the_turn_that_broke(project, server, page):
    project.write(
        "eval_a.yaml",
        """
        cases:
          - id: chat
            turns: [{prompt: first, expect: {keywords: [7 days]}}, {prompt: second}]
          - {id: wobbly, prompt: third, expect: {keywords: [fine]}}
          - {id: reworded, prompt: fourth, expect: {keywords: [fine]}}
        """,
    )
    long = "Thanks for asking. " * 40
    replies = {"first": f"{long}It takes 7 days.", "second": "Bye.", "third": "fine", "fourth": "fine by Monday"}
    server.script = lambda call: replies[call.prompt]
    project.run("--llm-confirm", "--llm-save-baseline=baseline.json")

    replies |= {"first": f"{long}It takes 90 days.", "fourth": "fine by Friday"}
    slips = {"third": "oops"}
    server.script = lambda call: slips.pop(call.prompt, replies[call.prompt])
    project.run("--llm-confirm", "--llm-baseline=baseline.json")
    page.goto((project.out / "report.html").as_uri())
    card = page.locator("#newly-failing .result")
    expect(card).to_contain_text("15 of 15")
    expect(card).to_contain_text("Turn 1 of 2: first")
    expect(card.locator("del, ins")).to_have_text(["7", "90"])
    expect(card.locator("ins")).to_be_in_viewport()
    expect(page.locator(".grid td").first).to_contain_text("Turn 1 of 2: firstThanks")
    dialog = open_case(page, "chat")
    assert dialog.locator(".what-changed").bounding_box()["y"] < dialog.get_by_text("Sample 1").bounding_box()["y"]
    page.keyboard.press("Escape")
    page.get_by_role("button", name="1 failed by chance").click()
    expect(open_case(page, "wobbly").locator("summary")).to_have_text(
        ["Sample 1 ✕FAIL", "Confirmation 1 ✓PASS", "Confirmation 2 ✓PASS"]
    )
    page.keyboard.press("Escape")
    page.get_by_label("Outcome").select_option("reply changed")
    expect(open_case(page, "reworded").locator("del, ins")).to_have_text(["Monday", "Friday"])


def test_an_agent_with_a_simulated_user_shows_expected_calls_beside_actual_ones(project, server, page):
    def script(call):
        if call.model == "player":
            return "Refund A100."
        if call.messages[-1]["role"] == "tool":
            return "Refunded."
        return calling(("refund", {"order": "A200"}), said="One moment.")

    server.script = script
    expected = [{"name": "refund", "arguments": {"order": "A100"}}]
    case = {"id": "a", "user": {"goal": "Get a refund.", "max_turns": 1}, "overall": {"tool_calls": expected}}
    write_suite(project, [case], tools=TOOLS, mocks={"refund": {"returns": {"ok": True}}})
    project.run("--llm-user=player=direct:player")
    page.goto((project.out / "report.html").as_uri())
    expect(page.locator("#models")).to_contain_text("(simulated user)")
    dialog = open_case(page, "a")
    entries = ["Refund A100.", "One moment.", 'refund({"order": "A200"})', '{"ok": true}', "Refunded."]
    expect(dialog.locator(".entry .text")).to_have_text(entries)
    expect(dialog.locator(".calls .wrong mark")).to_have_text(["A100", "A200"])
    expect(dialog).to_contain_text("reached max_turns")


def test_a_python_case_shows_its_failed_assertion(show, page):
    data = {"source": "assert total == 40", "place": "test_shop.py:12", "explanation": "where 4 = total"}
    check = CheckRecord("assert", Outcome.FAIL, "assert 4 == 40", data=data)
    show(record("a", "FAIL", turns=[turn(None, prompt="", checks=[check])]))
    dialog = open_case(page, "a")
    expect(dialog.locator(".checks")).to_contain_text("assert 4 == 40test_shop.py:12assert total == 40")
    expect(dialog.locator(".checks")).to_contain_text("where 4 = total")
    assert dialog.locator(".asked").count() == 0
