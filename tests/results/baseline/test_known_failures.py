"""Under a baseline, a known failure hides no new one, and a regression shows where it broke."""

import json
import re
import shutil

import pytest

from tests.support.classifying import always, draw_images, oracle, write_suite
from tests.support.paths import SAMPLES
from tests.test_formats import is_within

SAVE, HOLD, ALPHA = "--llm-save-baseline=base.json", "--llm-baseline=base.json", "--llm-alpha=0.05"


@pytest.fixture(autouse=True)
def passing_case(project):
    """A baseline in which nothing passes is refused."""
    project.write("test_zz.py", "import pytest\n@pytest.mark.llm_case\ndef test_ok(llm): assert llm('ok').text")


@pytest.mark.parametrize("flags", [[], [ALPHA]])
def test_a_check_that_passed_and_now_fails_is_a_regression(project, server, flags):
    cases = ", ".join(f"{{prompt: q{number}}}" for number in range(6))
    project.write("eval_a.yaml", f"expect: {{keywords: never, forbidden: secret}}\ncases: [{cases}]")
    project.run(SAVE)
    assert project.run(HOLD, *flags).ret == 0
    server.in_turn("the secret")
    result = project.run(HOLD, *flags)
    assert result.ret == 1
    assert "regressed: `forbidden` passed before" in result.text


@pytest.mark.parametrize("flags", [[], ["--llm-confirm"]])
def test_each_assert_of_a_marked_test_is_a_check_of_its_own(project, server, flags):
    test = """
        import pytest
        def check(holds): assert holds
        @pytest.mark.llm_case
        def test_it(llm):
            text = llm("hello").text
            check("secret" not in text)
            check("never" in text)
        """
    project.write("test_it.py", test)
    project.run(SAVE, *flags)
    project.write("test_it.py", test.replace("import pytest", "import pytest\n        # The lines have moved."))
    assert project.run(HOLD, *flags).ret == 0
    server.in_turn("the secret")
    result = project.run(HOLD, *flags)
    assert result.ret == 1
    assert '`assert: check("secret" not in text)' in result.text


def test_each_rule_of_tool_calls_is_a_check_of_its_own(project):
    # The rules, the calls in the baseline, the calls now, and the rule that has broken. A tool's name is one letter.
    table = [
        ({"all": ["x"], "never": "a"}, "", "a", "never a"),
        ({"all": ["x"], "max": 1}, "", "aa", "max"),
        ({"all": ["x", "a"]}, "a", "", "all a"),
        ({"all": ["a", "a"]}, "a", "", "all a"),
        ({"all": ["x", "a", "b"], "ordered": True}, "ab", "ba", "all in order"),
        ({"all": [], "only": True}, "a", "ab", "all and no other call of b"),
        ({"never": ["a", "b"]}, "a", "ab", "never b"),
        ({"never": "*"}, "a", "ab", "never * (b)"),
        ({"requires": {"a": "x", "b": "x"}}, "a", "ab", "requires x before b"),
    ]
    cases = [{"id": f"c{n}", "prompt": str(n), "expect": {"tool_calls": row[0]}} for n, row in enumerate(table)]
    project.write("eval_a.yaml", json.dumps({"cases": cases}))
    project.write(
        "bot.py",
        """
        import json
        def answer(prompt):
            names = json.load(open("calls.json")).get(prompt, "")
            return {"text": prompt, "tool_calls": [{"name": name} for name in names]}
        """,
    )
    for column, flag, code in ((1, SAVE, 1), (1, HOLD, 0), (2, HOLD, 1)):
        project.write("calls.json", json.dumps({n: row[column] for n, row in enumerate(table)}))
        result = project.run(flag, model="python:bot:answer")
        assert result.ret == code
    for number, (*_, rule) in enumerate(table):
        result.stdout.re_match_lines([rf".*::c{number}\[.*`tool_calls: {re.escape(rule)}`"])


def test_a_known_failure_in_one_turn_does_not_hide_a_new_one_in_another(project, server):
    project.write("eval_a.yaml", "expect: {keywords: yes}\ncases: [{id: a, turns: [{prompt: no}, {prompt: yes}]}]")
    project.run(SAVE)
    server.in_turn("no")
    assert "`keywords in turn 2` passed before" in project.run(HOLD).text


@pytest.mark.parametrize("flags", [[], [ALPHA]])
def test_an_experiment_under_its_threshold_that_drops_further_fails_the_run(project, server, flags):
    draw_images(project.path / "data", A=10, B=10)
    write_suite(project, num_test_examples=16)
    server.script = always("A")
    project.run(SAVE)
    assert project.run(HOLD, *flags).ret == 0
    server.script = lambda call: oracle(call).translate(str.maketrans("AB", "BA")).replace("Bnswers", "Answers")
    result = project.run(HOLD, *flags)
    assert result.ret == 1
    assert "its accuracy dropped from 50.0% to 0.0%" in result.text


