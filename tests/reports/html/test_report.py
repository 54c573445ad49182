"""report.html, in real Chromium."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from pytest_llmeval.core.model.records import CheckRecord, Outcome, Review, Sample, Usage
from pytest_llmeval.results.run import Change, Compared, GateResult
from tests.support.classifying import always, draw_images, write_suite
from tests.support.reported import classification, png, record, reprompted, turn

from .reading import case_ids, open_case, shop


def test_rates_leave_errors_out_and_show_them_beside(show, page):
    unknown = record("x", model="web", usage=Usage(1, 0, None, None, None, None))
    show(*shop(), record("more", "PASS", "small"), unknown)
    small = page.locator("#models tr", has_text="small")
    expect(small).to_contain_text("50%1 of 2 · 1 error0.50 s3 calls$0.0600")
    track, fill, whisker = (small.locator(part).first.bounding_box() for part in (".track", ".fill", ".whisker"))
    assert fill["width"] / track["width"] == pytest.approx(0.5, abs=0.01)
    assert (whisker["x"] - track["x"]) / track["width"] == pytest.approx(0.095, abs=0.01)
    expect(page.locator("#models tr", has_text="web")).to_contain_text("unknown1 callunknowntokens unknown")
    expect(page.locator("#tags tbody tr").first.locator("td")).to_contain_text(["2 of 2", "0 of 1", "nothing judged"])
    expect(page.locator("#errors")).to_contain_text("why hours")


def test_the_grid_sets_models_side_by_side_in_suite_order_and_hides_no_result(show, page):
    twin = record("b", "FAIL", nodeid="another fixture", line=9)
    show(record("b", line=9), twin, record("a", model="other", line=2), record("c", "SKIPPED", line=12, samples=[]))
    assert case_ids(page) == ["a", "b", "b", "c"]
    cells = ["not run", "PASS", "PASS", "not run", "FAIL", "not run", "SKIPPED", "not run"]
    expect(page.locator(".grid td")).to_contain_text(cells)
    expect(open_case(page, "c")).to_contain_text("why c")


def test_search_and_filters_combine_and_survive_a_reload(show, page):
    show(*shop())
    for words, found in (("FIVE nine", ["hours"]), ("你好,world", ["hello"]), ("nowhere", [])):
        page.get_by_label("Search").fill(words)
        assert case_ids(page) == found
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_label("Outcome").select_option("models disagree")
    assert case_ids(page) == ["returns"]
    page.get_by_label("Outcome").select_option("pass")
    page.get_by_label("Tag", exact=True).select_option("times")
    page.reload()
    assert case_ids(page) == ["hours"]
    expect(page.get_by_role("status")).to_have_text("1 of 3 cases")
    page.get_by_label("Model", exact=True).select_option("small")
    assert case_ids(page) == []
    page.get_by_role("button", name="1 failed").click()
    assert case_ids(page) == ["returns"]


def test_the_keyboard_alone_reaches_a_case(show, page):
    show(*shop())
    page.keyboard.press("/")
    page.keyboard.type("policy k")
    expect(page.get_by_label("Search")).to_have_value("policy k")
    for key in ("Tab", "Tab", "Tab", "Tab", "j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#case-title")).to_have_text("hours")
    page.keyboard.press("k")
    expect(page.locator("#case-title")).to_have_text("returns")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".grid").get_by_role("button", name="returns")).to_be_focused()


def test_a_case_shows_its_samples_and_its_conversation(show, page):
    chat = Sample([turn("Noted.", prompt="It is green."), turn("Blue.", "FAIL", "Which colour?")])
    first, second = (record(f"row{n}", reply=f"answer {n}", row=n, conversation="c") for n in (2, 3))
    show(record("memory", "FAIL", samples=[Sample([turn("Green.")]), chat], tolerated="known failure"), first, second)
    expect(page.locator(".grid td").first).to_contain_text("FAIL (tolerated)passed 1 of 2passes only sometimesBlue.")
    dialog = open_case(page, "memory")
    expect(dialog.locator(".text")).to_have_text(["It is green.", "Noted.", "Which colour?", "Blue."])
    dialog.get_by_text("Sample 1").click()
    expect(dialog.get_by_text("Green.", exact=True)).to_be_visible()
    page.keyboard.type("jj")
    dialog.get_by_text("Earlier in this conversation (1)").click()
    expect(dialog).to_contain_text("answer 2")


def test_a_pass_after_reprompting_is_told_from_a_first_try(show, page):
    show(record("at-once", turns=[reprompted("Fine.")]), record("later", turns=[reprompted("Wordy.", "Short.")]))
    expect(page.locator(".grid .status")).to_have_text(["✓PASS", "✓PASSafter reprompting"])
    expect(page.locator("#models")).to_contain_text("1 after reprompting")
    steps = open_case(page, "later").locator(".steps > li")
    expect(steps).to_contain_text(["Wordy.too long", "Try 2kept"])


def test_the_part_of_a_reply_that_the_baseline_cut_is_not_called_new(show, page):
    old = "word " * 200
    now = record("a", "FAIL", reply=old.replace("word", "term", 1))
    show(now, compared={now.nodeid: Compared(Change.REGRESSED, "PASS", old[:500] + "…")})
    expect(page.locator("del, ins")).to_have_text(["word", "term"])


def test_a_rewritten_reply_stands_unmarked_beside_the_old_one(show, page):
    now = record("a", "FAIL", turns=[turn("I am sorry, but a shop like", "FAIL", cut_off=True)])
    show(now, compared={now.nodeid: Compared(Change.REGRESSED, "PASS", "Within a month.")})
    expect(page.locator(".diff .text")).to_have_text(["Within a month.", "I am sorry, but a shop like"])
    expect(page.locator(".diff")).to_contain_text("cut off by the token limit")
    assert page.locator("del, ins").count() == 0


def test_classification_has_its_matrix_and_missed_images(show, page):
    show(classification("constructor"))
    expect(page.locator(".score-line")).to_contain_text("70%7 of 10 · 95% interval 40–89% · macro F1 0.73")
    expect(page.locator(".matrix thead span")).to_have_text(["constructor", "dog", "(none)"])
    expect(page.locator(".matrix td")).to_have_text(["3", "2", "1", "0", "4", "0"])
    expect(page.locator(".missed img")).to_have_js_property("naturalWidth", 40)
    expect(open_case(page, "pets")).to_contain_text("Expected constructorPredicted dog")


def test_many_classes_fold_their_matrix_and_no_classes_have_none(show, page):
    show(classification(labels=["cat", "dog", *(f"c{n}" for n in range(20))]))
    expect(page.locator(".figures tbody tr")).to_have_text(["catdog2", "cat(none)1"])
    page.get_by_text("Confusion matrix").click()
    expect(page.locator(".matrix tbody tr")).to_have_count(22)
    show(classification(labels=[], macro_f1=None, per_class={}, confusion={}))
    expect(page.locator("#scores .meter")).to_have_text("70%7 of 10 · 95% interval 40–89%")
    assert page.locator("#scores table").count() == 0


def test_every_kind_of_item_reaches_the_page(project, server, page):
    def script(call):
        if not isinstance(call.messages[-1]["content"], str):
            return always("A")(call)
        return "Wheels." if "at most 1 word" in call.prompt else call.prompt

    server.script = script
    draw_images(project.path / "data", A=4, B=4)
    write_suite(project)
    project.csv("eval_mail.csv", ["Prompt", "Expected Label"], ["spam", "spam"], ["ham", "ham"], ["spam!", "ham"])
    project.write("eval_bike.yaml", "cases: [{id: b, prompt: A bike?, reprompt: true, expect: {words: {max: 1}}}]")
    project.write("test_code.py", "def test_code(llm):\n    assert llm('ping').text == 'pong'")
    project.run()
    page.goto((project.out / "report.html").as_uri())
    expect(page.locator(".score-line")).to_contain_text(["eval_fruit.yaml: basicbot50%", "eval_mail.csvbot66.7%"])
    expect(page.locator(".grid tr").nth(1)).to_contain_text("after reprompting")
    expect(open_case(page, "basic").locator(".missed img").first).to_have_js_property("naturalHeight", 8)
    page.keyboard.type("jjjj")
    expect(page.get_by_role("dialog")).to_contain_text("assert 'ping' == 'pong'")
    assert "| `eval_mail.csv` | `bot` | 66.7% |" in (project.out / "summary.md").read_text(encoding="utf-8")


def test_only_pictures_in_the_screenshots_folder_are_embedded_and_only_so_many(show, page, tmp_path):
    (tmp_path / "screenshots").mkdir()
    files = {"screenshots/a.png": png(), "private.png": png("red"), "screenshots/notes.png": b"no picture"}
    files |= {f"screenshots/large{n}.png": png() + bytes([n]) * 5_000_000 for n in (1, 2)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    names = [*files, "screenshots/../private.png", str(tmp_path / "private.png"), "screenshots/gone.png", "a\0.png"]
    show(record("a", "ERROR", turns=[turn(error="timed out", screenshot=name) for name in names]))
    shutil.rmtree(tmp_path / "screenshots")
    dialog = open_case(page, "a")
    embedded = [turn.locator("img").count() for turn in dialog.locator(".turn").all()]
    assert embedded == [1, 0, 0, 1, 0, 0, 0, 0, 0]
    expect(dialog.locator("img").first).to_have_js_property("naturalWidth", 40)
    expect(dialog).to_contain_text("Not in this file. See screenshots/large2.png.")


@pytest.fixture
def listener():
    """A loopback server that notes whatever asks it for anything."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_markup_stays_text_wherever_it_stands(show, page, listener):
    markup = f'</script><!--<script>window.ran=1</script><img src="{listener.url}/x" onerror="window.ran=1"> $data'
    text, shown = f"{markup}\0\ud800\u202e😀", markup + r"\x00\ud800\u202e😀"
    odd = reprompted(text, text)
    odd.prompt = odd.context = odd.reasoning = odd.error = odd.screenshot = text
    odd.images = odd.passages = odd.sources = [text]
    odd.tool_calls, odd.checks = [{"name": text, "arguments": {}}], [CheckRecord(text, Outcome.FAIL, text, 0.5)]
    everywhere = dict.fromkeys(("suite", "sheet", "reason", "system", "mode", "xfail"), text)
    case = record(text, "FAIL", text, turns=[odd], tags=[text], vars={text: text}, warnings=[text], **everywhere)
    show(
        case,
        classification(text, text, thumbnail=f"{listener.url}/thumbnail.png"),
        headline=text,
        gates=[GateResult(text, False, [text, text])],
        compared={case.nodeid: Compared(Change.REGRESSED, text, f"old {text}")},
        removed=[text],
    )
    page.locator("#tags button").first.click()
    page.locator(".grid button").click()
    while (closed := page.locator("dialog details:not([open]) > summary")).count():
        closed.first.click()
    expect(page.locator("dialog .entry .answered")).to_have_text(shown)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.evaluate("window.ran") is None
    assert listener.asked == []


