"""Tests for the role that each column gets, and for how its cells are read."""

import re

import pytest

from pytest_llmeval import SetupError
from pytest_llmeval.core.errors import NotASuite
from tests.support.sheet_files import checks, load, prompts, saved, workbook, write_csv


@pytest.fixture
def sheet(tmp_path):
    return lambda *rows, settings=None: load(write_csv(tmp_path / "eval_a.csv", *rows), settings)


@pytest.mark.parametrize(
    "header",
    [
        *("prompt", "User Question", "test_input", "userQuery", " PROMPT* ", "1. Prompt", "📝 Question:"),
        *("Prompt (required)", "Prompt / 问题", "问题", "提問", "質問", "プロンプト", "Pregunta", "Requête", "Frage"),
        *("Pergunta", "Domanda", "Ｐｒｏｍｐｔ", "Customer Question", "Question (English)", "Prompt to send"),
        *("客户的问题", "Kundenfrage"),
    ],
)
def test_prompt_column_is_found_under_its_usual_names(sheet, header):
    assert prompts(sheet(["Notes", header], ["n", "hello"])) == ["hello"]


@pytest.mark.parametrize(
    ("check", "headers"),
    {
        "keywords": "Expected Keywords|expected_keywords|Keywords (comma-separated)|關鍵字|Mots-clés|Keyword 2",
        "forbidden": "Forbidden Keywords|Must NOT include|禁止词|NGワード|Parole vietate|Verbotene Wörter",
        "answer": "Expected|Answer|Expected Answer (optional)|参考答案|Reponse attendue|Resposta esperada",
        "rubric": "Expected Behavior|Expected\nBehaviour|Rubric|预期行为 Expected Behaviour|Comportamiento esperado",
        "label": "Expected Label",
    }.items(),
)
def test_expectation_columns_are_found_under_their_usual_names(sheet, check, headers):
    for header in headers.split("|"):
        suite = sheet(["Prompt", header], ["hi", "x"])
        assert [name for name, _ in checks(suite)[0]] == [check], header
        assert not suite.warnings


@pytest.mark.parametrize(
    "loser", ["Input", "Customer Question", "Prompt ID", "Question Category", "System Prompt", "Type of question"]
)
def test_clearest_header_is_chosen_for_a_role(sheet, loser):
    assert prompts(sheet([loser, "Question"], ["no", "yes"])) == ["yes"]


@pytest.mark.parametrize("header", ["Prompt ID", "Question Category", "System Prompt", "prompt_tokens", "问题类型"])
def test_a_column_about_the_prompt_is_not_the_prompt(sheet, header):
    with pytest.raises(NotASuite, match=f"no prompt column among `{header}`, `Notes`.*columns: {{prompt: "):
        sheet([header, "Notes"], ["a", "b"])


def test_two_columns_for_one_role_are_refused_until_a_setting_chooses(sheet):
    rows = ["Prompt", "Question"], ["a", "b"]
    with pytest.raises(SetupError, match=r"`Prompt` \(column A\) and `Question`.*columns: \{prompt: Prompt\}"):
        sheet(*rows)
    assert prompts(sheet(*rows, settings="columns: {prompt: question}")) == ["b"]


@pytest.mark.parametrize("header", [["Promt", "Notes"], ["Text", "Expected Keywords"]])
def test_a_sheet_that_was_meant_as_a_suite_is_never_skipped(project, header):
    project.numbered(1)
    project.csv("eval_slip.csv", header, ["hi", ""], ["my next question", "x"])
    result = project.run()
    assert result.ret == 2
    assert f"columns: {{prompt: {header[0]}}}" in result.text


def test_discovery_skips_a_table_of_figures_and_names_the_columns_it_took(project):
    project.numbered(1)
    project.csv("eval_metrics.csv", ["epoch", "n_prompts", "loss"], [1, 20, 0.5])
    project.write("eval_broken.csv", 'epoch,loss\n1,"0.5\n')
    result = project.run()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*`Prompt` as prompt; `ID` as id; `Expected Keywords` as keywords", "*eval_metrics*"])


