"""What is collected, under which ids and marks, and what is left alone."""

import openpyxl
import pytest

HEAVY = ("litellm", "pandas", "openpyxl", "jsonschema", "playwright", "aiohttp", "yaml", "pytest_llmeval.calls")


def collected(project, *args, **options):
    return [line for line in project.run("--collect-only", "-q", *args, **options).stdout.lines if "::" in line]


def test_unused_plugin_prints_writes_and_imports_nothing(project):
    project.csv("data.csv", ["Prompt"], ["hello"])
    project.write("model_eval.yaml", "epochs: 3")
    project.write("test_it.py", f"import sys\ndef test_it():\n    assert not set({HEAVY}) & set(sys.modules)")
    before = set(project.path.iterdir())
    result = project.pytester.runpytest_subprocess("-q", "-p", "no:cacheprovider")
    result.assert_outcomes(passed=1)
    assert "llmeval" not in result.stdout.str()
    new = {path.name for path in set(project.path.iterdir()) - before}
    assert not {name for name in new if "llmeval" in name}


def test_plugin_modules_load_from_bytecode_and_are_not_rewritten(project):
    project.write(
        "test_it.py",
        "import sys\ndef test_it(llm):\n    assert '@pytest_ar' not in vars(sys.modules[type(llm).__module__])",
    )
    project.run(subprocess=True).assert_outcomes(passed=1)


def test_discovery_collects_only_the_files_that_are_suites(project):
    for name in (
        "eval_a.csv",
        "b_eval.csv",
        "other.csv",
        "eval_a.results.csv",
        "~$eval_a.csv",
        "llmeval-out/eval_c.csv",
    ):
        project.numbered(1, name)
    project.write("eval_d.yml", "cases: [{id: y, prompt: hi}]")
    project.write("eval_training.yaml", "epochs: 3")
    project.csv("eval_metrics.csv", ["epoch", "loss"], [1, 0.5])
    assert collected(project) == ["b_eval.csv::r0[bot]", "eval_a.csv::r0[bot]", "eval_d.yml::y[bot]"]
    project.run().stdout.fnmatch_lines(["*not suites*eval_training.yaml*"])
    assert "eval_metrics.csv" in project.run().text
    assert collected(project, "other.csv") == ["other.csv::r0[bot]"]
    assert collected(project, "-o", "llm_files=oth*.csv") == ["other.csv::r0[bot]"]


def test_a_named_yaml_file_is_a_suite_only_if_it_has_cases(project):
    project.write("mine.yaml", "# notes\ncases:\n- {id: a, prompt: hi}")
    project.write("compose.yaml", "services:\n  cases: 3")
    assert collected(project, "mine.yaml") == ["mine.yaml::a[bot]"]
    assert project.run("compose.yaml").records == []


def test_a_workbook_gives_one_item_per_row_and_model_and_a_failure_names_its_row(project):
    book = openpyxl.Workbook()
    book.active.title = "Round 1"
    for row in (["ID", "Prompt", "Expected Keywords"], ["a", "cat", "cat"], ["b", "cat", "dog"]):
        book.active.append(row)
    book.save(project.path / "eval_book.xlsx")
    ids = [f"eval_book.xlsx::Round 1::{row}[{model}]" for row in "ab" for model in ("two", "bot")]
    assert collected(project, "--llm-model=two=direct:two") == ids
    project.run(ids[-1]).stdout.fnmatch_lines(["eval_book.xlsx, sheet 'Round 1', row 3"])


def test_derived_ids_survive_sorting_and_edits_to_checks_and_the_system_prompt(project):
    project.write("eval_a.yaml", "cases: [{prompt: One?}, {prompt: Two?}, {prompt: One?}]")
    before = collected(project)
    project.write(
        "eval_a.yaml",
        "system: New.\ncases: [{prompt: Two?, expect: {keywords: x}}, {prompt: Hi}, {prompt: One?}, {prompt: One?}]",
    )
    assert len(set(before)) == 3
    assert set(before) < set(collected(project))


