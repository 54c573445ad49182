"""YAML as people type it, and as they mistype it."""

import json
from importlib.resources import files

import jsonschema
import pytest

from pytest_llmeval.cli import main
from tests.support.project import turn_of

BOMB = "cases:\n- prompt: x\n  vars:\n    a0: &a0 [x, x]\n" + "".join(
    f"    a{i}: &a{i} [*a{i - 1}, *a{i - 1}, *a{i - 1}]\n" for i in range(1, 30)
)
MISTAKES = [
    ("cases:\n- prompt: a\n  expect: {json_schema: {properties: {a: {b: {type: string}}}}}", "has `b`, which is no"),
    ("cases:\n- prompt: a\n  expect: {json_schema: {format: colour}}", "`colour`, which cannot be checked"),
    ("cases:\n- prompt: a\n  expect: {json_schema: {$schema: 5}}", ":3: `json_schema` is not a valid schema"),
    ("cases:\n- prompt: a\n  expect: {regex: 'a{99999999999999}'}", ":3: `regex` is not a valid"),
    ("cases:\n- {prompt: a, vars: {w: [a, b]}, expect: {forbidden: ['{{w}}']}}", "`w` is a list"),
    ("```yaml\ncases: [{prompt: a}]\n```", "Remove the ``` lines"),
    ("targets: {a: {type: direct, model: x, headers: 'Key: 1'}}\ncases: [{prompt: a}]", "a mapping of keys."),
    ("cases:\n- promt: hi", ":2: unknown key `promt`. Did you mean `prompt`?"),
    ("case:\n- prompt: hi", ":1: unknown key `case`. Did you mean `cases`?"),
    ("cases:\n- prompt: hi\n  expect:\n    keyword: [a]", ":4: unknown key `keyword`. Did you mean `keywords`?"),
    (
        "cases:\n- prompt: hi\n  expect:\n  keywords: [a]",
        ":4: `keywords` does not belong here. Indent it under `expect`.",
    ),
    ("cases:\n- prompt: hi\n  expect:\n    keywords: a\n    tags: b", ":5: `tags` does not belong here."),
    ("cases:\n- prompt: hi\n  vars:\n    expect: {keywords: a}", ":4: `expect` does not belong here."),
    ("cases:\n- prompt: hi\n   expect: {}", ":3: this is not valid YAML"),
    ("cases:\n\t- prompt: hi", "Indent with spaces"),
    ("cases:\n- prompt: a\n  prompt: b", ":3: the key `prompt` is repeated from line 2"),
    ("cases:\n- {id: a, prompt: a}\n- {id: a, prompt: b}", ":3: the id `a` is repeated from line 2"),
    (
        "cases:\n- vars: {item: x}\n  prompt: a {{iten}}",
        ":3: the template variable `iten` is not defined. Did you mean `item`?",
    ),
    ("cases:\n- prompt: {{item}}", ":2: text that starts with `{` or `[` needs quotes"),
    ("cases:\n- prompt: !important thing", ":2: text that starts with `!important` needs quotes"),
    ("cases:\n- prompt: a\n  expect:\n    regex: (", ":4: `regex` is not a valid regular expression"),
    ("cases:\n- prompt: a\n  expect:\n    json_schema: {type: objekt}", ":4: `json_schema` is not a valid schema"),
    ("cases:\n- prompt: a\n  expect:\n    json_schema: {type: object, requird: [a]}", "Did you mean `required`?"),
    ("cases:\n- prompt: a\n  expect:\n    json_schema: {name: string}", "go under `properties`"),
    ("cases:\n- prompt: a\n  expect:\n    json_schema: {$ref: other.json}", "which is not in it"),
    ("cases:\n- prompt: a\n  expect:\n    json_schema: nope.json", "cannot read the schema file"),
    ("cases:\n- prompt: a\n  expect:\n    keywords: []", ":4: `keywords` is empty"),
    ("cases:\n- prompt: a\n  expect:\n    forbidden:", ":4: `forbidden` is empty"),
    ("cases:\n- prompt: a\n  expect:\n    forbidden: a, b", ":4: `forbidden` has a separator"),
    ("cases:\n- prompt: a\n  vars: {x: ''}\n  expect: {contains: '{{x}}'}", "`contains` is empty after"),
    ("cases:\n- prompt: a\n  expect:\n    words: {}", ":4: `words` needs a `min`"),
    ("cases:\n- prompt: a\n  expect:\n    words: {max: many}", ":4: `max` must be a whole number"),
    ("cases:\n- prompt: a\n  expect:\n    not: {keywords: a, regex: b}", ":4: `not` takes exactly one check"),
    ("cases:\n- prompt: a\n  expect:\n    not: {rubric: kind}", "needs a judge. Pass --llm-judge"),
    ("cases:\n- turns: [{prompt: a}]\n  expect: {keywords: a}", ":3: a case with `turns` cannot have its own `expect`"),
    ("cases:\n- id: a", ":2: this case has nothing to send"),
    ("cases:\n- {prompt: a, image: gone.png}", ":2: the image gone.png does not exist"),
    ("cases: []", ":1: `cases` is empty"),
    ("# nothing yet", "this suite is empty"),
    ("cases: [{prompt: a}]\n---\ncases: [{prompt: b}]", ":3: a second YAML document starts here"),
    (
        "targets:\n  a: {type: direkt, model: x}\ncases: [{prompt: a}]",
        ":2: `type` cannot be `direkt`. Did you mean `direct`?",
    ),
    (
        "targets:\n  a: {type: direct, model: x, param: {}}\ncases: [{prompt: a}]",
        ":2: unknown key `param`. Did you mean `params`?",
    ),
    ("cases: " + "[" * 100 + "]" * 100, "nested beyond the limit"),
    (BOMB, "aliases expand beyond the limit"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_a_collection_error_that_names_the_line(project, server, text, message):
    project.write("eval_bad.yaml", text)
    project.numbered(1)
    result = project.run()
    assert (result.ret, server.calls) == (2, [])
    assert message in result.text
    assert "eval_bad.yaml:" in result.text and "pytest_llmeval" not in result.text


def test_a_mistake_in_llmeval_yaml_names_that_file(project):
    project.write("llmeval.yaml", "\n# settings\nmodel: x")
    project.write("test_a.py", "def test_a(llm): pass")
    assert "llmeval.yaml:2: unknown key `model`. Did you mean `models`?" in project.run().text


@pytest.mark.parametrize("text", ["no", "010", "1.10", "12:30", "null", "2024-01-02", "0x1F", "1e3", "True"])
def test_yaml_text_is_not_converted_to_other_types(project, server, text):
    project.write(
        "eval_a.yaml",
        f"""
        cases:
          - id: {text}
            prompt: {text}
            expect:
              equals: {text}
              keywords:
                - {text}
          - id: templated
            prompt: "{{{{x}}}}"
            vars:
              x: {text}
            expect: {{equals: "{{{{x}}}}"}}
        """,
    )
    assert project.run().outcomes == {text: "PASS", "templated": "PASS"}
    assert server.prompts == [text, text]


def test_templates_are_rendered_once(project, server, monkeypatch):
    monkeypatch.setenv("NAME", "expanded")
    project.write(
        "eval_a.yaml", r"""cases: [{prompt: '{{a}} ${NAME} \{{b}} {"x": {"y": 1}}', vars: {a: "{{b}}", b: x}}]"""
    )
    project.run()
    assert server.prompts == ['{{b}} ${NAME} {{b}} {"x": {"y": 1}}']


def test_defaults_anchors_and_a_check_used_twice_are_read(project, server):
    project.write(
        "eval_a.yaml",
        """
        system: You sell {{item}}s.
        prompt: Price of a {{item}}?
        expect: {forbidden: [free]}
        cases:
          - &bike
            vars: {item: bike}
            context: Bikes cost 300.
            evidence: Only for the checks.
            expect: [{regex: '\\d+'}, {regex: bike}]
          - <<: *bike
            id: again
        """,
    )
    result = project.run()
    result.assert_outcomes(passed=2)
    assert [check["name"] for check in turn_of(result.records[1])["checks"]] == ["regex", "regex", "forbidden"]
    assert [m["content"] for m in server.calls[0].messages] == [
        "You sell bikes.",
        "Bikes cost 300.\n\nPrice of a bike?",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_saved_on_windows_is_read(project, encoding):
    (project.path / "mine.yaml").write_bytes(
        "cases:\r\n- prompt: 你好\r\n  expect: {equals: 你好}\r\n".encode(encoding)
    )
    project.run("mine.yaml").assert_outcomes(passed=1)


def test_the_shipped_schema_is_the_one_in_use(capsys):
    shipped = json.loads(files("pytest_llmeval").joinpath("schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator.check_schema(shipped)
    main(["schema"])
    assert json.loads(capsys.readouterr().out) == shipped, "run `make schema`"


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("prompt: 訂單 order #12 please", "eval_a.yaml:2: YAML reads `#12` as the start of a comment*"),
        ("{prompt: a, expect: {not: {keywords: [a, b]}}}", "eval_a.yaml:2: `not` over a list*use `forbidden`."),
        ("{prompt: a, expect: {not: {regex: /sorry/i}}}", "eval_a.yaml:2: the regex*write `(?i)sorry`."),
    ],
)
def test_valid_yaml_that_is_probably_a_mistake_gets_a_warning(project, line, warning):
    project.write("eval_a.yaml", f"cases:\n- {line}\n")
    project.run().stdout.fnmatch_lines([f"Warning: {warning}"])


def test_comments_and_quoted_hashes_get_no_warning(project):
    project.write("eval_a.yaml", "cases:\n- prompt: a # why\n- prompt: 'b #1'\n- prompt: |\n    c #2\n- prompt: C#\n")
    assert "Warning" not in project.run().text


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (r'cases: [{prompt: a, expect: {not: {regex: "\bno\b"}}}]', "use single quotes"),
        ("tests:\n- prompt: a", "Did you mean `cases`?"),
        ("cases:\n- prompt: a\n  assert: {keywords: a}", "Did you mean `expect`?"),
    ],
)
def test_keys_of_other_tools_are_refused_with_a_fix(project, text, advice):
    project.write("eval_a.yaml", text)
    result = project.run()
    assert result.ret == 2 and advice in result.text
