"""JSON arrays, lists of chat messages, and the names that other tools give their fields."""

import json

import pytest

from pytest_llmeval import SetupError
from tests.support.sheet_files import checks, load, prompts, write_csv

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": [{"type": "text", "text": "Which depot?"}]},
]


@pytest.fixture
def array(tmp_path):
    def read(objects, settings=None):
        path = tmp_path / "cases.json"
        path.write_text(objects if isinstance(objects, str) else json.dumps(objects, indent=1), "utf-8")
        return load(path, settings)

    return read


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_runs_when_it_is_named(project, server, indent):
    cases = [{"id": name, "input": "say Leeds", "expected_output": name} for name in ("Leeds", "York")]
    project.write("goldens.json", json.dumps(cases, indent=indent))
    project.write("llmeval.yaml", "variants: {a: {prompt: 'A {{input}} {{id}}x'}}")
    assert project.run("goldens.json").outcomes == {"Leeds": "PASS", "York": "FAIL"}
    assert sorted(server.prompts) == ["A say Leeds Leedsx", "A say Leeds Yorkx"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"input": "a"},\n\n{"x": 1}]', ":4: this object has no `input`"),
        ('[{"input": "a"}, {"x": 1}]', ":1: in object 2, this object has no `input`"),
        ('[\n{"input": "a"}\n{"input": "b"}]', ":2: this object must be followed by a comma"),
        ('[\n{"input": "a"},\n{\n"input": b}]', ":4: this is not valid JSON"),
        ('[{"input": "a"},\n]', "Remove the comma in front of `]`"),
        ('[{"input": "a",}]', "Remove the comma in front of `}`"),
        ('```json\n[{"input": "a"}]\n```', "Remove the ``` lines"),
        ('// Cases\n[{"input": "a"}]', "JSON has no comments"),
        ('[{"input": "a"}', "the `]` that ends the file"),
        ('[{"input": "a"}] [{"input": "b"}]', "the `]` that ends the file"),
        ('["a"]', "is not a JSON object"),
        ("[]", "the file is empty"),
        ('{\n "cases": []\n}', "a list of such objects"),
    ],
)
def test_a_bad_array_is_refused_with_its_line(array, text, message):
    with pytest.raises(SetupError, match=message):
        array(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"input": CHAT},
        {"messages": CHAT},
        {"conversation": {"messages": CHAT}},
        {"question": "Which depot?", "chat_history": CHAT[:3]},
        {
            "user_input": [
                {"type": kind, "content": text}
                for kind, text in zip(
                    ("system", "human", "ai", "human"), ("Be brief.", "Hi", "Hello", "Which depot?"), strict=True
                )
            ]
        },
    ],
)
def test_a_list_of_messages_becomes_system_history_and_prompt(array, tmp_path, fields):
    ((key, value), *_) = fields.items()
    suites = [array([fields])]
    if key == "input":  # as pandas and json write it into a cell
        suites += [load(write_csv(tmp_path / "a.csv", [key], [spell(value)])) for spell in (repr, json.dumps)]
    for suite in suites:
        (case,) = suite.cases
        said = [(message.role, message.text) for message in case.history]
        assert (case.system, said, prompts(suite)) == (
            "Be brief.",
            [("user", "Hi"), ("assistant", "Hello")],
            ["Which depot?"],
        )


def test_messages_that_end_with_the_bot_are_refused_as_a_chat_log(array):
    with pytest.raises(SetupError, match="llmeval import"):
        array([{"messages": CHAT[:3]}])


@pytest.mark.parametrize("key", ["expected_output", "reference", "ideal", "target", "truth", "ground_truth"])
def test_the_answer_is_found_under_the_names_of_other_tools(array, key):
    assert checks(array([{"input": "Which depot?", key: "Leeds"}])) == [[("answer", "Leeds")]]


def test_deepevals_context_gets_a_hint_since_it_would_give_the_answer_away(array):
    cases = [{"input": "Which depot?", "expected_output": "Leeds", "context": ["Leeds ships helmets."]}]
    (warning,) = array(cases).warnings
    followed = array(cases, warning.split("`")[3])
    assert (followed.cases[0].turns[0].context, followed.warnings) == (None, [])


def test_an_ambiguous_name_only_gets_a_hint_beside_other_checks(array):
    suite = array([{"input": "Say hello", "target": "French", "keywords": "bonjour"}])
    assert checks(suite) == [[("keywords", ["bonjour"])]]
    assert "columns: {answer: target}" in suite.warnings[0]
