"""All that decides a result, apart from chance. A result may be kept only while this stays the same.

A fingerprint says less, on purpose: a baseline compares one case across prompts, models and judges.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib.metadata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..calls import target_settings
from ..calls.cache import identity_of
from ..calls.target_settings import mode_for
from ..checks.judge.prompt import template_from
from ..core.model.cases import Case, CheckSpec
from ..core.model.targets import TargetSpec
from ..core.registry import as_list, is_built_in
from ..core.text import digest
from .file_context import FileContext
from .jobs.base import Job
from .run_context import RunContext
from .user_code import UserCode

_OWN_CODE = ("function", "target")  # the settings that name or hold the user's code


class InputDigest:
    """Describes targets, judges and jobs as plain values, which are equal in two runs if nothing has changed."""

    def __init__(self, run_context: RunContext) -> None:
        self._types = run_context.registry.targets
        self._check_types = run_context.registry.checks
        self._version = importlib.metadata.version("pytest-llmeval")  # another may judge otherwise
        self._targets: dict[tuple[TargetSpec, str], str] = {}
        self._cases: dict[tuple[int, TargetSpec, str], str] = {}
        self._template_of = functools.cache(lambda setup: digest(template_from(setup.settings)))
        self.code = UserCode()

    def digest(self, *described: object) -> str:
        return digest(repr([self._version, *described]), 16)

    def of_target(self, spec: TargetSpec) -> str:
        kind = self._types.get(spec.type)
        key = (spec, target_settings.environment(spec, kind) if kind else "")
        if key not in self._targets:
            written = {name: value for name, value in spec.settings.items() if name not in _OWN_CODE}
            own = [self._of_code(spec.settings[name], spec) for name in _OWN_CODE if name in spec.settings]
            if kind:
                identity = identity_of(written, kind)
                own += [identity.public, identity.variables, self._of_extension(kind.build)]
            self._targets[key] = self.digest(own, spec.compare_only, spec.settings.get("price"))
        return self._targets[key]

    def of_judge(self, setup: FileContext) -> object:
        if setup.judge is None:
            return setup.keyless_judge
        judges = [self.of_target(target) for target in setup.judge.targets]
        return [judges, self._template_of(setup), setup.settings.judge_controls]

    def of_job(self, job: Job, setup: FileContext, target: TargetSpec) -> object:
        """A row of a conversation depends on the rows before it."""
        of_target = self.of_target(target)
        described = []
        for case in job.cases_so_far:
            key = (id(case), target, of_target)
            described.append(self._cases.get(key) or self.digest(self._of_case(case, setup, target)))
            if case.conversation:  # its later rows will need this one again
                self._cases[key] = described[-1]
        return [of_target, job.repeat, described, job.other_conditions(self.code)]

    def _of_case(self, case: Case, setup: FileContext, target: TargetSpec) -> object:
        checks = [*(spec for turn in case.turns for spec in turn.checks), *case.overall]
        inner = [spec.innermost()[0] for spec in checks]
        has_own_check = any(self._is_own(spec) for spec in inner)
        is_judged = has_own_check or any(self._check_types[spec.name].asks_judge for spec in inner)
        asked = [target, *setup.comparisons] if is_judged else [target]
        return [
            [(t.prompt, t.context, t.evidence, [self.code.of_bytes(path) for path in t.images]) for t in case.turns],
            [[self._of_check(spec, setup) for spec in turn.checks] for turn in case.turns],
            [self._of_check(spec, setup) for spec in case.overall],
            (case.system, case.history, case.tools, case.max_steps, case.reprompt, case.min_pass),
            case.variant and case.variant.params,
            self._of_mocks(case, setup),
            case.user and (dataclasses.astuple(case.user), self.of_target(setup.user_model(case.place))),
            [(self.of_target(one), mode_for(one, case.modes)) for one in asked],
            _filled(case.vars, case.vars if has_own_check else self._vars_read(asked, case)),
            is_judged and self.of_judge(setup),
        ]

    def _of_check(self, spec: CheckSpec, setup: FileContext) -> object:
        """With what its value only names: a file, a function, a model or the other labels."""
        inner, _ = spec.innermost()
        folder = spec.place.path.parent if spec.place else setup.folder
        kind = self._check_types[inner.name]
        named: list[object] = [self._of_extension(kind.build)]
        if kind.runs_user_code:
            named.append(self.code.of_reference(inner.value, folder))
        inputs = (
            kind.depends_on(inner.value, dataclasses.replace(setup.check_setup, folder=folder))
            if kind.depends_on
            else ()
        )
        for one in inputs:
            if isinstance(one, Path):
                named.append(self.code.of_bytes(one))
            else:
                named.append(self.of_target(one) if isinstance(one, TargetSpec) else one)
        return spec.name, spec.value, named

    def _of_mocks(self, case: Case, setup: FileContext) -> object:
        if case.mocks is None:
            return None
        described = []
        for name, spec in case.mocks.items():
            folder = spec.place.path.parent if spec.place else setup.folder
            functions = [entry["function"] for entry in as_list(spec.value) if "function" in entry]
            described.append((name, spec.value, [self.code.of_reference(one, folder) for one in functions]))
        return described

    def _of_code(self, value: object, spec: TargetSpec) -> object:
        if isinstance(value, str):
            return value, self.code.of_reference(value, spec.folder)
        return self.code.of_object(value)

    def _of_extension(self, build: object) -> object:
        """The code of a check or a type of target that a conftest.py or another plugin adds."""
        if is_built_in(build):
            return None
        return self.code.of_file_of(build) or self.code.of_object(build)

    def _is_own(self, spec: CheckSpec) -> bool:
        """The user's code may read anything."""
        kind = self._check_types[spec.name]
        return kind.runs_user_code or not is_built_in(kind.build)

    def _vars_read(self, targets: Iterable[TargetSpec], case: Case) -> Iterable[str]:
        """So that a note in a row's spare cell is no edit, where the target is known not to read it."""
        names: set[str] = set()
        for spec in targets:
            kind = self._types.get(spec.type)
            if kind is None or kind.vars_named is None or ("modes" in spec.settings and not kind.own_modes):
                return case.vars
            names.update(kind.vars_named(spec.settings))
        return names


def _filled(values: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    return sorted(repr((name, values[name])) for name in names if values.get(name, "") != "")