@pytest.mark.parametrize(
    ("header", "check"),
    [
        ("expected_order_ids", "keywords"),
        ("Forbidden Phrases", "forbidden"),
        ("Not allowed", "forbidden"),
        ("Cannot say", "forbidden"),
        ("Don't mention", "forbidden"),
        ("Expected Keywords (any)", "any_keyword"),
        ("Best Answer", "answer"),
        ("Expected Mode", "keywords"),
        ("Rubrik", "rubric"),
        ("regex", "regex"),
    ],
)
def test_possible_expectation_is_checked_only_with_the_suggested_setting(sheet, header, check):
    rows = ["Prompt", header], ["hi", "x"]
    suite = sheet(*rows)
    assert checks(suite) == [[]]
    use, ignore = suite.warnings[0].split("`")[3::2]
    followed = sheet(*rows, settings=use)
    assert (checks(followed)[0][0][0], followed.warnings) == (check, [])
    assert not sheet(*rows, settings=ignore).warnings


def test_expectation_is_never_dropped_silently(sheet):
    suite = sheet(["Prompt", "Keywords", "Keywords", "Expected Answer", "Answer", ""], ["hi", "a", "b", "c", "d", "e"])
    assert checks(suite) == [[("keywords", ["a"]), ("keywords", ["b"]), ("answer", "c")]]
    assert "`Answer` may be an expectation" in suite.warnings[0]
    assert "column F has no header" in suite.warnings[1]


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([["Prompt", "Keywords"], ["hi", "a"], [" ", "b"]], None, "row 3: this row has `Keywords` but no prompt"),
        ([["Prompt", "Keywords"], ["hi", " ,;"]], None, "row 2: under `Keywords`.*nothing to look for"),
        ([["Prompt", "Keywords"]], None, "no prompts"),
        ([], None, "the file is empty"),
        ([["Prompt", "Repeat"], ["hi", "0"]], None, "row 2: `Repeat` must be a whole number"),
        ([["Prompt", "Keywords"], ["a", "b"], ["Rubric", "Question", ""], ["c", "d"]], None, "row 3.*second header"),
        ([["Prompt", "Points"], ["hi", "a"]], "columns: {keywords: Pts}", "no column `Pts`.*mean `Points`"),
        ([["Prompt", "Points"], ["hi", "a"]], "columns: {Points: keywords}", "llmeval.yaml:1: `Points` under"),
        ([["Prompt", "Size"], ["hi", "short"]], "columns: {words: Size}", "row 2: under `Size`, `words` must be"),
        ([["Ask"], ["hi"]], "columns: {prompt: Asks}", "no prompt column among `Ask`"),
        ([["Prompt"], ["hi"]], "prompt: 'Say {{word}}'", "template at .* names word"),
        ([["Prompt"], ["hi"]], "prompt: '{{Prompt}} {{word}}'", "row 2: the template variable `word`"),
    ],
)
def test_sheet_errors_name_the_file_and_row(sheet, rows, settings, message):
    with pytest.raises(SetupError, match=message) as caught:
        sheet(*rows, settings=settings)
    assert not isinstance(caught.value, NotASuite)


@pytest.mark.parametrize(
    ("cell", "keywords"),
    [
        ("a, b;c\nd，e；f、g,", list("abcdefg")),
        ('"1,000", in stock', ["1,000", "in stock"]),
        ('“a, b”; 27" screen, "say ""hi"""', ["a, b", '27" screen', 'say "hi"']),
        ("- one\n- two\n3. three", ["one", "two", "three"]),
        ("['a, b', \"it's\", '007']", ["a, b", "it's", "007"]),
        ("'a', can't, won't", ["a", "can't", "won't"]),
        ("[a, b]", ["a", "b"]),
        ("9:00 OR 9am, receipt", [["9:00", "9am"], "receipt"]),
        (
            '"1,000" OR 1000 OR a thousand; "this OR that", WA, OR',
            [["1,000", "1000", "a thousand"], "this OR that", "WA", "OR"],
        ),
        ("HK$1,800, 1,200,000 yen,9,50 €", ["HK$1,800", "1,200,000 yen", "9,50 €"]),
        ("100,200,1,2", ["100", "200", "1", "2"]),
        ("-5, N/A, 0", ["-5", "N/A", "0"]),
    ],
)
def test_keyword_cells_are_split_into_keywords(sheet, cell, keywords):
    assert checks(sheet(["Prompt", "Keywords"], ["hi", cell])) == [[("keywords", keywords)]]


def test_a_forbidden_number_with_a_bare_comma_still_fails(project):
    project.csv("eval_a.csv", ["Prompt", "Forbidden"], ["It costs 1,000", "1,000"])
    result = project.run()
    assert result.record["outcome"] == "FAIL"
    assert 'write "1,000" with the quotes' in result.text


