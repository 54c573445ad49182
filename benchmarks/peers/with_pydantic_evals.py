import csv
from pathlib import Path

from client import ask
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains

rows = list(csv.DictReader(Path("eval_cases.csv").read_text("utf-8").splitlines()))
cases = [Case(inputs=row["Prompt"], evaluators=(Contains(row["Expected Keywords"]),)) for row in rows]
report = Dataset(name="speed", cases=cases).evaluate_sync(ask, max_concurrency=100, progress=False)
assert len(report.cases) == len(rows)
assert report.averages().assertions == 1