def test_any_id_can_be_selected(project):
    project.write(
        "eval_a.yaml",
        'expect: {keywords: x}\ncases: [{id: 退货, prompt: x}, {id: "a::b[1]", prompt: x}, {prompt: 天气 x}]',
    )
    ids = collected(project, model="文心=direct:bot")
    assert ids[0] == "eval_a.yaml::退货[文心]"
    for selection in (["-k", "退货"], ["-k", "天气"], *([nodeid] for nodeid in ids)):
        project.run(*selection, model="文心=direct:bot").assert_outcomes(passed=1)


def test_tags_become_marks_but_never_activate_another_plugin(project):
    project.write(
        "eval_a.yaml",
        """
        expect: {keywords: x}
        tags: all
        cases:
          - {id: a, prompt: x, tags: [smoke test, 中文]}
          - {id: b, prompt: x, tags: [parametrize, skip]}
        """,
    )
    project.write("test_mixed.py", "def test_plain(): pass\ndef test_model(llm): pass")
    strict = ("--strict-markers", "-W", "error")
    assert project.run("-m", "smoke_test and 中文 and all", *strict).outcomes == {"a": "PASS"}
    assert project.run("-m", "tag_skip", *strict).outcomes == {"b": "PASS"}
    project.run("-m", "not llm", model=None).assert_outcomes(passed=1, deselected=3)


def test_skip_and_xfail_can_apply_to_one_model(project, server):
    project.write(
        "eval_a.yaml",
        """
        expect: {keywords: never}
        cases:
          - {id: a, prompt: a, skip: {small: too slow}}
          - {id: b, prompt: b, xfail: {small: too weak}}
          - {id: c, prompt: c, skip: no, xfail: false}
        """,
    )
    result = project.run("--llm-model=small=direct:small", "-rsx")
    result.assert_outcomes(skipped=1, xfailed=1, failed=4)
    assert "too slow" in result.text and "too weak" in result.text
    assert len(server.calls) == 5


def test_command_line_overrides_the_suite_which_overrides_its_configs(project, server):
    project.write(
        "llmeval.yaml",
        """
        models: [cold]
        system: From the top.
        expect: {forbidden: [sorry]}
        targets:
          cold: {type: direct, model: top, params: {temperature: 0, stop: ["010"]}}
        files:
          "eval_b*": {system: For b.}
        """,
    )
    project.write("deep/llmeval.yaml", "expect: {words: {max: 1}}")
    project.write("deep/eval_a.yaml", "cases: [{id: a, prompt: sorry}, {id: own, prompt: sorry again, inherit: false}]")
    project.write("deep/eval_b.yaml", "models: direct:suite\ncases: [{id: b, prompt: two words}]")
    assert project.run(model=None).outcomes == {"a": "FAIL", "own": "RECORDED", "b": "FAIL"}
    assert {(call.model, call.messages[0]["content"]) for call in server.calls} == {
        ("top", "From the top."),
        ("suite", "For b."),
    }
    assert {"temperature": 0, "stop": ["010"]}.items() <= next(c for c in server.calls if c.model == "top").body.items()
    assert {record["model"] for record in project.run().records} == {"bot"}


def test_ini_options_can_replace_flags(project):
    project.write("pytest.ini", "[pytest]\nllm_model =\n  direct:a\n  direct:b\nllm_cache = off")
    project.numbered(1)
    project.run(model=None).assert_outcomes(passed=2)
    assert not (project.path / ".llmeval-cache").exists()


@pytest.mark.parametrize(
    "flag", ["--llm-concurrency=0", "--llm-cache=yes", "--llm-min-pass-rate=90", "--llm-alpha=0.05"]
)
def test_a_bad_flag_is_a_usage_error(project, flag):
    result = project.run(flag)
    assert result.ret == 4
    assert flag.partition("=")[0] in result.text


def test_setup_show_lists_the_fixture_of_a_row(project):
    project.csv("eval_a.csv", ["Prompt", "Expected Keywords"], ["hello", "hello"])
    project.run("--setup-show").stdout.fnmatch_lines(["*SETUP*llm_target*"])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("cases.parquet", "Cases are read from .csv"),
        ("cases.txt", "Cases are read from .csv"),
        ("promptfooconfig.yaml", "run `llmeval import`"),
    ],
)
def test_a_named_file_that_cannot_be_a_suite_gets_a_reason(project, name, reason):
    project.write(name, "prompts: [Hello]")
    result = project.run(name)
    assert result.ret != 0 and f"{name} exists, but" in result.text and reason in result.text
