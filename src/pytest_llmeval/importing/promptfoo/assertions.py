"""Convert promptfoo's assertions to checks that give the same verdicts."""

from __future__ import annotations

import importlib.util
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...checks import CHECK_TYPES
from ...core.model.checks import CheckSetup
from ...core.registry import Registry
from ...suites.schema import build_schema
from ...suites.schema.arguments import check_specs
from ...suites.sheets.cell_checks import free_form
from ...suites.sheets.promptfoo import containment, list_items
from .nunjucks import as_json, as_text, render
from .scripts import NAME, AdapterModule, python_file
from .source import FILE, SCRIPT, NotImported, with_files_read
from .tests import Test

Check = dict[str, Any]

JUDGED = ("llm-rubric", "g-eval", "model-graded-closedqa", "factuality", "model-graded-factuality")
_KEYS = ("type", "value", "threshold", "weight", "provider", "config", "metric", "description")
_LIMITS = {"latency": "max_latency_ms", "cost": "max_cost"}
_EMBEDDINGS = "openai/text-embedding-3-large"
_TYPES = {kind.name: kind for kind in CHECK_TYPES}
_MEMBERS_OF_TEXT = """length includes trim trimStart trimEnd toLowerCase toUpperCase split match matchAll replace
    replaceAll startsWith endsWith indexOf lastIndexOf slice substring substr charAt at search normalize toString"""
_SAME_JSON = """\
const sorted = (key, value) => value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
try {{ return JSON.stringify(JSON.parse(output), sorted) === JSON.stringify({}, sorted); }} catch {{ return false; }}"""
_IS_JSON = "try { JSON.parse(output); return true; }\ncatch { return false; }"


