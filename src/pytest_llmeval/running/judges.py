"""Recognise the judges that need no key, and write the error for a check that has no judge."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..checks.classifiers.entailment import DEFAULT_MODEL
from ..core.errors import SetupError
from ..core.model.cases import CheckSpec
from ..core.model.checks import CheckType

PERSON, CLASSIFIER = "person", "classifier:"
_KEYLESS = re.compile(r"(?:[^=:/]+=\s*)?(?:(?P<person>(?i:person))|(?i:classifier)(?::(?P<model>.*))?)")


def keyless_judge_in(names: Sequence[str], targets: Collection[str]) -> str | None:
    """Return `person` or `classifier:MODEL`, if the judge is one of them. A target of the same name comes first."""
    found = next(filter(None, (_KEYLESS.fullmatch(name.strip()) for name in names if name not in targets)), None)
    if found is None:
        return None
    if len(names) > 1:
        raise SetupError(
            f"a {'person' if found['person'] else 'classifier'} cannot be one of several judges. Name it as the only "
            "judge."
        )
    if found["person"]:
        return PERSON
    if found["model"] is not None and not found["model"].strip():
        raise SetupError(
            "the judge `classifier:` needs a model after the colon. For the default model, leave out the colon."
        )
    return CLASSIFIER + (found["model"] or DEFAULT_MODEL).strip()


def offer_judges(refused: CheckSpec, others: Iterable[CheckSpec], types: Mapping[str, CheckType]) -> str:
    """Return the refusal of a check with no judge, and what each judge would do with the file's checks."""
    kinds = {_name_of(spec): types[spec.innermost()[0].name] for spec in (refused, *others)}
    judged = [name for name, kind in kinds.items() if kind.asks_judge]
    suited = [name for name in judged if kinds[name].suits_classifier]
    if suited:
        by_classifier = (
            f"a small model on this computer decides {_joined(suited)} where it is sure. You decide the rest."
        )
    else:
        by_classifier = (
            f"a small model on this computer. It cannot decide {_joined(judged)}, so you would have to decide."
        )
    return (
        f"{_name_of(refused)} needs a judge. Pass --llm-judge with one of these, or set `judge:` in llmeval.yaml.\n"
        f"  --llm-judge person: you decide {_joined(judged)} in the results sheet. This needs no key.\n"
        f"  --llm-judge classifier: {by_classifier} This needs no key.\n"
        f"  --llm-judge MODEL: a language model, such as openai/gpt-5.4-mini, decides {_joined(judged)}."
    )


def _name_of(spec: CheckSpec) -> str:
    """Return a check's name as the user knows it, which in a sheet is its column's header."""
    return f"`{spec.column or spec.shown_as or spec.innermost()[0].name}`"


def _joined(names: Sequence[str]) -> str:
    """Join names with commas and a last "and"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
