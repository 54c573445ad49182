"""The results sheet of each sheet suite."""

from __future__ import annotations

import csv
import io
from pathlib import Path

from ..core.files import write_atomically
from ..core.text import printable
from ..results.run import Run


def write_sheets(run: Run, folder: Path) -> list[Path]:
    written = []
    for suite in dict.fromkeys(record.suite for record in run.records if record.row):
        text = io.StringIO()
        rows = [[r.prompt, r.model, r.reply or "", r.verdict, r.reason] for r in run.records if r.suite == suite]
        csv.writer(text).writerows([["Prompt", "Model", "Output", "Evaluation Result", "Evaluation Notes"], *rows])
        written.append(folder / f"{Path(suite).stem}.results.csv")
        write_atomically(written[-1], printable(text.getvalue()).encode("utf-8-sig"))
    return written