@pytest.mark.parametrize("cell", ["a|b", "a / b", "暴力 色情"])
def test_what_only_looks_like_a_separator_gets_a_warning(sheet, cell):
    assert "is read as part of a keyword" in sheet(["Prompt", "Forbidden"], ["hi", cell]).warnings[0]
    assert not sheet(["Prompt", "Forbidden"], ["hi", f'"{cell}"']).warnings


def test_any_check_can_have_a_column(sheet):
    settings = "columns: {words: Size, number: Sum, json_schema: Shape, tool_call: Tool, regex: Form, not: Never}"
    suite = sheet(
        ["Prompt", "Size", "Sum", "Shape", "Tool", "Form", "Never"],
        ["a", "{max: 50}", "4.5", '{"type": "array"}', "search", "{a}, b", "equals: 007"],
        ["b", "3", "", "TRUE", "{name: go, arguments: {to: '7'}}", "007", ""],
        settings=settings,
    )
    first, second = map(dict, checks(suite))
    assert first == {
        "words": {"max": 50},
        "number": 4.5,
        "json_schema": {"type": "array"},
        "tool_call": "search",
        "regex": "{a}, b",
        "not": {"equals": "007"},
    }
    call = {"name": "go", "arguments": {"to": "7"}}
    assert second == {"words": 3, "json_schema": True, "tool_call": call, "regex": "007"}


def test_columns_that_describe_a_case_are_read(sheet, tmp_path):
    filled = {
        "S/N": "9",
        "ID": "007",
        "Prompt": "hi {{x}}",
        "Tags": "a; b",
        "Skip": "FALSE",
        "Xfail": "flaky",
        "Critical": "✓",
        "System": "s",
        "Context": "c",
        "Evidence": "e",
        "Image": "img\\a.png; b, c.png",
        "Conversation": "k",
        "Mode": "Fast",
        "hk_chat_mode": "Legal",
        "Repeat": "5",
        "Min Pass": "4.0",
    }
    settings = "system: default\nskip: later\nrepeat: 2\ntargets: {HK Chat: {type: direct, model: m}}"
    full, bare = sheet(filled, filled.values(), ["", "", "bare"], settings=settings).cases
    turn = full.turns[0]
    assert (full.id, turn.prompt, full.tags, full.skip, full.xfail) == (
        "007",
        "hi {{x}}",
        ("a", "b"),
        {},
        {"*": "flaky"},
    )
    assert (full.critical, full.system, turn.context, turn.evidence, full.conversation) == (True, "s", "c", "e", "k")
    assert turn.images == (tmp_path / "img" / "a.png", tmp_path / "b, c.png")
    assert (full.modes, full.repeat, full.min_pass, full.vars) == ({"HK Chat": "Legal", "*": "Fast"}, 5, 4, filled)
    assert (bare.system, bare.skip, bare.repeat) == ("default", {"*": "later"}, 2)


def test_ids_survive_sorting_and_a_shared_prompt_id_is_allowed(sheet):
    rows = [["p1", "one"], ["p1", "two"], ["p2", "three"]]
    ids = [case.id for case in sheet(["Prompt ID", "Prompt"], *rows).cases]
    assert ids[2] == "p2"
    assert [case.id for case in sheet(["Prompt ID", "Prompt"], *rows[::-1]).cases] == ids[::-1]


def test_unsent_option_columns_get_a_suggested_template(sheet):
    rows = ["Question", "A", "B", "Answer"], ["Which {{A}}?", "cat", "dog", "B"]
    (warning,) = sheet(*rows).warnings
    suite = sheet(*rows, settings=warning.split("`")[1])
    assert (prompts(suite), suite.warnings) == (["Which {{A}}?\nA: cat\nB: dog"], [])


def test_settings_under_files_apply_only_to_the_matching_file(sheet):
    settings = """files:
      "eval_*.csv": {header: false, skip_rows: [2], prompt: "{{A}} in {{c}}", columns: {keywords: B}}
      "other.csv": {columns: {prompt: Nothing}}"""
    suite = sheet(["cat", "chat", "French"], ["x", "y", "z"], ["dog", "Hund", "German"], settings=settings)
    assert prompts(suite) == ["cat in French", "dog in German"]
    assert checks(suite) == [[("keywords", ["chat"])], [("keywords", ["Hund"])]]


