from pytest_llmeval.cli import main


def test_init_writes_suites_that_pass(project):
    assert main(["init", "evals"]) == 0
    project.run("evals", model=None).assert_outcomes(passed=3)


def test_init_overwrites_nothing(project, capsys):
    mine = [
        project.write("llmeval.yml", "# mine"),
        project.write("eval_example.yaml", "cases: [{prompt: x, skip: yes}]"),
    ]
    before = [path.read_text() for path in mine]
    main(["init"])
    assert "--llm-model python:example_bot:answer" in capsys.readouterr().out
    assert [path.read_text() for path in mine] == before
    project.run(model="python:example_bot:answer").assert_outcomes(passed=2, skipped=1)
