"""`llmeval compare`: its page and its workbook."""

from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import TextBlock
from playwright.sync_api import expect

from pytest_llmeval.cli import main
from pytest_llmeval.core.model.records import CheckRecord, Outcome, Sample, Usage
from pytest_llmeval.results.storage.results_file import to_line
from tests.support import judging
from tests.support.reported import classification, record, turn

from .reading import case_ids, open_case

LONG = "Thanks for asking. " * 60


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Compares lists of records as the runs `r1`, `r2` and so on. Returns the workbook's rows."""

    def compare(*runs):
        monkeypatch.chdir(tmp_path)
        names = [f"r{number}" for number in range(1, len(runs) + 1)]
        for name, records in zip(names, runs, strict=True):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "results.jsonl").write_text("\n".join(map(to_line, records)), "utf-8")
        assert main(["compare", *names, "--llm-out=out"]) == 0
        return rows_of(tmp_path / "out/compare.xlsx")

    return compare


def rows_of(path):
    header, *rows = openpyxl.load_workbook(path, rich_text=True)["Cases"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def marks(cell):
    return [part.text.strip() for part in cell if isinstance(part, TextBlock)]


def changes(rows):
    return [(row["Case"], row["Change"], row["Reply Changed"]) for row in rows]


def test_two_real_runs_side_by_side(project, server, page, capsys):
    rows = [["broke", "a", "7 days"], ["mended", "b", "yes"], ["unjudged", "c", ""], ["same", "d", "fine"]]
    project.csv("eval_shop.csv", ["ID", "Prompt", "Expected Keywords"], *rows)
    before = {"a": "in 7 days", "b": "no", "c": f"{LONG}A refund in 7 days.", "d": "fine"}
    server.script = lambda call: before[call.prompt]
    project.run()
    project.out.rename("monday")
    after = {"a": "in 90 days", "b": "yes", "c": f"{LONG}A refund in 90 days.", "d": "fine"}
    server.script = lambda call: after[call.prompt]
    project.run()
    calls = len(server.calls)
    assert main(["compare", "monday", "out/results.jsonl"]) == 0
    assert "monday to out: 1 regressed, 1 fixed, 3 reply changed" in capsys.readouterr().out
    assert len(server.calls) == calls
    (folder,) = project.path.glob("llmeval-out/[!.]*")

    rows = rows_of(folder / "compare.xlsx")
    assert [change[1:] for change in changes(rows)] == [
        ("regressed", "yes"),
        (None, "yes"),
        ("fixed", "yes"),
        (None, "no"),
    ]
    assert (marks(rows[1]["monday Reply"]), marks(rows[1]["out Reply"])) == (["7"], ["90"])
    assert str(rows[1]["out Reply"]) == after["c"]
    assert openpyxl.load_workbook(folder / "compare.xlsx")["Cases"].auto_filter.ref == "A1:M5"

    page.goto((folder / "compare.html").as_uri())
    for button, found in (("1 regressed", ["broke"]), ("1 fixed", ["mended"])):
        page.get_by_role("button", name=button).click()
        assert case_ids(page) == found
    page.get_by_label("Outcome").select_option("reply changed")
    assert case_ids(page) == ["broke", "unjudged", "mended"]
    expect(page.locator(".grid tr", has_text="unjudged").locator("del, ins")).to_have_text(["7", "90"])
    expect(open_case(page, "unjudged").locator("del, ins")).to_have_text(["7", "90"])


def test_three_runs_have_trends_and_each_cases_history(compare, page, tmp_path):
    def run(cost, **outcomes):
        return [record(name, outcome, usage=Usage(1, 0, 500, 1, 1, cost)) for name, outcome in outcomes.items()]

    rows = compare(
        run(0.01, gap="PASS", wobbly="PASS", gone="PASS"),
        run(None, gap="ERROR", wobbly="FAIL", gone="PASS"),
        run(0.04, gap="FAIL", wobbly="PASS", fresh="PASS"),
    )
    assert [(row["Case"], row["r2 Change"], row["r3 Change"]) for row in rows] == [
        ("gap", None, "regressed"),
        ("wobbly", "regressed", "fixed"),
        ("fresh", None, "new"),
        ("gone", None, "not run"),
    ]
    page.goto((tmp_path / "out/compare.html").as_uri())
    expect(page.locator("#warnings")).to_contain_text("Only 2 of the 4 cases are in every run")
    expect(page.locator("figure").nth(0).locator("title")).to_have_text(["r1: 100%", "r2: 50%", "r3: 66.7%"])
    expect(page.locator("figure").nth(1).locator("title")).to_have_text(["r1: $0.0300", "r3: $0.1200"])
    expect(page.locator(".history")).to_have_text(["✓!✕", "✓✕✓", "··✓", "✓✓·"])
    page.get_by_label("Outcome").select_option("regressed")
    assert case_ids(page) == ["gap", "wobbly"]
    page.get_by_label("Run", exact=True).select_option("r2")
    assert case_ids(page) == ["wobbly"]
    expect(page.locator(".grid thead th")).to_have_text(["Case", "r1", "r2"])
    page.get_by_role("button", name="1 not run").click()
    assert case_ids(page) == ["gone"]


def test_a_word_that_the_last_of_three_runs_dropped_is_marked_in_the_run_before(compare, page):
    replies = ("Refunds are not given in May.", "Refunds are not given in June.", "Refunds are given in June.")
    compare(*([record("a", reply=reply)] for reply in replies))
    page.goto(Path("out/compare.html").absolute().as_uri())
    for columns in (page.locator(".grid td"), open_case(page, "a").locator("article")):
        expect(columns.nth(0).locator("del")).to_have_text("May")
        expect(columns.nth(1).locator("del")).to_have_text("not")
        expect(columns.nth(1).locator("ins")).to_have_text("June")
        expect(columns.nth(2).locator("del, ins")).to_have_count(0)


def test_an_open_case_goes_to_the_changed_argument_sample_or_turn_and_a_filter_finds_those_still_passing(compare, page):
    def run(word, outcome):
        arguments = {"note": LONG, "to": word} if word == "cat" else {"to": word, "note": LONG}
        calls = [{"name": "look", "arguments": {"n": n}} for n in range(20)] + [{"name": "pay", "arguments": arguments}]
        return [
            record("tool", turns=[turn("Done.", tool_calls=calls)]),
            record("sample", samples=[Sample([turn(f"A {one}.")]) for one in ("cat", "cat", word)]),
            record("chat", turns=[turn("Line.\n" * 80 + word if n == 30 else "Yes.") for n in range(40)]),
            record("table", reply=f"| Pet | Price |\n|--|--|\n| {word} | **5** |"),
            record("broke", outcome, reply=word),
            record("same"),
        ]

    compare(run("cat", "PASS"), run("dog", "FAIL"))
    page.goto(Path("out/compare.html").absolute().as_uri())
    page.get_by_role("button", name="4 changed, and still passing").click()
    assert sorted(case_ids(page)) == ["chat", "sample", "table", "tool"]
    for name in case_ids(page):
        marks = open_case(page, name).locator("del, ins")
        expect(marks).to_have_text(["cat", "dog"])
        expect(marks.first).to_be_in_viewport()
        expect(marks.last).to_be_in_viewport()
        page.keyboard.press("Escape")


def test_a_change_is_seen_in_any_turn_sample_tool_call_or_label(compare):
    def run(word):
        pets = classification(examples=[{"id": "tom", "predicted": word, "passes": 1, "samples": 1}])
        return [
            record("turn", turns=[turn(word), turn("Bye.")]),
            record("sample", samples=[Sample([turn("Hi.")]), Sample([turn(word)])]),
            record("tool", turns=[turn("Done.", tool_calls=[{"name": "pay", "arguments": {"to": word}}])]),
            pets,
            record("spacing", reply="a  b" if word == "cat" else "a\nb"),
            record("edited", fingerprint=word),
        ]

    rows = compare(run("cat"), run("dog"))
    assert [marks(row["r2 Reply"]) for row in rows[:4]] == [["dog"]] * 4
    assert changes(rows[4:]) == [("spacing", None, "no"), ("edited", "edited", "no")]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["old"], ["new"], [("old, new", "regressed")]),
        (["old"], ["x", "y"], [("old, x", "regressed"), ("old, y", "regressed")]),
        (["x", "y"], ["y"], [("y", "regressed"), ("x", "not run")]),
        (["x"], ["x", "y"], [("x", "regressed"), ("y", "new")]),
    ],
)
def test_a_runs_only_model_stands_for_those_that_replace_it(compare, before, after, expected):
    rows = compare([record("a", "PASS", model) for model in before], [record("a", "FAIL", model) for model in after])
    assert [(row["Model"], row["Change"]) for row in rows] == expected


