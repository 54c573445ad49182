"""Represent suite files and their cases as pytest nodes."""

from __future__ import annotations

import functools
import itertools
import re
import types
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from ...core.errors import NotASuite, SetupError
from ...core.garbage import collector_paused
from ...core.model.cases import for_model
from ...core.model.targets import TargetSpec
from ...core.text import digest, printable
from ...results.reviews import Reviews, without_a_suite
from ...running.file_context import FileContext
from ...running.jobs.base import Job
from ...running.jobs.suite import SuiteJobs
from ...suites.loading import load_suite
from .. import pytest_internals
from ..execution.worker import worker_of
from ..state import data_of
from ..xdist.scheduling import CHAT_PREFIX
from .items import ITEM
from .models import escaped, parameter_of
from .rows import Row, RowFunction

_LONGEST_NAME = 200


class SuiteFile(pytest.Module):
    """A suite's file. It is a Module, because only real Functions get fixtures."""

    file_context: FileContext
    _jobs: SuiteJobs
    _reviews: Reviews

    def _getobj(self) -> types.ModuleType:
        """Return an empty module to stand for the file."""
        module = types.ModuleType(self.path.stem)
        module.__file__ = str(self.path)
        return module

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        """Read the suite, and return its items or its sheets."""
        with collector_paused():
            return list(self._nodes())

    def _nodes(self) -> Iterator[pytest.Item | pytest.Collector]:
        """Load the suite, and yield its nodes. Anything unusable is a collection error."""
        data = data_of(self.config)
        worker = worker_of(self.config)
        try:
            suite = load_suite(self.path, worker.run_context.configs)
            worker.gating.require_its_sheets(suite)
            self.file_context = worker.files[self.path] = FileContext.of_suite(worker.run_context, suite)
            self._reviews = Reviews(self.path)
            suite.warnings += self._reviews.without_a_case(suite.cases)
            if self.path.parent not in data.suite_folders:
                data.suite_folders.add(self.path.parent)
                suite.warnings += without_a_suite(self.path.parent)
            self._jobs = SuiteJobs(suite, self.file_context)
            self.file_context.models  # noqa: B018  (a bad name is this file's collection error)
        except SetupError as error:
            message = str(error)
            if isinstance(error, NotASuite) and not self.session.isinitpath(self.path):
                if (why_not := worker.gating.lost_suite(self.path)) is None:
                    data.ignored.append(self.path)
                    return
                message += f" {why_not}"
            raise self.CollectError(printable(worker.run_context.secrets.mask(message))) from None
        self.add_marker("llm")
        jobs = self._jobs.as_written
        worker.note_suite(suite, len(jobs), sum(1 for _ in self._runs(jobs)))
        for sheet, group in itertools.groupby(jobs, lambda job: job.case.place.sheet):
            if sheet is None:
                yield from self.items(self, list(group))
            else:
                yield Sheet.from_parent(self, name=_node_name(sheet), suite_file=self, jobs=list(group))

    def items(self, parent: pytest.Collector, jobs: Sequence[Job]) -> Iterator[RowFunction]:
        """Yield an item for each of these jobs on each model, with its marks."""
        worker = worker_of(self.config)
        for job, arguments, model in self._runs(jobs):
            case = job.case
            name = _node_name(case.id)
            if case.conversation:
                name = f"{CHAT_PREFIX}{_node_name(case.conversation).replace('/', '_')}/{name}"
            if case.variant:
                arguments = {
                    **arguments,
                    "callspec": pytest_internals.with_id_part(arguments["callspec"], case.variant.name),
                }
            callspec = arguments["callspec"]
            full_name = f"{name}[{callspec.id}]" if callspec else name
            item = RowFunction.from_parent(parent, name=full_name, originalname=name, job=job, **arguments)
            item.stash[ITEM] = Row(item, self.file_context, worker.guard, self._reviews, self._jobs.trusted.get(job))
            if case.number:
                # `-k` cannot spell a space or a #, so TC #1 also answers to TC1.
                item.extra_keyword_matches |= {case.number, re.sub(r"[^\w:+.-]", "", case.number)}
            for tag in (*case.tags, *(["critical"] if case.critical else [])):
                item.add_marker(worker.tags.mark(tag))
            if reason := for_model(case.skip, model):
                item.add_marker(pytest.mark.skip(reason=printable(reason)))
            if reason := for_model(case.xfail, model):
                item.add_marker(pytest.mark.xfail(reason=printable(reason)))
            yield item

    def _runs(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, dict[str, Any], str | None]]:
        """Yield for each item its job, the arguments for its Function, and the name of its model."""
        for written, (arguments, chosen) in itertools.product(jobs, self._templates):
            for job in self._jobs.on(chosen if isinstance(chosen, TargetSpec) else None, written):
                yield job, arguments, getattr(chosen, "name", None)

    @functools.cached_property
    def _templates(self) -> list[tuple[dict[str, Any], object]]:
        """Have pytest parametrize one function by model and by the user's fixtures. Every case copies the result."""

        def case(llm_target: object) -> None:
            """Do nothing. Only its fixtures matter, since the worker runs the case in its place."""

        case.__test__ = True  # type: ignore[attr-defined]
        self.obj.case = case
        made = self.ihook.pytest_pycollect_makeitem(collector=self, name="case", obj=case)
        readable = {escaped(model.name): model.name for model in self.file_context.models}
        return [(pytest_internals.like(item, readable), parameter_of(item)) for item in made]


class Sheet(pytest.Collector):
    """One sheet of a workbook."""

    def __init__(self, *, suite_file: SuiteFile, jobs: Sequence[Job], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suite_file, self._jobs = suite_file, jobs

    def collect(self) -> Iterator[RowFunction]:
        """Yield the items of this sheet."""
        return self._suite_file.items(self, self._jobs)


def _node_name(text: str) -> str:
    """Return a text as a node's name.

    `::` and brackets mean something in a node id. A changed name gets a digest, so that it stays unique.
    """
    name = re.sub(r"::+|^:|:$|[\[\]\t\n]", "_", printable(text))[:_LONGEST_NAME]
    return name if name == text else f"{name}-{digest(text, 6)}"
