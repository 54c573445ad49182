"""Run one prompt design on one model, once."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..core.errors import CallError, SetupError, describe_exception
from ..core.model.messages import Image, Reply, Request
from ..core.model.targets import Caller, TargetSpec
from .answers import CutOff
from .designs import Lesson
from .examples import Answer, Example, Parts, Problem
from .plan import Plan

_T = TypeVar("_T")


@dataclass(slots=True)
class TrialCall:
    """One model call of a trial. It holds no image, so that memory does not grow with the data."""

    name: str
    prompt: str = ""
    reply: Reply | None = None  # after an error, the part of the reply that arrived
    error: CallError | None = None


class Trial:
    """One prompt design, tried on one model."""

    def __init__(
        self, plan: Plan, strategy: str, caller: Caller, target: TargetSpec, *, mode: str | None, concurrency: int
    ) -> None:
        self.plan, self.strategy, self.target = plan, strategy, target
        self._caller, self._mode = caller, mode
        # A batch's images are loaded only when its turn has come, and one batch at a time.
        self._slots, self._loading = asyncio.Semaphore(concurrency), asyncio.Lock()
        self._calls: dict[str, list[TrialCall]] = {problem.id: [] for problem in plan.problems}
        self._described: dict[str, str] = {}
        self.system = plan.prompts.of_task("system_prompt")
        self.openings: dict[str, str] = {}  # by problem id
        self.answers: dict[str, Answer] = {}  # by example id; complete only if there are no `failures`

    @property
    def calls(self) -> list[TrialCall]:
        """Return all calls so far, in the order of their problems."""
        return list(itertools.chain.from_iterable(self._calls.values()))

    @property
    def failures(self) -> list[TrialCall]:
        """Return the calls that ended in an error."""
        return [call for call in self.calls if call.error]

    @property
    def descriptions(self) -> dict[str, str]:
        """Return the description that the design used for each problem."""
        return {name: self._described[name] for name in self._calls if name in self._described}

    def batches_of(self, problem: Problem) -> list[Sequence[Example]]:
        """Split a problem's test examples into batches."""
        size = self.plan.settings.batch_size
        return [problem.test[start : start + size] for start in range(0, len(problem.test), size)]

    async def run(self, only: Collection[str] | None = None) -> None:
        """Ask the model about the test examples. Errors are not raised, but kept in `failures`.

        With `only`, just the batches that hold those examples are asked. If it is empty, the trial only trains.
        """
        problems = [p for p in self.plan.problems if not only or any(example.id in only for example in p.test)]
        await asyncio.gather(*(self._solve(problem, only) for problem in problems))

    async def _solve(self, problem: Problem, only: Collection[str] | None) -> None:
        """Build a problem's opening, and then ask about its batches."""
        opening = await self._open(problem)
        if opening is None:
            return
        tests = [
            self._test(problem, opening, problem.id or f"batch {number}", batch)
            for number, batch in enumerate(self.batches_of(problem), 1)
            if only is None or any(example.id in only for example in batch)
        ]
        await asyncio.gather(*tests)

    async def _open(self, problem: Problem) -> Parts | None:
        """Return the design's opening for a problem, or None if building it failed."""
        calls, name = self._calls[problem.id], f"{problem.id} training".strip()

        async def ask(parts: Sequence[str | Image]) -> Reply:
            calls.append(call := TrialCall(name, as_text(_filled(parts))))
            return await self._ask(call, _filled(parts), f"training={len(calls)}")

        try:
            examples = await self._load(self.plan.task.lesson, problem.train)
            lesson = Lesson(id=problem.id, prompts=self.plan.prompts, examples=examples, ask=ask)
            opening = _filled(await self.plan.designs[self.strategy].opening(lesson))
        except Exception as error:  # noqa: BLE001  (a design may be the user's code)
            if not calls:
                calls.append(TrialCall(f"{problem.id} prompt".strip()))
            calls[-1].error = _as_call_error(error)
            return None
        self.openings[problem.id] = as_text(opening)
        if lesson.description:
            self._described[problem.id] = lesson.description
        return opening

    async def _test(self, problem: Problem, opening: Parts, name: str, batch: Sequence[Example]) -> None:
        """Make each attempt at one batch, and keep the best answers."""
        count = self.plan.settings.attempts
        calls = [TrialCall(f"{name}, attempt {number}" if count > 1 else name) for number in range(1, count + 1)]
        self._calls[problem.id] += calls
        attempts = await asyncio.gather(*(self._attempt(c, opening, batch, n) for n, c in enumerate(calls)))
        if all(attempts):
            for example, *answers in zip(batch, *attempts, strict=True):
                self.answers[example.id] = self.plan.task.best(example, answers)

    async def _attempt(self, call: TrialCall, opening: Parts, batch: Sequence[Example], number: int) -> list[Answer]:
        """Ask about one batch once. Return its answers, or none after an error."""
        try:
            async with self._slots:
                question = await self._load(self.plan.task.question, batch)
                call.prompt = as_text(question)
                reply = await self._ask(call, (*opening, *question), f"attempt={number}" if number else "")
            return self.plan.task.read(reply, batch)
        except Exception as error:  # noqa: BLE001  (one batch must not cost the replies of the others)
            call.error = _as_call_error(error)
            return []

    async def _ask(self, call: TrialCall, parts: Parts, sample_key: str) -> Reply:
        """Send the parts to the model, and keep the reply in `call`."""
        request = Request(
            parts=parts,
            system=self.system or None,
            fold_system=True,
            mode=self._mode,
            max_tokens=self.plan.settings.max_output_tokens,
            sample_key=sample_key,
        )
        try:
            call.reply = await self._caller.ask(self.target, request)
        except CallError as error:
            call.reply = error.partial
            if error.partial and error.partial.cut_off:
                raise CutOff from None
            raise
        return call.reply

    async def _load(self, show: Callable[[Sequence[Example]], _T], examples: Sequence[Example]) -> _T:
        """Turn examples into message parts, reading images on another thread."""
        if all(isinstance(example.content, str) for example in examples):
            return show(examples)
        async with self._loading:
            return await asyncio.to_thread(show, examples)


def as_text(parts: Parts) -> str:
    """Return message parts as text, with a placeholder for each image."""
    text = "".join(f"\n\n{part}" if isinstance(part, str) else " [image]" for part in parts)
    return text.strip()


def _filled(parts: Sequence[str | Image]) -> Parts:
    """Return the parts that are not empty."""
    return (parts,) if isinstance(parts, str) else tuple(part for part in parts if part)


def _as_call_error(error: Exception) -> CallError:
    """Return the error as a new CallError, because the old traceback keeps the request's images alive."""
    if isinstance(error, CallError):
        return error.reworded(str(error))
    return CallError(str(error) if isinstance(error, SetupError) else f"raised {describe_exception(error)}")