def test_two_files_are_matched_by_id_and_a_case_that_ran_twice_hides_no_result(compare, capsys):
    before = [record("a", nodeid="a[1]"), record("a", nodeid="a[2]")]
    after = [record("a", "FAIL", nodeid="a[2]", suite="v2.yaml"), record("a", nodeid="a[1]", suite="v2.yaml")]
    assert [row["Change"] for row in compare(before, after)] == ["regressed", None]
    assert "different files (eval_a.yaml, v2.yaml)" in capsys.readouterr().out


def test_text_stays_text_and_an_earlier_workbook_is_kept(compare, tmp_path):
    compare([record("a")], [record("a")])
    earlier = (tmp_path / "out/compare.xlsx").read_bytes()
    compare([record("=1+1", reply="#N/A")], [record("=1+1", reply="=A1 \0 " + "x " * 40_000)])
    case, reply = (openpyxl.load_workbook(tmp_path / "out/compare.xlsx")["Cases"][name] for name in ("A2", "I2"))
    assert (case.value, case.data_type, reply.data_type) == ("=1+1", "s", "s")
    assert reply.value.startswith(r"=A1 \x00 x") and len(reply.value) < 32_767
    assert (tmp_path / "out/compare.previous.xlsx").read_bytes() == earlier


def test_the_workbook_has_each_runs_scores_and_their_change(compare, tmp_path):
    def scored(*scores):
        turns = [turn(checks=[CheckRecord("similar", Outcome.PASS, "", score)]) for score in scores]
        return [record(f"c{number}", turns=[one]) for number, one in enumerate(turns)]

    compare(scored(0.9, 0.7), scored(0.6, 0.5))
    header, *rows = openpyxl.load_workbook(tmp_path / "out/compare.xlsx")["Scores"].values
    wanted = [header.index(name) for name in ("Run", "Check", "Mean score", "Change")]
    assert [[row[index] for index in wanted] for row in rows] == [
        ["r1", "similar", "0.80", "-"],
        ["r2", "similar", "0.55", "-0.25"],
    ]


