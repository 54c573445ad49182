"""Put a config's providers, prompts, tests and assertions together as one suite."""

from __future__ import annotations

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import SetupError, missing_extra
from ...core.places import Place, shown_path
from ...core.text import is_blank, listed, plural, printable
from ..output import Imported
from .assertions import JUDGED, Assertions, typed_vars
from .cases import UNSENT, Draft, escaped, suite_vars
from .http import http_settings
from .prompts import Prompt, Sent, as_chat, as_sent_to_claude, read_prompts
from .providers import Provider, Providers
from .scripts import AdapterModule
from .source import Fields, Findings, NotImported, read_data
from .tests import Test, read_tests
from .writing import as_yaml

_READ = ("description", "prompts", "providers", "targets", "tests", "defaultTest", "evaluateOptions")
# These change what promptfoo sends or decides. Its other keys, and those that it does not know, change neither.
_NO_EQUAL = ("extensions", "scenarios", "redteam", "nunjucksFilters", "providerPromptMap")
_HARMLESS_RUN_OPTIONS = re.compile(r"(?i)repeat|.*(concurrency|progress|cache|table|share|verbose|output|write|ms).*")
_DEFAULT_JUDGE = "openai/gpt-5.4-mini"
_SERVICE = re.compile(r".*/|^\w+:((chat|messages|completion|responses):)?|\.py\b")  # around the name of a model


def import_config(path: Path, out: Path) -> Imported:
    """Convert a promptfoo config to a suite at `out`."""
    config = read_data(path)
    if not isinstance(config, Fields) or not config.keys() & {"prompts", "providers", "targets"}:
        raise SetupError(f"{Place(path)}: this is no promptfoo config, since it has no `prompts` or `providers`.")
    return _Importer(config, path.parent, out).imported()


