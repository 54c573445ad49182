"""The calls to one target: opening it, its limits, retries, and giving up on it."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
import random
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..core.backoff import backoff
from ..core.errors import CallError, Fault, SetupError, describe_exception
from ..core.messages import Reply, Request
from ..core.secrets import Secrets
from ..core.targets import Target, TargetSetup, TargetSpec, TargetType
from ..core.threads import Threads
from . import replies, target_settings
from .budget import Budget
from .options import Options
from .preloading import Preloader
from .slots import Slots

LONGEST_RETRY_AFTER = 120
_TIMEOUTS_OF_A_DEAD_TARGET = 5
_NEEDS = {"system": "a system prompt", "history": "earlier turns", "images": "an image", "tools": "tools"}


class Shared(NamedTuple):
    """What all lanes have in common."""

    options: Options
    secrets: Secrets
    budget: Budget
    preloader: Preloader
    notify: Callable[[str], None]


class Lane:
    def __init__(self, spec: TargetSpec, kind: TargetType, shared: Shared, threads: Threads) -> None:
        self.spec, self.kind = spec, kind
        self._options, self._secrets, self._budget, self._preloader, self._notify = shared
        self._threads = threads
        self._targets: dict[str | None, Target] = {}
        self._opening = asyncio.Lock()
        self._slots: Slots | None = None
        self._tickets = itertools.count()
        self._stopped = asyncio.Event()
        self._why_stopped = ""
        self._has_answered, self._timeouts = False, 0
        self.attempts = 0
        self.sending = 0

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self, why: str) -> None:
        if not self._stopped.is_set():
            self._why_stopped = why
            self._stopped.set()

    async def target(self, mode: str | None) -> Target:
        key = None if self.kind.own_modes else mode
        if key not in self._targets:
            async with self._opening:
                self._require_running()
                if key not in self._targets:
                    self._targets[key] = await self._open(target_settings.for_mode(self.spec, self.kind, mode))
        return self._targets[key]

    async def ask(self, request: Request) -> Reply:
        ticket = next(self._tickets)
        target = await self.target(request.mode)
        request = _fitted(request, target)
        slots = self._slots
        assert slots is not None
        throttles = 0
        try:
            for retries_left in range(self._options.retries, -1, -1):
                async with slots.hold(ticket):
                    await self._clear_to_send(slots)
                    try:
                        reply = await self._send(target, request)
                    except CallError as error:
                        if error.fault is Fault.THROTTLED:
                            slots.throttled()
                            throttles += 1
                            slots.struggling += throttles == 2
                        pause = self._pause_or_raise(error, retries_left, target)
                    else:
                        slots.answered()
                        return reply
                await self._wait(pause)
        finally:
            slots.struggling -= throttles >= 2
        raise AssertionError("the last attempt returns or raises")

    async def close(self) -> None:
        await asyncio.gather(*(target.close() for target in self._targets.values()), return_exceptions=True)

    async def _open(self, written: Mapping[str, Any]) -> Target:
        folder = self.spec.folder or self._options.root
        try:
            setup = TargetSetup(
                self.spec.name,
                target_settings.expanded(written),
                folder,
                self._options.timeout,
                self._secrets,
                self._threads,
                self._notify,
            )
            await self._preloader.request(self.spec, self.kind)
            target = self.kind.build(setup)
            await target.open()
        except Exception as error:  # noqa: BLE001  (whatever the cause, the target cannot be used)
            is_ours = isinstance(error, SetupError | CallError)
            self.stop(str(error) if is_ours else f"cannot be started: {describe_exception(error)}")
            raise CallError(self._why_stopped, Fault.FATAL) from None
        if self._slots is None:
            rate = written.get("requests_per_minute")
            ceiling = self._options.share(written.get("concurrency") or target.concurrency)
            self._slots = Slots(ceiling, rate and rate / self._options.workers)
        return target

    async def _clear_to_send(self, slots: Slots) -> None:
        self._require_running()
        await slots.pace()
        self._require_running()
        if not self.kind.free:
            if refusal := self._budget.reserve():
                self.stop(refusal)
                self._require_running()
            self.attempts += 1

    async def _send(self, target: Target, request: Request) -> Reply:
        timeout = self._options.timeout
        started = time.perf_counter()
        self.sending += 1
        try:
            async with asyncio.timeout(2 * timeout + 30 if self.kind.own_timeout else timeout):
                reply = await target.send(request)
        except CallError:
            raise
        except TimeoutError:
            raise CallError(f"timed out after {timeout:g} s (--llm-timeout).", Fault.TIMEOUT) from None
        except SetupError as error:
            raise CallError(str(error)) from None
        except Exception as error:
            raise CallError(f"the target raised {describe_exception(error)}") from error
        finally:
            self.sending -= 1
        latency_ms = None if self.kind.free else round((time.perf_counter() - started) * 1000, 1)
        if not isinstance(reply, Reply) or not isinstance(reply.text, str):
            raise CallError(f"the target returned {reply!r}. It must return a Reply with text.")
        self._has_answered = True
        reply = replies.finished(reply, target_settings.for_mode(self.spec, self.kind, request.mode), latency_ms)
        if reply.cost:
            self._budget.spend(reply.cost)
        return reply

    def _pause_or_raise(self, error: CallError, retries_left: int, target: Target) -> float:
        retried = self._options.retries - retries_left
        if error.fault not in (Fault.PERMANENT, Fault.FATAL):
            if error.retry_after and error.retry_after > LONGEST_RETRY_AFTER:
                raise error.reworded(
                    f"{error} (Retry-After is {error.retry_after:,.0f} s; the limit is {LONGEST_RETRY_AFTER} s)"
                )
            if retries_left and (target.can_be_cancelled or error.fault is not Fault.TIMEOUT):
                return max(backoff(retried), (error.retry_after or 0) * random.uniform(1, 1.1))
        if retried:
            error = error.reworded(f"{error} (tried {retried + 1} times)")
        self._timeouts += error.fault is Fault.TIMEOUT
        is_silent = not self._has_answered and self._timeouts >= _TIMEOUTS_OF_A_DEAD_TARGET
        if is_silent or error.fault in (Fault.FATAL, Fault.UNREACHABLE):
            self.stop(str(error))
        raise error

    async def _wait(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._stopped.wait(), seconds)
        except TimeoutError:
            return

    def _require_running(self) -> None:
        if self._stopped.is_set():
            raise CallError(self._why_stopped, Fault.FATAL)


def _fitted(request: Request, target: Target) -> Request:
    if request.fold_system and request.system and "system" not in target.accepts:
        request = dataclasses.replace(request, parts=(request.system, *request.parts), system=None)
    has_images = any(message.images for message in (*request.history, request.message))
    needed = {"system": request.system, "history": request.history, "images": has_images, "tools": request.tools}
    for need, words in _NEEDS.items():
        if needed[need] and need not in target.accepts:
            raise CallError(f"this target cannot take {words}. {target.how_to_accept(need)}")
    return request
