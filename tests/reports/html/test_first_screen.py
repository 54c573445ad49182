"""The first screen of report.html: the verdict, the counts and the next step."""

import pytest
from playwright.sync_api import expect

from pytest_llmeval.results.run import GateResult
from tests.support.reported import record

from .reading import case_ids


def test_the_counts_add_up_and_each_leads_to_its_cases(project, server, page):
    names = ("good", "fixed", "broke", "known", "lost")
    project.csv("eval_shop.csv", ["ID", "Prompt", "Expected Keywords"], *([name, name, "30 days"] for name in names))
    good, bad = "You have 30 days to return it.", "You have two weeks to return it."
    replies = dict.fromkeys(names, good) | {"fixed": bad, "known": bad}
    server.script = lambda call: replies[call.prompt]
    project.run("--llm-save-baseline=baseline.json")
    replies |= {"fixed": good, "broke": bad, "lost": ""}
    project.run("--llm-baseline=baseline.json")
    page.goto((project.out / "report.html").as_uri())

    assert page.locator("section").evaluate_all("all => all.map(s => s.id)")[:2] == ["verdict", "newly-failing"]
    expect(page.locator("h1")).to_contain_text("Failed")
    expect(page.locator(".counts")).to_have_text("5 cases:✓2 passed✕1 newly failing1 known failure!1 error")
    expect(page.locator(".next li")).to_contain_text(["--llm-resume out", "newly failing"])
    assert "report.html" not in page.locator("#verdict").inner_text()
    expect(page.locator("#newly-failing").locator("del, ins")).to_have_text(["30 days", "two weeks"])
    expect(page.locator("#newly-failing ins")).to_be_in_viewport()
    cases = []
    for count in page.locator(".counts button").all():
        count.click()
        cases.append(case_ids(page))
    assert cases == [["good", "fixed"], ["broke"], ["known"], ["lost"]]


@pytest.mark.parametrize(
    ("outcome", "fields", "title", "tone"),
    [
        ("PASS", {"passed": True}, "Passed", "pass"),
        ("PASS", {"passed": False}, "Failed", "fail"),
        ("PASS", {"interrupted": True}, "Interrupted", "fail"),
        ("ERROR", {}, "Failed", "fail"),
        ("FAIL", {"passed": True}, "No case passed", "neutral"),
        ("RECORDED", {"passed": True}, "Nothing was judged", "neutral"),
        ("SKIPPED", {"passed": True}, "Nothing was judged", "neutral"),
    ],
)
def test_only_a_passed_run_in_which_something_passed_looks_passed(show, page, outcome, fields, title, tone):
    show(record("a", outcome), **fields)
    expect(page.locator(f".verdict.{tone}").get_by_role("heading", name=title, exact=True)).to_be_visible()


def test_a_passed_gate_takes_one_line_and_statistics_are_folded(show, page):
    gate = GateResult("drop[bot]", True, ["No drop.", "A note."], partial=True, figures="The p-value is 0.3.")
    show(record("a", warnings=["the judge is unreliable"]), gates=[gate], removed=["eval_a.yaml::old"])
    expect(page.locator(".gates li")).to_have_text("✓PASSGate drop[bot] (not all cases ran): No drop.")
    expect(page.get_by_text("the judge is unreliable")).to_be_in_viewport()
    expect(page.locator("#removed")).to_contain_text("eval_a.yaml::old")
    assert "interval" not in page.locator("main").inner_text()
    page.get_by_text("Statistics and notes").click()
    expect(page.locator(".statistics li")).to_contain_text(["A note.", "p-value is 0.3", "95% interval is 21–100%"])
