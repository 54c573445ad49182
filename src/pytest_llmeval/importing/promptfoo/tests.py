"""Read a config's tests from wherever they stand, add `defaultTest`, and expand their lists of vars."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.places import Place
from ...core.registry import as_list
from ...suites.sheets.promptfoo import cell_assertion
from ...tables.grid import MAX_ROWS
from ...tables.reading import read_table
from .nunjucks import NAME, as_json, as_text
from .scripts import run_python
from .source import FILE, SCRIPT, Fields, Findings, NotImported, located, matching_files, read_data, read_text

_OPTIONS = ("prefix", "suffix", "provider", "repeat", "disableVarExpansion", "disableDefaultAsserts")
_HARMLESS_OPTIONS = ("runSerially", "timeout", "disableConversationVar")
_KEYS = (
    "description",
    "name",
    "metadata",
    "vars",
    "assert",
    "options",
    "threshold",
    "provider",
    "providers",
    "prompts",
)
_MEDIA = re.compile(r"(?i)\.(pdf|png|jpe?g|gif|bmp|webp|svg|tiff?|avif|heic|mp[34]|m4a|wav|ogg|flac|mov|avi|webm|mkv)")


@dataclass(slots=True)
class Test:
    """One test with one value for each var. It becomes one case."""

    fields: Fields  # with the defaults added
    vars: dict[str, Any]
    options: Fields
    assertions: list[tuple[Any, Place]]
    findings: Findings


def read_tests(config: Fields, folder: Path, findings: Findings) -> list[Test]:
    """Return the config's tests. A file of tests that cannot be read gives one test, which fails."""
    defaults = Fields({}, config.place)
    with findings.at(config.place_of("defaultTest")):
        written = config.get("defaultTest") or defaults
        written = read_data(matching_files(folder, written)[0]) if isinstance(written, str) else written
        defaults = written.over(defaults)
    tests: list[Test] = []
    for entry, place in config.entries("tests") or [(Fields({}, config.place), config.place)]:
        unread = Findings()
        with unread.at(place):
            for fields in _written_tests(entry, folder, place):
                tests += _expanded(fields, defaults, folder)
        if unread.problems:
            tests.append(Test(Fields({"description": "not imported"}, place), {}, Fields({}, place), [], unread))
        if len(tests) > MAX_ROWS:
            raise SetupError(f"{place}: there are more than {MAX_ROWS:,} cases. Split the config.")
    return tests


def _written_tests(entry: Any, folder: Path, place: Place) -> list[Fields]:
    """Return the tests that one entry under `tests` holds or names."""
    if isinstance(entry, dict) and "path" not in entry:
        return [entry if isinstance(entry, Fields) else located(entry, place)]
    reference, settings = (entry, []) if isinstance(entry, str) else (entry["path"], as_list(entry.get("config")))
    if SCRIPT.fullmatch(reference):
        return [located(test, place) for test in run_python(reference, folder, "generate_tests", *settings)]
    if "://" in reference.removeprefix(FILE):
        raise NotImported(f"the tests at `{reference}` are not fetched. Save them as a CSV, and name that file.")
    return [test for path in matching_files(folder, reference) for test in _tests_in(path)]


def _tests_in(path: Path) -> Iterator[Fields]:
    """Yield the tests in a YAML, JSON, JSON Lines or CSV file, or on a workbook's first sheet."""
    if path.suffix in (".csv", ".xlsx"):
        grid = read_table(path).grids[0]
        (_, header), *rows = grid.rows.items()
        for number, cells in rows:
            yield _row_test(dict(itertools.zip_longest(header, cells, fillvalue="")), Place(path, grid.name, number))
    elif path.suffix == ".jsonl":
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if line.strip():
                yield located(json.loads(line), Place(path, line=number))
    else:
        yield from as_list(read_data(path))