def test_the_policy_would_stop_a_picture_that_slipped_in(show, page, listener):
    show(record("a"))
    load = "url => new Promise(done => Object.assign(new Image(), {onerror: () => done(), src: url}))"
    page.evaluate(load, listener.url)
    assert listener.asked == []
    assert any("Content Security Policy" in message for message in page.trouble)
    page.trouble.clear()


def test_infinite_figures_are_written_and_long_texts_are_cut_only_past_their_budget(show, page):
    odd = turn("x" * 30_000 + " the end", tool_calls=[{"name": "f", "arguments": {"n": float("inf")}}])
    odd.checks[0].score = float("nan")
    show(record("a", turns=[odd, turn("y" * 20_000_001)]))
    dialog = open_case(page, "a")
    expect(dialog).to_contain_text("x the end")
    expect(dialog).to_contain_text("[19,980,001 more characters in results.jsonl]")


def test_a_large_run_draws_a_page_at_a_time_and_stores_shared_text_once(show, page, tmp_path):
    show(*(record(f"c{n}", reply=f"reply {n}.", system="a long system prompt") for n in range(10_000)))
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(json.dumps("a long system prompt")) == 1
    assert len(case_ids(page)) == 50
    page.get_by_role("button", name="Show 100 more of 9,950").click()
    assert len(case_ids(page)) == 150
    page.get_by_label("Search").fill("c9999")
    assert case_ids(page) == ["c9999"]


