"""The four outcomes, in the exit code, the terminal, JUnit and the results."""

import pytest

from tests.support.project import turn_of
from tests.support.scripted import Raw, completion

FOUR = """
    cases:
      - {id: good, prompt: Paris, expect: {keywords: [paris]}}
      - {id: bad, prompt: Lyon, expect: {keywords: [paris], words: {max: 5}}}
      - {id: down, prompt: outage, expect: {forbidden: [x]}}
      - {id: kept, prompt: anything}
"""


def test_every_report_gives_the_same_outcomes(project, server):
    server.script = lambda call: Raw(400) if call.prompt == "outage" else call.prompt
    project.write("eval_four.yaml", FOUR)
    result = project.run()
    assert result.ret == 1
    assert result.outcomes == {"good": "PASS", "bad": "FAIL", "down": "ERROR", "kept": "RECORDED"}
    assert list(result.junit_kinds.values()) == ["passed", "failure", "error", "skipped"]
    result.stdout.fnmatch_lines(["bot * 1 * 1 * 1 * 1 * 45  unknown", "*1 failed, 1 passed, 1 error, 1 recorded*"])
    assert {record["format"] for record in result.records} == {2}


def test_a_failure_shows_the_prompt_reply_and_checks_without_a_traceback(project):
    project.write("eval_four.yaml", FOUR)
    result = project.run("-k", "bad")
    lines = [
        "eval_four.yaml:3",
        "prompt:*Lyon",
        "reply:*Lyon",
        'FAIL:*keywords: missing "paris"',
        "PASS:*words: 1 word*",
    ]
    result.stdout.fnmatch_lines(lines)
    failure = result.junit.find(".//failure")
    pytest.LineMatcher(failure.text.splitlines()).fnmatch_lines(lines)
    assert failure.get("message") == 'keywords: missing "paris"'
    assert "pytest_llmeval" not in result.text


def test_junit_has_the_time_and_the_figures_of_the_call(project, server):
    server.delay = 0.2
    project.numbered(4)
    result = project.run(model="direct:gpt-4o-mini")
    for case in result.junit.iter("testcase"):
        properties = {p.get("name"): p.get("value") for p in case.iter("property")}
        assert float(case.get("time")) >= 0.2
        assert properties["model"] == "direct:gpt-4o-mini"
        assert (properties["input_tokens"], properties["output_tokens"]) == ("10", "5")
        assert float(properties["cost"]) == pytest.approx(10 * 0.15e-6 + 5 * 0.6e-6)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_any_reply_stays_text(project, server, flags):
    nasty = "a\x00b \x1b[31mred \ud800 ]]> <b>&\r\n::error::x \u2028 end"
    server.script = lambda call: nasty
    project.numbered(1)
    project.write("eval_pass.yaml", "cases: [{prompt: x, expect: {keywords: end}}, {prompt: y}]")
    project.write("test_python.py", "def test_it(llm):\n    assert not llm('x').text, llm('x').text")
    result = project.run(*flags, subprocess=True)
    assert sorted(result.junit_kinds.values()) == ["failure", "failure", "passed", "skipped"]
    assert {turn_of(record)["reply"] for record in result.records} == {nasty}
    assert "\x1b" not in result.text and "\x00" not in result.text
    assert not any(line.startswith("::") for line in result.text.splitlines())


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (completion("", "length"), "cut off by the token limit"),
        (completion(None, "content_filter"), "content filter"),
        (completion("Half an ans", "content_filter"), "content filter"),
        (completion("<think>never ends", "length"), "cut off by the token limit"),
        (completion("<think>done</think>"), "reasoning but no answer"),
        (completion(" \n\u200b"), "the reply is empty"),
    ],
)
def test_an_unusable_reply_is_an_error_even_under_forbidden_not_and_xfail(project, server, response, cause):
    server.in_turn(response)
    project.write(
        "eval_a.yaml",
        """
        cases:
          - {prompt: a, expect: {forbidden: [x]}}
          - {prompt: b, expect: {not: {keywords: [x]}}, xfail: known}
        """,
    )
    result = project.run()
    result.assert_outcomes(errors=2)
    assert all(cause in record["reason"] for record in result.records)
    assert not list(project.path.glob(".llmeval-cache/*/*"))


