"""Which target an item runs on, and under what name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import pytest

from ...core.errors import SetupError
from ...core.model.cases import column_name
from ...core.model.targets import Target, TargetSpec
from ...core.registry import as_list
from ...running.file_context import FileContext
from ...suites.schema.arguments import validated
from .. import pytest_internals
from .items import CaseItem

NO_MODEL = (
    "No model is chosen. Pass one, as in --llm-model openai/gpt-5.4-mini, or list `models:` in llmeval.yaml. "
    'To run only the other tests, pass -m "not llm".'
)
_SCOPES = ("function", "class", "module", "package", "session")


def parametrize_models(metafunc: pytest.Metafunc, setup_of: Callable[[pytest.Item], FileContext]) -> None:
    node = metafunc.definition
    overrides = _overrides(metafunc)
    if not uses_chosen_models(metafunc) or _is_parametrized_by_hand(node):
        return
    setup = setup_of(node)
    models = _marked_models(node, setup)
    if models is None:
        # A Python test judges by itself, and these targets are never judged.
        models = [model for model in setup.models if node.path.suffix != ".py" or not model.compare_only]
    if models:
        # Wider parameters would run the models one after another.
        widest: Any = max((fixture.scope for fixture in overrides), key=_SCOPES.index, default="function")
        metafunc.parametrize("llm_target", models, ids=[m.name for m in models], indirect=True, scope=widest)


def uses_chosen_models(item: pytest.Function | pytest.Metafunc) -> bool:
    """True unless an override of `llm_target` makes its own choice."""
    is_used = "llm_target" in pytest_internals.fixtures_of(item)
    return is_used and all("llm_target" in f.argnames and f.params is None for f in _overrides(item))


def is_overridden(item: pytest.Function) -> bool:
    return bool(_overrides(item))


def parameters_of(item: pytest.Item) -> Mapping[str, object]:
    return getattr(getattr(item, "callspec", None), "params", {})


def parameter_of(item: pytest.Item) -> object:
    return parameters_of(item).get("llm_target")


def python_case_id(item: pytest.Item, model: str) -> str:
    """The node id with no file and no model."""
    name = item.nodeid.partition("::")[2].partition("[")[0]
    others = [part for part in pytest_internals.id_parts(item) if part != escaped(model)]
    return f"{name}[{'-'.join(others)}]" if others else name


def escaped(name: str) -> str:
    """As pytest spells it in an id."""
    return name.encode("unicode_escape").decode("ascii")


def label_of(item: pytest.Item, target: TargetSpec | None) -> str:
    """The model's name in the results. Other parameters and the variant join it, so that no two items share a cell."""
    chosen = parameter_of(item)
    named = chosen if isinstance(chosen, TargetSpec) else target
    name = named.name if named else ""
    if item.path.suffix == ".py" and (chosen is None or isinstance(chosen, TargetSpec)):
        return name
    parts = pytest_internals.id_parts(item)
    variant = item.job.case.variant if isinstance(item, CaseItem) else None
    if variant:
        parts.pop()  # the variant's name, which stays even if it is the model's too
    others = (part for part in parts if part not in (name, escaped(name)))
    return column_name("-".join(filter(None, (name, *others))), variant)


def as_target(value: object, setup: FileContext, chosen: object, *, named_after: object) -> TargetSpec:
    """Whatever `llm_target` gave. Around a chosen model, it keeps that model's name."""
    around = chosen if isinstance(chosen, TargetSpec) else None
    if isinstance(value, TargetSpec):
        return value
    if isinstance(value, str):
        return setup.targets([value])[0]
    if isinstance(value, Mapping):
        settings = validated(value, {"$ref": "#/$defs/target"}, setup.run_context.configs.schema)
        name = around.name if around else settings.get("model", settings["type"])
        return setup.run_context.specs.described(name, settings, [setup.folder, setup.options.root], setup.folder)
    kept = {"compare_only": around.compare_only} if around else {}
    name = around.name if around else _name_of(named_after)
    if isinstance(value, Target):
        return TargetSpec(name, "instance", {"target": value, **kept})
    if callable(value):
        return TargetSpec(name, "python", {"function": value, **kept})
    raise SetupError(f"`llm_target` gave {value!r}. It must give a model's name, target settings or a callable.")


def _name_of(value: object) -> str:
    while isinstance(value, functools.partial):
        value = value.func
    name = getattr(value, "__name__", type(value).__name__)
    return "llm_target" if name == "<lambda>" else name


def _overrides(item: pytest.Function | pytest.Metafunc) -> list[pytest.FixtureDef[Any]]:
    chain = pytest_internals.fixtures_of(item).get("llm_target", ())
    return [fixture for fixture in chain if fixture.func.__module__ != "pytest_llmeval.plugin.fixtures"]


def _is_parametrized_by_hand(node: pytest.Item) -> bool:
    named = (mark.args[0] if mark.args else mark.kwargs.get("argnames") for mark in node.iter_markers("parametrize"))
    return any("llm_target" in (n.replace(",", " ").split() if isinstance(n, str) else as_list(n)) for n in named)


def _marked_models(node: pytest.Item, setup: FileContext) -> list[TargetSpec] | None:
    for mark in node.iter_markers("llm"):
        if mark.args or mark.kwargs.keys() - {"models"} or not mark.kwargs.get("models", True):
            raise SetupError(f'{node.nodeid}: write the marker as @pytest.mark.llm(models=["NAME", ...]).')
        if mark.kwargs:
            return setup.targets(as_list(mark.kwargs["models"]))
    return None
