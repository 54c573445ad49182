"""report.html on paper, read back from a real PDF."""

from PIL import ImageStat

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
        "1. Simulated user Refund me. 2. Reply · 0.50 s Which one? 3. Simulated user A100. 4. Assistant Wait. "
        '5. Tool call · in parallel lookup({"id": 1234567890123456789}) 6. Result of lookup {"total": 40} '
        "7. Tool call · in parallel refund({}) 8. Error from refund no such order 9. Reply · 0.50 s Sorry."
    )
    assert timeline in text
    assert "played by actor · at most 4 turns Get a refund. Persona In a hurry." in text
    assert "Unrelated." not in text
