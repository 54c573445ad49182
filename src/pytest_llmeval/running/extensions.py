"""The built-in checks and target types, with those that other packages add."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import pluggy

from .. import hookspecs
from ..checks import CHECK_TYPES
from ..core.checks import CheckType
from ..core.errors import SetupError
from ..core.targets import TargetType
from ..core.vocabulary import Vocabulary
from ..targets import TARGET_TYPES

_Kind = TypeVar("_Kind", CheckType, TargetType)
# These names were free in 1.0, so an extension that has taken one keeps it.
_GIVE_WAY = ("python", "refuses", "similar", "tool_calls")


def vocabulary_from(hooks: Any) -> Vocabulary:
    return Vocabulary(
        _by_name(CHECK_TYPES, hooks.pytest_llmeval_checks, CheckType),
        _by_name(TARGET_TYPES, hooks.pytest_llmeval_targets, TargetType),
    )


def installed_vocabulary() -> Vocabulary:
    """Outside pytest: loads the pytest plugins of the packages that depend on this one, and no others."""
    from importlib.metadata import entry_points

    manager = pluggy.PluginManager("pytest")
    manager.add_hookspecs(hookspecs)
    for entry in entry_points(group="pytest11"):
        requirements = (entry.dist.requires if entry.dist else None) or ()
        if any(line.lower().replace("_", "-").startswith("pytest-llmeval") for line in requirements):
            plugin = entry.load()
            hooks = {
                name: pluggy.HookimplMarker("pytest")(getattr(plugin, name))
                for name in dir(plugin)
                if name.startswith("pytest_llmeval_")
            }
            manager.register(type(entry.name, (), hooks), entry.name)
    return vocabulary_from(manager.hook)


def _by_name(built_in: Sequence[_Kind], hook: pluggy.HookCaller, expected: type[_Kind]) -> dict[str, _Kind]:
    named = {kind.name: kind for kind in built_in}
    for implementation in hook.get_hookimpls():
        culprit = f"`{hook.name}` of the plugin {implementation.plugin_name}"
        returned: Any = implementation.function() or ()
        added: list[Any] = list(returned) if isinstance(returned, Iterable) else [None]
        if not all(isinstance(kind, expected) for kind in added):
            raise SetupError(f"{culprit} must return a list of {expected.__name__}.")
        for kind in added:
            if expected is CheckType and kind.name in _GIVE_WAY and named[kind.name] in built_in:
                named[kind.name] = kind
            if named.setdefault(kind.name, kind) is not kind:
                raise SetupError(f"{culprit} adds `{kind.name}`, but that name is taken. Choose another.")
    return named