def _row_test(row: dict[str, str], place: Place) -> Fields:
    """Return the test of one row. A `__` column with no equal here stays a key, and so is reported."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}}
    for header, cell in row.items():
        key = header.strip()
        if not key.startswith("__"):
            test["vars"][key] = cell
        elif not cell.strip() or key.startswith(("__metadata", "__metric")):
            continue
        elif key.startswith("__expected"):
            test["assert"].append(cell_assertion(cell.strip()))
        else:
            (test["options"] if key in ("__prefix", "__suffix") else test)[key[2:]] = cell
    return Fields(located(test, place), place)


def _expanded(written: Fields, defaults: Fields, folder: Path) -> Iterator[Test]:
    """Yield a test once for each combination of its vars."""
    fields, empty, findings = written.over(defaults), Fields({}, written.place), Findings()
    options = (written.get("options") or empty).over(defaults.get("options") or empty)
    inherited = [] if (written.get("options") or {}).get("disableDefaultAsserts") else defaults.entries("assert")
    for holder, known in ((fields, _KEYS), (options, (*_OPTIONS, *_HARMLESS_OPTIONS))):
        for key in (key for key in holder if key not in known):
            findings.add(holder.place_of(key), f"a test's `{key}` has no equal here.")
    choices: dict[str, list[Any]] = {}
    with findings.at(fields.place_of("vars")):
        values = _written_vars(defaults, folder) | _written_vars(written, folder)
        expands = not options.get("disableVarExpansion")
        choices = {name: _choices(value, folder) if expands else [value] for name, value in values.items()}
    if math.prod(map(len, choices.values())) > MAX_ROWS:
        raise NotImported(f"its lists of vars make more than {MAX_ROWS:,} cases.")
    for chosen in itertools.product(*choices.values()):
        test = Test(fields, {}, options, [*inherited, *written.entries("assert")], Findings())
        test.findings.problems += findings.problems
        with test.findings.at(fields.place_of("vars")):
            test.vars = _resolved(dict(zip(choices, chosen, strict=True)), folder)
        yield test


def _written_vars(test: Fields, folder: Path) -> dict[str, Any]:
    """Return a test's `vars`, which may stand in files."""
    written = test.get("vars") or {}
    if isinstance(written, dict):
        return dict(written)
    beside = test.place.path.parent if test.place.path.suffix in (".yaml", ".yml") else folder
    files = (path for name in as_list(written) for path in matching_files(beside, name))
    return {name: value for path in files for name, value in read_data(path).items()}


def _choices(value: Any, folder: Path) -> list[Any]:
    """Return the values that one var takes: each text of a list, or each file of a glob."""
    if isinstance(value, str) and value.startswith(FILE):
        return [f"{FILE}{path}" for path in matching_files(folder, value)]
    return list(value) if isinstance(value, list) and value and isinstance(value[0], str) else [value]


def _resolved(written: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Read the vars that are files, and fill in those that name other vars."""
    values = dict(written)
    for name, value in written.items():
        if isinstance(value, str):
            values[name] = _text_of_var(name, value, values, folder).removesuffix("\n")
    for _, name in itertools.product(range(5), values):  # promptfoo fills in one name at a time, five times
        found = NAME.search(values[name]) if isinstance(values[name], str) else None
        if found and found[1] in values:
            values[name] = values[name].replace(found[0], as_text(values[found[1]]), 1)
    return values


def _text_of_var(name: str, value: str, values: dict[str, Any], folder: Path) -> str:
    """Return a var's text, from its file if it names one."""
    if value.startswith("package:"):
        raise NotImported(f"the var `{name}` comes from a Node package, which cannot be run here.")
    if not value.startswith(FILE):
        return value
    if SCRIPT.fullmatch(value):
        return str(run_python(value, folder, "get_var", name, "", values)["output"]).strip()
    path = matching_files(folder, value)[0]
    if _MEDIA.fullmatch(path.suffix):
        raise NotImported(f"the var `{name}` is the file {path.name}. Send it with `image` or `attachments`.")
    return as_json(read_data(path)) if path.suffix in (".yaml", ".yml") else read_text(path).strip()