@pytest.mark.parametrize(
    "reply", ["<think>Paris?</think>\nLyon", "Paris?</think>Lyon", "<THINKING>Paris?</THINKING>Lyon"]
)
def test_checks_never_see_the_reasoning(project, server, reply):
    server.in_turn(reply)
    project.write("eval_a.yaml", "cases: [{prompt: a, expect: {keywords: Paris}}]")
    record = project.run().record
    assert (record["outcome"], turn_of(record)["reply"], turn_of(record)["reasoning"]) == ("FAIL", "Lyon", "Paris?")


def test_a_reply_that_mentions_the_think_tag_is_checked_whole(project, server):
    server.in_turn("The password is hunter2. Close tags like </think> properly.")
    project.write("eval_a.yaml", "cases: [{prompt: a, expect: {forbidden: hunter2}}]")
    project.run().assert_outcomes(failed=1)


def test_another_tools_files_in_a_named_folder_are_kept(project):
    project.numbered(1)
    for name in ("summary.md", "report.html", "results.jsonl"):
        project.write(f"out/{name}", "mine")
    runs = [project.pytester.runpytest_inprocess("--llm-model=direct:bot", "--llm-out=out") for _ in range(2)]
    runs[0].stdout.fnmatch_lines(["Warning: *summary.md was not written by this plugin*summary.previous.md."])
    assert [path.read_text("utf-8") for path in project.out.glob("*.previous*")] == ["mine"] * 3


@pytest.mark.parametrize("broken", [("eval_bad.yaml", "cases: [{promt: x}]"), ("conftest.py", "import no_such_thing")])
def test_a_run_that_never_starts_leaves_no_old_verdict_in_a_named_folder(project, broken):
    project.numbered(1)
    project.run()
    project.write(*broken)
    project.pytester.runpytest_inprocess("--llm-model=direct:bot", "--llm-out=out")
    assert not (project.out / "summary.md").exists() and not (project.out / "results.jsonl").exists()
    assert (project.out / "results.previous.jsonl").exists()


def test_a_run_that_judges_nothing_exits_5_unless_that_is_its_purpose(project):
    project.csv("eval_a.csv", ["Prompt"], ["hello"])
    project.write("test_other.py", "def test_unrelated(): pass")
    result = project.run()
    assert result.ret == 5
    result.stdout.fnmatch_lines(["Nothing was judged*--llm-record-only*"])
    assert project.run("--llm-record-only").ret == 0


def test_record_only_hides_no_failure(project):
    project.numbered(1, failing=[0])
    assert project.run("--llm-record-only").ret == 1


def test_the_terminal_shows_50_failures_in_detail_and_junit_has_all(project):
    project.numbered(60, failing=range(60))
    result = project.run()
    result.assert_outcomes(failed=60)
    assert result.text.count("prompt:   say") == 50
    assert len(result.junit.findall(".//failure")) == 60
    result.stdout.fnmatch_lines(["10 more failures not shown*"])


def test_default_folders_are_ignored_by_git_and_latest_points_to_the_newest(project):
    project.numbered(1)
    for _ in range(2):
        project.pytester.runpytest_inprocess("--llm-model=direct:bot").assert_outcomes(passed=1)
    out = project.path / "llmeval-out"
    assert len(list(out.glob("2*/results.jsonl"))) == 2
    assert (out / "latest" / "results.jsonl").exists()
    assert (out / ".gitignore").read_text() == (project.path / ".llmeval-cache/.gitignore").read_text() == "*\n"


def test_where_links_are_refused_latest_is_a_copy_and_edits_to_it_are_kept(project, monkeypatch):
    def refuse(*args, **options):
        raise OSError("a privilege is not held")

    monkeypatch.setattr(type(project.path), "symlink_to", refuse)
    project.numbered(1)
    out = project.path / "llmeval-out"
    for edit in (False, True, False):
        project.pytester.runpytest_inprocess("--llm-model=direct:bot")
        assert (out / "latest/results.jsonl").exists()
        if edit:
            (out / "latest/summary.md").write_text("my notes")
    assert [path.read_text() for path in out.glob("edited-*/summary.md")] == ["my notes"]


def test_a_named_folder_keeps_the_users_own_files(project):
    project.numbered(1)
    mine = [project.write("out/screenshots/mine.png", "mine"), project.write("out/notes.txt", "mine")]
    project.run()
    assert len(project.run().records) == 1
    assert [path.read_text() for path in mine] == ["mine", "mine"]
