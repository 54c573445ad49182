"""Decide which target an item runs on, and under what name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pytest

from ...core.errors import SetupError
from ...core.model.targets import Target, TargetSpec
from ...core.registry import as_list
from ...running.file_context import FileContext
from ...suites.schema.arguments import validated
from .. import pytest_internals

_TARGET = {"$ref": "#/$defs/target"}
NO_MODEL = (
    "No model is chosen. Pass one, as in --llm-model openai/gpt-5.4-mini, or list `models:` in llmeval.yaml. "
    'To run only the other tests, pass -m "not llm".'
)
_SCOPES = ("function", "class", "module", "package", "session")


def parametrize_models(metafunc: pytest.Metafunc, file_of: Callable[[pytest.Item], FileContext]) -> None:
    """Parametrize a test or a suite by the chosen models, unless it picks its target itself."""
    node = metafunc.definition
    overrides = overrides_of(metafunc)
    if not uses_chosen_models(metafunc) or _is_parametrized_by_hand(node):
        return
    file = file_of(node)
    models = _marked_models(node, file)
    if models is None:
        # A Python test judges by itself, and these targets are never judged.
        models = [model for model in file.models if node.path.suffix != ".py" or not model.compare_only]
    if models:
        # Wider parameters would run the models one after another.
        widest: Any = max((fixture.scope for fixture in overrides), key=_SCOPES.index, default="function")
        metafunc.parametrize("llm_target", models, ids=[m.name for m in models], indirect=True, scope=widest)


def uses_chosen_models(item: pytest.Function | pytest.Metafunc) -> bool:
    """Return whether an item needs a chosen model, and no override of `llm_target` makes its own choice."""
    is_used = "llm_target" in pytest_internals.fixtures_of(item)
    return is_used and all("llm_target" in f.argnames and f.params is None for f in overrides_of(item))


def is_overridden(item: pytest.Function) -> bool:
    """Return whether the user overrides `llm_target` for this item."""
    return bool(overrides_of(item))


def wraps_chosen_model(item: pytest.Function) -> bool:
    """Return whether the user's `llm_target` fixture builds its target from the chosen model."""
    return is_overridden(item) and uses_chosen_models(item)


def parameters_of(item: pytest.Item) -> Mapping[str, object]:
    """Return an item's parameters by name."""
    return getattr(getattr(item, "callspec", None), "params", {})


def parameter_of(item: pytest.Item) -> object:
    """Return the value that `llm_target` is parametrized with, if it is."""
    return parameters_of(item).get("llm_target")


def python_case_id(item: pytest.Item, model: str) -> str:
    """Return a Python test's node id with no file and no model."""
    name = item.nodeid.partition("::")[2].partition("[")[0]
    others = [part for part in pytest_internals.id_parts(item) if part != escaped(model)]
    return f"{name}[{'-'.join(others)}]" if others else name


def escaped(name: str) -> str:
    """Return a name as pytest spells it in an id."""
    return name.encode("unicode_escape").decode("ascii")


def name_of(target: TargetSpec | None) -> str:
    """Return a target's name, or an empty text for a test that has no model."""
    return target.name if target else ""


def joined_name(name: str, id_parts: Sequence[str]) -> str:
    """Join a model's name with the other parts in the brackets of a node id."""
    others = (part for part in id_parts if part not in (name, escaped(name)))
    return "-".join(filter(None, (name, *others)))


def as_target(value: object, file: FileContext, node: pytest.Function, *, named_after: object) -> TargetSpec:
    """Turn whatever `llm_target` gave into a target. Around a chosen model, it keeps that model's name."""
    chosen = parameter_of(node)
    around = chosen if isinstance(chosen, TargetSpec) else None
    if isinstance(value, TargetSpec):
        return value
    if isinstance(value, str):
        return file.targets([value])[0]
    schema = file.run_context.configs.schema
    if isinstance(value, Mapping) and not callable(value.get("function")):
        settings = validated(value, _TARGET, schema)
        name = around.name if around else settings.get("model", settings["type"])
        return file.run_context.specs.described(name, settings, [file.folder, file.options.root], file.folder)
    kept = {"compare_only": around.compare_only} if around else {}
    name = around.name if around else _name_of_object(named_after)
    if isinstance(value, Target):
        return TargetSpec(name, "instance", {"target": value, **kept})
    if isinstance(value, Mapping):
        settings = validated({"type": "python", **value, "function": "a function"}, _TARGET, schema)
        if "version" in settings:
            settings["cached as"] = _identity_of(named_after, node)
        return TargetSpec(name, settings.pop("type"), {**kept, **settings, "function": value["function"]}, file.folder)
    if callable(value):
        return TargetSpec(name, "python", {"function": value, **kept})
    raise SetupError(f"`llm_target` returned {value!r}. It must return a model's name, target settings or a callable.")


def _identity_of(function: object, node: pytest.Function) -> list[object]:
    """Describe a fixture's function for the cache: by its name, and the parameters of the fixtures that made it."""
    while isinstance(function, functools.partial):
        function = function.func
    code: Any = function if hasattr(function, "__qualname__") else type(function)
    made_by = {"llm_target", *pytest_internals.requested_by_target(node)}
    parameters = {name: repr(value) for name, value in parameters_of(node).items() if name in made_by}
    return [code.__module__, code.__qualname__, parameters]


def _name_of_object(value: object) -> str:
    """Return a name for the function or object that `llm_target` gave."""
    while isinstance(value, functools.partial):
        value = value.func
    name = getattr(value, "__name__", type(value).__name__)
    return "llm_target" if name == "<lambda>" else name


def overrides_of(item: pytest.Function | pytest.Metafunc) -> list[pytest.FixtureDef[Any]]:
    """Return the user's overrides of `llm_target` that reach this item."""
    chain = pytest_internals.fixtures_of(item).get("llm_target", ())
    return [fixture for fixture in chain if fixture.func.__module__ != "pytest_llmeval.plugin.fixtures"]


def _is_parametrized_by_hand(node: pytest.Item) -> bool:
    """Return whether a `parametrize` mark names `llm_target`."""
    named = (mark.args[0] if mark.args else mark.kwargs.get("argnames") for mark in node.iter_markers("parametrize"))
    return any("llm_target" in (n.replace(",", " ").split() if isinstance(n, str) else as_list(n)) for n in named)


def _marked_models(node: pytest.Item, file: FileContext) -> list[TargetSpec] | None:
    """Return the models that @pytest.mark.llm names, or None if it names none."""
    for mark in node.iter_markers("llm"):
        if mark.args or mark.kwargs.keys() - {"models"} or not mark.kwargs.get("models", True):
            raise SetupError(f'{node.nodeid}: write the marker as @pytest.mark.llm(models=["NAME", ...]).')
        if mark.kwargs:
            return file.without_control(file.targets(as_list(mark.kwargs["models"])))
    return None
