"""`python:` targets."""

import pytest

from tests.support.project import turn_of

SUITE = "cases: [{id: a, prompt: P, system: S, context: C, vars: {v: V}}]"


@pytest.mark.parametrize(
    ("function", "reply"),
    [
        ("def bot(q, system): return f'{system}|{q}'", "S|C\n\nP"),
        ("async def bot(q, *, system, context, vars): return f'{system}|{context}|{q}|{vars}'", "S|C|P|{'v': 'V'}"),
        ("def bot(messages): return '|'.join(m['content'] for m in messages)", "S|C\n\nP"),
        ("def bot(system, question): return f'{system}|{question}'", "S|C\n\nP"),
    ],
)
def test_function_gets_the_arguments_that_its_signature_names(project, function, reply):
    project.write("evals/mybot.py", function)
    project.write("evals/eval_a.yaml", SUITE)
    assert turn_of(project.run(model="python:mybot:bot").record)["reply"] == reply


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("def bot(q): return q", "cannot take a system prompt. Give the function a parameter named `system`"),
        ("def bot(q, system): return None", "returned None"),
        ("def bot(q, system): return {'answer': q}", "a mapping with `text`"),
        ("def bot(q, system): return 1 / 0", "ZeroDivisionError: division by zero (at "),
        ("def bot(q, system): assert False", "AssertionError"),
        ("def bot(q, system): raise SystemExit(0)", "SystemExit"),
        ("async def bot(q, system): raise SystemExit(0)", "SystemExit"),
        ("import pytest\nasync def bot(q, system): pytest.skip()", "Skipped"),
        ("import asyncio\nasync def bot(q, system): raise asyncio.CancelledError", "CancelledError"),
        ("def bot(q, system): return next(iter(()))", "StopIteration"),
        ("import time\ndef bot(q, system): time.sleep(600)", "timed out after 0.3 s"),
        ("def bots(q): pass", "has no `bot`. Did you mean `bots`?"),
        ("import nowhere", "cannot import `mybot`"),
    ],
)
def test_any_failure_in_the_function_is_an_error(project, function, cause):
    project.write("mybot.py", function)
    project.write("eval_a.yaml", SUITE)
    timeout = 0.3 if "timed out" in cause else 120
    result = project.run(f"--llm-timeout={timeout}", "--llm-retries=0", model="python:mybot:bot")
    result.assert_outcomes(errors=1)
    assert cause in result.record["reason"]
    assert "src/pytest_llmeval" not in result.text


@pytest.mark.parametrize(("setting", "overlaps"), [("", False), (", concurrency: 4", True)])
def test_sync_function_runs_one_call_at_a_time_by_default(project, setting, overlaps):
    project.write(
        "mybot.py",
        f"""
        import threading, time
        running, together = [], threading.Barrier({4 if overlaps else 1}, timeout=60)
        def bot(prompt):
            running.append(prompt)
            together.wait()
            time.sleep(0.05)
            count = len(running)
            running.remove(prompt)
            return str(count)
        """,
    )
    project.write("llmeval.yaml", f"targets: {{mine: {{type: python, function: 'mybot:bot'{setting}}}}}")
    project.numbered(4)
    assert any(int(turn_of(record)["reply"]) > 1 for record in project.run(model="mine").records) == overlaps


def test_two_folders_with_the_same_module_name_keep_their_own_bots(project):
    for name in "abcdefgh":
        project.write(f"{name}/mybot.py", f"def bot(prompt): return '{name}'")
        project.write(f"{name}/eval_{name}.yaml", f"cases: [{{prompt: x, expect: {{equals: {name}}}}}]")
    project.run(model="python:mybot:bot").assert_outcomes(passed=8)


def test_a_sync_function_that_timed_out_still_runs_and_is_not_called_again(project):
    project.write("mybot.py", "import time\ndef bot(prompt): time.sleep(600)")
    project.numbered(1)
    assert "tried" not in project.run("--llm-timeout=0.1", model="python:mybot:bot").record["reason"]


def test_file_name_as_module_and_unknown_parameter_get_errors_with_a_fix(project):
    project.numbered(1)
    project.write("app/bot.py", "def answer(message, history): return message")
    assert "app.bot:answer." in project.run(model="python:app/bot.py:answer").record["reason"]
    assert (
        "`history`. Besides the prompt, a function can take `messages`"
        in project.run(model="python:app.bot:answer").text
    )


def test_result_returned_after_cancellation_is_not_a_reply(project):
    project.write(
        "mybot.py",
        """
        import asyncio
        async def bot(prompt):
            try: await asyncio.sleep(600)
            finally: return prompt
        """,
    )
    project.numbered(1)
    record = project.run("--llm-timeout=0.05", "--llm-retries=0", model="python:mybot:bot").record
    assert (record["outcome"], "timed out" in record["reason"]) == ("ERROR", True)