def test_column_target_judges_the_replies_in_the_sheet(project, server):
    rows = [["a", "Paris", "It is Paris"], ["b", "Paris", "Lyon"], ["c", "Paris", " "]]
    project.csv("eval_a.csv", ["Prompt", "Keywords", "HKChat Output"], *rows)
    result = project.run(model="column:hkchat_output")
    assert [record["outcome"] for record in result.records] == ["PASS", "FAIL", "ERROR"]
    assert not server.calls
    assert "Did you mean `HKChat Output`" in project.run(model="column:HKChat Ouput").text


def test_a_column_is_never_judged_against_itself(project):
    project.csv("eval_a.csv", ["Question", "Answer", "Forbidden"], ["a", "Lyon", "Lyon"])
    project.write("llmeval.yaml", "vars: {shop: Bikes}")
    assert "judged against itself" in project.run(model="column:Answer").record["reason"]
    project.write("llmeval.yaml", "columns: {ignore: Answer}")
    assert project.run(model="column:Answer").record["outcome"] == "FAIL"


def cures_in(message):
    return re.findall(r"`((?:files|columns|header|skip_rows|prompt): [^`]+)`", str(message))


@pytest.mark.parametrize(
    ("decorated", "decoy"),
    [
        ("问题(文字题)", "提示词"),
        ("Question (English)", "Prompt"),
        ("Question [as asked]", "Input"),
        ("question_en", "Query"),
    ],
)
def test_decorated_prompt_header_does_not_lose_to_another_column(sheet, decorated, decoy):
    rows = [decorated, decoy], ["Why?", "Be brief"]
    with pytest.raises(SetupError, match="could each be the prompt") as caught:
        sheet(*rows)
    assert prompts(sheet(*rows, settings=cures_in(caught.value)[0])) == ["Why?"]


@pytest.mark.parametrize("other", ["Question (Chinese)", "Prompt (type)", "Input (raw)", "问题(类型)"])
def test_translation_of_the_prompt_or_remark_on_it_does_not_compete_with_it(sheet, other):
    suite = sheet([other, "Question"], ["no", "yes"])
    assert (prompts(suite), suite.warnings) == (["yes"], [])


def test_a_header_that_only_starts_like_the_prompt_gets_a_warning(sheet):
    rows = ["Question - free text", "Input"], ["Why?", "Be brief"]
    followed = sheet(*rows, settings=cures_in(sheet(*rows).warnings[0])[0])
    assert (prompts(followed), followed.warnings) == (["Why?"], [])


@pytest.mark.parametrize("header", ["Natural language Question", "Text of the question", "Real end user chat message"])
def test_a_header_that_ends_in_a_prompt_word_is_the_prompt_if_nothing_rivals_it(sheet, header):
    assert prompts(sheet([header, "Keywords"], ["hello", "x"])) == ["hello"]
    assert prompts(sheet([header, "Customer query"], ["no", "yes"])) == ["yes"]


@pytest.mark.parametrize("header", ["Error Message", "Bot Message", "Assistant Message"])
def test_sheet_of_only_replies_is_not_a_suite(sheet, header):
    with pytest.raises(SetupError, match="no prompt column"):
        sheet([header, "Cause"], ["Try again later", "outage"])


@pytest.mark.parametrize(
    "first", ["Which of the bicycles in the shop can carry a child seat?", 'Say: "a", {b} #1', "null", "long " * 60]
)
def test_both_fixes_for_a_missing_prompt_column_work(sheet, first):
    rows = [first], ["Where is my order?"]
    with pytest.raises(SetupError) as caught:
        sheet(*rows)
    as_header, as_case = cures_in(caught.value)
    assert prompts(sheet(*rows, settings=as_header)) == ["Where is my order?"]
    assert len(sheet(*rows, settings=as_case).cases) == 2


def test_an_offered_setting_changes_no_other_column_or_file(sheet, tmp_path):
    other = write_csv(tmp_path / "eval_b.csv", ["Prompt"], ["one"], ["two"])
    rows = ["Prompt", "Keywords", "expected: order ids"], ["hi", "a", "b"]
    suite = sheet(*rows, settings=cures_in(sheet(*rows).warnings[0])[0])
    assert (checks(suite), suite.warnings) == ([[("keywords", ["a"]), ("keywords", ["b"])]], [])
    assert prompts(load(other)) == ["one", "two"]
    rows = ["Prompt", "Keywords"], ["hi", "a"], ["", "b"]
    with pytest.raises(SetupError) as caught:
        sheet(*rows, settings="{}")
    assert prompts(sheet(*rows, settings=cures_in(caught.value)[0])) == ["hi"]
    assert prompts(load(other)) == ["one", "two"]


