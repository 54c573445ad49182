"""Send every call through one path: first the cache, then the target's client."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..core.concurrency.threads import Threads
from ..core.errors import NOTHING_TO_REPLAY, CallError, Fault
from ..core.model.call_counts import Progress
from ..core.model.messages import ChatState, Reply, Request
from ..core.model.records import Usage
from ..core.model.targets import Caller, TargetSpec, TargetType
from ..core.places import relative_path
from ..core.project_files import ProjectFiles
from ..core.secrets import Secrets
from . import replies, target_settings
from .budget import Budget
from .cache import DEFAULT_FOLDER, Address, Cache, Identity, cache_key, identity_of
from .cached_project import CachedProject
from .client import ClientStatus, Shared, TargetClient
from .loop import Preloader
from .options import Options


class CountingCaller:
    """A Caller that adds up what goes through it, and marks it as belonging to one sample."""

    def __init__(self, caller: Caller, usage: Usage, sample_key: str = "") -> None:
        self._caller, self.usage, self.sample_key = caller, usage, sample_key

    async def ask(self, target: TargetSpec, request: Request) -> Reply:
        """Pass the request on with this sample's key, and add the reply's usage to the total."""
        if self.sample_key:
            request = dataclasses.replace(request, sample_key=f"{self.sample_key};{request.sample_key}")
        try:
            reply = await self._caller.ask(target, request)
        except CallError as error:
            if error.partial and error.partial.latency_ms is not None:  # unusable, but paid for
                self.usage.add(error.partial)
            raise
        self.usage.add(reply)
        return reply

    def notify(self, warning: str) -> None:
        """Pass a warning on."""
        self._caller.notify(warning)


def sample_key_of(**numbers: int) -> str:
    """Return the key that distinguishes one sample's requests from another's.

    Zeros are left out, so that the first sample of a first attempt has the empty key.
    """
    return ",".join(f"{name}={number}" for name, number in numbers.items() if number)


class Dispatcher:
    """Takes every request of a run to the cache or to its target's client."""

    def __init__(
        self,
        options: Options,
        types: Mapping[str, TargetType],
        secrets: Secrets,
        budget: Budget,
        project: ProjectFiles | None = None,
    ) -> None:
        self._options, self._types, self._secrets = options, types, secrets
        self.preloader = Preloader(options.root)
        self.halted = threading.Event()  # any thread may set it, and then no call starts
        self._shared = Shared(options, secrets, budget, self.preloader, self.notify, self.halted)
        folder = self._cache_folder = options.cache_dir or options.root / DEFAULT_FOLDER
        self._cache = Cache(folder, secrets, hidden_from_git=options.cache_dir is None)
        if project:
            self._cache.project = CachedProject(project, folder, self.notify)
        self._clients: dict[tuple[TargetSpec, str], TargetClient] = {}
        self._identities: dict[tuple[TargetClient, str | None], Identity] = {}
        self._models_seen: set[tuple[TargetClient, str | None]] = set()
        self._threads: dict[str, Threads] = defaultdict(Threads)
        self._chat_limits: dict[TargetSpec, asyncio.Semaphore] = {}
        self._is_closing = False
        self._spent, self._unpriced = 0.0, 0
        self.open_chats: set[ChatState] = set()
        self.warnings: list[str] = []

    @property
    def attempts(self) -> int:
        """Return the number of calls made so far, retries included."""
        return sum(client.attempts for client in list(self._clients.values()))

    @property
    def statuses(self) -> list[ClientStatus]:
        """Return the status of each target's client."""
        return [client.status for client in list(self._clients.values())]

    @property
    def progress(self) -> Progress:
        """Return the calls in flight, the money spent and the targets that are being waited for."""
        statuses = self.statuses
        waits = [f"{status.target}: waiting for {status.waiting_for}" for status in statuses if status.waiting_for]
        return Progress(sum(status.in_flight for status in statuses), self._spent, self._unpriced, waits)

    def notify(self, warning: str) -> None:
        """Add a warning to the summary, unless it is there already."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    async def ask(self, target: TargetSpec, request: Request) -> Reply:
        """Return a usable reply, or raise a CallError that names the target and holds no secret."""
        try:
            client = self._client(target)
            self._warn_of_model(client, request.mode)
            reply = await self._ask(client, request)
        except CallError as error:
            raise error.reworded(self._secrets.mask(f"{target.name}: {error}")) from error.__cause__
        if warning := replies.ending_warning(reply, target.name):
            self.notify(warning)
        return reply

    async def prepare(self, target: TargetSpec, role: str = "the judge") -> None:
        """Open the target now, so that a judge with no key fails before any reply is paid for."""
        if self._options.cache in ("refresh", "off"):
            try:
                await self._client(target).target(None)
            except CallError as error:
                raise error.reworded(self._secrets.mask(f"{role} {target.name}: {error}")) from None

    def capturing(
        self, name: str, counter: CountingCaller, *, is_alone: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """Return the context in which to run the user's code. It has an effect only under --llm-capture."""
        return contextlib.nullcontext()

    def is_free(self, target: TargetSpec) -> bool:
        """Return whether the target answers without a call, as a sheet's column does."""
        return self._types[target.type].free

    def one_chat(self, target: TargetSpec) -> contextlib.AbstractAsyncContextManager[Any]:
        """Return a lock that keeps other cases from cutting in between the turns of a stateful target."""
        if not self._types[target.type].stateful:
            return contextlib.nullcontext()
        limit = self._options.share(target.settings.get("concurrency", 1))
        return self._chat_limits.setdefault(target, asyncio.Semaphore(limit))

    async def forget_failures(self) -> None:
        """Drop the stopped clients, so that the next call tries their targets again."""
        for key in [key for key, client in self._clients.items() if client.is_stopped]:
            await self._clients.pop(key).close()

    async def close_targets(self, only: TargetSpec | None = None) -> None:
        """Close the targets while the fixtures that they may need still exist. A later call opens them again."""
        keys = [key for key in self._clients if only in (None, key[0])]
        await asyncio.gather(*(self._clients.pop(key).close() for key in keys))

    async def close(self, grace: float) -> None:
        """Stop all clients, and close their targets and threads.

        Calls in flight are paid for, so they get `grace` seconds to reach the cache.
        """
        self._is_closing = True
        for client in self._clients.values():
            client.stop("the run has ended.")
        deadline = time.monotonic() + (0 if self._options.cache == "off" else grace)
        while any(client.sending for client in self._clients.values()) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        await asyncio.gather(*(chat.close() for chat in self.open_chats), return_exceptions=True)
        await asyncio.gather(*(client.close() for client in self._clients.values()))
        for threads in self._threads.values():
            threads.close()

    def _client(self, spec: TargetSpec) -> TargetClient:
        """Return the client for this target in the current environment, and make it on first use."""
        if self._is_closing:
            raise CallError("the run has ended.")
        kind = self._types[spec.type]
        key = (spec, target_settings.environment(spec, kind))
        if key not in self._clients:
            target_settings.learn_secrets(spec.name, spec.settings, self._secrets)
            self._clients[key] = self._new_client(spec, kind, self._threads[spec.name])
        return self._clients[key]

    def _new_client(self, spec: TargetSpec, kind: TargetType, threads: Threads) -> TargetClient:
        """Make the client for a target."""
        return TargetClient(spec, kind, self._shared, threads)

    def _warn_of_model(self, client: TargetClient, mode: str | None) -> None:
        """Add the warning about a model, if it has one, when it is first asked."""
        if (client, mode) not in self._models_seen:
            self._models_seen.add((client, mode))
            if warning := target_settings.warning(client.spec, client.kind, mode):
                self.notify(warning)

    async def _ask(self, client: TargetClient, request: Request) -> Reply:
        """Return the stored reply if the cache mode allows it. Otherwise call the target and update the cache."""
        address, mode = await self._address(client, request), self._options.cache
        if address and mode in ("reuse", "replay"):
            knows_tools = client.kind.stable or bool(request.tools)
            stored = self._cache.load(address, knows_tools=knows_tools, may_move=mode == "reuse")
            if stored and not replies.broke_off(stored):
                return stored
            if mode == "replay":
                raise CallError(f"{NOTHING_TO_REPLAY}. Record one with --llm-cache reuse.")
        try:
            reply = await client.ask(request)
            self._spent += reply.cost or 0
            self._unpriced += reply.cost is None and not client.kind.free
            replies.require_usable(reply, may_be_empty=request.may_be_empty)
        except CallError as error:
            # A refusal or half a reply shows that the stored reply is stale. An outage or a retired model does not.
            if (error.fault is Fault.PERMANENT and not error.is_not_found) or error.partial:
                self._update_cache(address, None)
            if error.withdraws:
                self._update_cache(await self._address(client, error.withdraws.request), None)
            if address and mode == "reuse" and request.steps and replies.refuses_reasoning(error):
                await self._forget_earlier_steps(client, request)
                fix = (
                    "A cached step may be missing its reasoning. This turn's steps were removed from the cache, so "
                    "run again."
                )
                raise error.reworded(f"{error} {fix}") from None
            raise
        self._update_cache(address, reply)
        await _let_the_next_call_go_out()
        return reply

    async def _forget_earlier_steps(self, client: TargetClient, request: Request) -> None:
        """Delete the stored replies that led to this request. Versions 1.0 and 1.1 stored them without signatures."""
        for index, step in enumerate(request.steps):
            if step.role == "assistant":
                earlier = dataclasses.replace(request, steps=request.steps[:index])
                self._update_cache(await self._address(client, earlier), None)

    def _update_cache(self, address: Address | None, reply: Reply | None) -> None:
        """Store the reply, or delete the entry if there is none. A disk error is only a warning."""
        try:
            if address and reply:
                self._cache.store(address, reply)
            elif address:
                self._cache.forget(address)
        except OSError as error:
            self.notify(f"Replies are not being cached: {error.strerror}. Check --llm-cache-dir.")

    async def _address(self, client: TargetClient, request: Request) -> Address | None:
        """Return the request's place in the cache, or None if its reply is not cached."""
        spec, kind = client.spec, client.kind
        if self._options.cache == "off" or kind.free or not (kind.stable or "version" in spec.settings):
            return None
        written = target_settings.for_mode(spec, kind, request.mode)
        if (client, request.mode) not in self._identities:
            # `app:answer` in another folder is another bot.
            home = [] if kind.stable or not spec.folder else [relative_path(spec.folder, self._options.root)]
            self._identities[client, request.mode] = identity_of(written, kind, home)
        if kind.vars_named:
            values: Mapping[str, Any] = {name: request.vars.get(name) for name in kind.vars_named(written)}
        else:
            values = (await client.target(request.mode)).vars_read(request)
        identity = self._identities[client, request.mode]
        legacy_key = cache_key(identity.legacy, request, values) if identity.legacy else None
        own = spec.name if not kind.stable and target_settings.runs_project_code(spec, kind) else ""
        return Address(cache_key(identity.public, request, values), identity.variables, legacy_key, own)


async def _let_the_next_call_go_out() -> None:
    """Yield to the event loop, so that a waiting call is sent before this reply is checked.

    It takes one round of the loop to wake that call, and one to write its request.
    """
    await asyncio.sleep(0)
    await asyncio.sleep(0)
