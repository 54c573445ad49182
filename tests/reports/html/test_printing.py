"""report.html on paper, read back from a real PDF."""

from PIL import ImageStat

from pytest_llmeval.results.run import GateResult
from tests.support.reported import classification, record, turn

from .reading import case_ids, open_case, printed, text_of


def test_every_failure_and_every_model_prints_on_white(show, page):
    show(*(record(f"c{n}", "FAIL", f"m{m}", reply=f"said{n}x{m}.") for n in range(82) for m in range(5)))
    page.get_by_role("button", name="Light / dark").click()
    pdf = printed(page)
    words = set(text_of(pdf).split())
    assert {f"said{n}x{m}." for n in range(82) for m in range(5)} <= words
    assert ImageStat.Stat(pdf[0].render(scale=0.3).to_pil().convert("L")).mean[0] > 220
    assert len(case_ids(page)) == 50


def test_the_first_page_has_the_failures_and_the_statistics_come_last(show, page):
    passing = [record(f"c{n}", tags=[f"tag{n}"], warnings=[f"Warning number {n}."]) for n in range(40)]
    long = record("broken", "FAIL", reply="A long line.\n" * 200)
    gate = GateResult("drop", True, ["No drop.", *(f"Note {n}." for n in range(60))], figures="Its figures.")
    show(*passing, long, gates=[gate])
    pdf = printed(page)
    first, whole = text_of([pdf[0]]), text_of(pdf)
    assert "why broken" in first and "Its figures." not in first
    assert "Note 59. Gate drop: Its figures." in whole


def test_a_wide_confusion_matrix_and_every_missed_example_print(show, page):
    labels = [f"class{n}" for n in range(40)]
    confusion = {label: {label: 7000 + n} for n, label in enumerate(labels)}
    missed = [{"id": f"miss{n}", "expected": "class0", "predicted": "class1", "text": "a text"} for n in range(60)]
    other = classification()
    other.nodeid = other.case_id = "other"
    show(classification(labels=labels, confusion=confusion, missed=missed), other)
    words = set(text_of(printed(page)).split())
    assert {f"7,{n:03}" for n in range(40)} | {f"miss{n}" for n in range(60)} <= words


def test_an_agents_case_prints_alone_as_a_numbered_timeline(show, page):
    calls = [
        {
            "name": "lookup",
            "arguments": {"id": 1234567890123456789},
            "result": {"total": 40},
            "said": "Wait.",
            "step": 1,
        },
        {"name": "refund", "arguments": {}, "error": "no such order", "step": 1},
    ]
    turns = [turn("Which one?", "RECORDED", "Refund me."), turn("Sorry.", "FAIL", "A100.", tool_calls=calls)]
    user = {"goal": "Get a refund.", "persona": "In a hurry.", "max_turns": 4, "model": "actor"}
    show(record("agent", "FAIL", turns=turns, details={"user": user}), record("other", reply="Unrelated."))
    open_case(page, "agent")
    text = text_of(printed(page))
    timeline = (
        "Turn 1 of 2 Simulated user Refund me. Reply · 0.50 s Which one? Turn 2 of 2 Simulated user A100. "
        'Assistant Wait. Call 1 · in parallel lookup({"id": 1234567890123456789}) Result of lookup {"total": 40} '
        "Call 2 · in parallel refund({}) Error from refund no such order Reply · 0.50 s Sorry."
    )
    assert timeline in text
    assert "played by actor · at most 4 turns Get a refund. Persona In a hurry." in text
    assert "Unrelated." not in text
