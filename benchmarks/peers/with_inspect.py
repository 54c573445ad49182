import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import includes

task = Task(csv_dataset("eval_cases.csv", FieldSpec(input="Prompt", target="Expected Keywords")), scorer=includes())
model = sys.argv[1]
plain_calls = {"responses_api": False} if model.startswith("openai/") else {"streaming": False}
(log,) = eval(task, model, model_args=plain_calls, max_connections=100, display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
