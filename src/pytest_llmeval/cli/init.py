"""Write a small working suite, workbook and llmeval.yaml. No file is overwritten."""

from __future__ import annotations

import argparse
import io
from pathlib import Path

from ..suites.readers import CONFIG_NAMES

_CONFIG = (
    "# Settings for every suite in this folder and below it. --llm-model overrides `models`.\nmodels: "
    '[example]\ntargets:\n  example: {type: python, function: "example_bot:answer"}\n\n# To test your own bot, '
    "put it under `models` instead:\n#   openai/gpt-5.4-mini       any litellm model, with its key in the "
    "environment\n#   http://127.0.0.1:7860    a chat page (needs the extra `browser`)\n#   python:app.chat:answer   "
    "a function of yours\n# A `rubric` needs a judge:\n# judge: openai/gpt-5.4-mini\n"
)
_SUITE = """\
expect: {forbidden: [as an AI]}  # added to every case
cases:
  - id: returns
    prompt: How long do I have to return a {{item}}?
    vars: {item: helmet}
    context: Returns are accepted for 30 days.
    expect:
      keywords: [30 days]
      words: {max: 60}
"""
_BOT = (
    '"""Canned answers, so that the example runs with no key. This is not a model: replace it in '
    'llmeval.yaml."""\n\nANSWERS = {"France": "Paris.", "spider": "A spider has eight legs.", "return": '
    '"You have 30 days."}\n\n\ndef answer(prompt):\n    return next((text for word, text in ANSWERS.items() if '
    'word in prompt), "I do not know.")\n'
)
_ROWS = (
    ("ID", "Prompt", "Expected Keywords", "Forbidden Keywords"),
    ("capital", "What is the capital of France?", "Paris", "sorry"),
    ("legs", "How many legs does a spider have? Answer in words.", "eight", None),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path(),
        help="the folder to write the files to (default: the working directory)",
    )


def run(args: argparse.Namespace) -> int:
    """Write the example files that do not exist yet, and print the next steps."""
    folder: Path = args.folder
    folder.mkdir(parents=True, exist_ok=True)
    files = {"eval_example.yaml": _SUITE.encode(), "eval_example.xlsx": _workbook(), "example_bot.py": _BOT.encode()}
    configs = [name for name in CONFIG_NAMES if (folder / name).exists()]
    files[configs[0] if configs else CONFIG_NAMES[0]] = _CONFIG.encode()
    for name, data in files.items():
        try:
            with (folder / name).open("xb") as file:
                file.write(data)
            print(f"wrote {folder / name}")
        except FileExistsError:
            print(f"kept  {folder / name}")
    model = " --llm-model python:example_bot:answer" if configs else ""
    print(f"\nNext: pytest {folder}{model}")
    print("Then open llmeval-out/latest/report.html, and name your own bot in llmeval.yaml.")
    baseline = folder / "baseline.json"
    print("\nTo catch regressions without false alarms:")
    print(f"  pytest {folder}{model} --llm-confirm --llm-save-baseline {baseline}  # once; then commit the file")
    print(f"  pytest {folder}{model} --llm-confirm --llm-baseline {baseline}  # on every change")
    return 0


def _workbook() -> bytes:
    """Return the bytes of the example workbook."""
    import openpyxl
    from openpyxl.styles import Font

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Cases"
    for row in _ROWS:
        sheet.append(row)
    for column, width in zip("ABCD", (10, 50, 20, 20), strict=True):
        sheet.column_dimensions[column].width = width
        sheet[f"{column}1"].font = Font(bold=True)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
