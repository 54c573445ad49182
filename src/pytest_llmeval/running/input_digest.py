"""Describe everything that a result depends on, in named parts.

Resuming needs every part to be as it was. A baseline uses only the question and the judge's name, since its purpose is
to compare a case across prompts and models.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import importlib.metadata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..calls import target_settings
from ..calls.cache import identity_of
from ..calls.target_settings import OWN_CODE, mode_for
from ..checks.judge.prompt import template_from
from ..core.model.cases import Case, CheckSpec, Turn
from ..core.model.records import Record
from ..core.model.targets import TargetSpec
from ..core.registry import as_list, is_built_in
from ..core.text import digest
from .file_context import FileContext
from .jobs.base import Job
from .run_context import RunContext
from .user_code import DEEPEST, UserCode

# The parts, with the words for each in "... has changed". A record also has its `question`: see Job.question.
PARTS = {
    "project": "a file of the project",
    "sent": "what the case sends",
    "checks": "a check",
    "target": "the target",
    "judge": "the judge",
    "sampling": "the number of samples or the baseline",
    "version": "the version of pytest-llmeval",
}
_JUDGE_NAMES = ("model", "function")  # the settings that say which judge a target is
_JUDGE_SETTINGS = ("params", "version", "system")  # the others that can change its verdicts on any machine
# Every other field of a case counts as sent. These are labels, or are described apart.
_NOT_SENT = {
    *("id", "place", "number", "tags", "skip", "xfail", "critical", "inherit", "has_own_prompt", "sets_min_pass"),
    *("twin", "cells", "has_twins", "conversation", "turns", "vars", "overall", "variant", "mocks", "modes"),
    *("repeat", "min_pass"),
}
_SENT_OF_CASE = [one.name for one in dataclasses.fields(Case) if one.name not in _NOT_SENT]
_SENT_OF_TURN = [one.name for one in dataclasses.fields(Turn) if one.name != "checks"]


@dataclass(slots=True)
class Inputs:
    """The inputs that one result depends on.

    Each part lists plain values, which are equal in two runs if nothing has changed.
    """

    sent: list[object] = field(default_factory=list)
    checks: list[object] = field(default_factory=list)
    target: list[object] = field(default_factory=list)
    judge: list[object] = field(default_factory=list)
    sampling: list[object] = field(default_factory=list)
    uses_project: bool = False  # the user's code runs, and that may read any of the project's files


class InputDigest:
    """Describes jobs, targets and judges, and turns a description into the digests that a record stores."""

    def __init__(self, run_context: RunContext) -> None:
        self._types = run_context.registry.targets
        self._check_types = run_context.registry.checks
        self._project = run_context.project
        self._version = importlib.metadata.version("pytest-llmeval")  # another version may judge differently
        self._targets: dict[tuple[TargetSpec, str], str] = {}
        self._earlier_rows: dict[tuple[int, TargetSpec, object], tuple[str, bool]] = {}
        self._template_of = functools.cache(lambda setup: digest(template_from(setup.settings)))
        self._name_of_judge = functools.cache(_name_of_judge)
        self.code = UserCode()

    def digests(self, inputs: Inputs) -> dict[str, str]:
        """Return a digest of each part, by name."""
        found = {name: _digest(values) for name in PARTS if (values := getattr(inputs, name, None))}
        if inputs.uses_project:
            found["project"] = self._project.digest
        return found | {"version": self._version}

    def judge_name(self, record: Record, setup: FileContext) -> str:
        """Return the name of the judge if a finished record has a check that can use one, or else nothing."""
        names = {check.name.rpartition(" ")[2] for turn in record.turns() for check in turn.checks}
        kinds = filter(None, map(self._check_types.get, names))
        has_criterion = any(c.data and "criterion" in c.data for turn in record.turns() for c in turn.checks)
        is_judged = has_criterion or record.judge_usage.calls or any(kind.asks_judge for kind in kinds)
        return self._name_of_judge(setup) if is_judged else ""

    def of_job(self, job: Job, setup: FileContext, target: TargetSpec) -> Inputs:
        """Describe a job on a target. A row of a conversation also depends on the rows before it."""
        inputs = self._of_case(job.case, setup, target)
        inputs.checks.append(job.other_conditions(self.code))
        inputs.sampling += [job.repeat, job.case.min_pass]
        inputs.uses_project |= job.uses_project
        for case in job.cases_so_far[:-1]:
            key = (id(case), target, inputs.target[0])
            if key not in self._earlier_rows:
                earlier = self._of_case(case, setup, target)
                self._earlier_rows[key] = _digest(earlier), earlier.uses_project
            inputs.sent.append(self._earlier_rows[key][0])
            inputs.uses_project |= self._earlier_rows[key][1]
        return inputs

    def add_target(self, inputs: Inputs, part: list[object], spec: TargetSpec) -> None:
        """Add a target to one part of a description."""
        part.append(self.of_target(spec))
        inputs.uses_project |= target_settings.runs_project_code(spec, self._types.get(spec.type))

    def add_judge(self, inputs: Inputs, setup: FileContext) -> None:
        """Add a file's judge to a description."""
        inputs.judge.append(self._name_of_judge(setup))
        if setup.judge:
            inputs.judge += [self._template_of(setup), setup.settings.judge_controls]
            for target in setup.judge.targets:
                self.add_target(inputs, inputs.judge, target)

    def of_target(self, spec: TargetSpec) -> str:
        """Return a digest of a target's settings, without its credentials."""
        kind = self._types.get(spec.type)
        key = (spec, target_settings.environment(spec, kind) if kind else "")
        if key not in self._targets:
            written = {name: value for name, value in spec.settings.items() if name not in OWN_CODE}
            own = [self.code.of_object(spec.settings[name]) for name in OWN_CODE if name in spec.settings]
            if kind:
                identity = identity_of(written, kind)
                own += [identity.public, identity.variables, self._of_extension(kind.build)]
            self._targets[key] = _digest([own, spec.compare_only, spec.settings.get("price")])
        return self._targets[key]

    def _of_case(self, case: Case, setup: FileContext, target: TargetSpec) -> Inputs:
        """Describe one case, without the rows before it."""
        inputs = Inputs()
        groups = [*(turn.checks for turn in case.turns), case.overall]
        inputs.checks += [[self._of_check(inputs, spec, setup) for spec in group] for group in groups]
        has_own_check = inputs.uses_project
        kinds = (self._check_types[spec.innermost()[0].name] for group in groups for spec in group)
        asked = [target]
        self.add_target(inputs, inputs.target, target)
        if has_own_check or any(kind.asks_judge for kind in kinds):
            self.add_judge(inputs, setup)
            asked += setup.comparisons
            for other in setup.comparisons:
                self.add_target(inputs, inputs.checks, other)
        if case.user:
            self.add_target(inputs, inputs.sent, setup.user_model(case.place))
        mocks = {name: spec.value for name, spec in (case.mocks or {}).items()}
        inputs.uses_project |= any("function" in entry for value in mocks.values() for entry in as_list(value))
        inputs.sent += [
            [[self._with_files_read(getattr(turn, name)) for name in _SENT_OF_TURN] for turn in case.turns],
            [self._with_files_read(getattr(case, name)) for name in _SENT_OF_CASE],
            (case.variant and case.variant.params, case.mocks is None, mocks),
            [mode_for(one, case.modes) for one in asked],
            _filled(case.vars, case.vars if has_own_check else self._vars_read(asked, case)),
        ]
        return inputs

    def _of_check(self, inputs: Inputs, spec: CheckSpec, setup: FileContext) -> object:
        """Describe a check, with what its value only names: a file, a model or the other labels."""
        inner, _ = spec.innermost()
        kind = self._check_types[inner.name]
        inputs.uses_project |= kind.runs_user_code or not is_built_in(kind.build)
        named = [self._of_extension(kind.build)]
        if kind.depends_on:
            folder = spec.place.path.parent if spec.place else setup.folder
            for one in kind.depends_on(inner.value, dataclasses.replace(setup.check_setup, folder=folder)):
                if isinstance(one, TargetSpec):
                    self.add_target(inputs, named, one)
                else:
                    named.append(self._with_files_read(one))
        return spec.name, spec.value, named

    def _with_files_read(self, value: object) -> object:
        """Return a value with a digest of each file in the place of its path."""
        if isinstance(value, Path):
            return self.code.of_bytes(value)
        return tuple(map(self._with_files_read, value)) if type(value) is tuple else value

    def _of_extension(self, build: object) -> object:
        """Describe a check or a type of target that a conftest.py or another plugin adds."""
        return (
            None if is_built_in(build) else self.code.of_object(build, DEEPEST)
        )  # without its values, which may include a counter of its calls

    def _vars_read(self, targets: Iterable[TargetSpec], case: Case) -> Iterable[str]:
        """Return the names of the cells that the targets may read, so that a note in another cell does not count as an
        edit.
        """
        names: set[str] = set()
        for spec in targets:
            kind = self._types.get(spec.type)
            if kind is None or kind.vars_named is None or ("modes" in spec.settings and not kind.own_modes):
                return case.vars
            names.update(kind.vars_named(spec.settings))
        return names


def _filled(values: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Describe those of the named cells that are not empty."""
    return sorted(repr((name, values[name])) for name in names if values.get(name, "") != "")


def _name_of_judge(setup: FileContext) -> str:
    """Name a file's judge for a baseline. It is the same on every machine, so it has no address and no alias."""
    if setup.judge is None:
        return f"classifier:{Path(setup.classifier).name}" if setup.classifier else setup.keyless_judge or "no judge"
    targets = setup.judge.targets
    names = [next((str(one.settings[key]) for key in _JUDGE_NAMES if key in one.settings), one.name) for one in targets]
    settings: list[object] = [found for one in targets if (found := _picked(one.settings, _JUDGE_SETTINGS))]
    if setup.settings.judge_prompt:
        settings.append(template_from(setup.settings))
    name = " + ".join(sorted(names))
    return f"{name} (settings {digest(settings, 6)})" if settings else name


def _picked(settings: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named settings that are given."""
    return {name: settings[name] for name in names if name in settings}


def _digest(values: object) -> str:
    """Return a short digest of plain values."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]
