"""Reply → verdict, one module per family."""

from . import (
    counts,
    detectors,
    functions,
    json_shape,
    judged,
    keywords,
    labels,
    measures,
    negation,
    numbers,
    refusals,
    similarity,
    strings,
    tools,
    trajectory,
)

_ON_THE_TEXT = (keywords, strings, counts, numbers, json_shape, labels)
_BY_A_MODEL = (judged, refusals, detectors, similarity)
_FAMILIES = (*_ON_THE_TEXT, tools, trajectory, measures, *_BY_A_MODEL, functions, negation)
CHECK_TYPES = tuple(check for family in _FAMILIES for check in family.CHECKS)
