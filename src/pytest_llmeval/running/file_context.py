"""What differs from one file of a run to the next."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from ..checks.classifiers.entailment import ClassifierJudge
from ..checks.lint import doubt_about
from ..checks.runner import BoundCheck, bind
from ..core.errors import SetupError
from ..core.model.cases import MOST_SAMPLES, Case, CheckSpec, Settings, Suite
from ..core.model.checks import CheckSetup, Judge
from ..core.model.targets import TargetSpec
from ..core.places import Place
from ..core.registry import as_list
from ..targets.embeddings import EMBEDDERS
from .dry_run import dry_run_check
from .run_context import RunContext
from .turns.mocks import Mocks

_CLASSIFIER = re.compile(r"\s*(?:[^=:/]+=\s*)?classifier:(.*)")


class FileContext:
    """The run as one file sees it: its settings, its models, its judge and its checks."""

    def __init__(self, run_context: RunContext, folder: Path, settings: Settings, labels: Sequence[str] = ()) -> None:
        self.run_context, self.folder, self.settings = run_context, folder, settings
        self.options, self.dispatcher = run_context.options, run_context.dispatcher
        self._labels = labels if settings.labels is None else settings.labels
        self._judge_names = list(dict.fromkeys(self.options.judges or as_list(settings.judge)))
        self._bound: dict[tuple[str, object], BoundCheck] = {}
        self._mocks: dict[tuple[int, int | None], Mocks] = {}
        self._user_model: TargetSpec | None = None

    @classmethod
    def of_suite(cls, run_context: RunContext, suite: Suite) -> FileContext:
        """Return the context of a suite."""
        checks = (spec for case in suite.cases for turn in case.turns for spec in turn.checks)
        labels = list(dict.fromkeys(spec.value for spec in checks if spec.name == "label"))
        return cls(run_context, suite.path.parent, suite.settings, labels)

    @classmethod
    def at(cls, run_context: RunContext, path: Path) -> FileContext:
        """Return the context of a file that is no suite, such as a Python test."""
        settings = run_context.configs.settings_for(path)
        if settings.variants and path.suffix == ".py":
            run_context.dispatcher.notify(
                f"{settings.places['variants']}: `variants` have no effect on Python tests. Use `parametrize` there."
            )
        return cls(run_context, path.parent, settings)

    def encoding_of(self, data: Path) -> str | None:
        """Return the encoding of a data file that this file names. Its entry under `files:` comes first."""
        configs, any_file = self.run_context.configs, self.folder / "*"
        for_data = configs.settings_for(any_file, cases_file=data).encoding
        if for_data != configs.settings_for(any_file).encoding:
            return for_data
        return self.settings.encoding

    @functools.cached_property
    def models(self) -> list[TargetSpec]:
        """Return the targets that the file's cases run on."""
        own = self.settings.models or (self.settings.classify or {}).get("model_name")
        return self.targets(self.options.models or as_list(own))

    @functools.cached_property
    def comparisons(self) -> list[TargetSpec]:
        """Return the `compare_only` targets."""
        return [model for model in self.models if model.compare_only]

    @functools.cached_property
    def judge(self) -> Judge | None:
        """Return the language-model judge, if one is named."""
        if self.classifier or not self._judge_names:
            return None
        return self.run_context.judge_of(self.targets(self._judge_names), self.settings)

    @functools.cached_property
    def classifier(self) -> str | None:
        """Return the entailment model that is named as the judge, if one is."""
        named = [match[1].strip() for match in map(_CLASSIFIER.fullmatch, self._judge_names) if match]
        if not named:
            return None
        if len(self._judge_names) > 1:
            raise SetupError("a classifier cannot be one of several judges. Name it alone.")
        if not named[0]:
            raise SetupError("the judge `classifier:` lacks its model after the colon.")
        folders = (folder / named[0] for folder in self._folders())
        return next((str(folder.resolve()) for folder in folders if folder.is_dir()), named[0])

    @functools.cached_property
    def check_setup(self) -> CheckSetup:
        """Return what the file's checks are built with."""
        return CheckSetup(
            types=self.run_context.registry.checks,
            folder=self.folder,
            judge=self.judge,
            classifier=self.classifier,
            labels=self._labels,
            settings=self.settings,
            shared=self.run_context.shared,
            timeout=self.options.timeout,
            embedder=self.embedder,
        )

    def targets(self, names: Sequence[str]) -> list[TargetSpec]:
        """Return the targets with these names, without duplicates."""
        folders, defined = self._folders(), self.settings.targets
        by_name: dict[str, TargetSpec] = {}
        for name in names:
            spec = self.run_context.specs.named(name, defined, folders)
            if spec.type not in self.run_context.registry.targets:
                raise SetupError(f"`{spec.name}` needs the target type `{spec.type}`, which is not installed.")
            if by_name.setdefault(spec.name, spec) is not spec:
                raise SetupError(f"two models are named `{spec.name}`. Give each its own, as NAME=MODEL.")
        return list(by_name.values())

    def _folders(self) -> list[Path]:
        """Return the folders where a module or a model may be, nearest first."""
        homes = [place.path.parent for place in self.settings.places.values()]
        return [self.folder, *reversed(homes), Path.cwd(), self.options.root]

    def embedder(self, name: str) -> TargetSpec:
        """Return the target that gives the named model's embeddings."""
        (spec,) = self.targets([name])
        if spec.type not in EMBEDDERS:
            raise SetupError(f"cannot take embeddings from `{name}`. Name one of litellm's models, or local:MODEL.")
        settings = {**spec.settings, "type": EMBEDDERS[spec.type].name}
        return self.run_context.specs.described(spec.name, settings, [], spec.folder or self.folder)

    def bind(self, spec: CheckSpec, place: Place | None = None) -> BoundCheck:
        """Build a check, once for all the cases that share it. Errors name the place."""
        key = (repr((spec.name, spec.value, spec.shown_as)), spec.place and spec.place.path)
        if key not in self._bound:
            setup = self.check_setup
            where = spec.place or place
            try:
                self._bound[key] = bind(spec, setup)
            except SetupError as error:
                raise SetupError(f"{where}: {error}" if where else str(error)) from None
            if self.options.dry_run:
                self._bound[key] = dry_run_check(self._bound[key], spec, has_judge=self.judge is not None)
            if doubt := doubt_about(spec, self.folder):
                self.dispatcher.notify(f"{where}: {doubt}" if where else doubt)
        return self._bound[key]

    def mocks_of(self, case: Case) -> Mocks | None:
        """Return the case's tool mocks, or None if it has none."""
        if case.mocks is None or not case.tools:
            return None
        key = (id(case.mocks), case.max_steps)  # most cases share the suite's
        if key not in self._mocks:
            self._mocks[key] = Mocks(case.mocks, case.max_steps, self.folder, self.options.timeout)
        return self._mocks[key]

    def user_model(self, place: Place) -> TargetSpec:
        """Return the model that plays the simulated user at `place`."""
        if self._user_model is None:
            judges = () if self.classifier else self._judge_names
            name = self.options.user or self.settings.user_model or next(iter(judges), None)
            if name is None:
                raise SetupError(
                    f"{place}: a simulated user needs a model to play it. "
                    "Pass --llm-user NAME, or set `user_model:` in llmeval.yaml."
                )
            (self._user_model,) = self.targets([name])
        return self._user_model

    @property
    def helpers(self) -> list[TargetSpec]:
        """Return the models that are called but are not under test."""
        judges = self.judge.targets if self.judge else ()
        return [*judges, self._user_model] if self._user_model else list(judges)

    def samples_wanted(self, case: Case) -> int:
        """Return how many samples to take of the case."""
        repeat = case.repeat or self.options.repeat
        if repeat > MOST_SAMPLES:
            raise SetupError(f"{case.place}: `repeat` must be at most {MOST_SAMPLES:,}, not {repeat:,}.")
        if case.min_pass and case.min_pass > repeat:
            raise SetupError(
                f"{case.place}: `min_pass` is {case.min_pass}, but only {repeat} would be sampled. "
                f"Set `repeat` to at least {case.min_pass}."
            )
        return repeat

    async def prepare_judge(self) -> None:
        """Open the judge, so that a missing key shows before any reply is paid for."""
        if self.classifier and not self.options.dry_run:
            await ClassifierJudge(self.classifier, self.check_setup).prepare()
        for target in self.judge.targets if self.judge else ():
            await self.dispatcher.prepare(target)
