"""Image experiments as pytest items."""

import re
import threading

import pytest

from tests.support.classifying import always, draw_images, is_training, oracle, scores, shown, write_suite
from tests.support.scripted import Raw, completion

ALL = ["basic", "basic_with_context", "i3"]


@pytest.fixture(autouse=True)
def _fruit(project, server):
    draw_images(project.path / "data", A=8, B=8)
    server.script = oracle


def log_of(project):
    return (project.path / "data/logs/experiment_log").read_text(encoding="utf-8")


def test_each_strategy_on_each_model_is_one_item_judged_by_its_score(project, server):
    server.script = lambda call: (oracle if call.model == "good" else always("A"))(call)
    write_suite(project, prompt_design_strategy=ALL, num_test_examples=8, expect={"accuracy": 0.9})
    result = project.run("--llm-model=bad=direct:bad", model="good=direct:good")
    assert result.ret == 1
    assert result.junit_kinds == {
        f"{strategy}[{model}]": kind for strategy in ALL for model, kind in (("good", "passed"), ("bad", "failure"))
    }
    story = [
        "FAIL:*accuracy: 0.500 (4 out of 8); 0.9 needed",
        "4 out of 8 (50.0%; 95% interval 22% to 78%), macro F1 0.33",
        "*A*0.50*1.00*0.67*4",
        "*expected \\ predicted  A  B",
        "*B*4  0",
        "*missed B/pic?.png: expected B, got A",
    ]
    result.stdout.fnmatch_lines(story)
    pytest.LineMatcher(result.junit.find(".//failure").text.splitlines()).fnmatch_lines(story)
    result.stdout.fnmatch_lines(["basic with good on eval_fruit.yaml: 8 out of 8*", "strategy*model*tokens*cost"])
    result.stdout.fnmatch_lines(["i3 * bad * FAIL * 4 of 8 * 50.0% * 30 *unknown", "i3 * good * PASS * 8 of 8 *"])
    bad = scores(next(record for record in result.records if record["model"] == "bad"))
    assert bad["confusion"] == {"A": {"A": 4}, "B": {"A": 4}}
    assert [miss["thumbnail"][:22] for miss in bad["missed"]] == ["data:image/png;base64,"] * 4


def test_all_strategies_share_one_split_and_no_training_image_is_tested(project, server):
    write_suite(project, prompt_design_strategy=ALL, num_test_examples=10, batch_size=4)
    result = project.run("--llm-model=direct:other")
    (taught,) = {tuple(shown(call, "Labelled")) for call in server.calls}
    batches = {tuple(shown(call)) for call in server.calls if not is_training(call)}
    assert sorted(map(len, batches)) == [2, 4, 4]
    assert len({*taught, *(name for batch in batches for name in batch)}) == 14
    assert len({record["fingerprint"] for record in result.records}) == 1
    assert not any("pic" in prompt for prompt in server.prompts)


def test_batches_are_in_flight_together(project, server):
    together = threading.Barrier(3, timeout=20)
    server.script = lambda call: together.wait() is None or oracle(call)
    write_suite(project, batch_size=4)
    assert project.run("--llm-retries=0").outcomes == {"basic": "PASS"}


def test_prompt_files_are_sent_in_order(project, server):
    task = {"system_prompt": "SYSTEM", "prompt": "BASIC", "i3_train_prompt": "TRAIN", "i3_test_prompt": "TEST"}
    for name, text in task.items():
        project.write(f"data/prompts/image_classification_{name}.txt", text)
    project.write("data/prompts/context_prompt", "KNOWLEDGE")  # no extension, as in the i3 test suite
    (project.path / "data/prompts/i3_context_prompt.txt").write_text("HINT", encoding="utf-16")
    project.write("data/prompts/i3_classification_prompt.txt", "STALE")
    write_suite(project, prompt_design_strategy=ALL, num_test_examples=2, max_output_tokens=77)
    result = project.run("--llm-concurrency=1")
    assert [prompt.partition("\nLabelled")[0].split("\n") for prompt in server.prompts] == [
        ["BASIC"],
        ["BASIC", "KNOWLEDGE"],
        ["TRAIN", "HINT"],
        ["TEST", "A is red and B is blue.", "HINT"],
    ]
    assert {(call.messages[0]["content"], call.body["max_tokens"]) for call in server.calls} == {("SYSTEM", 77)}
    assert scores(result.records[2])["description"] == "A is red and B is blue."
    assert (project.path / "data/prompts/i3_classification_prompt.txt").read_text(encoding="utf-8") == "STALE"


