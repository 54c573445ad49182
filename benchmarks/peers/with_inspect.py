from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import includes

task = Task(csv_dataset("eval_cases.csv", FieldSpec(input="Prompt", target="Expected Keywords")), scorer=includes())
(log,) = eval(task, "openai/gpt-4o-mini", model_args={"responses_api": False}, max_connections=100, display="none")
assert log.results.scores[0].metrics["accuracy"].value == 1
