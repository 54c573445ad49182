"""Hold everything that one run shares, for both the plugin and the `llmeval` command."""

from __future__ import annotations

import dataclasses
import fnmatch
import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from .. import hookspecs
from ..calls.budget import Budget, LocalBudget
from ..calls.dispatcher import CountingCaller, Dispatcher
from ..calls.dry_run import DryRunDispatcher
from ..calls.loop import Loop
from ..calls.options import Options
from ..checks import CHECK_TYPES
from ..checks.classifiers.models import Classifiers
from ..core.errors import SetupError
from ..core.model.cases import Settings
from ..core.model.checks import CheckType, Judge
from ..core.model.records import Usage
from ..core.model.targets import TargetSpec, TargetType
from ..core.project_files import ProjectFiles
from ..core.registry import Registry
from ..core.secrets import Secrets
from ..suites.config import Configs
from ..suites.readers import CONFIG_NAMES, DEFAULT_PATTERNS, YAML, is_yaml_suite, reader_of
from ..targets import TARGET_TYPES
from ..targets.embeddings import EMBEDDERS
from ..targets.specs import Specs

_Kind = TypeVar("_Kind", CheckType, TargetType)


def registry_from(hooks: Any) -> Registry:
    """Return the built-in checks and target types, with those that plugins add."""
    return Registry(
        _by_name(CHECK_TYPES, hooks.pytest_llmeval_checks, CheckType),
        _by_name(TARGET_TYPES, hooks.pytest_llmeval_targets, TargetType),
    )


def installed_registry() -> Registry:
    """Return the registry outside pytest. Only the plugins of packages that depend on this one are loaded."""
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
    return registry_from(manager.hook)


def _by_name(built_in: Sequence[_Kind], hook: pluggy.HookCaller, expected: type[_Kind]) -> dict[str, _Kind]:
    """Return the built-in and the added types by name, and refuse a name that is taken."""
    named = {kind.name: kind for kind in built_in}
    for implementation in hook.get_hookimpls():
        culprit = f"`{hook.name}` of the plugin {implementation.plugin_name}"
        returned: Any = implementation.function() or ()
        added: list[Any] = list(returned) if isinstance(returned, Iterable) else [None]
        if not all(isinstance(kind, expected) for kind in added):
            raise SetupError(f"{culprit} must return a list of {expected.__name__}.")
        for kind in added:
            if named.setdefault(kind.name, kind) is not kind:
                raise SetupError(f"{culprit} adds `{kind.name}`, but that name is taken. Choose another.")
    return named


_GRACE, _CLOSING_TIME = 10.0, 10.0


# For a Target object that a fixture gives. No file can name it.
_INSTANCE = TargetType("instance", lambda setup: setup.settings["target"], runs_user_code=True)


def _is_suite_by_name(path: Path) -> bool:
    """Tell whether a file would be collected by default, or is an llmeval.yaml."""
    if "eval" not in path.name or not any(fnmatch.fnmatch(path.name, pattern) for pattern in DEFAULT_PATTERNS):
        return path.name in CONFIG_NAMES
    return reader_of(path) is not YAML or is_yaml_suite(path, expected=True)


def _dispatcher_class(options: Options) -> type[Dispatcher]:
    """Return the kind of dispatcher that the options ask for."""
    if options.dry_run:
        return DryRunDispatcher
    if options.capture:
        from ..calls.capture.dispatcher import CapturingDispatcher

        return CapturingDispatcher
    return Dispatcher


class RunContext:
    """The objects that all files of a run share: the options, the dispatcher, the event loop, the judges and the
    secrets.
    """

    def __init__(self, options: Options, registry: Registry, budget: Budget | None = None) -> None:
        self.options, self.registry = options, registry
        self.configs = Configs(registry)
        self.specs = Specs(registry.targets)
        self.secrets = Secrets()
        self.project = ProjectFiles(options.root, _is_suite_by_name)
        budget = budget or LocalBudget(options.max_calls, options.max_cost)
        unlisted = {kind.name: kind for kind in (_INSTANCE, *EMBEDDERS.values())}  # no `type:` names these
        self.dispatcher = _dispatcher_class(options)(
            options, {**registry.targets, **unlisted}, self.secrets, budget, self.project
        )
        self.shared: dict[Any, Any] = {Classifiers: Classifiers(self._in_view, may_load=not options.dry_run)}
        self._unclaimed = Usage()  # judge calls that belong to no one case: the controls
        self._judges: dict[object, Judge] = {}

    @functools.cached_property
    def loop(self) -> Loop:
        """Start the event loop on first use."""
        return Loop(self.dispatcher.preloader)

    async def _in_view(self, work: Callable[[], object]) -> None:
        """Run a function on pytest's thread, where its output reaches the terminal."""
        preloader = self.dispatcher.preloader

        def run() -> None:
            with preloader.in_view():
                work()

        await preloader.waiting.run(run)

    def judge_of(self, targets: Sequence[TargetSpec], settings: Settings) -> Judge:
        """Return the judge for these targets and settings. Files share it, so its controls run once."""
        if self.options.dry_run and settings.judge_controls != "off":  # a dry run gets no verdicts on the controls
            settings = dataclasses.replace(settings, judge_controls="warn")
        from ..checks.judge.panel import ModelJudge  # most runs have no judge

        prompt_place = settings.places.get("judge_prompt")
        prompt_file = prompt_place and prompt_place.path  # a `judge_prompt` file is relative to it
        key = (tuple(targets), repr(settings.judge_prompt), prompt_file, settings.judge_controls)
        if key not in self._judges:
            self._judges[key] = ModelJudge(targets, settings, CountingCaller(self.dispatcher, self._unclaimed))
        return self._judges[key]

    def claim_judge_usage(self) -> Usage:
        """Return what the judges' controls have used since this was last called."""

        async def claim() -> Usage:  # on the loop, where it is added to
            claimed = dataclasses.replace(self._unclaimed)
            vars(self._unclaimed).update(vars(Usage()))
            return claimed

        return self.loop.run(claim()) if self._unclaimed.calls else Usage()

    def preload(self, targets: Iterable[TargetSpec]) -> None:
        """Import what the targets need, so that no call's latency includes an import. A cache hit needs none."""
        if self.options.cache in ("refresh", "off"):
            for target in targets:
                self.dispatcher.preloader.run(target, self.registry.targets.get(target.type, _INSTANCE))

    def warn_unless_priced(self, target: TargetSpec) -> None:
        """Warn if --llm-max-cost cannot count the target's cost."""
        kind = self.registry.targets.get(target.type, _INSTANCE)
        if kind.runs_user_code and self.options.capture:
            return
        if not (kind.free or "price" in target.settings or (kind.priced and kind.priced(target.settings))):
            self.dispatcher.notify(
                f"The price of {target.name} is unknown, so --llm-max-cost counts its calls only if the target "
                "reports their cost. Set the target's `price`, or pass --llm-max-calls."
            )

    @property
    def is_running(self) -> bool:
        """Tell whether the event loop has started."""
        return "loop" in vars(self)

    def close(self, *, interrupted: bool = False) -> None:
        """Close the targets and stop the event loop."""
        if self.is_running:
            grace, patience = (0.2, 0.6) if interrupted else (_GRACE, _GRACE + _CLOSING_TIME)
            self.loop.close(self.dispatcher.close(grace), patience)
            del self.loop