@pytest.mark.parametrize(
    ("training", "why"),
    [
        (Raw(400), "400"),
        ("I cannot help with that.", "no description after `Classification Prompt:`"),
        ("**Classification Prompt:**", "no description"),
        (completion("Classification Prompt: A is", "length"), "`max_output_tokens`"),
    ],
)
def test_a_failed_training_is_an_error_and_reuses_nothing(project, server, training, why):
    project.write("data/prompts/i3_classification_prompt.txt", "An old description.")
    server.script = lambda call: training if is_training(call) else oracle(call)
    write_suite(project, prompt_design_strategy="i3")
    record = project.run().record
    assert (record["outcome"], len(server.calls)) == ("ERROR", 1)
    assert record["reason"].startswith("training:") and why in record["reason"]


def test_a_saved_description_is_reused_only_when_asked_for(project, server):
    write_suite(project, prompt_design_strategy="i3", reuse_classification_prompt=True)
    assert "there is no description in data/prompts/i3_classification_prompt.txt" in project.run().text
    project.write("data/prompts/i3_classification_prompt.txt", "Mine.")
    assert project.run().outcomes == {"i3": "PASS"}
    assert ["Mine." in prompt for prompt in server.prompts] == [True, True]


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (Raw(400), "400"),
        (completion("Answers: A, ", "length"), "Raise `max_output_tokens`"),
        (completion("", "length"), "Raise `max_output_tokens`"),
    ],
)
def test_one_failed_batch_is_an_error_that_keeps_the_other_replies(project, server, fault, why):
    server.script = lambda call: fault if len(shown(call)) == 4 else oracle(call)
    write_suite(project, expect={"accuracy": 0.1}, top="xfail: true")
    result = project.run()
    assert (result.ret, result.junit_kinds) == (1, {"basic[bot]": "error"})
    assert result.record["reason"].startswith("batch 2:") and why in result.record["reason"]
    assert "classification" not in result.record["details"]
    assert "by colour" in log_of(project) and "Score:" not in log_of(project)


def test_wrong_number_of_answers_is_reported_and_scored_as_wrong(project, server):
    server.script = lambda call: oracle(call).replace("\n", ", A\n", 1) if len(shown(call)) == 4 else oracle(call)
    write_suite(project)
    result = project.run()
    assert (result.record["outcome"], scores(result.record)["correct"]) == ("FAIL", 8)
    result.stdout.fnmatch_lines(
        ["*counted as wrong: wrong count (4)", "*missed *wrong count: 5 answers for 4 examples"]
    )


def test_with_no_threshold_the_score_is_recorded(project):
    write_suite(project, expect=None)
    result = project.run()
    assert (result.ret, result.outcomes) == (5, {"basic": "RECORDED"})
    assert result.record["reason"].startswith("12 out of 12")


@pytest.mark.parametrize(("needed", "outcome"), [(2, "PASS"), (3, "FAIL")])
def test_each_repeat_of_an_experiment_is_one_sample(project, server, needed, outcome):
    scripts = [oracle, always("A"), oracle]
    server.script = lambda call: scripts.pop()(call)
    write_suite(project, num_test_examples=8, top=f"repeat: 3\nmin_pass: {needed}")
    record = project.run("--llm-cache=reuse", "--llm-concurrency=1").record
    assert (record["outcome"], scores(record)["correct"], scores(record)["total"]) == (outcome, 20, 24)
    assert {(e["expected"], e["passes"], e["samples"]) for e in scores(record)["examples"]} == {
        ("A", 3, 3),
        ("B", 2, 3),
    }
    assert scores(record)["interval"][0] < 0.5  # of 8 examples, not of 24


def test_the_fingerprint_follows_the_data_and_thresholds_but_not_the_prompts(project):
    def fingerprint(**settings):
        write_suite(project, **settings)
        return project.run().record["fingerprint"]

    first = fingerprint()
    project.write("data/prompts/image_classification_prompt.txt", "Other words.")
    assert fingerprint() == first
    assert len({first, fingerprint(seed=1), fingerprint(expect={"accuracy": 0.9})}) == 3


def test_a_threshold_that_guessing_meets_gets_a_warning(project):
    write_suite(project, num_test_examples=8, expect={"accuracy": 0.75}, prompt_design_strategy="basic_with_context")
    text = project.run().text
    assert "among the 2 classes would reach the thresholds under `expect` one time in 7 (14%)" in text
    assert "the same as basic until you fill in data/prompts/context_prompt.txt" in text


