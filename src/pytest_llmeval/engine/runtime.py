"""Everything that one run shares, for the plugin and the command alike."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..checks.judge import ModelJudge
from ..core.cases import Suite
from ..core.checks import Judge
from ..core.records import Usage
from ..core.secrets import Secrets
from ..core.targets import TargetSpec, TargetType
from ..core.vocabulary import Vocabulary
from ..suites.config import Configs
from ..targets.specs import Specs
from .budget import Budget, Purse
from .caller import Engine, Meter
from .loop import Loop
from .options import Options
from .scope import Scope

_GRACE, _CLOSING_TIME = 10.0, 10.0


# For a Target object that a fixture gives. No file can name it.
_INSTANCE = TargetType("instance", lambda setup: setup.settings["target"])


class Runtime:
    def __init__(self, options: Options, vocabulary: Vocabulary, purse: Purse | None = None) -> None:
        self.options, self.vocabulary = options, vocabulary
        self.configs = Configs(vocabulary)
        self.specs = Specs(vocabulary.targets)
        self.secrets = Secrets()
        purse = purse or Budget(options.max_calls, options.max_cost)
        self.engine = Engine(options, {**vocabulary.targets, "instance": _INSTANCE}, self.secrets, purse)
        self.shared: dict[Any, Any] = {}
        self._unclaimed = Usage()  # judge calls that belong to no one case: the controls
        self._judges: dict[object, Judge] = {}

    @functools.cached_property
    def loop(self) -> Loop:
        return Loop(self.engine.preloader)

    def scope_of(self, suite: Suite) -> Scope:
        checks = (spec for case in suite.cases for turn in case.turns for spec in turn.checks)
        labels = list(dict.fromkeys(spec.value for spec in checks if spec.name == "label"))
        return Scope(self, suite.path.parent, suite.settings, labels)

    def scope_at(self, path: Path) -> Scope:
        """For a file that is no suite, such as a Python test."""
        return Scope(self, path.parent, self.configs.settings_for(path))

    def judge_of(self, targets: Sequence[TargetSpec], settings: Mapping[str, Any], folder: Path) -> Judge:
        own = {key: value for key, value in settings.items() if key.startswith("judge_")}
        key = (tuple(targets), repr(own), tuple(settings["places"][name].path for name in own))
        if key not in self._judges:
            self._judges[key] = ModelJudge(targets, settings, folder, Meter(self.engine, self._unclaimed))
        return self._judges[key]

    def claim_judge_usage(self) -> Usage:
        """What the judges' controls have used since this was last called."""

        async def claim() -> Usage:  # on the loop, where it is added to
            claimed = dataclasses.replace(self._unclaimed)
            vars(self._unclaimed).update(vars(Usage()))
            return claimed

        return self.loop.run(claim()) if self._unclaimed.calls else Usage()

    def preload(self, targets: Iterable[TargetSpec]) -> None:
        """Before the first call, so that no call's latency holds another target's import. A cache hit needs none."""
        if self.options.cache in ("refresh", "off"):
            for target in targets:
                self.engine.preloader.run(target, self.vocabulary.targets.get(target.type, _INSTANCE))

    def warn_unless_priced(self, target: TargetSpec) -> None:
        kind = self.vocabulary.targets.get(target.type, _INSTANCE)
        if not (kind.free or "price" in target.settings or (kind.priced and kind.priced(target.settings))):
            self.engine.notify(
                f"The price of {target.name} is unknown, so --llm-max-cost counts only a cost that it reports "
                "itself. Set the target's `price`, or pass --llm-max-calls."
            )

    def close(self, *, interrupted: bool = False) -> None:
        if "loop" in vars(self):
            grace, patience = (0.2, 0.6) if interrupted else (_GRACE, _GRACE + _CLOSING_TIME)
            self.loop.close(self.engine.close(grace), patience)
            del self.loop
