"""The keys of the judge."""

from ...core.vocabulary import TEXT, TEXTS, described, mapping

JUDGE_SETTINGS = {
    "judge": described(TEXTS, "The judging model, or several. --llm-judge wins over this"),
    "judge_prompt": described(
        mapping({"file": TEXT}, required=["file"], also=["string"]),
        "Replaces what the judge is asked. It must hold {{criterion}} and {{reply}}",
    ),
    "judge_controls": described(
        {"type": "string", "enum": ["off", "warn", "require"]},
        "What follows when the judge gets an obvious case wrong. Default: warn",
    ),
}
