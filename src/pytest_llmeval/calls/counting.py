"""Counts calls for a record, and keeps independent samples apart in the cache."""

from __future__ import annotations

import dataclasses

from ..core.errors import CallError
from ..core.messages import Reply, Request
from ..core.records import Usage
from ..core.targets import Caller, TargetSpec


class CountingCaller:
    """A Caller that adds up what goes through it, and marks it as belonging to one sample."""

    def __init__(self, caller: Caller, usage: Usage, sample_key: str = "") -> None:
        self._caller, self._usage, self._sample_key = caller, usage, sample_key

    async def ask(self, target: TargetSpec, request: Request) -> Reply:
        if self._sample_key:
            request = dataclasses.replace(request, sample_key=f"{self._sample_key};{request.sample_key}")
        try:
            reply = await self._caller.ask(target, request)
        except CallError as error:
            if error.partial and error.partial.latency_ms is not None:  # unusable, but paid for
                self._usage.add(error.partial)
            raise
        self._usage.add(reply)
        return reply

    def notify(self, warning: str) -> None:
        self._caller.notify(warning)


def sample_key_of(**numbers: int) -> str:
    """Zeros are left out, so that the first sample of a first attempt has the empty key."""
    return ",".join(f"{name}={number}" for name, number in numbers.items() if number)