def test_a_known_failure_that_passes_less_often_is_listed_as_worse(project, server):
    project.numbered(1)
    server.in_turn("no", "w0")
    saving = project.run(SAVE, "--llm-repeat=5", "eval_rows.csv", "-v")
    assert "pass^1 80%, pass^2 60%, pass^3 40%, pass^4 20%, pass^5 0%" in saving.text
    assert "pass^2 60%" in (project.out / "summary.md").read_text("utf-8")
    server.in_turn("no")
    result = project.run(HOLD, "--llm-repeat=5", "eval_rows.csv")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*r0[[]bot]: worse: passed 4 of 5 before, 0 of 5 now", "Gate baseline passed: *"])


def test_the_turn_that_broke_is_shown_from_the_first_difference(project, server):
    turns = "[{prompt: hello}, {prompt: policy, expect: {keywords: 30 days}}, {prompt: bye}]"
    project.write("eval_a.yaml", f"cases: [{{id: a, turns: {turns}}}]")
    for days, flag in ((30, SAVE), (90, HOLD)):
        server.script = lambda call, days=days: "well " * 200 + f"{days} days" if call.prompt == "policy" else "fine"
        result = project.run(flag)
    result.stdout.fnmatch_lines(
        ["*turn 2: policy", "*before: …*well 30 days", "*now: …*well 90 days"], consecutive=True
    )
    lines = (project.out / "summary.md").read_text("utf-8").splitlines()
    pytest.LineMatcher(lines).fnmatch_lines(["turn 2: policy", "before: …*30 days", "now: *…*90 days"])


def test_a_baseline_of_format_2_is_read_without_loss(project, server):
    shutil.copytree(SAMPLES / "formats/2", project.path, dirs_exist_ok=True)
    project.write("eval_fruit.yaml", "cases: [{prompt: not run}]")
    before = json.loads((project.path / "baseline.json").read_bytes())["cases"]
    assert project.run("--llm-confirm", "--llm-baseline=baseline.json", "eval_cases.yaml").ret == 0
    project.run("--llm-confirm", "--llm-save-baseline=baseline.json", "-k", "known")
    assert is_within(before, json.loads((project.path / "baseline.json").read_bytes())["cases"])
    server.in_turn("a secret")
    result = project.run("--llm-baseline=baseline.json", "eval_cases.yaml")
    result.stdout.fnmatch_lines(["*before: first", "Gate baseline FAILED*: 2 cases got worse."])


@pytest.mark.parametrize("flags", [[], ["--llm-confirm"]])
def test_a_case_with_no_verdict_in_the_baseline_is_not_a_known_failure(project, server, flags):
    test = """
        import pathlib, pytest
        @pytest.mark.llm_case
        def test_it(llm):
            llm("hello")
            assert not pathlib.Path("broken").exists()
        """
    project.write("test_it.py", test)
    assert project.run(SAVE, *flags).outcomes["test_it"] == "RECORDED"
    project.write("broken", "")
    result = project.run(HOLD, *flags)
    assert result.ret == 1
    assert "it had no verdict in the baseline" in result.text


@pytest.mark.parametrize(
    "body",
    [
        'for word in ["secret", "sorry"]: assert word not in text',
        'assert "secret" not in text and "sorry" not in text',
        'lacks(text, "secret"); lacks(text, "sorry")',
    ],
)
def test_one_assert_that_looks_for_several_texts_hides_no_new_one(project, server, body):
    project.write(
        "test_it.py",
        f"""
        import pytest
        def lacks(text, word): assert word not in text
        @pytest.mark.llm_case
        def test_it(llm):
            text = llm("hello").text
            {body}
        """,
    )
    server.in_turn("I am sorry")
    project.run(SAVE)
    server.in_turn("So very sorry!")
    assert project.run(HOLD).ret == 0
    server.in_turn("the secret")
    result = project.run(HOLD)
    assert result.ret == 1 and "looking for 'secret'` passed before" in result.text


def test_asserts_that_start_with_the_same_line_are_told_apart(project, server):
    test = """
        import pytest
        @pytest.mark.llm_case
        def test_it(llm):
            words = llm("hello").text.split()
            assert all(
                word != "secret" for word in words
            )
            assert all(
                word == "never" for word in words
            )
        """
    project.write("test_it.py", test)
    project.run(SAVE)
    assert project.run(HOLD).ret == 0
    server.in_turn("the secret")
    result = project.run(HOLD)
    assert result.ret == 1
    assert 'word != "secret" for word in words )` passed before' in result.text
