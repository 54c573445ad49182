"""Read `variants:`, and apply each variant to a suite's cases."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.errors import SetupError
from ..core.model.cases import EVERY_MODEL, Case, Suite, Variant
from ..core.templates import PLACEHOLDER
from ..core.text import digest, plural
from .yaml.document import Document, Keys
from .yaml.file_values import text_of

_NAME = re.compile(r"\w[\w.+-]{0,63}")
_NOT_FOR_A_VARIANT = {"stream", "messages", "n", "model", "api_base", "base_url", "api_key", "custom_llm_provider"}


def variants_of(document: Document, holder: Mapping[str, Any], keys: Keys) -> tuple[Variant, ...]:
    """Return the variants that are written in the mapping at `keys`."""
    variants = []
    for name, written in holder["variants"].items():
        at = (*keys, "variants", name)
        if not _NAME.fullmatch(name):
            raise document.error(
                at,
                "a variant's name becomes part of test ids, so it can have only letters, digits and _ . + -, and at "
                "most 64 characters.",
            )
        params = written.get("params", {})
        for key in params.keys() & _NOT_FOR_A_VARIANT:
            raise document.error((*at, "params", key), f"a variant's `params` cannot set `{key}`. Remove it.")
        defaults = {key: text_of(document, written, at, key) for key in ("system", "prompt") if key in written}
        variants.append(Variant(name, document.place(at), defaults, params))
    return tuple(variants)


def prompt_of_values(variant: Variant) -> str:
    """Return a template of only the variant's placeholders, so that ids do not depend on its wording."""
    template: str = variant.defaults["prompt"]
    names = sorted({match[2] for match in PLACEHOLDER.finditer(template) if not match[1]})
    return " ".join(f"{{{{{name}}}}}" for name in names) or template


def copies_for(variant: Variant, suite: Suite, reread: Suite) -> list[Case]:
    """Copy the suite's cases, with the messages that they have when the file is read with the variant."""
    for place in sorted({case.place for case in reread.cases} ^ {case.place for case in suite.cases}, key=str):
        raise SetupError(
            f"{place}: only some variants have a prompt here, so `{variant.name}` cannot be compared with the others. "
            "Fill in the columns that their `prompt` templates name."
        )
    copies = [copy.copy(case) for case in suite.cases]
    for case, asked in zip(copies, reread.cases, strict=True):  # by position, since cases can share a line
        case.variant = variant
        case.turns = asked.turns
    return copies


def resolve_names(case: Case, variant: Variant) -> None:
    """Rewrite `skip`, `xfail` and `mode` so that they name only models, and no variant."""
    case.skip = _by_model(case.skip or {}, variant.name)
    case.xfail = _by_model(case.xfail or {}, variant.name)
    case.modes = _by_model(case.modes, variant.name)


def _by_model(written: Mapping[str, str], variant: str) -> dict[str, str]:
    """Return the entries that apply under a variant, keyed by model."""
    by_model = dict(written)
    if variant in written:
        by_model[EVERY_MODEL] = written[variant]
    for name, value in written.items():
        if name.endswith(f"-{variant}"):
            by_model[name.removesuffix(f"-{variant}")] = value
    return by_model


def unreached_cases(variant: Variant, cases: Sequence[Case]) -> list[str]:
    """Return warnings about cases whose own key overrides the variant's. Call it before defaults are added."""
    with_own = {
        "system": [case for case in cases if case.system is not None],
        "prompt": [case for case in cases if case.has_own_prompt or not case.turns[0].prompt],
    }
    unreached = {key: with_own[key] for key in variant.defaults if with_own[key]}
    for key, own in unreached.items():
        if len(own) == len(cases):
            raise SetupError(
                f"{variant.place}: the `{key}` of `{variant.name}` would have no effect on {own[0].place.path.name}, "
                f"because every case there has its own `{key}`. Remove it from the cases, or set `variants: {{}}` for "
                "that file."
            )
    return [
        f"{own[0].place}: the `{key}` of the variant `{variant.name}` has no effect on {plural(len(own), 'case')}, "
        f"starting with this one. A case's own `{key}` overrides the variant's."
        for key, own in unreached.items()
    ]


def variants_alike(suite: Suite) -> Iterator[str]:
    """Yield warnings about variants that differ in name alone."""
    first: dict[str, Variant] = {}
    for variant in suite.settings.variants:
        sent = [[case.system, [turn.prompt for turn in case.turns]] for case in suite.variants[variant.name]]
        other = first.setdefault(digest([sent, variant.params]), variant)
        if other is not variant:
            yield (
                f"{variant.place}: `{variant.name}` sends exactly the same as `{other.name}` in {suite.path.name}, so "
                "any difference between them is chance."
            )
