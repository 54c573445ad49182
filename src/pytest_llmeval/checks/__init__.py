"""Checks turn a reply into a verdict. This module lists the built-in ones."""

from .builtin import (
    comparisons,
    counts,
    detectors,
    functions,
    javascript,
    json_schema,
    judged,
    keywords,
    labels,
    language,
    measures,
    negation,
    numbers,
    refusals,
    retrieval,
    similarity,
    strings,
)
from .tools import tool_call, tool_calls

_ON_THE_TEXT = (keywords, strings, counts, numbers, json_schema, labels, language)
_BY_A_MODEL = (judged, refusals, detectors, retrieval, comparisons, similarity)
_FAMILIES = (*_ON_THE_TEXT, tool_call, tool_calls, measures, *_BY_A_MODEL, functions, javascript, negation)
CHECK_TYPES = tuple(check for family in _FAMILIES for check in family.CHECKS)
