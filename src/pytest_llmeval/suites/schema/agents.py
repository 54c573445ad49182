"""The keys for tools, their mocks and simulated users."""

from __future__ import annotations

from ...core.cases import MOST_STEPS, MOST_TURNS
from ...core.vocabulary import ANY_MAPPING, COUNT, TEXT, described, mapping, mapping_of

_MOCK = mapping(
    {
        "when": described(ANY_MAPPING, "The call has at least these arguments"),
        "returns": {"description": "The tool's result"},
        "error": described(TEXT, "The tool fails with this message"),
        "function": described(TEXT, "package.module:function. It is called with the arguments as keywords"),
    }
)
MOCKS = mapping_of({**_MOCK, "type": ["object", "array"], "items": _MOCK, "minItems": 1})
MAX_STEPS = {**COUNT, "maximum": MOST_STEPS}

TOOL_SETTINGS = {
    "tools": described(
        {**mapping({"file": TEXT}, required=["file"], also=["array"]), "items": ANY_MAPPING},
        "Tools that the model may call, in OpenAI's format, or {file: tools.json}",
    ),
    "mocks": described(MOCKS, "By tool. With these, the tools are played until the model answers"),
    "max_steps": described(MAX_STEPS, "The most model calls in one turn with mocks. Default: 10"),
}

USER = described(
    mapping(
        {
            "goal": described(TEXT, "What the user wants. The bot never sees it"),
            "persona": described(TEXT, "Who the user is, and how they write"),
            "max_turns": described({**COUNT, "maximum": MOST_TURNS}, "Default: 10"),
        },
        required=["goal"],
    ),
    "A model plays this user",
)
USER_MODEL = described(TEXT, "The model that plays simulated users. Default: the judge. --llm-user wins over this")
