"""Tool calls and simulated users in a sheet."""

import pytest

from pytest_llmeval import SetupError
from tests.support.sheet_files import checks, columns_of, load, saved, workbook, write_csv

TOOLS = "columns: {tool_calls: Tools, forbidden_tools: Never}"
AGENT = """
def agent(prompt, messages):
    calls = [{"name": "refund", "arguments": {"order": "A100"}, "result": "ok"}] if "A100" in prompt else []
    return {"text": "Refunded 40." if calls else "Which order?", "tool_calls": calls}
"""


@pytest.fixture
def sheet(tmp_path):
    return lambda *rows, settings=None: load(write_csv(tmp_path / "eval_a.csv", *rows), settings)


@pytest.mark.parametrize(
    ("header", "value"),
    [("Expected Tools", ["a"]), ("Expected tool calls", ["a"]), ("Forbidden Tools", {"never": ["a"]})],
)
def test_tools_column_is_checked_only_with_the_suggested_setting(sheet, header, value):
    rows = ["Prompt", header], ["hi", "a"]
    suite = sheet(*rows)
    assert checks(suite) == [[]]
    assert checks(sheet(*rows, settings=suite.warnings[0].split("`")[3])) == [[("tool_calls", value)]]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("a, b.c; search_*()", ["a", "b.c", "search_*"]),
        ("1. a\n2. b", ["a", "b"]),
        ("a -> b → c", {"all": ["a", "b", "c"], "ordered": True}),
        ("[a, {name: b, arguments: {n: 40}}]", ["a", {"name": "b", "arguments": {"n": 40}}]),
        ("{all: [], only: true}", {"all": [], "only": True}),
    ],
)
def test_tool_cells_are_read_as_names_or_yaml(sheet, cell, value):
    assert checks(sheet(["Prompt", "Tools", "Never"], ["hi", cell], settings=TOOLS)) == [[("tool_calls", value)]]


@pytest.mark.parametrize("cell", ["refund or escalate", "refund(amount=40)", "a/b", "a -> b", "N/A", ",", "[]"])
def test_a_cell_that_names_no_tool_is_refused(sheet, cell):
    with pytest.raises(SetupError, match="row 2: under `Never`"):
        sheet(["Prompt", "Tools", "Never"], ["hi", "", cell], settings=TOOLS)


def test_goal_column_beside_a_prompt_column_needs_a_setting(sheet):
    rows = ["Prompt", "User Goal", "Persona"], ["hi", "Get a refund", "Curt"], ["bye", "", ""]
    suite = sheet(*rows)
    assert [case.user for case in suite.cases] == [None, None]
    played, plain = sheet(*rows, settings=suite.warnings[0].split("`")[3]).cases
    assert (played.user.goal, played.user.persona, played.turns[0].prompt) == ("Get a refund", "Curt", "hi")
    assert plain.user is None


@pytest.mark.parametrize("header", ["User Goal", "Natural language Question"])
def test_sheet_of_goals_without_expectations_is_not_run_beside_prompts(tmp_path, header):
    book = workbook(A=[["Prompt"], ["hi"]], Plan=[[header, "Owner"], ["Get a refund", "QA"]])
    path = saved(book, tmp_path / "eval_a.xlsx")
    suite = load(path)
    assert (len(suite.cases), "sheet 'Plan' is not run" in suite.warnings[0]) == (1, True)
    assert len(load(path, "sheets: [A, Plan]").cases) == 2


def test_sheet_of_goals_runs_and_its_results_include_the_conversations(project, server):
    header = ["ID", "User Goal", "Persona", "Keywords", "Forbidden", "Tools", "Never"]
    rows = [
        ["ok", "Get a refund", "Curt", "40", "sorry", "refund", ""],
        ["bad", "Complain", "", "", "which", "", "refund"],
    ]
    project.csv("eval_a.csv", header, *rows)
    project.write("llmeval.yaml", TOOLS)
    project.write("shop.py", AGENT)

    def user(call):
        seen = str(call.body["messages"])
        return "[END]" if "Refunded" in seen else "It is A100" if "Which order" in seen else "I want my money back"

    server.script = user
    result = project.run("--llm-user=direct:user", model="bot=python:shop:agent")
    assert result.outcomes == {"ok": "PASS", "bad": "FAIL"}, result.text
    good, bad = columns_of(project.out / "eval_a.results.csv")["Evaluation Notes"]
    assert good.splitlines()[-5:] == [
        "User: I want my money back",
        "Bot: Which order?",
        "User: It is A100",
        'Called refund({"order": "A100"}) -> ok',
        "Bot: Refunded 40.",
    ]
    assert [line.partition(":")[0] for line in bad.splitlines()[:2]] == ["FAIL forbidden", "FAIL overall tool_calls"]