class _Importer:
    """Builds the suite of one config."""

    def __init__(self, config: Fields, folder: Path, out: Path) -> None:
        self._config, self._folder, self._out = config, folder, out
        self._findings = Findings()  # those that concern every case
        self._module = AdapterModule(out.with_name(re.sub(r"\W|^(?=\d)", "_", out.stem) + "_adapters.py"))
        self._reader = Providers(folder, self._module, self._findings)
        self._notes = self._reader.notes
        self._providers: list[Provider] = []
        for entry, place in config.entries("providers") or config.entries("targets"):
            with self._findings.at(place):
                self._providers += self._reader.read(entry, place)
        self._listed = list(self._providers)  # without those that only a test names
        self._prompts = read_prompts(config, folder, self._findings)
        self._judge: Provider | None = None
        gives_objects = any(p.kind in ("http", "python") or "json_schema" in repr(p.settings) for p in self._providers)
        self._assertions = Assertions(folder, self._module, may_get_objects=gives_objects)

    def imported(self) -> Imported:
        """Return the suite's files, and the report."""
        tests = read_tests(self._config, self._folder, self._findings)
        if not tests:
            raise SetupError(f"{self._config.place_of('tests')}: there are no tests here to import.")
        asked = [self._providers_of(test) for test in tests]
        drafts = [self._draft(test) for test in tests]
        suite = self._targets(drafts) | self._run_options() | self._messages(drafts)
        for draft, providers in zip(drafts, asked, strict=True):
            self._skip_others(draft, providers, list(suite.get("variants", ())))
        suite |= self._cases(drafts)
        about = [
            f"Imported from {self._config.place.path.name}.",
            *str(self._config.get("description", "")).splitlines(),
        ]
        files = {self._out: ("".join(f"# {printable(line)}\n" for line in about) + as_yaml(suite)).encode()}
        if self._module.is_needed:
            files[self._module.path] = self._module.text().encode()
        problems = [*self._findings.problems, *(problem for test in tests for problem in test.findings.problems)]
        return Imported(files, self._report(tests, list(dict.fromkeys(problems))), is_whole=not problems)

    def _providers_of(self, test: Test) -> list[Provider]:
        """Return the providers that promptfoo asks this test."""
        fields = test.fields
        if fields.get("provider"):
            with test.findings.at(fields.place_of("provider")):
                (own,) = self._reader.read(fields["provider"], fields.place_of("provider"))
                same = next((provider for provider in self._providers if provider.settings == own.settings), own)
                self._providers += [own] if same is own else []
                return [same]
        return [p for p in self._listed if _is_among(fields.get("providers"), [p.label or p.id, p.id])]

    def _draft(self, test: Test) -> Draft:
        """Work out what a test sends under each prompt, and its checks."""
        draft = Draft(test, suite_vars(test.vars), [UNSENT] * max(1, len(self._prompts)))
        if not test.findings.problems or test.vars:
            for index, prompt in enumerate(self._prompts):
                with test.findings.at(prompt.place):
                    draft.sent[index] = self._sent(prompt.rendered(test), is_template=False)
        for assertion, place in test.assertions:
            with test.findings.at(place):
                draft.checks += self._assertions.checks(assertion, test)
                if assertion["type"].removeprefix("not-") in JUDGED:
                    self._use_grader(assertion.get("provider") or test.options.get("provider"), place)
        if test.fields.get("threshold") is not None:
            place = test.fields.place_of("threshold")
            test.findings.add(place, "a test's `threshold` lets some assertions fail, and here every check must pass.")
        if test.options.get("repeat"):
            draft.keys["repeat"] = test.options["repeat"]
        return draft

    def _sent(self, text: str, *, is_template: bool) -> Sent:
        """Split a prompt as the config's providers would."""
        kinds = {provider.kind for provider in self._providers}
        sent = (kinds - {"python"} and as_chat(text)) or Sent(text)
        if "claude" in kinds and sent.prompt == text and (to_claude := as_sent_to_claude(text)) != sent:
            if kinds == {"claude"}:
                sent = to_claude
            else:
                self._notes["Claude gets each prompt as written. promptfoo dropped its blank lines for Claude."] = None
        if is_blank(sent.prompt) and not is_template:
            raise NotImported("this prompt is empty for a test, and an empty prompt cannot be sent.")
        return sent

    def _use_grader(self, written: Any, place: Place) -> None:
        """Make the grader of an assertion the suite's judge."""
        if not written:
            written = f"openai:chat:{_DEFAULT_JUDGE.partition('/')[2]}"
            self._notes[f"The config names no grader, so the judge is {_DEFAULT_JUDGE}. Change it as you like."] = None
        (grader,) = self._reader.read(written.get("text", written) if isinstance(written, dict) else written, place)
        if grader.kind == "http":
            raise NotImported("an HTTP provider as the grader is not carried over. Name a model under `judge:`.")
        self._judge = self._judge or grader
        if grader.settings != self._judge.settings:
            raise NotImported(f"a suite has one judge, `{self._judge.id}`, and this assertion names another.")

    def _targets(self, drafts: Sequence[Draft]) -> dict[str, Any]:
        """Return the suite's `models`, `judge` and `targets`."""
        names = _unique(_slug(p.label or _SERVICE.sub("", p.id)) or "bot" for p in self._providers)
        targets = {}
        for provider, name in zip(self._providers, names, strict=True):
            with self._findings.at(provider.place):
                settings = dict(provider.settings)
                if provider.kind == "http":
                    settings |= http_settings(name, settings.pop("config"), drafts)
                targets[name], provider.name = settings, name
        if not targets:
            if not self._findings.problems:
                self._findings.add(self._config.place, "the config names no provider. Name one under `models:`.")
            targets["not-imported"] = {"type": "python", "function": self._module.reference("echo")}
        suite: dict[str, Any] = {"models": list(targets)}
        if any("rubric" in check.get("not", check) or "answer" in check for draft in drafts for check in draft.checks):
            suite["judge"] = "the-grader" if self._judge else "person"
            targets |= {"the-grader": self._judge.settings} if self._judge else {}
        return suite | {"targets": targets}

    def _run_options(self) -> dict[str, Any]:
        """Return `repeat` if the config sets it, and account for the config's other keys."""
        config, suite = self._config, {}
        for key in config:
            if key in _NO_EQUAL:
                self._findings.add(config.place_of(key), f"`{key}` has no equal here.")
            elif key in ("evaluateOptions", "commandLineOptions", "env"):
                for name, value in (config[key] or {}).items():
                    place = config[key].place_of(name)
                    if name == "repeat":
                        suite["repeat"] = value
                    elif key == "env":
                        self._findings.add(place, f"{name} is not set by a suite. Set it in the environment.")
                    elif _HARMLESS_RUN_OPTIONS.fullmatch(name) or name == "delay":
                        self._notes[f"{place}: `{name}` is left out. It changes no request or verdict."] = None
                    else:
                        self._findings.add(place, f"the option `{name}` has no equal here.")
            elif key not in _READ:
                self._notes[f"{config.place_of(key)}: `{key}` is left out. It changes no request or verdict."] = None
        return suite

    def _messages(self, drafts: Sequence[Draft]) -> dict[str, Any]:
        """Return the suite's `prompt` and `system`, or its `variants`, and give the cases what those cannot say."""
        for draft in drafts:
            if len({sent.history for sent in draft.sent}) > 1:
                problem = "these prompts have different earlier messages, and variants share a case's `history`."
                draft.test.findings.add(self._config.place_of("prompts"), problem)
            elif draft.sent[0].history:
                draft.keys["history"] = [message.as_openai() for message in draft.sent[0].history]
        if len(self._prompts) < 2:
            return self._only_prompt(drafts)
        names = _unique(_slug(next(iter(p.names), "")) or f"prompt{n}" for n, p in enumerate(self._prompts, 1))
        return {"variants": {name: self._variant(name, index, drafts) for index, name in enumerate(names)}}

    def _template(self, prompt: Prompt) -> Sent:
        """Return the prompt's own templates, which are kept wherever ours fill them in alike."""
        try:
            return Sent("") if prompt.folder else self._sent(prompt.text, is_template=True)
        except (NotImported, SetupError):
            return Sent("")

    def _only_prompt(self, drafts: Sequence[Draft]) -> dict[str, Any]:
        """Return the defaults for a config of one prompt. A case that they do not fit gets its finished text."""
        template, suite = self._template(self._prompts[0]) if self._prompts else Sent(""), {}
        for key in ("system", "prompt"):
            text = getattr(template, key)
            unfit = [draft for draft in drafts if not draft.fills(text, getattr(draft.sent[0], key))]
            if text and len(unfit) < len(drafts):
                suite[key] = text
            for draft in unfit:
                draft.keys[key] = escaped(getattr(draft.sent[0], key))
        return suite

    def _variant(self, name: str, index: int, drafts: Sequence[Draft]) -> dict[str, Any]:
        """Return one prompt's variant. If its template does not fit every case, each gets the text as a var."""
        template = self._template(self._prompts[index])
        variant: dict[str, str] = {}
        for key in ("system", "prompt"):
            text = getattr(template, key)
            if not all(draft.fills(text, getattr(draft.sent[index], key)) for draft in drafts):
                text = f"{{{{{key}_{name}}}}}"
                for draft in drafts:
                    draft.vars[f"{key}_{name}"] = getattr(draft.sent[index], key) or ""
            variant |= {key: text} if text else {}
        return variant

    def _skip_others(self, draft: Draft, asked: Sequence[Provider], variants: Sequence[str]) -> None:
        """Skip the case for each pair of provider and prompt that promptfoo does not ask it."""
        skipped = []
        for provider in (provider for provider in self._providers if provider.name):
            for prompt, variant in zip(self._prompts, variants or [""], strict=False):
                names = (*prompt.names, prompt.text)
                is_wanted = _is_among(draft.test.fields.get("prompts"), names) and _is_among(provider.prompts, names)
                if not (is_wanted and any(provider is one for one in asked)):
                    skipped.append(f"{provider.name}-{variant}" if variant else provider.name)
        if self._providers and len(skipped) >= len(self._providers) * max(1, len(self._prompts)):
            draft.test.findings.add(draft.test.fields.place, "its `providers` and `prompts` match none that are here.")
        elif skipped:
            draft.keys["skip"] = dict.fromkeys(skipped, "the promptfoo config does not ask it there")

    def _cases(self, drafts: Sequence[Draft]) -> dict[str, Any]:
        """Return the cases, and in front of them the checks that all of them have."""
        shared = [check for check in drafts[0].checks if len(drafts) > 1 and all(check in d.checks for d in drafts)]
        suite: dict[str, Any] = {}
        titles = (draft.test.fields.get("description") or draft.test.fields.get("name") or "" for draft in drafts)
        ids = _unique(_slug(str(title)).lower() or f"test{number}" for number, title in enumerate(titles, 1))
        has_python = self._module.is_needed
        cases = []
        for name, draft in zip(ids, drafts, strict=True):
            values, checks = dict(draft.vars), [check for check in draft.checks if check not in shared]
            if "expect" in values:  # a suite refuses this name, as a sign of wrong indentation
                draft.test.findings.add(draft.test.fields.place, "a var cannot be named `expect` here. Rename it.")
                values["expect_"] = values.pop("expect")
            if has_python and (typed := typed_vars(draft.test.vars)):
                values["typed_vars"] = typed
            if draft.test.findings.problems:
                values["not_imported"] = draft.test.findings.problems
                checks.append({"python": self._module.reference("not_imported")})
            case = {"id": name, "vars": values, **draft.keys, "expect": escaped(checks)}
            cases.append({key: value for key, value in case.items() if value or key == "system"})
        if self._findings.problems:
            suite["vars"] = {"not_imported_for_all": self._findings.problems}
            shared.append({"python": self._module.reference("not_imported")})
        return suite | ({"expect": escaped(shared)} if shared else {}) | {"cases": cases}

    def _report(self, tests: Sequence[Test], problems: list[str]) -> list[str]:
        """Return what the command prints."""
        failing = sum(bool(self._findings.problems or test.findings.problems) for test in tests)
        lines = [f"{plural(len(tests), 'case')}, {len(tests) - failing:,} of them carried over whole.", *self._notes]
        if self._assertions.needs_javascript and not importlib.util.find_spec("_quickjs"):
            lines.append(missing_extra("javascript", "The suite"))
        if unchecked := sum(not test.assertions and not test.findings.problems for test in tests):
            lines.append(f"No assertion in {plural(unchecked, 'case')}: any reply is recorded, and fails nothing.")
        if problems:
            lines += listed("Not imported", problems, most=len(problems))
            lines.append(
                f"{plural(failing, 'case')} will fail until you decide. In {shown_path(self._out)}, replace what is "
                "listed under `not_imported`, then delete the check of that name."
            )
        return lines


def _is_among(references: Sequence[str] | None, names: Sequence[str]) -> bool:
    """Return whether a filter of providers or prompts lets one with these names through."""
    return references is None or any(
        name == wanted or name.startswith(wanted[:-1] if wanted.endswith("*") else f"{wanted}:")
        for wanted in references
        for name in names
    )


def _slug(text: str) -> str:
    """Return text in a form that suits a test id."""
    return re.sub(r"[^\w.]+", "-", text)[:56].strip("-._")


def _unique(names: Iterable[str]) -> list[str]:
    """Number the names that occur again."""
    counts: Counter[str] = Counter()
    unique = []
    for name in names:
        numbered = name
        while counts[numbered]:
            counts[name] += 1
            numbered = f"{name}-{counts[name]}"
        counts[numbered] += 1
        unique.append(numbered)
    return unique
