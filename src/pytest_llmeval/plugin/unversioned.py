"""What the user should know, before the first call, of a target whose settings do not tell when it has changed."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.targets import TargetSpec
from ..running.services import Services


def notices_on(target: TargetSpec, services: Services, *, is_resuming: bool) -> Iterator[str]:
    kind = services.vocabulary.targets.get(target.type)
    if "version" in target.settings or (kind and (kind.stable or kind.free)):
        return
    if services.options.cache in ("replay", "reuse"):
        yield (
            f"{target.name} is asked live in spite of --llm-cache {services.options.cache}, because it has no "
            "`version`. Give it one under `targets:` to store its replies."
        )
    if is_resuming:
        yield (
            f"{target.name} has no `version`, so a change behind its settings, such as a new deployment, is not seen. "
            "Its kept results tell how it was when they were measured."
        )
