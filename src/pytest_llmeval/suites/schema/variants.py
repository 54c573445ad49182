"""The keys that hold a prompt, and `variants`."""

from ...core.vocabulary import ANY_MAPPING, TEXT, described, mapping, mapping_of

_FILE = {"file": described(TEXT, "A text file in UTF-8, relative to this file")}
PROMPT = described(
    mapping(_FILE, required=["file"], also=["string"]),
    "The user's message, or {file: NAME}. {{name}} is filled in from `vars`",
)
SYSTEM = described(
    {**mapping(_FILE, required=["file"]), "type": ["string", "null", "object"]}, "The system prompt, or {file: NAME}"
)
_PARAMS = described(ANY_MAPPING, "These go over the model's own: temperature, max_tokens, ...")
VARIANTS = described(
    mapping_of(mapping({"system": SYSTEM, "prompt": PROMPT, "params": _PARAMS})),
    "Ways to ask the cases, by name. Each runs on each model",
)