class Assertions:
    """Converts the assertions of one config."""

    def __init__(self, folder: Path, module: AdapterModule, *, may_get_objects: bool) -> None:
        self._folder, self._module = folder, module
        self._may_get_objects = may_get_objects  # promptfoo hands a script some providers' output as an object
        self.needs_javascript = False
        self._valid: set[str] = set()
        self._schema = build_schema(Registry(_TYPES, {}))

    def checks(self, assertion: dict[str, Any], test: Test) -> list[Check]:
        """Return the checks for one assertion, or raise NotImported."""
        for key in (key for key in assertion if key not in _KEYS):
            raise NotImported(f"an assertion's `{key}` has no equal here.")
        if assertion.get("weight") == 0:
            raise NotImported("an assertion of weight 0 never fails, and every check here can.")
        kind = assertion["type"].removeprefix("not-")
        if kind == "python":
            return [{"python": self._python(assertion, test)}]
        checks = list(self._converted(kind, assertion, test))
        for check in checks:
            self._require_valid(check)
        if kind == assertion["type"]:
            return checks
        if len(checks) > 1:
            raise NotImported(f"`{assertion['type']}` with this value has no equal here.")
        return [{"not": checks[0]}]

    def _converted(self, kind: str, assertion: dict[str, Any], test: Test) -> Iterator[Check]:
        """Yield the checks that together mean an assertion of this type."""
        threshold = assertion.get("threshold")
        value = self._value(assertion.get("value"), test)
        if kind in _LIMITS:
            yield {_LIMITS[kind]: assertion["threshold"]}
        elif re.fullmatch("i?contains(-all|-any)?", kind):
            yield _containing(kind, value)
        elif kind == "is-json":
            yield {"javascript": _IS_JSON}  # `json_schema` alone would accept a fenced block
            if value:
                yield {"json_schema": free_form(value) if isinstance(value, str) else value}
        elif kind == "javascript":
            code = self._with_context(value.rstrip(), assertion, test)
            yield {"javascript": code if threshold is None else {"code": code, "min": threshold}}
        elif kind in JUDGED:
            yield _judged(kind, value, threshold)
        elif kind == "similar" and isinstance(value, str):
            model = _embedding_model(assertion.get("provider") or test.options.get("provider"))
            yield {"similar": {"to": value, "model": model, "min": 0.75 if threshold is None else threshold}}
        else:
            yield {"javascript": _as_javascript(kind, value)}

    def _value(self, value: Any, test: Test) -> Any:
        """Return an assertion's value, filled in or read from its file."""
        if isinstance(value, list):
            return [self._value(item, test) if isinstance(item, str) else item for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith("package:") or (value.startswith(FILE) and SCRIPT.fullmatch(value)):
            raise NotImported(f"`{value}` is a script file, which is not run here. Put its code in a check.")
        if not value.startswith(FILE):
            return render(value, test.vars)
        held = with_files_read(value, self._folder)
        return held.strip() if isinstance(held, str) else held

    def _with_context(self, code: str, assertion: dict[str, Any], test: Test) -> str:
        """Put in front of a script what promptfoo would have given it, and the check does not."""
        if found := re.search(r"\brequire\s*\(|\bimport\s*\(|\bfetch\s*\(|\bprocess\.(env|cwd|mainModule)", code):
            raise NotImported(f"this script uses `{found[0].rstrip('( ')}`, which needs Node.")
        if found := re.search(r"\bcontext\??\.(?!vars\b|prompt\b|config\b)\w+", code):
            raise NotImported(f"this script uses `{found[0]}`, which it does not get here.")
        steps = []
        if re.search(r"\bcontext\b", code) and (typed := typed_vars(test.vars)):
            steps.append(f"Object.assign(context.vars, {as_json(typed)})")
        if "config" in assertion:
            steps.append(f"context.config = {as_json(assertion['config'])}")
        members = set(re.findall(r"(?<![\w.])output\??\.(\w+)", code)) - set(_MEMBERS_OF_TEXT.split())
        if self._may_get_objects and members and "typeof output" not in code:
            steps.append("output = JSON.parse(output)")
        return f"const given = [{', '.join(steps)}]; {code}" if steps else code

    def _python(self, assertion: dict[str, Any], test: Test) -> str:
        """Add a Python assertion to the adapter module, and return the reference to it."""
        value = assertion["value"]
        if is_file := bool(SCRIPT.fullmatch(value) and value.startswith(FILE)):
            path, name = python_file(value, self._folder, "get_assert")
            code = path.read_text("utf-8", "replace")
        else:
            code = render(value, test.vars)
        is_json = self._may_get_objects and re.search(r"""\boutput(\[["']|\.get\()""", code) and "loads(" not in code
        arguments = "".join(f", {key}={assertion[key]!r}" for key in ("threshold", "config") if key in assertion)
        arguments += ", is_json=True" * bool(is_json) + ", negated=True" * (assertion["type"] != "python")
        if is_file:
            return self._module.define(
                "check", f"{NAME} = assertion({(self._module.relative(path), name)!r}{arguments})"
            )
        body = textwrap.indent(code.rstrip() if "\n" in code else f"return {code}", "    ")
        definition = f"@functools.partial(assertion{arguments})\ndef {NAME}(output, context):\n{body}"
        try:
            compile(definition.replace(NAME, "check"), "assertion", "exec")
        except SyntaxError as error:
            raise NotImported(f"this is not valid Python ({error.msg}).") from None
        return self._module.define("check", definition)

    def _require_valid(self, check: Check) -> None:
        """Build the check once, so that a bad one fails its own case and does not stop the whole suite."""
        (name,) = check
        self.needs_javascript |= name == "javascript"
        can_be_built = _TYPES[name].text_only and (name != "javascript" or importlib.util.find_spec("_quickjs"))
        if repr(check) not in self._valid:
            (spec,) = check_specs(check, self._schema)
            if can_be_built:
                CheckSetup(types=_TYPES, folder=self._folder).build(spec)
            self._valid.add(repr(check))


def typed_vars(values: dict[str, Any]) -> dict[str, Any]:
    """Return the vars whose type a suite's `vars` would lose, since those are text."""
    return {name: value for name, value in values.items() if not isinstance(value, str | list | dict)}


def _containing(kind: str, value: Any) -> Check:
    """Return the check for `contains`, `icontains` and their forms for lists."""
    if "-" not in kind and (isinstance(value, bool) or not isinstance(value, str | int | float)):
        raise NotImported(f"`{kind}` takes one text. Put quotes around it.")
    items = [value] if "-" not in kind else list_items(value) if isinstance(value, str) else value
    parts = [as_text(item) for item in items]
    if not parts or not all(parts):
        raise NotImported(f"`{kind}` has nothing to look for.")
    if kind in ("contains", "contains-all") or all(part == part.strip() and part.isascii() for part in parts):
        return dict([containment(kind, parts)])
    # `regex` does not see white space at the ends of a reply, and has its own rules for case beyond ASCII.
    output, texts = ("output.toLowerCase()", [p.lower() for p in parts]) if kind[0] == "i" else ("output", parts)
    return {"javascript": f"{as_json(texts)}.{'some' if 'any' in kind else 'every'}(text => {output}.includes(text))"}


def _as_javascript(kind: str, value: Any) -> str:
    """Return a script for a text assertion. Our own checks of these names ignore white space around the reply."""
    if kind == "equals" and isinstance(value, dict | list):
        return _SAME_JSON.format(as_json(value))
    if kind == "equals" and value is not None:
        return f"output === {as_json(as_text(value))}"
    if kind == "starts-with" and value:
        return f"output.startsWith({as_json(as_text(value))})"
    if kind == "regex" and value:
        return "/" + re.sub(r"(?s)\\.|[/\n\r]", _escaped_in_literal, value) + "/.test(output)"
    if kind == "word-count":
        least, most = (value.get("min", 0), value.get("max", "Infinity")) if isinstance(value, dict) else [value] * 2
        return rf"const words = output.match(/\S+/g)?.length ?? 0; words >= {int(least)} && words <= {most}"
    raise NotImported(f"the assertion `{kind}` has no equal here.")


def _escaped_in_literal(found: re.Match[str]) -> str:
    """Escape a character that would end a JavaScript regular expression."""
    return {"/": r"\/", "\n": r"\n", "\r": r"\r"}.get(found[0], found[0])


def _judged(kind: str, value: Any, threshold: float | None) -> Check:
    """Return the check for an assertion that a model grades."""
    text = "\n".join(value) if isinstance(value, list) else value if isinstance(value, str) else json.dumps(value)
    if not value or not text.strip():
        raise NotImported(f"`{kind}` has no value to grade by.")
    if "factuality" in kind:
        return {"answer": text}
    least = 0.7 if threshold is None and kind == "g-eval" else threshold
    return {"rubric": text if least is None else {"text": text, "min": least}}


def _embedding_model(provider: Any) -> str:
    """Return the model for `similar`. promptfoo uses a grader only if it gives embeddings."""
    provider = provider.get("embedding", provider) if isinstance(provider, dict) else provider
    name = (provider.get("id") if isinstance(provider, dict) else provider) or ""
    if found := re.fullmatch(r"(openai|ollama|mistral|cohere):embeddings?:(.+)", name):
        return f"{found[1]}/{found[2]}"
    if re.search("embed|similarity|feature-extraction|file://", name):
        raise NotImported(f"the embedding provider `{name}` has no equal here.")
    return _EMBEDDINGS
