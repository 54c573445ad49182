"""The docs' examples run, their links work, and they name everything that a user can write."""

import pkgutil
import re

import pytest

import pytest_llmeval
import pytest_llmeval.cli
from pytest_llmeval.core.flags import FLAGS
from pytest_llmeval.running.run_context import installed_registry
from pytest_llmeval.suites.schema import build_schema
from pytest_llmeval.suites.yaml.document import Document
from tests.support.judging import lenient
from tests.support.paths import ROOT
from tests.support.scripted import completion

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)
SCHEMA = build_schema(installed_registry())


def blocks(page, languages):
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```", page.read_text("utf-8"))


def files_of(page):
    named = (re.match(r"# ([\w/]+\.(?:py|yaml))\n", block) for block in blocks(page, "yaml|python"))
    return {match[1]: match.string for match in named if match}


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from keys_in(part)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_is_valid_and_every_link_works(page, tmp_path):
    for block in blocks(page, "python"):
        compile(block, page.name, "exec")
    for block in set(blocks(page, "yaml")) - set(files_of(page).values()):
        (tmp_path / "example.yaml").write_text(block, "utf-8")
        Document(tmp_path / "example.yaml", SCHEMA)
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if files_of(page)], ids=lambda page: page.name)
def test_the_example_files_run(project, server, page):
    server.script = lambda call: completion(lenient(call) if call.model == "judge" else "Paris, green, 30 days.")
    project.write("llmeval.yaml", "models: [direct:gpt-5.4-mini]")  # for the examples that name none
    for name, text in files_of(page).items():
        project.write(name, text)
    result = project.run("--llm-judge=direct:judge", model=None)
    assert result.ret in (0, 1) and result.records, result.text
    assert "error" not in result.junit_kinds.values(), result.text
    assert all(
        r["reason"].startswith("AssertionError")
        for r in result.records
        if (r["kind"], r["outcome"]) == ("python", "FAIL")
    )


def test_every_flag_key_check_command_and_export_is_documented():
    commands = [module.name for module in pkgutil.iter_modules(pytest_llmeval.cli.__path__) if module.name[0] != "_"]
    code = "\n".join(re.findall(r"(?ms)^```.*?^```|^    [^\n]*|`[^`\n]+`", TEXT))
    names = [
        *(f"--llm-{name.replace('_', '-')}" for name in FLAGS),
        *(f"llmeval {name}" for name in commands),
        *keys_in(SCHEMA),
        *pytest_llmeval.__all__,
    ]
    assert {name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)} == set()
