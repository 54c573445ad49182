"""Prompts in files, variants, and the ranking of columns."""

import csv
import json
import re

import pytest

from pytest_llmeval.core.model.records import Outcome, Record
from pytest_llmeval.reports.scores import ranking_in_words, statistics_in_words
from pytest_llmeval.results.run import RunResults

TWO = "variants: {long: {system: Be long.}, terse: {system: Be terse., params: {temperature: 0}}}\n"


def by_column(result):
    return {(record["case_id"], record["model"]): record["outcome"] for record in result.records}


def test_prompts_come_from_files_beside_the_yaml_that_names_them(project, server):
    project.write("llmeval.yaml", "system: {file: shop.txt}\nfiles: {'*.csv': {prompt: {file: ask.txt}}}")
    (project.path / "shop.txt").write_bytes("\ufeffYou sell\r\n{{item}}s.\r\n".encode())
    project.write("ask.txt", "Price of a {{item}}?\n")
    project.csv("sub/eval_rows.csv", ["item"], ["bell"])
    project.write("sub/own.txt", "Own {{item}}\n")
    project.write(
        "sub/eval_a.yaml",
        """
        vars: {item: bike}
        cases:
          - {prompt: {file: own.txt}, system: {file: own.txt}}
          - turns: [{prompt: {file: ../ask.txt}}]
          - {prompt: Hi, system: "file://own.txt"}
        """,
    )
    result = project.run()
    assert {tuple(message["content"] for message in call.messages) for call in server.calls} == {
        ("You sell\nbells.", "Price of a bell?"),
        ("Own bike", "Own bike"),
        ("You sell\nbikes.", "Price of a bike?"),
        ("file://own.txt", "Hi"),
    }
    assert "no file is read. To read the file, write `system: {file: own.txt}`" in result.text


def test_mistakes_are_collection_errors(project, server):
    project.write("empty.txt", "\n")
    (project.path / "wide.txt").write_text("Be brief.", encoding="utf-16")
    mistakes = {
        "system: {file: gone.txt}": "there is no gone.txt",
        "system: {file: empty.txt}": "empty.txt is empty",
        "system: {file: wide.txt}": "wide.txt is not UTF-8",
        "system: {path: empty.txt}": "`system` must be text or {file: NAME}",
        "variants: {a: {prompt: Ho}}": "the `prompt` of `a` would have no effect",
        "variants: {'a[1]': {}}": "a variant's name becomes part of test ids",
        "variants: {a: {params: {n: 2}}}": "cannot set `n`",
        "variants: {a: {system: '{{gone}}'}}": "the template variable `gone` is not defined",
        "variants: {b-c: {}, c: {system: x}}\nmodels: [a=direct:a, a-b=direct:a]": "would be named `a-b-c`",
    }
    for number, text in enumerate(mistakes):
        project.write(f"eval_{number}.yaml", f"{text}\ncases: [{{prompt: Hi}}]")
    result = project.run(model=None)
    assert [words for words in mistakes.values() if words not in result.text] == []
    assert (result.ret, server.calls) == (2, [])


def test_each_pair_is_a_column_in_reports_cache_baseline_and_gates(project, server):
    project.write("llmeval.yaml", TWO)
    project.numbered(8)
    server.script = lambda call: call.prompt if call.body.get("temperature") == 0 else "no"
    first = project.run("--llm-confirm", "--llm-repeat=8", "--llm-save-baseline=base.json")
    assert first.records[1]["nodeid"] == "eval_rows.csv::r0[bot-terse]"
    lead = "bot-terse passed more cases than bot-long. The difference is too large to be chance."
    for text in (first.text, *((project.out / name).read_text() for name in ("summary.md", "report.html"))):
        assert lead in text
    row, *_ = csv.DictReader((project.out / "eval_rows.results.csv").read_text("utf-8-sig").splitlines())
    assert (row["bot-long Output"], row["bot-terse Output"]) == ("no", "say w0")

    server.calls.clear()
    replayed = project.run("--llm-cache=replay", "--llm-min-pass-rate=0.5")
    assert (by_column(replayed), server.calls) == (by_column(first), [])
    assert (replayed.ret, "(not all cases ran)" in replayed.text) == (1, False)

    assert project.run("--llm-confirm", "--llm-baseline=base.json").ret == 0
    project.write("llmeval.yaml", TWO.replace("temperature: 0", "temperature: 1"))
    assert project.run("--llm-confirm", "--llm-baseline=base.json", "--llm-cache=reuse").ret == 1


def test_a_prompt_variant_fills_in_a_file_of_cases_and_keeps_its_ids(project, server):
    project.write("tickets.jsonl", json.dumps({"body": "My bell broke", "keywords": "bell"}))
    suite = "cases: {file: tickets.jsonl}\nvariants: {a: {prompt: '%s {{body}}'}, b: {prompt: '{{body}}!'}}"
    project.write("eval_t.yaml", suite % "Help:")
    before = by_column(project.run())
    assert sorted(server.prompts) == ["Help: My bell broke", "My bell broke!"]
    project.write("eval_t.yaml", suite % "Please:")
    assert by_column(project.run()) == before


