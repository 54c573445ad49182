"""The keys that say how to read a sheet."""

from ...core.vocabulary import COUNT, FLAG, TEXT, TEXTS, described, mapping, mapping_of

CASES_FILE = mapping(
    {"file": described(TEXT, "JSON Lines, a CSV or a workbook, relative to this file. It is read as a sheet")},
    required=["file"],
)

SHEET_SETTINGS = {
    "columns": described(mapping_of(TEXTS), "By `prompt`, `ignore`, another role or a check: the column's header"),
    "sheets": described(TEXTS, "The sheets of a workbook to run. Default: every visible one with a prompt column"),
    "header": described(FLAG, "false if the first row is a case. Columns then go by their letters"),
    "skip_rows": described(
        {**COUNT, "type": ["integer", "array"], "items": COUNT}, "Rows that are no cases, as Excel numbers them"
    ),
    "encoding": described(TEXT, "Of a CSV that is not in UTF-8: cp1252, gbk, big5, shift_jis, ..."),
}
