"""Reply → verdict, one module per family."""

from . import (
    counts,
    detectors,
    json_shape,
    judged,
    keywords,
    labels,
    measures,
    negation,
    numbers,
    strings,
    tools,
    trajectory,
)

_FAMILIES = (
    keywords,
    strings,
    counts,
    numbers,
    json_shape,
    labels,
    tools,
    trajectory,
    measures,
    judged,
    detectors,
    negation,
)
CHECK_TYPES = tuple(check for family in _FAMILIES for check in family.CHECKS)
