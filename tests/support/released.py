"""Describes what programs rely on, so that test_released.py can compare this version with a released one.

To record a release, copy this file and the release's folder of samples/ into its checkout, and there run
`pytest tests/support/released.py`.
"""

import argparse
import dataclasses
import enum
import hashlib
import importlib
import inspect
import json
import pkgutil
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import pytest_llmeval
import pytest_llmeval.cli
from tests.support.judging import lenient
from tests.support.paths import ROOT, SAMPLES
from tests.support.scripted import completion

SAMPLE = SAMPLES / "release-1.0"
DATA = ROOT / "data"
SUITES = sorted(path.relative_to(SAMPLE).as_posix() for path in SAMPLE.glob("*/*/"))
# These bring targets of their own.
OWN_MODELS = {"docs/extending", "docs/models", "example_suites/extension"}
# Programs are handed these, or use them in ways that have no signature.
NEVER_CALLED = {"CheckSetup", "Fault", "SetupError", "TargetSetup"}


def call_facts(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    needed = []
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} takes any {parameter.kind.description}"
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at {position}"
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.name}="
        if parameter.default is parameter.empty:
            needed.append(parameter.name)
        elif isinstance(parameter.default, str | float | int | tuple | enum.Enum | None):
            yield f"{name} has the default {parameter.name}={parameter.default!r}"
    yield f"{name} needs ({', '.join(needed)})"
    yield f"{name} is {'async' if inspect.iscoroutinefunction(function) else 'sync'}"


def class_facts(name, cls):
    yield from (f"{name} is a {base.__name__}" for base in cls.__mro__[1:-1] if base.__module__ == "builtins")
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for member in {*fields, *dir(cls)} - set(dir(Exception)):
        if member.startswith("_"):
            continue
        yield f"{name}.{member} exists"
        if inspect.isfunction(method := inspect.getattr_static(cls, member, None)):
            yield from call_facts(f"{name}.{member}", method)


def python_facts():
    for name in pytest_llmeval.__all__:
        value = getattr(pytest_llmeval, name)
        yield f"{name} exists"
        if name == "LLM":  # its methods have two forms and no signature, so docs/fixtures in the sample calls them
            continue
        if inspect.isclass(value):
            yield from class_facts(name, value)
        if name not in NEVER_CALLED:
            yield from call_facts(name, value)


def option_facts(name, parser):
    for action in parser._actions:
        takes = {argparse._AppendAction: "a value, repeatedly", argparse._StoreTrueAction: "no value"}
        for flag in action.option_strings:
            yield f"{name} {flag} takes {takes.get(type(action), 'a value')}"
    needed = [action.option_strings[:1] or "an argument" for action in parser._actions if action.required]
    yield f"{name} needs {needed}"


def command_facts():
    for found in pkgutil.iter_modules(pytest_llmeval.cli.__path__):
        if not found.name.startswith("_"):
            parser = argparse.ArgumentParser(add_help=False)
            importlib.import_module(f"pytest_llmeval.cli.{found.name}").add_arguments(parser)
            yield from option_facts(f"llmeval {found.name}", parser)


def pytest_facts(pytester):
    pytester.makepyfile(test_it="def test_it(): pass")
    shown = "\n".join(pytester.runpytest_inprocess(flag).stdout.str() for flag in ("--help", "--markers", "--fixtures"))
    yield from (f"pytest {flag} takes a value" for flag in re.findall(r"(?m)^  (--llm-[\w-]+)=", shown))
    yield from (f"pytest {flag} exists" for flag in re.findall(r"(?m)^  (--llm-[\w-]+)", shown))
    yield from (f"ini {option}" for option in re.findall(r"(?m)^  (llm_\w+ \(\w+\))", shown))
    yield from re.findall(r"(?m)^@pytest\.mark\.(?:llm\w*|critical)", shown)
    yield from (f"fixture {name}" for name in re.findall(r"(?m)^(\w.*) -- .*pytest_llmeval", shown))
    yield from (f"hook {name}" for name in dir(pytest_llmeval.hookspecs) if name.startswith("pytest_"))


