"""Make the calls to one target: open it, apply its limits, retry, and give up on it."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import itertools
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..core.concurrency.retrying import backoff
from ..core.concurrency.threads import Threads
from ..core.env_file import env_file_hint
from ..core.errors import CallError, Fault, MissingKey, SetupError, describe_exception
from ..core.model.messages import Reply, Request
from ..core.model.targets import Target, TargetSetup, TargetSpec, TargetType
from ..core.places import shown_path
from ..core.secrets import Secrets
from ..core.text import printable, shorten
from ..core.user_code import note_user_error
from . import replies, target_settings
from .budget import Budget
from .health import CallAttempts, GiveUp, Health
from .loop import Preloader
from .options import Options
from .slots import Slots

LONGEST_RETRY_AFTER = 120
_WAIT_WORTH_A_LINE, _TIME_BETWEEN_LINES = 2.0, 30.0  # seconds
_NEEDS = {
    "system": "a system prompt",
    "history": "earlier turns",
    "images": "an image",
    "attachments": "attachments",
    "tools": "tools",
    "press": "the press of a button",
}


class Shared(NamedTuple):
    """The objects that all clients of a run share."""

    options: Options
    secrets: Secrets
    budget: Budget
    preloader: Preloader
    notify: Callable[[str], None]
    halted: threading.Event  # once it is set, no call starts


class ClientStatus(NamedTuple):
    """A snapshot of what a client is doing. Any thread may ask for it."""

    target: str
    in_flight: int
    waiting_for: str | None = None  # in an outage: "its rate limit to reset" or "it to answer again"
    last_error: str = ""
    seconds_waited: float = 0.0
    patience: float = 0.0  # the seconds after which it gives up


class TargetClient:
    """Makes every call to one target, with its limits and retries."""

    def __init__(self, spec: TargetSpec, kind: TargetType, shared: Shared, threads: Threads) -> None:
        self.spec, self.kind = spec, kind
        self._options, self._secrets, self._budget, self._preloader, self._notify, self._halted = shared
        self._threads = threads
        self._settings: dict[str | None, Mapping[str, Any]] = {}  # expanded, by mode
        self._targets: dict[tuple[str | None, str], Target] = {}  # by mode and client
        self._kinds: dict[tuple[str | None, str, bool], TargetType] = {}
        self._opening = asyncio.Lock()
        self._slots: Slots | None = None
        self._health = Health(self._options.retries)
        self._tickets = itertools.count()
        self._stopped = asyncio.Event()
        self._why_stopped = ""
        self._quiet_until = 0.0
        self.attempts = 0
        self.sending = 0

    @property
    def is_stopped(self) -> bool:
        """Return whether the client refuses further calls."""
        return self._stopped.is_set()

    @property
    def status(self) -> ClientStatus:
        """Return the number of calls in flight, and the outage that is being waited out, if any."""
        outage = self._health.outage
        if outage is None or self.is_stopped:
            return ClientStatus(self.spec.name, self.sending)
        waiting_for = "its rate limit to reset" if outage.error.fault is Fault.THROTTLED else "it to answer again"
        error = self._secrets.mask(str(outage.error))
        health = self._health
        return ClientStatus(self.spec.name, self.sending, waiting_for, error, health.seconds_silent, health.patience)

    def stop(self, why: str) -> None:
        """Make every waiting and future call fail with this reason."""
        if not self._stopped.is_set():
            self._why_stopped = why
            self._stopped.set()
            self._health.end_outage()

    async def target(self, mode: str | None, request: Request | None = None) -> Target:
        """Return the target for this mode, and open it on first use."""
        mode = None if self.kind.own_modes else mode
        written = target_settings.for_mode(self.spec, self.kind, mode)
        with self._stopping_on_failure():
            if mode not in self._settings:
                self._settings[mode] = target_settings.expanded(written)
            kind = self._kind_for(mode, request)
        if (mode, kind.name) not in self._targets:
            async with self._opening:
                self._require_running()
                if (mode, kind.name) not in self._targets:
                    self._targets[mode, kind.name] = await self._open(kind, self._settings[mode])
        return self._targets[mode, kind.name]

    async def ask(self, request: Request) -> Reply:
        """Send the request within the target's limits, and retry until it is answered or given up."""
        ticket = next(self._tickets)
        target = await self.target(request.mode, request)
        request = fitted(request, target)
        slots, health, call = self._slots, self._health, CallAttempts()
        assert slots is not None
        while True:
            async with health.turn() as is_probe, slots.hold(ticket):
                self._require_running()
                await slots.pace()
                if health.outage and not is_probe:  # the outage began while this call was waiting
                    continue
                self._count_attempt()
                health.starting(call)
                try:
                    reply = await self._send(target, request)
                except CallError as error:
                    if error.fault is Fault.THROTTLED:
                        slots.throttled(call.attempt, self.sending)
                    if error.fault is Fault.TIMEOUT and not target.can_be_cancelled:
                        await self._threads.wait_for_abandoned()  # so that the next case does not run beside it
                    pause = self._pause_or_raise(call, error, target, is_probe)
                else:
                    slots.answered()
                    health.answered(call)
                    return reply
            await self._wait(pause)

    async def close(self) -> None:
        """Close every target that was opened."""
        await asyncio.gather(*(target.close() for target in self._targets.values()), return_exceptions=True)

    def _kind_for(self, mode: str | None, request: Request | None) -> TargetType:
        """Return the type that makes the calls. It is chosen once, and a mode or a variant counts as another target."""
        if not self.kind.client_for:
            return self.kind
        variant, has_tools = (request.params, bool(request.tools)) if request else ({}, False)
        key = (mode, repr(variant), has_tools)
        if key not in self._kinds:
            settings = self._settings[mode]
            params = {**settings.get("params", {}), **variant}
            self._kinds[key] = self.kind.client_for({**settings, "params": params}, has_tools)
        return self._kinds[key]

    async def _open(self, kind: TargetType, settings: Mapping[str, Any]) -> Target:
        """Build and open a target, and set the concurrency limit from the first one."""
        folder = self.spec.folder or self._options.root
        timeout = self._options.timeout
        env_file = ["--llm-env-file", shown_path(self._options.env_file)] if self._options.env_file else []
        setup = TargetSetup(
            self.spec.name,
            settings,
            folder,
            timeout,
            self._secrets,
            self._threads,
            self._notify,
            (*self.spec.arguments, *env_file),
        )
        with self._stopping_on_failure():
            await self._preloader.request(self.spec, kind)
            target = kind.build(setup)
            await target.open()
        if self._slots is None:
            rate = settings.get("requests_per_minute")
            ceiling = self._options.share(settings.get("concurrency") or target.concurrency)
            self._slots = Slots(ceiling, rate and rate / self._options.workers)
        return target

    @contextlib.contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        """Stop the client if the block raises, and raise a fatal CallError instead."""
        try:
            yield
        except MissingKey as error:
            self.stop(self._with_hint(error))
            raise CallError(self._why_stopped, Fault.FATAL) from None
        except Exception as error:  # noqa: BLE001  (whatever the cause, the target cannot be used)
            is_ours = isinstance(error, SetupError | CallError)
            self.stop(str(error) if is_ours else f"cannot be started: {describe_exception(error)}")
            raise CallError(self._why_stopped, Fault.FATAL) from None

    def _with_hint(self, error: MissingKey) -> str:
        """Return the message for a missing key, with a hint if a `.env` file is nearby."""
        return str(error) if self._options.env_file else f"{error}{env_file_hint(self._options.root)}"

    def _count_attempt(self) -> None:
        """Take one call from the budget, or stop the client if none is left."""
        self._require_running()
        if not self.kind.free:
            if refusal := self._budget.reserve():
                self.stop(refusal)
                self._require_running()
            self.attempts += 1

    async def _send(self, target: Target, request: Request) -> Reply:
        """Make one attempt under the timeout, and turn any failure into a CallError."""
        timeout = self._options.timeout
        started = time.perf_counter()
        self.sending += 1
        try:
            async with asyncio.timeout(2 * timeout + 30 if self.kind.own_timeout else timeout) as limit:
                reply = await target.send(request)
            self._require_not_cancelled(limit)
        except CallError:
            raise
        except TimeoutError:
            raise CallError(f"timed out after {timeout:g} s (--llm-timeout).", Fault.TIMEOUT) from None
        except MissingKey as error:
            raise CallError(self._with_hint(error), Fault.FATAL) from None
        except SetupError as error:
            raise CallError(str(error)) from None
        except Exception as error:
            note_user_error(error)
            raise CallError(f"the target raised {describe_exception(error)}") from error
        finally:
            self.sending -= 1
        latency_ms = None if self.kind.free else round((time.perf_counter() - started) * 1000, 1)
        if not isinstance(reply, Reply) or not isinstance(reply.text, str):
            raise CallError(f"the target returned {reply!r}. It must return a Reply with text.")
        reply = replies.finished(reply, target_settings.for_mode(self.spec, self.kind, request.mode), latency_ms)
        if reply.cost:
            self._budget.spend(reply.cost)
        return reply

    def _require_not_cancelled(self, limit: asyncio.Timeout) -> None:
        """Raise if the call was cancelled.

        A target may catch its cancellation, and return the half of a reply that it has.
        """
        if limit.expired():
            raise TimeoutError
        if self.is_stopped and (task := asyncio.current_task()) and task.cancelling():
            raise CallError(self._why_stopped, Fault.FATAL)

    def _pause_or_raise(self, call: CallAttempts, error: CallError, target: Target, is_probe: bool) -> float:
        """Return the seconds until the next attempt, or raise if the call gets none."""
        if error.fault is Fault.FATAL:
            self.stop(str(error))
        if error.fault in (Fault.PERMANENT, Fault.FATAL):
            raise error
        if error.retry_after and error.retry_after > LONGEST_RETRY_AFTER:
            limit = (
                f"the server asked to wait {error.retry_after:,.0f} s (Retry-After), which is over the limit of "
                f"{LONGEST_RETRY_AFTER} s"
            )
            raise error.reworded(f"{error} ({limit})")
        if error.fault is Fault.UNREACHABLE and not self._health.answers:
            pause = self._pause_for_unknown_address(call)
        else:
            may_retry = target.can_be_cancelled or error.fault is not Fault.TIMEOUT
            try:
                pause = self._health.failed(call, error, is_probe=is_probe, may_retry=may_retry)
            except GiveUp:
                self.stop(
                    f"gave up after {self._health.seconds_silent:,.0f} s of failures. The last error was: {error}"
                )
                raise error.reworded(self._why_stopped) from None
        if pause is not None:
            self._say_if_waiting()
            return pause
        if call.failures > 1:
            error = error.reworded(f"{error} (tried {call.failures} times)")
        if error.fault is Fault.UNREACHABLE:
            self.stop(str(error))
        raise error

    def _say_if_waiting(self) -> None:
        """Tell the user that an outage is being waited out, at most twice a minute."""
        outage, now = self._health.outage, time.monotonic()
        if outage is None or now < self._quiet_until:
            return
        status = self.status
        if status.seconds_waited + outage.next_probe - now >= _WAIT_WORTH_A_LINE:
            self._quiet_until = now + _TIME_BETWEEN_LINES
            line = f"{status.target}: waiting for {status.waiting_for}, for up to {status.patience:g} s."
            self._preloader.say(printable(f"{line} {shorten(status.last_error, 200)}"))

    def _pause_for_unknown_address(self, call: CallAttempts) -> float | None:
        """Return the seconds until the next attempt, or None once the retries are used up.

        An address that has never answered is more likely wrong than down, so it is not waited for.
        """
        call.failures += 1
        return backoff(call.failures - 1) if call.failures <= self._options.retries else None

    async def _wait(self, seconds: float) -> None:
        """Sleep for this long, or until the client is stopped."""
        try:
            await asyncio.wait_for(self._stopped.wait(), seconds)
        except TimeoutError:
            return

    def _require_running(self) -> None:
        """Raise a fatal CallError if the client is stopped or the run was interrupted."""
        if self._halted.is_set():
            self.stop("the run was interrupted.")
        if self._stopped.is_set():
            raise CallError(self._why_stopped, Fault.FATAL)


def fitted(request: Request, target: Target) -> Request:
    """Return the request in a form that the target accepts, or raise CallError if there is none."""
    if request.fold_system and request.system and "system" not in target.accepts:
        request = dataclasses.replace(request, parts=(request.system, *request.parts), system=None)
    messages = (*request.history, request.message)
    needed = {
        "system": request.system,
        "history": request.history,
        "images": any(message.images for message in messages),
        "attachments": any(message.attachments for message in messages),
        "tools": request.tools,
        "press": request.is_press,
    }
    for need, words in _NEEDS.items():
        if needed[need] and need not in target.accepts:
            raise CallError(f"this target cannot take {words}. {target.how_to_accept(need)}")
    if target.replays_history and any(message.is_given for message in request.history):
        raise CallError(
            "this target cannot take a `history`, because the bot keeps its own chat. "
            "Write the earlier prompts as `turns`, or skip the case for this target."
        )
    if request.params and "params" not in target.accepts:
        raise CallError("a variant's `params` would have no effect on this target. Skip that variant for this target.")
    return request
