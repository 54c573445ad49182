"""Define the schemas of the keys for agents, classification, the judge, reprompting, sheets and variants."""

from __future__ import annotations

from ...core.model.cases import MOST_STEPS, MOST_TURNS
from ...core.registry import ANY_MAPPING, COUNT, FLAG, FRACTION, TEXT, TEXTS, described, mapping, mapping_of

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
_MESSAGE = mapping(
    {
        "role": {"type": "string", "enum": ["user", "assistant", "tool", "system"]},
        "content": {"type": ["string", "null"]},
        "tool_calls": described({"type": "array", "items": ANY_MAPPING}, "The assistant's, in OpenAI's format"),
        "tool_call_id": described(TEXT, "The call that a tool's message answers"),
    },
    required=["role"],
)
HISTORY = described({"type": "array", "items": _MESSAGE}, "The messages before the prompt. They are sent as given")
USER_MODEL = described(TEXT, "The model that plays simulated users. Default: the judge. --llm-user wins over this")


_BY_CLASS = {**FRACTION, "type": ["number", "object"], "additionalProperties": FRACTION, "minProperties": 1}
THRESHOLDS = {
    "accuracy": described(FRACTION, "The least share of examples that must be labelled correctly"),
    "macro_f1": described(FRACTION, "The least mean F1 of the classes"),
    "precision": described(_BY_CLASS, "The least precision, for every class or by class"),
    "recall": described(_BY_CLASS, "The least recall, for every class or by class"),
}
LABELS = described({"type": "array", "items": TEXT, "minItems": 2}, "The classes of the `label` check")
CLASSIFY = mapping(
    {
        "task_strategy": described(TEXT, "image_classification, text_classification, arc_agi or package.module:Name"),
        "prompt_design_strategy": described(TEXTS, "basic, basic_with_context, i3 or package.module:Name; or several"),
        "base_data_path": described(TEXT, "The folder of images/, prompts/ and logs/, relative to this file"),
        "data": described(TEXT, "A sheet of texts and labels, or a folder of ARC tasks"),
        "columns": described(mapping({"text": TEXT, "label": TEXT}), "The headers of the sheet's columns"),
        "classes": described({"type": "array", "items": TEXT, "minItems": 2}, "Use only these classes"),
        "model_name": described(TEXTS, "The model, unless `models` or --llm-model names one"),
        "select_train_examples": {"type": "string", "enum": ["random", "manual"]},
        "num_train_examples": described({"type": "integer", "minimum": 0}, "Per class. Default: 3"),
        "num_test_examples": described(COUNT, "In total. Default: all that are left"),
        "batch_size": described(COUNT, "Test examples in one call. Default: 8"),
        "max_output_tokens": COUNT,
        "max_image_size": described(COUNT, "Pixels on the longer side. Default: 768"),
        "attempts": described(COUNT, "Tries at each ARC test input. Default: 1"),
        "seed": described({"type": "integer"}, "Decides the split. Default: 0"),
        "reuse_classification_prompt": described(FLAG, "i3 reads i3_classification_prompt.txt instead of training"),
        "expect": mapping(THRESHOLDS) | {"minProperties": 1},
    }
)


JUDGE_SETTINGS = {
    "judge": described(TEXTS, "A model, several, `classifier` or `person`. --llm-judge wins over this"),
    "judge_prompt": described(
        mapping({"file": TEXT}, required=["file"], also=["string"]),
        "Replaces what the judge is asked. It must hold {{criterion}} and {{reply}}",
    ),
    "judge_controls": described(
        {"type": "string", "enum": ["off", "warn", "require"]},
        "What follows when the judge gets an obvious case wrong. Default: require",
    ),
}


_SETTINGS = {
    "max_iterations": described(COUNT, "Calls for one turn, the first included. Default: 2"),
    "latency_limit_ms": described(
        {"type": "number", "exclusiveMinimum": 0}, "Start no iteration that is unlikely to end within this time"
    ),
}
REPROMPT = described(mapping(_SETTINGS, also=["boolean"]), "When a check fails, ask again and say what was wrong")


CASES_FILE = mapping(
    {"file": described(TEXT, "JSON Lines, a CSV or a workbook, relative to this file. It is read as a sheet")},
    required=["file"],
)

SHEET_SETTINGS = {
    "columns": described(mapping_of(TEXTS), "By `prompt`, `ignore`, another role or a check: the column's header"),
    "sheets": described(TEXTS, "The sheets of a workbook to run. Default: every visible one with a prompt column"),
    "header": described(FLAG, "false if the first row is a case. Columns then go by their letters"),
    "skip_rows": described(
        {**COUNT, "type": ["integer", "array"], "items": COUNT}, "Rows that are no cases, as Excel numbers them"
    ),
    "encoding": described(TEXT, "Of a CSV that is not in UTF-8: cp1252, gbk, big5, shift_jis, ..."),
}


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