def key_facts(schema, definitions, path="yaml", inside=()):
    """Describe each place where a key may stand, and the types and words that it takes."""
    if not isinstance(schema, dict):
        return
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in inside:
        yield from key_facts(definitions[name], definitions, path, (*inside, name))
    types = schema.get("type", [])
    yield from (f"{path} takes {kind}" for kind in ([types] if isinstance(types, str) else types))
    yield from (f"{path} takes {word!r}" for word in schema.get("enum", ()))
    for key, part in schema.get("properties", {}).items():
        yield f"{path}.{key} exists"
        yield from key_facts(part, definitions, f"{path}.{key}", inside)
    yield from key_facts(schema.get("additionalProperties"), definitions, f"{path}.*", inside)
    yield from key_facts(schema.get("items"), definitions, f"{path}[]", inside)
    for part in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from key_facts(part, definitions, path, inside)
    if "then" in schema:
        target_type = schema["if"].get("properties", {}).get("type", {}).get("const")
        yield from key_facts(schema["then"], definitions, f"{path}({target_type})" if target_type else path, inside)


def schema_facts():
    schema = json.loads(Path(pytest_llmeval.__file__).with_name("schema.json").read_bytes())
    definitions = schema["$defs"]
    # The checks are the same wherever they stand, so each is described once.
    checks = ("checks", "expect", "suite_expect")
    yield from key_facts(schema, definitions, inside=checks)
    for name in checks:
        yield from key_facts(definitions[name], definitions, name, checks)


def surface(pytester):
    return {*python_facts(), *command_facts(), *pytest_facts(pytester), *schema_facts()}


def answer(call):
    if call.model == "judge":
        return completion(lenient(call))
    return "Paris, green, 30 days."


def behaviour(project, server, suite):
    """Return the outcome of each test of a suite, and what was sent for it. Pages of a browser are only collected."""
    shutil.copytree(SAMPLE / suite, project.path / suite)
    shutil.copytree(DATA, project.path / "data", ignore=shutil.ignore_patterns("logs"))
    arguments = [suite, "--llm-judge=direct:judge", "--import-mode=importlib"]
    model = None if suite in OWN_MODELS else "bot=direct:bot"
    if suite == "example_suites/extension":
        project.pytester.syspathinsert(project.path / suite)
        arguments += ["-p", "llmeval_faq"]
    if suite.endswith("chatbots"):
        listed = project.run(*arguments, "--collect-only", "-q", model=None)
        assert listed.ret == 0, listed.text
        return {"tests": [line for line in listed.stdout.lines if "::" in line]}
    server.script = answer
    result = project.run(*arguments, model=model)
    sent = {call.model: [] for call in server.calls}
    for call in server.calls:
        sent[call.model].append(json.dumps(call.body, sort_keys=True))
    return {
        "exit": int(result.ret),
        "tests": result.junit_kinds,
        "outcomes": {record["nodeid"]: record["outcome"] for record in result.records},
        "calls": Counter(call.model for call in server.calls),
        # A request that changes is paid for again, though its reply is in the cache.
        "requests": {
            name: hashlib.sha256("".join(sorted(own)).encode()).hexdigest()[:12] for name, own in sent.items()
        },
    }


def test_record_the_surface(pytester):
    """The manual says that an attribute or argument is private unless the manual names it."""
    manual = "\n".join(page.read_text("utf-8") for page in DATA.parent.glob("docs/*.md"))
    words = set(re.findall(r"\w+", "\n".join(re.findall(r"(?ms)^```.*?^```|`[^`\n]+`", manual))))
    names = re.compile(r"(?<=[a-z]\.)[a-zA-Z]\w*|\w+(?==| at \d)")
    unnamed = {fact for fact in python_facts() if not words.issuperset(names.findall(fact))}
    facts = surface(pytester) - unnamed
    assert facts
    (SAMPLE / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)), "utf-8")


@pytest.mark.parametrize("suite", SUITES)
def test_record_a_suite(project, server, suite):
    recorded = behaviour(project, server, suite)
    assert recorded["tests"]
    (SAMPLE / f"{suite}.json").write_text(json.dumps(recorded, indent=1, sort_keys=True) + "\n", "utf-8")
