"""compare.xlsx: the tester's own columns, and the marks on changed words."""

import openpyxl
from openpyxl.cell.rich_text import TextBlock

from pytest_llmeval.cli import main


def test_three_runs_keep_the_testers_columns_and_mark_added_and_dropped_words(project, server):
    header = ["ID", "Category", "Prompt", "Expected Keywords", "Place", "Empty"]
    project.csv("eval_a.csv", header, ["r1", "Returns", "How long?", "days", "=Paris", ""])
    replies = {"one": "30 days with a receipt", "two": "30 working days with a receipt", "three": "30 working days"}
    for name, reply in replies.items():
        server.script = lambda call, reply=reply: reply
        project.run()
        project.out.rename(name)
    assert main(["compare", *replies, "--llm-out=compared"]) == 0
    header, row = openpyxl.load_workbook("compared/compare.xlsx", rich_text=True)["Cases"].values
    assert list(zip(header, row, strict=True))[2:7] == [
        ("Prompt", "How long?"),
        ("Category", "Returns"),
        ("Expected Keywords", "days"),
        ("Place (from the sheet)", "=Paris"),
        ("one Result", "PASS"),
    ]
    marked = [part for part in row[header.index("two Reply")] if isinstance(part, TextBlock)]
    assert [(part.text.strip(), bool(part.font.strike)) for part in marked] == [
        ("working", False),
        ("with a receipt", True),
    ]
