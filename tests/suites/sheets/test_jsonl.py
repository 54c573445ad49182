"""JSON Lines as a suite, and `cases: {file: ...}`."""

import json

import pytest

from pytest_llmeval import SetupError
from tests.support.sheet_files import checks, columns_of, load, prompts, saved, workbook


def lines(*objects):
    return "".join(f"{json.dumps(entry, ensure_ascii=False)}\n" for entry in objects)


@pytest.fixture
def jsonl(tmp_path):
    def write(text, settings=None, encoding="utf-8"):
        (tmp_path / "a.jsonl").write_bytes(text.encode(encoding))
        return load(tmp_path / "a.jsonl", settings)

    return write


def test_keys_are_read_as_columns_and_values_keep_their_types(jsonl):
    first = {
        "id": 7,
        "question": "Total of {{x}}?",
        "expected_keywords": ["a, b", ["9:00", "9am"], 42],
        "answer": ["Paris", 3.5],
        "tags": ["x", "y"],
        "context": ["one", "two"],
        "skip": False,
        "repeat": 2,
        "order": {"id": 1234567890123456789, "paid": True, "note": None},
    }
    second = {"question": "Hi\u2028there", "expected_keywords": "a, b OR c", "answer": None, "forbidden": []}
    suite = jsonl(lines(first, second), "system: 'Order {{order}}'\nvars: {order: none}")
    assert prompts(suite) == ["Total of {{x}}?", "Hi\u2028there"]
    assert checks(suite) == [
        [("keywords", ["a, b", ["9:00", "9am"], "42"]), ("answer", ["Paris", "3.5"])],
        [("keywords", ["a", ["b", "c"]])],
    ]
    case = suite.cases[0]
    assert (case.id, case.tags, case.skip, case.repeat, case.turns[0].context) == ("7", ("x", "y"), {}, 2, "one\n\ntwo")
    assert case.vars == first
    assert [case.system for case in suite.cases] == [f"Order {json.dumps(first['order'])}", "Order none"]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n"), ("utf-8", "  \r")])
def test_json_lines_is_read_in_any_encoding_and_line_end(jsonl, encoding, end):
    text = lines({"prompt": "天气"}, {"prompt": "two"}).replace("\n", end)
    assert prompts(jsonl(text, "header: false", encoding)) == ["天气", "two"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"prompt": "cut', "this is not valid JSON"),
        ('{"prompt": "a"},', "this is not valid JSON"),
        ('["a"]', "is not a JSON object"),
        ('{"prompt": "a", "keywords": "x", "keywords": "y"}', "`keywords` appears twice"),
        ('{"promt": "a"}', "this object has no `prompt`"),
        ('{"prompt": [{"role": "user"}]}', "must be one text"),
        ('{"prompt": "a", "keywords": [{"b": 1}]}', "under `keywords`"),
        ('{"prompt": "a", "keywords": {"any": ["b"]}}', "under `keywords`"),
        ('{"prompt": "a", "forbidden": [" "]}', "under `forbidden`"),
        ('{"prompt": "a", "n": Infinity}', "Infinity is not valid JSON"),
        pytest.param('{"prompt": "a", "n": ' + "[" * 60 + "]" * 60 + "}", "levels deep", id="deep"),
        pytest.param('{"prompt": "a", "n": ' + "[" * 9999, "levels deep", id="endless"),
    ],
)
def test_bad_json_line_is_refused_with_its_line_number(jsonl, line, message):
    with pytest.raises(SetupError, match=f"a.jsonl:3: .*{message}"):
        jsonl(f'{{"prompt": "fine"}}\n\n{line}\n')


def test_json_lines_is_collected_only_when_named(project):
    project.numbered(1)
    project.write("eval_data.jsonl", lines({"id": "j", "prompt": "hi", "keywords": "absent"}))
    assert project.run("-o", "llm_files=eval_*").outcomes == {"r0": "PASS"}
    assert project.run("-o", "llm_files=*.jsonl").outcomes == {"j": "FAIL"}
    assert "eval_data.jsonl:1" in project.run("eval_data.jsonl").text


