"""The keys of classification."""

from ...core.vocabulary import ANY_MAPPING, TEXT, described

CLASSIFY_SETTINGS = {
    "labels": described({"type": "array", "items": TEXT, "minItems": 2}, "The classes of the `label` check"),
    "classify": ANY_MAPPING,
}
