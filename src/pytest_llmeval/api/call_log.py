"""Record one Python test's calls, and wait for a call by blocking or by awaiting it."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Coroutine, Generator, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from ..calls.dispatcher import CountingCaller, sample_key_of
from ..core.concurrency.activity import Activity
from ..core.concurrency.threads import WaitingThread
from ..core.errors import CallError, SetupError
from ..core.model.messages import Message
from ..core.model.records import Record, Sample, TurnRecord
from ..core.model.targets import TargetSpec
from ..core.text import digest, printable
from ..running.file_context import FileContext
from ..running.turns.runner import PlayedTurn, Question, TurnRunner

_T = TypeVar("_T")
_P = ParamSpec("_P")
_Self = TypeVar("_Self")

NOT_AWAITED = "an `ask` was never awaited, so it asked and checked nothing. Write `await` before it."


class CallLog:
    """The calls of one Python test, or of one sample of a marked test."""

    def __init__(self, setup: FileContext, activity: Activity, attempt: int, sample: int = 0) -> None:
        self.setup = setup
        self.loop = setup.run_context.loop
        self.activity = activity
        self.record = Record(kind="python", samples=[Sample()])
        self._attempt = attempt
        self._set_sample(sample)
        self.has_read_a_reply = False
        self.has_read_unknown_calls = False  # the test read `tool_calls` from a target that does not report tools
        self.failed_expects: list[AssertionError] = []  # the failures that `expect`, or a turn with mocks, has raised
        self.unread: set[object] = set()  # a token for each result of `judge` or `reprompt` that nobody looked at
        self.not_awaited = 0
        self.is_over = False
        self._chats: list[TurnRunner] = []
        self._asked: Counter[str] = Counter()

    @property
    def has_ignored_a_result(self) -> bool:
        """Return whether the test got replies and read none, or never looked at a verdict that it asked for."""
        turns = self.record.samples[0].turns
        has_seen_one = self.has_read_a_reply or any(turn.checks for turn in turns)
        return bool(self.unread) or (bool(turns) and not has_seen_one)

    def capturing(self) -> contextlib.AbstractContextManager[None]:
        """Return the context in which the test's own model calls are captured, under --llm-capture."""
        return self.setup.dispatcher.capturing("the test", self.caller, is_alone=not self.activity.is_prefetched_test)

    def failure(self, message: str, kind: type[AssertionError] = AssertionError) -> AssertionError:
        """Return the error for a failed `expect`, and remember it in case a thread or a task swallows it."""
        self.failed_expects.append(kind(printable(message)))
        return self.failed_expects[-1]

    def become_sample(self, number: int) -> bool:
        """Take the number of the first sample. Return False if a fixture has made calls under the old number."""
        if number and (self._chats or self.record.samples[0].turns):
            return False
        self._set_sample(number)
        return True

    def _set_sample(self, number: int) -> None:
        """Key the calls from now on to the sample with this number."""
        name = self.activity.name.partition("::")[2]
        self.sample_key = f"{name};{sample_key_of(sample=number, rerun=self._attempt)}"
        self.caller = CountingCaller(self.setup.dispatcher, self.record.usage, self.sample_key)
        self.judge_caller = CountingCaller(self.setup.dispatcher, self.record.judge_usage, self.sample_key)

    def next_sample_key(self, *asked: object) -> str:
        """Return a new sample key, so that asking the same thing twice gives two samples, even from the cache."""
        key = digest(asked)
        self._asked[key] += 1
        return sample_key_of(again=self._asked[key] - 1)

    def new_turn(self, prompt: str, context: str | None = None) -> TurnRecord:
        """Add a turn to the record."""
        turn = TurnRecord(prompt=prompt, context=context)
        self.record.samples[0].turns.append(turn)
        return turn

    def new_runner(self, target: TargetSpec, *, is_chat: bool = False, history: tuple[Message, ...] = ()) -> TurnRunner:
        """Return a turn runner for a single question or a chat."""
        runner = TurnRunner(self.setup.dispatcher, target, self.sample_key, is_chat=is_chat, history=history)
        if is_chat:
            self._chats.append(runner)
        return runner

    async def play(self, runner: TurnRunner, question: Question) -> tuple[PlayedTurn, TurnRecord]:
        """Ask a question, and keep its turn in the order in which the questions were put."""
        turn = self.new_turn(question.request.prompt, question.request.context)
        turn.attachments = [file.name for file in question.request.message.attachments]
        played = await runner.ask(question)
        played.keep(self.record, turn)
        return played, turn

    async def close_chats(self) -> None:
        """End the test's conversations."""
        while self._chats:
            await self._chats.pop().close()

    def close(self) -> None:
        """End the test's conversations from pytest's thread."""
        if self._chats and not self.loop.is_closed:
            PendingCall(self, self.close_chats).wait()


class Watched:
    """A result that tells its log when the test reads it, since `judge(...)` with no `assert` checks nothing."""

    _on_read: Callable[[], None] | None = None

    def watched_by(self, log: CallLog) -> Self:
        """Count as unread in `log` until one of the fields is read."""
        token = object()
        log.unread.add(token)
        object.__setattr__(self, "_on_read", functools.partial(log.unread.discard, token))
        return self

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_") and (on_read := object.__getattribute__(self, "_on_read")):
            on_read()
        return object.__getattribute__(self, name)