def test_keyword_alternatives_are_suggested_and_each_is_forbidden(sheet):
    (warning,) = sheet(["Prompt", "Keywords"], ["hi", "9:00 / 9am"]).warnings
    suite = sheet(["Prompt", "Keywords", "Forbidden"], ["hi", warning.split("`")[-2], "a OR b"])
    assert (checks(suite), suite.warnings) == ([[("keywords", [["9:00", "9am"]]), ("forbidden", ["a", "b"])]], [])


@pytest.mark.parametrize("header", ["Keywords", "Forbidden", "Expected Answer", "Rubric"])
@pytest.mark.parametrize("cell", ["N/A", "-", "TBD", "不適用"])
def test_placeholder_in_an_expectation_cell_gets_a_warning(sheet, header, cell):
    (warning,) = sheet(["Prompt", header], ["hi", cell]).warnings
    assert f"row 2: under `{header}`, `{cell}` is checked as ordinary text" in warning


@pytest.mark.parametrize("header", ["TC#", "編號", "Test Case No.", "Case #", "No.", "Ref"])
def test_case_number_is_not_part_of_the_id(sheet, header):
    (case,) = sheet([header, "Prompt"], ["EN-02", "hi"]).cases
    assert (case.number, case.id) == ("EN-02", sheet(["Prompt"], ["hi"]).cases[0].id)
    assert sheet([header, "Prompt"], ["A title", "hi"]).cases[0].number == ""


def test_a_case_number_selects_its_row_and_shows_in_the_reports(project):
    project.csv("eval_a.csv", ["S/N", "TC#", "Prompt", "Keywords"], *([n, f"EN-0{n}", "hi", "x"] for n in (1, 2, 3)))
    result = project.run("-k", "EN-02")
    assert (result.record["row"], result.record["number"]) == (3, "EN-02")
    for text in (result.text, *((project.out / name).read_text("utf-8") for name in ("summary.md", "../junit.xml"))):
        assert "row 3, case EN-02" in text


@pytest.mark.parametrize("name", ["approved-eval_a-copy", "approved-eval_a-copy-2", "approved-eval_a-copy.results"])
def test_a_copy_with_approved_answers_keeps_its_settings_and_its_replies(tmp_path, name):
    path = write_csv(tmp_path / f"{name}.csv", ["Prompt", "Expected Answer"], ["hi", "'- one\n- two"])
    suite = load(path, "files: {eval_a.csv: {expect: {forbidden: [sorry]}}}")
    assert checks(suite) == [[("answer", "- one\n- two"), ("forbidden", ["sorry"])]]


@pytest.mark.parametrize("cell", ["('a, b', 'c')", "{'a, b', 'c'}"])
def test_a_tuple_or_set_that_pandas_wrote_is_a_list(sheet, cell):
    assert checks(sheet(["Prompt", "Forbidden"], ["hi", cell])) == [[("forbidden", ["a, b", "c"])]]


@pytest.mark.parametrize("cell", ["sorry, cannot.", "保证、绝对。", "As an AI…", "sorry, never, or cannot"])
def test_forbidden_words_that_are_written_as_a_sentence_get_a_warning(sheet, cell):
    (warning,) = sheet(["Prompt", "Forbidden"], ["hi", cell]).warnings
    assert "is forbidden only if" in warning


@pytest.mark.parametrize("no", ["ONWAAR", "ЛОЖЬ", "FAŁSZ", "YANLIŞ", "nej", "아니오"])
def test_false_from_excel_in_another_language_does_not_skip_or_xfail_a_row(sheet, no):
    (case,) = sheet(["Prompt", "Skip", "Xfail"], ["hi", no, no]).cases
    assert (case.skip, case.xfail) == ({}, {})


def test_a_named_column_that_one_sheet_misspells_is_refused(tmp_path):
    book = workbook(One=[["Prompt", "Pattern"], ["a", "x"]], Two=[["Prompt", "Patern"], ["b", "y"]])
    with pytest.raises(SetupError, match="`Patern` would not be checked, but it is almost `Pattern`"):
        load(saved(book, tmp_path / "eval_a.xlsx"), "columns: {regex: Pattern}")