def test_model_name_selects_the_model_and_suite_thresholds_apply(project, server):
    server.script = always("A")
    write_suite(project, model_name="direct:own", expect=None, top="expect: {recall: {B: 0.5}}")
    record = project.run(model=None).record
    assert (record["model"], record["reason"]) == ("direct:own", "recall of B: 0.000; 0.5 needed")


def test_the_log_has_whole_entries_from_parallel_workers_and_no_secret(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-the-log")
    server.script = lambda call: oracle(call) + "\n==== experiment at \x1b[31m sk-not-for-the-log"
    project.write("data/logs/experiment_log", "older entries\n")
    write_suite(project, prompt_design_strategy=ALL)
    assert project.run("-n2", model="direct:gpt-4o-mini").ret == 0
    older, *entries = re.split(r"(?m)^==== experiment at 2", log_of(project))
    assert (older.strip(), len(entries)) == ("older entries", 3)
    for entry in entries:
        pytest.LineMatcher(entry.splitlines()).fnmatch_lines(
            [
                *("*model: direct:gpt-4o-mini", "*seed: 0", "Training examples:", "*A/pic?.png: A", "System prompt:"),
                *("Reply to batch 2:", "*Reasoning: by colour.", "*right B/pic?.png: expected B, predicted B"),
                *("*12 out of 12*", "*input tokens: ?0", "*cost: $0.0000*", "    PASS"),
            ]
        )
    assert "sk-not" not in log_of(project) and "\x1b" not in log_of(project)


def test_unwritable_log_does_not_lose_the_result(project):
    project.write("data/logs", "a file in the way")
    write_suite(project)
    result = project.run()
    assert result.outcomes == {"basic": "PASS"}
    assert "not being logged to data/logs/experiment_log" in result.text


OWN = """
    from pytest_llmeval import Example, PromptDesign, Task

    class Parity(Task):
        name = "parity"

        def examples(self):
            return [Example(f"n{n}", "odd" if n % 2 else "even", str(n)) for n in range(10)]

    class NoExamples(PromptDesign):
        async def opening(self, lesson):
            return [lesson.prompts.of_task("prompt")]

    class Broken(PromptDesign):
        async def opening(self, lesson):
            raise KeyError("oops")

    def bot(prompt):
        assert "Odd or even?" in prompt and "careful classifier" in prompt
        numbers = [int(line.split('"')[1]) for line in prompt.splitlines() if line.startswith("Test example")]
        return "Answers: " + ", ".join("odd" if n % 2 else "even" for n in numbers)
"""


def test_custom_tasks_and_designs_combine_with_built_in_ones(project):
    project.write("own_seams.py", OWN)
    project.write("data/prompts/parity_prompt.txt", "Odd or even?")
    designs = ["basic", "own_seams:NoExamples", "own_seams:Broken"]
    write_suite(project, task_strategy="own_seams:Parity", prompt_design_strategy=designs)
    result = project.run(model="python:own_seams:bot")
    assert result.outcomes == dict(zip(designs, ["PASS", "PASS", "ERROR"], strict=True))
    assert "KeyError: 'oops'" in result.records[2]["reason"]


def test_a_python_test_runs_the_same_experiment(project, server):
    server.script = lambda call: Raw(400) if "max_tokens" in call.body else always("A")(call)
    project.write(
        "test_fruit.py",
        """
        from pytest_llmeval import run_experiment

        def test_scores(llm):
            result = run_experiment(llm, base_data_path="data", prompt_design_strategy="i3", num_test_examples=8)
            assert (result.accuracy, result.description) == (0.5, "A is red and B is blue.")
            assert set(result.predictions.values()) == {"A"}
            result.expect(recall={"A": 1})

        def test_below(llm):
            run_experiment(llm, base_data_path="data", expect={"macro_f1": 0.9})

        def test_outage(llm):
            run_experiment(llm, base_data_path="data", max_output_tokens=5)

        def test_typo(llm):
            run_experiment(llm, base_data_path="data", num_test_example=5)
        """,
    )
    result = project.run()
    assert list(result.outcomes.values()) == ["PASS", "FAIL", "ERROR", "ERROR"]
    assert result.records[0]["usage"]["calls"] == 2
    assert "macro_f1: 0.333; 0.9 needed" in result.records[1]["reason"]
    assert "Did you mean `num_test_examples`?" in result.records[3]["reason"]
    assert log_of(project).count("==== experiment") == 3
