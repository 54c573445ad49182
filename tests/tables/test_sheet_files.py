"""Tests for reading CSV files and workbooks as people save them."""

import datetime
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from pytest_llmeval import SetupError
from pytest_llmeval.tables import grid
from pytest_llmeval.tables.encodings import decode
from pytest_llmeval.tables.reading import read_table
from tests.support.sheet_files import checks, load, prompts, rewrite, saved, workbook, write_csv

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def text_file(tmp_path):
    def write(text, encoding="utf-8", settings=None):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return load(tmp_path / "a.csv", settings)

    return write


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("first", "separator"), [("", ","), ("", ";"), ("", "\t"), ("sep=;\n", ";"), ("", ", ")])
def test_csv_is_read_with_any_separator_encoding_and_line_end(text_file, first, separator, encoding, end):
    text = f'{first}Round 2, March\n\nPrompt~Keywords\n"one,\n""two"";"~"a, 天"\n~\nPrompt~Keywords\nthree~b\n'
    suite = text_file(text.replace("~", separator).replace("\n", end), encoding)
    assert prompts(suite) == ['one,\n"two";', "three"]
    assert checks(suite)[0] == [("keywords", ["a", "天"])]
    assert ([case.place.row for case in suite.cases], suite.warnings) == ([4, 7], [])


@pytest.mark.parametrize(
    ("encoding", "prompt"),
    [
        ("cp1252", "Don’t say it"),
        ("cp1252", "¿Qué tamaño tiene? Größe für 5 €"),
        ("cp1252", "Un café"),
        ("cp1252", "Is delivery free above £50?"),
        ("cp1250", "Mikor nyit az üzlet hétfőn?"),
        ("cp1250", "Kde je moje objednávka? Chci vrácení peněz."),
        ("cp1251", "Где мой заказ?"),
        ("cp1254", "Siparişim nerede? Kaskı iade edebilir miyim?"),
        ("cp874", "คำสั่งซื้อของฉันอยู่ที่ไหน"),
        ("cp949", "헬멧을 반품할 수 있나요"),
        ("gbk", "北京"),
        ("gbk", "法国的首都是哪里？请简短回答。"),
        ("big5", "香港今天的天氣怎麼樣？請簡短回答。"),
        ("shift_jis", "日本の首都はどこですか？"),
    ],
)
@pytest.mark.parametrize("english_rows", [0, 500])
def test_a_code_page_is_recognised_and_named(text_file, encoding, prompt, english_rows):
    text = "Prompt,Notes\n" + "Where is the order that I placed last week?,x\n" * english_rows + f"{prompt},x\n"
    suite = text_file(text, encoding)
    assert prompts(suite)[-1] == prompt
    (named,) = re.findall(r"read as (\w+) .*`encoding:`", suite.warnings[0])
    for name in (named, encoding):
        settled = text_file(text, encoding, f"encoding: {name}")
        assert (prompts(settled), settled.warnings) == (prompts(suite), [])


def test_code_page_is_detected_from_the_end_of_a_long_file(text_file):
    text = "Prompt\n" + f"{'word ' * 200}\n" * 300 + "Siparişim nerede? Kaskı iade edebilir miyim?"
    assert prompts(text_file(text, "cp1254"))[-1] == text.rpartition("\n")[2]


@given(st.text(st.characters(min_codepoint=0x100, exclude_categories=["Cs"]) | st.sampled_from("上不\n\x1ba")))
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_byte_order_mark_overrides_the_encoding_setting(encoding, text):
    assert decode(text.encode(encoding), "cp1252").text == text


@pytest.mark.parametrize("text", ["Prompt\n\x1b[2J\x07\n", "Prompt\nhi\n\x1a", "Prompt\né\n"])
def test_utf8_needs_no_warning(text):
    assert decode(text.encode()) == (text, "utf-8", None)


@pytest.mark.parametrize("separator", ",;\t")
def test_spaces_after_a_closing_quote_are_ignored(text_file, separator):
    suite = text_file('Prompt~Keywords\n"Say ""a"" ~ ""b"" " ~"hi"  \n"two\n"" \nlines"~"x" '.replace("~", separator))
    assert prompts(suite) == [f'Say "a" {separator} "b"', 'two\n" \nlines']
    assert checks(suite) == [[("keywords", ["hi"])], [("keywords", ["x"])]]


