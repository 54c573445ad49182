"""Addresses, filters and keys: finding a case in report.html, and showing it to someone else."""

from playwright.sync_api import expect

from tests.support.reported import record

from .reading import case_ids, open_case, shop


def test_a_case_has_an_address_and_back_closes_it(show, page):
    show(*shop())
    page.get_by_label("Tag", exact=True).select_option("policy")
    dialog = open_case(page, "returns")
    page.keyboard.press("j")
    address = page.url
    page.go_back()
    expect(dialog).to_be_hidden()
    assert page.url.endswith("report.html#tag=policy")
    page.goto("about:blank")
    page.goto(address)
    expect(dialog.locator("#case-title")).to_have_text("hours")
    page.go_back()
    expect(dialog).to_be_hidden()
    assert case_ids(page) == ["returns", "hours"]
    page.get_by_label("Search").fill("eval_a.yaml::returns[small]")
    assert case_ids(page) == ["returns"]


def test_a_shared_link_keeps_its_filters_and_names_those_that_are_unknown(show, page):
    show(*shop())
    page.goto(f"{page.url.partition('#')[0]}#model=small&tag=gone&colour=red&case=nowhere")
    expect(page.get_by_role("alert")).to_contain_text("tag=gone and colour=red and case=nowhere")
    page.get_by_role("button", name="Go to cases").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value("small")
    dialog = open_case(page, "returns")
    expect(dialog.locator("h3")).to_have_text(["small"])
    dialog.get_by_role("button", name="Show 1 other model").click()
    expect(dialog.locator("h3")).to_have_text(["big", "small"])


def test_j_leaves_a_filter_alone_and_escape_keeps_the_readers_place(show, page):
    show(*(record(f"c{n}", tags=["all", "jam"], line=n + 1) for n in range(60)))
    tags = page.get_by_label("Tag", exact=True)
    tags.select_option("all")
    tags.press("j")
    expect(tags).to_have_value("all")
    expect(page.get_by_role("button", name="c0", exact=True)).to_be_focused()
    open_case(page, "c48")
    page.keyboard.type("jjjj")
    page.keyboard.press("Escape")
    last_seen = page.get_by_role("button", name="c52", exact=True)
    expect(last_seen).to_be_focused()
    expect(last_seen).to_be_in_viewport()


def test_every_count_leads_to_its_cases(show, page):
    def row(name, outcome, area, **fields):
        return record(name, outcome, vars={"Area": area}, layout={}, tags=[area.lower()], **fields)

    tolerated = [row(f"t{n}", "FAIL", "Billing", tolerated="counted in the pass rate") for n in range(80)]
    critical = [row(f"must{n}", "FAIL", "Billing", critical=True) for n in range(2)]
    show(*tolerated, *critical, row("good", "PASS", "Returns"), row("lost", "ERROR", "Returns"))
    page.get_by_label("Outcome").select_option(label="Fails the run")
    assert case_ids(page) == ["must0", "must1"]
    page.locator("#errors a").click()
    assert case_ids(page) == ["lost"]
    page.locator("#tags").get_by_role("button", name="returns").click()
    assert case_ids(page) == ["good", "lost"]
    expect(page.locator("#column-1 tbody tr")).to_contain_text(["Billing0%0 of 82", "Returns100%1 of 1"])
    page.locator("#column-1").get_by_role("button", name="Billing").click()
    expect(page.get_by_role("status")).to_have_text("82 of 84 cases")


def test_failures_outside_the_cases_are_named(project, page):
    project.numbered(1)
    project.write("test_unit.py", "def test_sum():\n    assert 1 + 1 == 3")
    project.write("eval_broken.yaml", "cases: [{promt: Hi}]")
    project.run("--continue-on-collection-errors")
    page.goto((project.out / "report.html").as_uri())
    failures = page.locator("#other-failures li")
    expect(failures.locator("b")).to_have_text(["eval_broken.yaml", "test_unit.py::test_sum"])
    expect(failures).to_contain_text(["promt", "assert (1 + 1) == 3"])
    assert "`test_unit.py::test_sum`" in (project.out / "summary.md").read_text("utf-8")
