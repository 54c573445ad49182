"""report.html shows the turn, tool call or accuracy that went wrong."""

from playwright.sync_api import expect

from pytest_llmeval.results.baseline.differences import NOTHING_DIFFERS
from pytest_llmeval.results.run import Change, Compared
from tests.support.reported import classification, record, turn
from tests.support.tool_scripts import TOOLS, by_step, calling, write_suite

from .reading import open_case

NOTE = "Please be quick. " * 40
MOCKS = {name: {"returns": {"ok": True}} for name in ("lookup_order", "refund", "escalate")}


def test_a_card_shows_the_turn_call_or_python_call_that_differs(project, server, page):
    pay = {"name": "refund", "arguments": {"note": NOTE, "order": "A100"}}
    cases = [
        {"id": "overall", "turns": [{"prompt": p} for p in ("hi", "price", "bye")], "overall": {"forbidden": ["free"]}},
        {"id": "argument", "prompt": "pay", "expect": {"tool_calls": [pay]}},
    ]
    write_suite(project, cases, tools=TOOLS, mocks=MOCKS)
    project.write(
        "test_two.py",
        """
        import pytest

        @pytest.mark.llm_case
        def test_two(llm):
            first, second = llm("price"), llm("bye")
            assert "free" not in first.text and second.text
        """,
    )

    def serve(price, order):
        paying = [calling(("refund", {"note": NOTE, "order": order})), "Done."]
        by_step(server, {"hi": ["Hello."], "price": [f"Delivery is {price} today."], "bye": ["Bye."], "pay": paying})

    serve("cheap", "A100")
    project.run("--llm-save-baseline=baseline.json")
    serve("free", "A200")
    project.run("--llm-baseline=baseline.json")
    page.goto((project.out / "report.html").as_uri())
    for name, words, marks in (
        ("overall", "Turn 2 of 3: price", ["cheap", "free"]),
        ("argument", "Baseline · PASS · tool calls", ["A100", "A200"]),
        ("test_two", "Turn 1 of 2: price", ["cheap", "free"]),
    ):
        card = page.locator("#newly-failing .result", has=page.get_by_role("button", name=name))
        expect(card).to_contain_text(words)
        expect(card.locator("del, ins")).to_have_text(marks)


def test_a_card_shows_both_accuracies_or_says_that_no_reply_differs(show, page):
    pets, same = classification(), record("same", "FAIL", reply="As ever.")
    compared = {
        pets.nodeid: Compared(Change.REGRESSED, "PASS", old_accuracy=0.9),
        same.nodeid: Compared(Change.REGRESSED, "PASS", "As ever."),
    }
    show(pets, same, compared=compared)
    cards = page.locator("#newly-failing .result")
    expect(cards.first.locator(".diff .text")).to_have_text(["90.0%", "70.0%"])
    expect(cards.last).to_contain_text(NOTHING_DIFFERS)
    expect(cards.last.get_by_text("As ever.")).to_have_count(1)


def test_a_long_chat_opens_at_its_failure(show, page):
    turns = [turn(f"Reply {n}.\n" * 40, "FAIL" if n == 34 else "PASS", f"Ask {n}.") for n in range(1, 61)]
    show(record("chat", "FAIL", turns=turns))
    expect(page.locator("#failed")).to_contain_text("Turn 34 of 60: Ask 34.")
    dialog = open_case(page, "chat")
    expect(dialog.locator(".not-passed")).to_be_in_viewport()
    expect(dialog.locator(".telling .answered")).to_be_in_viewport()
    dialog.get_by_text("Turns 1 to 33").click()
    expect(dialog.locator("h4").first).to_have_text("Turn 1 of 60")


def test_a_trajectory_marks_the_wrong_call_with_the_number_that_the_reason_uses(project, server, page):
    lookup, refund, escalate = (calling((name, {"order": "A1"})) for name in ("lookup_order", "refund", "escalate"))
    scripts = {
        "hi": [lookup, "Hello."],
        "order": [refund, lookup, "Done."],
        "rules": [refund, escalate, "Done."],
        "long": [calling(("refund", {"note": NOTE, "order": "A2"})), "Done."],
    }
    by_step(server, scripts)
    checks = {
        "order": {"all": ["lookup_order", "refund"], "ordered": True},
        "rules": {"never": ["escalate"], "requires": {"refund": "lookup_order"}},
        "long": [{"name": "refund", "arguments": {"note": NOTE, "order": "A1"}}],
    }
    cases = [{"id": name, "prompt": name, "expect": {"tool_calls": check}} for name, check in checks.items()]
    whole = {"tool_calls": {"never": ["escalate"]}}
    cases.append({"id": "chat", "turns": [{"prompt": p} for p in ("hi", "rules", "hi")], "overall": whole})
    write_suite(project, cases, tools=TOOLS, mocks=MOCKS)
    project.run()
    page.goto((project.out / "report.html").as_uri())

    dialog = open_case(page, "order")
    expect(dialog.locator(".checks")).to_contain_text("call 1 came too early")
    expect(dialog.locator(".entry:has(.wrong)")).to_contain_text("Call 1Wrong call: must come after call 2refund")
    expect(dialog.locator(".calls code:has-text('refund'), .calls code:has-text('lookup')")).to_have_count(4)
    expect(dialog.locator(".calls .wrong")).to_contain_text('1. refund({"order": "A1"})went wrong here')
    page.keyboard.press("j")
    expect(dialog.locator(".fault")).to_contain_text(["needs the result of lookup_order first", "must never be called"])
    page.keyboard.type("jj")
    expect(dialog.locator(".checks")).to_contain_text("call 3 is escalate")
    expect(dialog.locator(".entry:has(.wrong) .label")).to_have_text("Call 2 (call 3 of the conversation)")
    expect(dialog.locator(".fault")).to_be_in_viewport()

    page.set_viewport_size({"width": 360, "height": 700})
    page.keyboard.press("k")
    expect(dialog.locator(".calls .wrong mark")).to_have_text(["A1", "A2"])
    expected, actual = (cell.bounding_box() for cell in dialog.locator(".calls .wrong td").all())
    assert expected["width"] > 250 and actual["y"] > expected["y"]
