"""Hold the settings, models and judge that differ from one file of a run to the next."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Sequence
from pathlib import Path

from ..calls.dispatcher import CountingCaller
from ..checks.lint import doubt_about
from ..checks.runner import BoundCheck, bind, verdict_of
from ..core.errors import SetupError
from ..core.model.cases import MOST_SAMPLES, Case, CheckSpec, Settings, Suite, column_name
from ..core.model.checks import CheckSetup, CheckType, Exchange, Judge, NoJudge, Rival, Verdict
from ..core.model.targets import TargetSpec
from ..core.places import Place
from ..core.registry import as_list, is_built_in
from ..core.text import suggest
from ..targets.embeddings import EMBEDDERS
from .dry_run import dry_run_check
from .judges import CLASSIFIER, PERSON, keyless_judge_in, offer_judges
from .run_context import RunContext
from .turns.mocks import Mocks


class FileContext:
    """The run as one file sees it: its settings, its models, its judge and its checks."""

    def __init__(
        self, run_context: RunContext, folder: Path, settings: Settings, checks: Sequence[CheckSpec] = ()
    ) -> None:
        self.run_context, self.folder, self.settings = run_context, folder, settings
        self.options, self.dispatcher = run_context.options, run_context.dispatcher
        self._checks = checks
        labels = list(dict.fromkeys(spec.value for spec in checks if spec.name == "label"))
        self._labels = labels if settings.labels is None else settings.labels
        self.rivals: set[TargetSpec | None] = set()  # whose replies checks compare with. None stands for a variant
        self._judge_names = list(dict.fromkeys(self.options.judges or as_list(settings.judge)))
        self._bound: dict[tuple[str, object], BoundCheck] = {}
        self._mocks: dict[tuple[int, int | None], Mocks] = {}
        self._user_model: TargetSpec | None = None

    @classmethod
    def of_suite(cls, run_context: RunContext, suite: Suite) -> FileContext:
        """Return the context of a suite."""
        checks = [spec for case in suite.cases for turn in case.turns for spec in turn.checks]
        return cls(run_context, suite.path.parent, suite.settings, checks)

    @classmethod
    def at(cls, run_context: RunContext, path: Path) -> FileContext:
        """Return the context of a file that is not a suite, such as a Python test."""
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
        return self.without_control(self.targets(self.options.models or as_list(own)))

    @functools.cached_property
    def control(self) -> TargetSpec | None:
        """Return the target that --llm-control names. It is None if there is none, or if that is a variant's name."""
        name = self.options.control
        if name is None or any(variant.name == name for variant in self.settings.variants):
            return None
        (spec,) = self.targets([name])
        if not spec.compare_only:
            return spec
        judged = {key: value for key, value in spec.settings.items() if key != "compare_only"}
        return dataclasses.replace(spec, settings=judged)

    def without_control(self, models: list[TargetSpec]) -> list[TargetSpec]:
        """Return the models that are under test. The control is never one of them."""
        if self.control is None:
            return models
        others = [model for model in models if model.compare_only or model.name != self.control.name]
        if len(others) < len(models) and all(model.compare_only for model in others):
            raise SetupError(
                f"the control `{self.control.name}` is also the only model, so nothing would be tested. "
                "Name the version to test with --llm-model."
            )
        return others

    @functools.cached_property
    def comparisons(self) -> list[TargetSpec]:
        """Return the `compare_only` targets."""
        return [model for model in self.models if model.compare_only]

    @functools.cached_property
    def judge(self) -> Judge | None:
        """Return the language-model judge, if one is named."""
        if self.keyless_judge or not self._judge_names:
            return None
        return self.run_context.judge_of(self.targets(self._judge_names), self.settings)

    @functools.cached_property
    def keyless_judge(self) -> str | None:
        """Return `person` or `classifier:MODEL`, if one of them is named as the judge."""
        return keyless_judge_in(self._judge_names, self.settings.targets)

    @functools.cached_property
    def classifier(self) -> str | None:
        """Return the entailment model that is named as the judge, if one is."""
        if self.keyless_judge in (None, PERSON):
            return None
        model = str(self.keyless_judge).removeprefix(CLASSIFIER)
        folders = (folder / model for folder in self._folders())
        return next((str(folder.resolve()) for folder in folders if folder.is_dir()), model)

    @functools.cached_property
    def check_setup(self) -> CheckSetup:
        """Return what the file's checks are built with."""
        return CheckSetup(
            types=self.run_context.registry.checks,
            folder=self.folder,
            judge=self.judge,
            by_person=self.keyless_judge == PERSON,
            classifier=self.classifier,
            labels=self._labels,
            settings=self.settings,
            shared=self.run_context.shared,
            timeout=self.options.timeout,
            embedder=self.embedder,
            rival=self.rival,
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
                raise SetupError(
                    f"two models are named `{spec.name}`. Give each a different name, in the form NAME=MODEL."
                )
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

    def rival(self, name: str) -> Rival | None:
        """Return the target, the variant or the column that a check compares with. Return None for a sentence."""
        known = {column_name(one.name, v): Rival(one, v) for one in self.models for v in self.settings.variants}
        known |= {variant.name: Rival(None, variant) for variant in self.settings.variants}
        known |= {model.name: Rival(model) for model in self.models}
        if name not in known:
            is_defined = name in self.settings.targets or name.partition(":")[0] in self.run_context.registry.targets
            if not is_defined and len(name.split()) > 1:
                return None
            if not is_defined and not re.search("[/:-]", name):
                hint = suggest(name, ["baseline", *known, *self.settings.targets])
                raise SetupError(f"names `{name}`, which is not a target or a variant. {hint}")
            known[name] = Rival(self.targets([name])[0])
        rival = known[name]
        if self.models == [rival.target] and rival.variant is None:
            raise SetupError(f"would compare `{name}` only with itself. Run the suite on another model too.")
        self.rivals.add(rival.target)
        return rival

    def bind(self, spec: CheckSpec, place: Place | None = None) -> BoundCheck:
        """Build a check, once for all the cases that share it. Errors name the place."""
        key = (repr((spec.name, spec.value, spec.shown_as)), spec.place and spec.place.path)
        if key not in self._bound:
            setup = self.check_setup
            where = spec.place or place
            try:
                self._bound[key] = bind(spec, setup)
            except SetupError as error:
                problem = offer_judges(spec, self._checks, setup.types) if isinstance(error, NoJudge) else str(error)
                raise SetupError(f"{where}: {problem}" if where else problem) from None
            if self.options.dry_run:
                self._bound[key] = dry_run_check(self._bound[key], spec, has_judge=self.judge is not None)
            elif (kind := setup.types[spec.innermost()[0].name]).runs_user_code or not is_built_in(kind.build):
                self._bound[key] = self._with_capture(self._bound[key], kind)
            if doubt := doubt_about(spec, self.folder):
                self.dispatcher.notify(f"{where}: {doubt}" if where else doubt)
        return self._bound[key]

    def _with_capture(self, bound: BoundCheck, kind: CheckType) -> BoundCheck:
        """Have the model calls of the user's own check count as judging, or warn that they cannot be seen."""
        options = self.options
        if not options.capture:
            has_limit = options.cache == "replay" or options.max_calls is not None or options.max_cost is not None
            if has_limit and kind.runs_user_code:
                self.dispatcher.notify(
                    f"--llm-cache replay and the budget cannot see the model calls that a `{kind.name}` check makes "
                    "by itself. If it makes any, add --llm-capture."
                )
            return bound

        async def check(exchange: Exchange) -> Verdict:
            if not isinstance(exchange.caller, CountingCaller):
                return await verdict_of(bound.check, exchange)
            with self.dispatcher.capturing(bound.name, exchange.caller):
                return await verdict_of(bound.check, exchange)

        return dataclasses.replace(bound, check=check)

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
            judges = () if self.keyless_judge else self._judge_names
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
        rivals = (rival for rival in self.rivals if rival not in self.models)
        return [helper for helper in (*judges, self._user_model, self.control, *rivals) if helper]

    def samples_wanted(self, case: Case) -> int:
        """Return how many samples to take of the case."""
        repeat = case.repeat or self.options.repeat
        if repeat > MOST_SAMPLES:
            raise SetupError(f"{case.place}: `repeat` must be at most {MOST_SAMPLES:,}, not {repeat:,}.")
        if case.min_pass and case.min_pass > repeat:
            raise SetupError(
                f"{case.place}: `min_pass` is {case.min_pass}, but `repeat` is only {repeat}. Set `repeat` to at "
                f"least {case.min_pass}."
            )
        return repeat

    async def prepare_judge(self) -> None:
        """Open the judge, so that a missing key shows before any reply is paid for."""
        for target in self.judge.targets if self.judge else ():
            await self.dispatcher.prepare(target)