def test_bad_runs_are_refused(compare, capsys):
    compare([record("a")], [record("a")])
    for runs, message in ((["r1", "r1/results.jsonl"], "two or more different runs"), (["r1", "r9"], "r9")):
        assert main(["compare", *runs]) == 2
        assert message in capsys.readouterr().err


def test_the_likeliest_change_of_meaning_comes_first_and_needs_review_is_no_regression(compare, page, capsys):
    old = "Returns take 30 days."
    new = {"same": old, "reworded": "You get 30 days for returns.", "number": "Returns take 60 days."}
    after = [record(name, "PASS" if name == "number" else "NEEDS_REVIEW", reply=reply) for name, reply in new.items()]
    rows = compare([record(name, reply=old) for name in new], after)
    assert [(row["Case"], row["r2 Result"]) for row in rows[:2]] == [("number", "PASS"), ("reworded", "NEEDS REVIEW")]
    assert rows[0]["What Changed"] == 'numbers changed from "30" to "60"'
    text = capsys.readouterr().out
    assert "0 regressed, 2 needs review" in text
    assert text.index("::number[bot]: numbers changed") < text.index("::reworded[bot]")
    page.goto(Path("out/compare.html").absolute().as_uri())
    assert case_ids(page) == ["number", "reworded", "same"]
    page.get_by_role("button", name="2 needs review").click()
    assert case_ids(page) == ["reworded", "same"]


def test_a_judge_ranks_a_change_that_has_no_sign_above_a_harmless_one(compare, server, capsys):
    old = "The parcel arrives in two days."
    new = {"harmless": "It arrives in 48 hours.", "changed": "The parcel leaves in two days."}
    rows = compare([record(name, reply=old) for name in new], [record(name, reply=text) for name, text in new.items()])
    assert [row["Case"] for row in rows] == ["harmless", "changed"]
    judging.serve(server, judge=lambda prompt: judging.verdict("leaves" not in prompt, "leaving is not arriving"))
    assert main(["compare", "r1", "r2", "--llm-out=out", "--llm-judge=direct:judge"]) == 0
    first, _ = rows_of("out/compare.xlsx")
    assert (first["Case"], first["What Changed"]) == ("changed", "leaving is not arriving")