def test_the_page_is_readable_in_light_dark_and_narrow_windows(show, page):
    def is_dark():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")

    page.set_viewport_size({"width": 360, "height": 700})
    show(*shop(), classification(), record("long" * 40, model="wide" * 40, reply="x" * 500))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Light / dark").click()
    assert not is_dark()


def test_results_that_need_review_are_counted_filtered_and_shown_beside_the_reviewed_reply(page, show):
    said = {"note": "", "checks_said": Outcome.FAIL, "checks_reason": "", "lapsed": "the reply has changed"}
    review = Review(verdict=Outcome.PASS, replies=["Call us on 555 0100."], **said)
    reworded = record("reworded", "NEEDS_REVIEW", reply="Call us on 555 0199.", review=review)
    show(record("good"), record("open", "NEEDS_REVIEW", reply="Perhaps."), reworded)
    section = page.locator("#needs-review")
    expect(section).to_contain_text("Perhaps.")
    assert (section.locator("del").all_inner_texts(), section.locator("ins").all_inner_texts()) == (["0100"], ["0199"])
    expect(page.locator("#models")).to_contain_text("1 of 3")
    page.get_by_role("button", name="2 need review").click()
    assert case_ids(page) == ["open", "reworded"]
    expect(open_case(page, "reworded")).to_contain_text("555 0100")
    assert "NEEDS_REVIEW" not in page.locator("body").inner_text()


def test_changed_replies_are_listed_with_the_likeliest_change_of_meaning_first(page, show):
    replies = {"reworded": "You get 30 days for returns.", "negated": "Returns never take 30 days."}
    records = [record(name, reply=reply) for name, reply in (replies | {"number": "Returns take 60 days."}).items()]
    old = "Returns take 30 days."
    show(*records, compared={r.nodeid: Compared(Change.UNCHANGED, "PASS", old, old_replies=[old]) for r in records})
    assert page.locator("#changed .status button").all_inner_texts() == ["number", "negated", "reworded"]
    expect(page.locator("#changed")).to_contain_text('Numbers changed from "30" to "60"')
    page.get_by_label("Outcome").select_option("changed, and still passing")
    assert case_ids(page) == ["number", "negated", "reworded"]