class PendingCall(Coroutine[Any, Any, _T]):
    """Work for the plugin's loop, which starts when it is awaited or waited for.

    A bare coroutine would be true, so `assert judge.ask(...)` without its `await` would pass.
    """

    def __init__(self, log: CallLog, work: Callable[[], Coroutine[Any, Any, _T]], *, asks_target: bool = False) -> None:
        self._log = log
        self._work = work
        self._asks_target = asks_target
        self._coroutine: Coroutine[Any, Any, _T] | None = None
        self._was_awaited = False
        log.not_awaited += 1

    def wait(self) -> _T:
        """Run the work, and block until it has ended."""
        __tracebackhide__ = True
        log = self._log
        self._count_as_awaited()
        self._refuse_if_over()
        log.loop.require_other_thread()
        if self._asks_target:
            _refuse_to_block_the_target(log.activity)
        try:
            with self._waiting() as here:
                return log.loop.wait(self._start(), serving=here)
        except (CallError, AssertionError) as error:
            raise error.with_traceback(None) from error.__cause__  # the loop's frames tell the user nothing

    async def _wait_async(self) -> _T:
        """Run the work, and await its end."""
        __tracebackhide__ = True
        log = self._log
        self._refuse_if_over()
        try:
            with self._waiting() as here:
                result = await log.loop.wait_async(self._start(), here)
        except (CallError, AssertionError) as error:
            self._count_as_awaited()
            raise error.with_traceback(None) from error.__cause__
        self._count_as_awaited()
        return result

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[WaitingThread]:
        """Get ready to wait. A test that runs in place has the user's plain functions run on its own thread."""
        activity, here = self._log.activity, WaitingThread()
        is_in_place = not (activity.is_prefetched_test or self._log.loop.is_own_thread)
        with activity.waiting(), here.as_current() if is_in_place else contextlib.nullcontext():
            yield here

    def _count_as_awaited(self) -> None:
        """Note that the test did not forget this call."""
        if not self._was_awaited:
            self._was_awaited = True
            self._log.not_awaited -= 1

    def _start(self) -> concurrent.futures.Future[_T]:
        """Start the work on the plugin's loop."""
        with self._log.activity.as_current():
            return self._log.loop.start(self._work())

    def _refuse_if_over(self) -> None:
        """Cancel a call that comes after its sample has ended."""
        if self._log.is_over:
            raise asyncio.CancelledError  # a test's `except Exception` does not catch this

    def _awaited(self) -> Coroutine[Any, Any, _T]:
        """Return the coroutine that awaits the work."""
        if self._coroutine is None:
            # A question may be given up, but a check whose task is left behind has checked nothing.
            if self._asks_target:
                self._count_as_awaited()
            self._coroutine = self._wait_async()
        return self._coroutine

    def __await__(self) -> Generator[Any, None, _T]:
        return self._awaited().__await__()

    def send(self, value: Any) -> Any:
        """Resume the coroutine."""
        return self._awaited().send(value)

    def throw(self, *error: Any) -> Any:
        """Raise an exception inside the coroutine."""
        return self._awaited().throw(*error)

    def close(self) -> None:
        """Close the coroutine."""
        self._awaited().close()

    def __bool__(self) -> bool:
        __tracebackhide__ = True
        raise SetupError(NOT_AWAITED)


def _refuse_to_block_the_target(activity: Activity) -> None:
    """Refuse a blocking call on the very event loop that the target needs."""
    __tracebackhide__ = True
    try:
        running = asyncio.get_running_loop()
    except RuntimeError:
        return
    if activity.target_is_async and activity.borrowed_loop and activity.borrowed_loop.loop is running:
        raise SetupError(
            f"the target runs on the event loop of the fixture `{activity.borrowed_loop.fixture}`, and a plain call "
            "in this async test would block that loop. Write `await llm.ask(prompt)` instead."
        )


def blocking(ask: Callable[_P, PendingCall[_T]]) -> Callable[_P, _T]:
    """Return the blocking form of a function that makes a PendingCall."""

    @functools.wraps(ask)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        __tracebackhide__ = True
        return ask(*args, **kwargs).wait()

    return call


class BothForms(Generic[_P, _T]):
    """A bound method that blocks when it is called, and whose `ask` is awaited."""

    def __init__(self, ask: Callable[_P, PendingCall[_T]]) -> None:
        self.ask = ask

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        __tracebackhide__ = True
        return self.ask(*args, **kwargs).wait()


class with_ask(Generic[_Self, _P, _T]):
    """Gives a method that makes a PendingCall both forms: `llm.batch(...)` and `await llm.batch.ask(...)`."""

    def __init__(self, method: Callable[Concatenate[_Self, _P], PendingCall[_T]]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    def __get__(self, instance: _Self, owner: type | None = None) -> BothForms[_P, _T]:
        return BothForms(functools.partial(self._method, instance))
