"""The `reprompt` key."""

from ...core.vocabulary import COUNT, described, mapping

_SETTINGS = {
    "max_iterations": described(COUNT, "Calls for one turn, the first included. Default: 2"),
    "latency_limit_ms": described(
        {"type": "number", "exclusiveMinimum": 0}, "Start no iteration that is unlikely to end within this time"
    ),
}
REPROMPT = described(mapping(_SETTINGS, also=["boolean"]), "When a check fails, ask again and say what was wrong")
