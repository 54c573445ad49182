"""--llm-dry-run."""

import re

from tests.support.judging import lenient
from tests.support.scripted import completion

PRICED = """
targets:
  bot: {type: direct, model: bot, price: {input: 1000, output: 2000}, params: {max_tokens: 50}}
  wise: {type: direct, model: wise}
judge: wise
"""


def table(result):
    """Return the dry run's table by row: the calls, the cached replies, the tokens in and out, and the cost."""
    lines = result.text.partition("llmeval dry run")[2].splitlines()
    rows = (re.split(r"\s{2,}", line) for line in lines if "  " in line.strip())
    return {name: cells for name, *cells in rows}


def files(project):
    ours = (path for path in project.path.rglob("*") if not {"__pycache__", ".pytest_cache"} & set(path.parts))
    return {path: path.read_bytes() for path in ours if path.is_file() and path.name != "junit.xml"}


def dry_run(project, *arguments):
    """Do a dry run without `project.run`, which would clear the output folder."""
    before = files(project)
    result = project.pytester.runpytest_inprocess("--llm-dry-run", "--llm-out=out", "--llm-model=bot", *arguments)
    result.text = f"{result.stdout.str()}\n{result.stderr.str()}"
    assert files(project) == before
    return result


def test_dry_run_predicts_the_calls_and_cache_hits_of_the_real_run(project, server):
    project.write("llmeval.yaml", PRICED + "variants: {a: {}, b: {system: Be terse.}}")
    suite = """
        cases:
          - {prompt: Hi, expect: {mentions: [one, two], keywords: Hi}}
          - {turns: [{prompt: One}, {prompt: %s, expect: {rubric: Polite.}}], repeat: 2}
          - {prompt: Never, skip: why}
    """
    project.write("eval_a.yaml", suite % "Two")
    server.script = lambda call: completion("Hi" if call.model == "bot" else lenient(call))
    dry = dry_run(project, "--llm-save-baseline=base.json", "--llm-max-calls=5", "-n2")
    assert (dry.ret, server.calls, "passed" in dry.text.lower()) == (0, [], False)
    assert "--llm-max-calls 5 would stop the run" in dry.text

    project.run(model="bot")
    asked = [call.model for call in server.calls]
    rows = table(dry)
    assert (rows["bot"][0], rows["judge wise"][0]) == (str(asked.count("bot")), str(asked.count("wise")))
    assert (rows["bot"][3], rows["judge wise"][4], rows["all"][4]) == ("100 to 500", "unknown", "unknown")
    fewest, most = map(int, rows["bot"][2].replace(",", "").split(" to "))
    assert rows["bot"][4] == f"${fewest / 1000 + 0.2:.4f} to ${most / 1000 + 1:.4f}"

    assert "With --llm-cache reuse, 10 calls or more would be served" in dry_run(project).text
    assert table(dry_run(project, "--llm-cache=reuse"))["all"][:2] == ["0", str(len(asked))]
    project.write("eval_a.yaml", suite % "Edited")
    assert table(dry_run(project, "--llm-cache=reuse"))["bot"][:2] == ["4", "6"]
    replay = dry_run(project, "--llm-cache=replay")
    assert (replay.ret, "4 calls to bot: no stored reply to replay" in replay.text) == (1, True)
    assert len(server.calls) == len(asked)


def test_open_ended_cases_get_a_range(project, server):
    project.write("llmeval.yaml", PRICED + "judge_controls: require")
    project.write(
        "eval_a.yaml",
        """
        cases:
          - {id: agent, prompt: Hi, tools: [{name: look}], mocks: {look: {returns: 1}}, max_steps: 4}
          - {id: again, prompt: Hi, reprompt: {max_iterations: 3}, expect: {keywords: Hi}}
          - {id: chat, user: {goal: Get help., max_turns: 5}, tools: [{name: look}], mocks: {look: {returns: 1}}}
          - {id: judged, prompt: Hi, expect: {grounded: true}}
        """,
    )
    calls = {}
    for case in ("agent", "again", "chat", "judged"):
        rows = table(dry_run(project, "-k", case))
        calls[case] = {name: row[0] for name, row in rows.items() if name not in ("model", "all")}
    assert calls == {
        "agent": {"bot": "1 to 4"},
        "again": {"bot": "1 to 3"},
        "chat": {"bot": "1 to 50", "wise": "1 to 5"},
        "judged": {"bot": "1", "judge wise": "5"},
    }
    assert server.calls == []


def test_dry_run_calls_none_of_the_users_tests_fixtures_targets_or_checks(project):
    project.write("app.py", "def touch(prompt):\n    open('touched', 'w').close()")
    project.write("llmeval.yaml", "targets: {bot: {type: python, function: 'app:touch', version: '1'}}")
    project.write("conftest.py", "import app, pytest\n@pytest.fixture(autouse=True)\ndef ours():\n    app.touch('')")
    project.write("eval_a.yaml", "cases: [{prompt: Hi, expect: {python: 'app:touch'}}]")
    project.write("test_it.py", "def test_it(llm):\n    llm('Hi')\ndef test_other():\n    assert False")
    result = dry_run(project)
    assert (result.ret, table(result)["bot"][0]) == (0, "1")
    assert "Not counted: 1 Python test," in result.text


def test_an_experiment_is_counted_and_not_logged(project, server):
    rows = [[f"text {number}", "ab"[number % 2]] for number in range(12)]
    project.csv("data.csv", ["text", "label"], *rows)
    project.write("llmeval.yaml", PRICED)
    project.write(
        "eval_x.yaml",
        """
        classify:
          task_strategy: text_classification
          data: data.csv
          prompt_design_strategy: [basic, i3]
          num_train_examples: 1
          batch_size: 4
        """,
    )
    dry = dry_run(project)
    server.script = lambda call: "Classification Prompt: by their letter"
    project.run(model="bot")
    assert table(dry)["bot"][0] == str(len(server.calls))


def test_a_resumed_run_counts_only_what_is_left(project, server):
    project.write("llmeval.yaml", PRICED)
    project.numbered(5, failing=[0, 1])
    project.run(model="bot")
    retest = dry_run(project, "--llm-retest=out")
    assert table(retest)["bot"][0] == "2"
    assert "3 cases would keep the earlier run's result" in retest.text


def test_dry_run_reports_mistakes_as_a_real_run_does(project, server):
    project.numbered(2)
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: bot, api_key: '${SHOP_API_KEY}'}}")
    no_key = dry_run(project)
    assert (no_key.ret, table(no_key)["bot"][0]) == (1, "2")
    assert "2 calls to bot: the environment variable SHOP_API_KEY is not set" in no_key.text
    assert dry_run(project, "--llm-baseline=gone.json").ret == 4
    project.write("eval_b.yaml", "cases: [{promt: Hi}]")
    assert dry_run(project).ret == 2
    project.write("pytest.ini", "[pytest]\nllm_dry_run = true")
    assert project.run().ret == 4