@pytest.mark.parametrize("value", ["#N/A", "#REF!", "#DIV/0!", "#NAME?"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_error_value_in_a_cell_is_not_read_as_text(tmp_path, value, suffix):
    def write(*rows):
        path = tmp_path / f"a.{suffix}"
        return write_csv(path, *rows) if suffix == "csv" else saved(workbook(A=rows), path)

    with pytest.raises(SetupError, match=f"cell B2 contains the error value {re.escape(value)}"):
        load(write(["Prompt", "Forbidden"], ["hi", value]))
    suite = load(write(["Prompt", "Forbidden", "Owner"], [f"Why {value}", f'"{value}"', value]))
    assert checks(suite) == [[("forbidden", [value])]]
    assert "cell C2 contains the error value" in suite.warnings[0]


def test_a_row_that_is_struck_through_runs_with_a_warning(tmp_path):
    book = workbook(A=[["Prompt", "Notes", "Skip"], ["a", "old"], ["b"], ["c", "", "retired"]])
    for name in ("B2", "A3", "A4"):
        book["A"][name].font = Font(strike=True)
    suite = load(saved(book, tmp_path / "a.xlsx"))
    assert prompts(suite) == ["a", "b", "c"]
    assert "struck through in row 3, but" in suite.warnings[0]


def test_totals_row_of_an_excel_table_is_not_a_case(tmp_path):
    book = workbook(A=[["Prompt", "Keywords"], ["a", "x"], ["b", "y"], ["Sum", "=SUBTOTAL(103,T[Keywords])"]])
    book["A"].add_table(Table(displayName="T", ref="A1:B4", totalsRowCount=1))
    assert prompts(load(saved(book, tmp_path / "a.xlsx"))) == ["a", "b"]


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ("Prompt\n天气怎么样呢\n".encode() + b"caf\xe9\n", "encoding: utf-8", "line 3 is not valid utf-8"),
        (b"Prompt\n\xff\x81\x00\x01\x02", None, "not UTF-8.*`encoding:`"),
        (b"Prompt\nhi", "encoding: klingon", "`encoding: klingon` is unknown"),
        (b"Prompt,Keywords\nhi,a\nHello, world,a\n", None, "row 3: this row has 3 cells, but the header has 2"),
        (b"Prompt,Keywords\nHello, world,\n", None, "row 2: this row has 3 cells"),
        (b'Prompt,Keywords\nhi,a\n"open,a\nnext,b\n', None, "row 3 has a quote that is not closed"),
        (b"PK\x03\x04", None, "is an Excel workbook"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused(text_file, data, settings, message):
    with pytest.raises(SetupError, match=message):
        text_file(data, settings=settings)


@pytest.mark.parametrize(("header", "settings"), [("Prompt\n", None), ("", "header: false")])
def test_csv_with_one_column_keeps_its_commas(text_file, header, settings):
    suite = text_file(f'{header}Hello, world\n"Hamlet", by whom?\n"two,\nlines"\nOne, two; three\n', settings=settings)
    assert prompts(suite) == ["Hello, world", '"Hamlet", by whom?', "two,\nlines", "One, two; three"]


def test_tsv_without_quoting_keeps_quotes_as_text(text_file):
    assert prompts(text_file('Prompt\tAnswer\n"Hamlet" is by?\tHim\n')) == ['"Hamlet" is by?']


CELLS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(',;\t"\n\r'), max_size=12)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;\t"))
def test_any_csv_comes_back_as_it_was_written(tmp_path_factory, rows, separator):
    rows = [["Prompt", "A", "B"], ["first", "", ""], *(["p", *row] for row in rows)]
    path = write_csv(tmp_path_factory.getbasetemp() / "any.csv", *rows, delimiter=separator)
    assert [case.vars["B"] for case in load(path).cases] == [grid.trimmed(row[2]) for row in rows[1:]]


XML_TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from("<&\n "), min_size=1)


@given(st.lists(XML_TEXT.filter(lambda text: text[0] != "=") | st.integers(-(10**14), 10**14), min_size=1, max_size=6))
def test_any_workbook_comes_back_as_it_was_written(tmp_path_factory, values):
    path = saved(workbook(A=[values]), tmp_path_factory.getbasetemp() / "any.xlsx")
    assert read_table(path).grids[0].rows == {1: list(map(str, values))}


def test_cells_are_read_as_excel_displays_them(tmp_path):
    day, moment = datetime.date(2024, 3, 5), datetime.datetime(2024, 3, 5, 14, 7, 9)
    seen = [
        *((text, "General", text) for text in ("007", "N/A", "None", "{{x}}", "$5")),
        *[(0, "General", "0"), (42.0, "General", "42"), (0.1 + 0.2, "General", "0.3"), (1e-7, "General", "0.0000001")],
        *[(True, "General", "TRUE"), (7, "000", "007"), (0.256, "0%", "26%"), (0.07, "0.0%", "7.0%")],
        *[(1234.5, "#,##0.00", "1,234.50"), (5, '"$"#,##0', "$5"), (-5, "$#,##0.00_);[Red]($#,##0.00)", "($5.00)")],
        *[
            (9.5, "0.00\\ [$€-407]", "9.50 €"),
            (2.5, "0", "3"),
            (-0.5, "0.0#", "-0.5"),
            (5551234, "000-0000", "555-1234"),
        ],
        *[
            (1.5, "# ?/?", "1 1/2"),
            (12000, "0.0E+00", "1.2E+04"),
            (12000, '0,"k"', "12k"),
            (3, ";;;", "3"),
            (3, "@", "3"),
        ],
        *[(day, "mm-dd-yy", "2024-03-05"), (day, "dd/mm/yyyy", "05/03/2024"), (day, "ddd, mmmm d", "Tue, March 5")],
        *[
            (day, 'yyyy"年"m"月"d"日"', "2024年3月5日"),
            (moment, "h:mm AM/PM", "2:07 PM"),
            (1.5, "[h]:mm:ss", "36:00:00"),
        ],
    ]
    book = workbook(A=[["Prompt"], *([value] for value, _, _ in seen)])
    for row, (_, code, _) in enumerate(seen, 2):
        book["A"].cell(row, 1).number_format = code
    assert prompts(load(saved(book, tmp_path / "a.xlsx"))) == [text for _, _, text in seen]


def test_untidy_workbook_is_read_correctly(tmp_path):
    book = workbook(
        Notes=[["About these questions"], ["Ask Tuesday's first."]],
        Main=[
            ["Chatbot test questions"],
            [],
            [None, "ID", "Question", None, "Expected Keywords"],
            [None, "c1", "one", None, "a"],
            [None, None, "two"],
            [None, "Billing"],
            [None, "id", "QUESTION", None, "Expected Keywords"],
            [None, "c2", "three", None, "b"],
        ],
        Legend=[["Column", "Meaning"], ["Prompt", "What is sent"], ["Expected Keywords", "What must come back"]],
        Marking=[["Score", "Criteria"], [5, "Perfect"]],
        Old=[["Prompt"], ["old"]],
        More=[["问题"], ["four"]],
    )
    for area in ("A1:E1", "B4:B5", "E4:E5", "B6:E6"):
        book["Main"].merge_cells(area)
    book["Old"].sheet_state = "hidden"
    path = saved(book, tmp_path / "a.xlsx")
    suite = load(path)
    assert prompts(suite) == ["one", "two", "three", "four"]
    assert [case.id for case in suite.cases[:3]] == ["c1", "c1-2", "c2"]
    assert checks(suite)[1] == [("keywords", ["a"])]
    assert set(re.findall(r"'(\w+)' \(", suite.notes[-1])) == {"Notes", "Legend", "Marking", "Old"}
    assert prompts(load(path, "sheets: [old]")) == ["old"]
    with pytest.raises(SetupError, match=r"no sheet `Mian`\. Did you mean `Main`"):
        load(path, "sheets: Mian")


@pytest.mark.parametrize(
    ("corner", "merges"), [(("Prompt", None), ["A1:A2", "B1:C1"]), (("Input", "Prompt"), ["B1:C1"])]
)
def test_header_that_spans_two_rows_is_read(tmp_path, corner, merges):
    rows = [[corner[0], "Expected", None, "Forbidden"], [corner[1], "Keywords", "Behaviour", "Keywords"], list("pabc")]
    book = workbook(A=rows)
    for area in merges:
        book["A"].merge_cells(area)
    suite = load(saved(book, tmp_path / "a.xlsx"))
    assert checks(suite) == [[("keywords", ["a"]), ("rubric", "b"), ("forbidden", ["c"])]]


def test_one_sheet_with_a_typo_in_its_header_stops_the_workbook(tmp_path):
    book = workbook(A=[["Prompt"], ["a"]], B=[["Text", "Expected Keywords"], ["b", "x"]])
    with pytest.raises(SetupError, match="sheet 'B': no prompt column"):
        load(saved(book, tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        ('<c r="B2" t="str"><f>X</f><v>a_x000D_\nb</v></c>', [("keywords", ["a", "b"])]),
        ('<c r="B2"><f>X</f><v>42</v></c>', [("keywords", ["42"])]),
        ('<c r="B2" t="str"><f>X</f><v></v></c>', []),
        (
            '<c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>とう</t></rPh></is></c>',
            [("keywords", ["東京"])],
        ),
        ('<c r="B2"><f>X</f><v/></c>', "cell B2 is a formula with no saved value"),
        ('<c r="B2"><f>X</f><v>0</v></c>', "cell B2 is a formula with no saved value"),  # as XlsxWriter saves it
        ('<c r="B2" t="e"><f>X</f><v>#REF!</v></c>', "cell B2 is a formula that gives #REF!"),
    ],
)
def test_formulas_and_rich_text_are_read_or_refused(tmp_path, cell, outcome):
    path = saved(workbook(A=[["Prompt", "Keywords"], ["hi", 1]]), tmp_path / "a.xlsx")
    rewrite(path, SHEET, lambda xml: re.sub('<c r="B2".*?</c>', cell, xml))
    if isinstance(outcome, str):
        with pytest.raises(SetupError, match=f"sheet 'A': {outcome}"):
            load(path)
    else:
        assert checks(load(path)) == [outcome]


def test_sheet_that_is_formatted_to_its_last_row_is_read(tmp_path):
    path = saved(workbook(A=[["Prompt"], ["first"]]), tmp_path / "a.xlsx")
    empty = "".join(f'<row r="{n}" ht="20"><c r="A{n}" s="0"/></row>' for n in range(3, 1_048_576))
    last = '<row><c t="inlineStr"><is><t>last</t></is></c></row>'
    rewrite(path, SHEET, lambda xml: xml.replace("</sheetData>", f"{empty}{last}</sheetData>"))
    assert [(case.place.row, case.turns[0].prompt) for case in load(path).cases] == [(2, "first"), (1_048_576, "last")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0", ".xls files cannot be read. Save the file as .xlsx"),
        ("a.ods", b"PK\x03\x04", ".ods files cannot be read"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0", "the file is encrypted"),
        ("a.xlsx", b"Prompt\nhi\n", "the file is damaged"),
        ("a.xlsx", b"", "the file is damaged"),
    ],
)
def test_unreadable_file_gives_a_one_line_error(project, name, data, message):
    (project.path / name).write_bytes(data)
    result = project.run(name)
    assert result.ret == 2
    result.stdout.fnmatch_lines([f"*ERROR collecting {name}*", f"{name}: {message}*", "-*"], consecutive=True)


@pytest.mark.parametrize("part", [SHEET, "xl/workbook.xml", "xl/styles.xml", "_rels/.rels"])
@pytest.mark.parametrize("change", [lambda xml: xml[:-9], lambda xml: f'<!DOCTYPE a [<!ENTITY a "b">]>{xml}'])
def test_damaged_workbook_gives_an_error_and_no_crash(tmp_path, part, change):
    path = saved(workbook(A=[["Prompt"], ["hi"]]), tmp_path / "a.xlsx")
    rewrite(path, part, change)
    with pytest.raises(SetupError, match="the file is damaged"):
        load(path)


def test_files_beyond_the_size_limits_are_refused(tmp_path, text_file):
    with pytest.raises(SetupError, match="more than 250,000 rows"):
        text_file("Prompt\n" + "a\n" * 250_000)
    with pytest.raises(SetupError, match="more than 10,000,000 cells"):
        text_file("Prompt" + ",a" * 20_000 + "\n" + "a\n" * 600)
    path = saved(workbook(A=[["Prompt"], ["hi"]]), tmp_path / "a.xlsx")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("large.xml", "")
        archive.getinfo("large.xml").file_size = 501_000_000
    with pytest.raises(SetupError, match="unpacked size is more than 500 MB"):
        load(path)
