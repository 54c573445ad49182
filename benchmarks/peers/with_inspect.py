import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import includes

task = Task(csv_dataset("eval_cases.csv", FieldSpec(input="Prompt", target="Expected Keywords")), scorer=includes())
model = sys.argv[1]
if model.startswith("openai/"):
    plain_calls = {"model_args": {"responses_api": False}}
else:
    plain_calls = {"model_args": {"streaming": False}, "max_tokens": 1024}
(log,) = eval(task, model, max_connections=100, display="none", **plain_calls)
assert log.status == "success", log.error
assert log.results.scores[0].metrics["accuracy"].value == 1