def test_a_null_fills_a_template_as_an_empty_cell(jsonl):
    line = lines({"prompt": "hi", "word": None})
    assert jsonl(line, "system: 'Avoid: {{word}}'").cases[0].system == "Avoid: "
    with pytest.raises(SetupError, match="`forbidden` is empty after"):
        jsonl(line, "expect: {forbidden: '{{word}}'}")
    suite = jsonl(line, "expect: {tool_call: {name: say, arguments: {word: '{{word}}'}}}")
    assert checks(suite) == [[("tool_call", {"name": "say", "arguments": {"word": "null"}})]]


def test_false_under_refuses_is_a_check_and_sources_take_their_settings(jsonl):
    sources = {"ids": ["a", "b"], "k": 3}
    rows = [{"prompt": "a", "no": False, "docs": sources}, {"prompt": "b", "no": "no", "docs": "{ids: [a, b], k: 3}"}]
    suite = jsonl(lines(*rows), "columns: {refuses: 'no', sources: docs}")
    assert [dict(found) for found in checks(suite)] == [{"refuses": False, "sources": sources}] * 2


def test_null_is_not_judged_as_a_reply(project):
    rows = [{"id": name, "prompt": "hi", "forbidden": "x", "got": got} for name, got in (("a", None), ("b", {"k": 1}))]
    project.write("data.jsonl", lines(*rows))
    assert project.run("data.jsonl", model="column:got").outcomes == {"a": "ERROR", "b": "PASS"}


def test_a_yaml_suite_takes_its_cases_from_each_kind_of_file(project):
    rows = [["id", "text", "amount"], ["a", "It is 40", 40], ["b", "It is 41", 40]]
    project.csv("data/rows.csv", *rows)
    saved(workbook(A=rows), project.path / "data/rows.xlsx")
    project.write("data/rows.jsonl", lines(*(dict(zip(rows[0], row, strict=True)) for row in rows[1:])))
    project.write("llmeval.yaml", "files: {'data/rows.*': {tags: from-data}}")
    for kind in ("csv", "xlsx", "jsonl"):
        suite = "prompt: 'Say {{text}}'\nexpect: {keywords: '{{amount}}'}\n"
        project.write(f"suites/eval_{kind}.yaml", f"{suite}cases: {{file: ../data/rows.{kind}}}")
    result = project.run("-m", "from-data")
    result.assert_outcomes(passed=3, failed=3)
    assert "suites/eval_jsonl.yaml::b[bot]" in [record["nodeid"] for record in result.records]
    for place in ("data/rows.csv, row 3", "data/rows.xlsx, sheet 'A', row 3", "data/rows.jsonl:2"):
        assert place in result.text
    for kind in ("csv", "xlsx"):
        assert columns_of(project.out / f"eval_{kind}.results.{kind}")["Evaluation Result"] == ["PASS", "FAIL"]
    assert "Warning" not in result.text


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("{file: gone.jsonl}", "eval_a.yaml:1: there is no gone.jsonl"),
        ("{file: eval_a.yaml}", "is not a kind of file that cases can be read from"),
        ("{file: figures.csv}", "figures.csv: no prompt column"),
        ("{path: figures.csv}", "unknown key `path`"),
    ],
)
def test_an_unusable_file_of_cases_is_an_error(project, cases, message):
    project.csv("figures.csv", ["epoch", "loss"], [1, 0.5])
    project.write("eval_a.yaml", f"cases: {cases}")
    result = project.run()
    assert (result.ret, message in result.text) == (2, True), result.text


def test_changing_a_list_in_one_sample_does_not_affect_other_samples(project):
    project.write(
        "own.py",
        """
        def answer(prompt, vars): return vars["cart"].pop()
        def check(exchange): return exchange.reply.text == exchange.vars["cart"].pop() == "last"
        """,
    )
    project.write("rows.jsonl", '{"prompt": "Hi", "cart": ["first", "last"]}')
    project.write("eval_a.yaml", "cases: {file: rows.jsonl}\nrepeat: 3\nexpect: {python: 'own:check'}")
    assert project.run(model="python:own:answer").record["outcome"] == "PASS"
