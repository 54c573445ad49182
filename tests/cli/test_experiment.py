"""`llmeval experiment`, the interactive loop."""

import pytest

from pytest_llmeval.cli import main
from tests.support.classifying import draw_images, is_training, oracle, write_suite
from tests.support.scripted import Raw


@pytest.fixture
def session(project, server, monkeypatch, capsys):
    """Return a function that types the given commands, and calls any functions between them."""
    draw_images(project.path / "data", A=6, B=6)
    write_suite(project, model_name="direct:bot")
    server.script = oracle

    def session(*steps):
        remaining = iter(steps)

        def typed(prompt):
            for step in remaining:
                if isinstance(step, str):
                    return step
                step()
            raise EOFError

        monkeypatch.setattr("builtins.input", typed)
        assert main(["experiment", "eval_fruit.yaml", "--llm-retries=0"]) == 0
        return capsys.readouterr().out

    return session


def test_each_run_rereads_the_prompts(project, server, session):
    def edit():
        project.write("data/prompts/image_classification_prompt.txt", "Look closer.")

    text = session("run", edit, "rnu", "", "RUN", "exit", "run")
    assert ["Look closer." in prompt for prompt in server.prompts] == [False, True]
    assert text.count("8 out of 8 (100.0%") == 2
    assert "Did you mean `run`?" in text


def test_the_command_survives_a_refused_key_and_a_broken_file(project, server, session):
    statuses = [Raw(401)]
    server.script = lambda call: statuses.pop() if statuses else oracle(call)
    text = session(
        "run",
        lambda: write_suite(project, seed="x"),
        "run",
        lambda: write_suite(project, model_name="direct:bot"),
        "run",
    )
    pytest.LineMatcher(text.splitlines()).fnmatch_lines(["ERROR:*401*", "ERROR:*`seed` must be*", "8 out of 8*"])


def test_train_saves_a_description_for_test_and_keeps_it_after_a_failure(project, server, session):
    saved = project.write("data/prompts/i3_classification_prompt.txt", "My own words.")
    session("train", "test")
    assert [is_training(call) for call in server.calls] == [True, False]
    assert "A is red" in server.prompts[1]
    assert saved.with_suffix(".previous.txt").read_text(encoding="utf-8") == "My own words."
    session("train")
    assert saved.with_suffix(".previous.txt").read_text(encoding="utf-8") == "My own words."
    assert saved.with_suffix(".previous.2.txt").exists()
    server.script = lambda call: "No."
    assert "The saved description is unchanged" in session("train")
    assert saved.read_text(encoding="utf-8") == "A is red and B is blue.\n"


def test_an_image_that_a_saved_description_was_trained_on_is_never_tested(project, server, session):
    text = session("train", lambda: write_suite(project, model_name="direct:bot", seed=1), "test")
    assert "which is now a test example" in text
    assert len(server.calls) == 1


def test_file_without_classify_ends_the_experiment_command(project, capsys):
    project.write("eval_x.yaml", "cases: [{prompt: a}]")
    assert main(["experiment", "eval_x.yaml"]) == 2
    assert "has no `classify:`" in capsys.readouterr().err