def test_skip_xfail_and_mode_name_a_pair_a_model_or_a_variant(project, server):
    project.write(
        "eval_a.yaml",
        TWO
        + """
targets: {a: {type: direct, model: a, modes: {deep: {model: deep}}}, b: {type: direct, model: b}}
models: [a, b]
expect: {keywords: Hi}
cases:
  - {id: pair, prompt: Hi, skip: {a-terse: why}, mode: {a-long: deep}}
  - {id: model, prompt: Hi, skip: {a: why}}
  - {id: variant, prompt: Ho, xfail: {long: why}, skip: {terse: why}}
""",
    )
    result = project.run(model=None)
    skipped = {key for key, outcome in by_column(result).items() if outcome == "SKIPPED"}
    assert skipped == {
        ("pair", "a-terse"),
        *[("model", "a-long"), ("model", "a-terse")],
        *[("variant", "a-terse"), ("variant", "b-terse")],
    }
    assert (result.ret, [call.model for call in server.calls].count("deep")) == (0, 1)


def test_a_variant_with_no_effect_is_never_silent(project, server):
    project.write("app.py", "def answer(prompt, system):\n    return prompt")
    project.write("llmeval.yaml", "variants: {a: {system: S}, b: {system: S}, cold: {params: {temperature: 0}}}")
    project.csv(
        "eval_s.csv",
        ["ID", "Prompt", "System", "Old", "Keywords"],
        ["own", "Hi", "Mine", "Hi", "Hi"],
        ["r", "Hi", "", "Hi", "Hi"],
    )
    project.write("test_it.py", "def test_it(llm):\n    pass")
    result = project.run("--llm-model=column:Old", model="app=python:app:answer")
    assert {column: outcome for (case, column), outcome in by_column(result).items() if case == "r"} == {
        "column:Old": "PASS",
        "app-a": "PASS",
        "app-b": "PASS",
        "app-cold": "ERROR",
    }
    for words in (
        "`params` would have no effect on this target",
        "of the variant `a` has no effect on 1 case",
        "`b` sends exactly the same as `a`",
        "no effect on column:Old",
        "no effect on Python tests",
    ):
        assert words in result.text


def test_a_node_id_selects_one_variant_of_a_target_that_a_fixture_gives(project, server):
    project.write("llmeval.yaml", TWO)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef llm_target():\n    return 'bot=direct:bot'")
    project.numbered(2)
    result = project.run("eval_rows.csv::r1[terse]", model=None)
    assert by_column(result) == {("r1", "bot-terse"): "PASS"}


def test_under_xdist_each_variant_has_its_own_conversation(project, server):
    project.write("llmeval.yaml", TWO)
    project.csv("eval_chat.csv", ["Conversation", "Prompt", "Keywords"], ["c", "one", "one"], ["c", "two", "two"])
    result = project.run("-n2")
    result.assert_outcomes(passed=4)
    sent = sorted((call.messages[0]["content"], len(call.messages)) for call in server.calls)
    assert sent == [("Be long.", 2), ("Be long.", 4), ("Be terse.", 2), ("Be terse.", 4)]


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ("P" * 182 + "F" * 18, "F" * 15 + "P" * 170 + "F" * 15, "too large to be chance.*: 6 .95% interval 2 to 10"),
        (
            "P" * 20,
            "F" * 5 + "P" * 15,
            "a passed more cases than b. The difference could be chance.*25 .95% interval 0 to 45",
        ),
        ("PF", "FP", "a and b are level"),
        ("FFFP", "EEEP", "same 1 case .3 more left out.*: a 100%, b 100%."),
    ],
    ids=["clear", "few", "level", "errors"],
)
def test_the_ranking_pairs_the_cases(tmp_path, a, b, words):
    outcomes = {outcome[0]: outcome for outcome in Outcome}
    records = [
        Record(nodeid=f"{model}{number}", case_id=str(number), model=model, outcome=outcomes[letter])
        for model, letters in (("a", a), ("b", b))
        for number, letter in enumerate(letters)
    ]
    run = RunResults(records, tmp_path)
    assert re.search(words, " ".join([*ranking_in_words(run), *statistics_in_words(run)]))


def test_a_variant_cannot_choose_another_server_or_key(project, server):
    variants = {name: {"params": {name: server.url}} for name in ("api_base", "base_url", "api_key")}
    project.write("eval_a.yaml", f"variants: {variants}\ncases: [{{prompt: Hi}}]")
    result = project.run()
    result.assert_outcomes(errors=1)
    assert "cannot set `api_base`" in result.text
    assert server.calls == []
