"""Define the schemas of the keys for agents, classification, the judge, reprompting, sheets and variants."""

from __future__ import annotations

from ...core.model.cases import MOST_STEPS, MOST_TURNS
from ...core.registry import ANY_MAPPING, COUNT, FLAG, FRACTION, TEXT, TEXTS, described, mapping, mapping_of

_MOCK = mapping(
    {
        "when": described(
            ANY_MAPPING, "Use this mock only if the call has these arguments. The call may have others too"
        ),
        "returns": {"description": "The tool's result"},
        "error": described(TEXT, "The tool fails with this message"),
        "function": described(
            TEXT, "package.module:function. It is called with the tool's arguments as keyword arguments"
        ),
    }
)
MOCKS = mapping_of({**_MOCK, "type": ["object", "array"], "items": _MOCK, "minItems": 1})
MAX_STEPS = {**COUNT, "maximum": MOST_STEPS}

TOOL_SETTINGS = {
    "tools": described(
        {**mapping({"file": TEXT}, required=["file"], also=["array"]), "items": ANY_MAPPING},
        "Tools that the model may call, in OpenAI's format, or {file: tools.json}",
    ),
    "mocks": described(
        MOCKS, "Mock results, by tool name. Tool calls get these results until the model gives its answer"
    ),
    "max_steps": described(MAX_STEPS, "The maximum number of model calls in one turn with mocks. Default: 10"),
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
    "A simulated user, played by a model",
)
_MESSAGE = mapping(
    {
        "role": {"type": "string", "enum": ["user", "assistant", "tool", "system"]},
        "content": {"type": ["string", "null"]},
        "tool_calls": described(
            {"type": "array", "items": ANY_MAPPING}, "The assistant's tool calls, in OpenAI's format"
        ),
        "tool_call_id": described(TEXT, "The id of the tool call that this message answers"),
    },
    required=["role"],
)
HISTORY = described({"type": "array", "items": _MESSAGE}, "The messages before the prompt. They are sent as given")
USER_MODEL = described(TEXT, "The model that plays simulated users. Default: the judge. --llm-user overrides this")


_BY_CLASS = {**FRACTION, "type": ["number", "object"], "additionalProperties": FRACTION, "minProperties": 1}
THRESHOLDS = {
    "accuracy": described(FRACTION, "The minimum share of examples that must be labelled correctly"),
    "macro_f1": described(FRACTION, "The minimum for the mean F1 of all classes"),
    "precision": described(_BY_CLASS, "The minimum precision: one number for all classes, or a number for each class"),
    "recall": described(_BY_CLASS, "The minimum recall: one number for all classes, or a number for each class"),
}
LABELS = described({"type": "array", "items": TEXT, "minItems": 2}, "The classes of the `label` check")
CLASSIFY = mapping(
    {
        "task_strategy": described(TEXT, "image_classification, text_classification, arc_agi or package.module:Name"),
        "prompt_design_strategy": described(
            TEXTS, "basic, basic_with_context, i3 or package.module:Name, or a list of these"
        ),
        "base_data_path": described(
            TEXT, "The folder that contains images/, prompts/ and logs/, relative to this file"
        ),
        "data": described(TEXT, "A sheet of texts and labels, or a folder of ARC tasks"),
        "columns": described(mapping({"text": TEXT, "label": TEXT}), "The headers of the sheet's columns"),
        "classes": described({"type": "array", "items": TEXT, "minItems": 2}, "Use only these classes"),
        "model_name": described(TEXTS, "The model to use if neither `models` nor --llm-model names one"),
        "select_train_examples": {"type": "string", "enum": ["random", "manual"]},
        "num_train_examples": described(
            {"type": "integer", "minimum": 0}, "The number of training examples for each class. Default: 3"
        ),
        "num_test_examples": described(
            COUNT, "The total number of test examples. Default: all that are not used for training"
        ),
        "batch_size": described(COUNT, "The number of test examples in one call. Default: 8"),
        "max_output_tokens": COUNT,
        "max_image_size": described(COUNT, "The maximum length of an image's longer side, in pixels. Default: 768"),
        "attempts": described(COUNT, "The number of tries for each ARC test input. Default: 1"),
        "seed": described(
            {"type": "integer"}, "The seed for splitting the examples into training and test examples. Default: 0"
        ),
        "reuse_classification_prompt": described(FLAG, "i3 reads i3_classification_prompt.txt instead of training"),
        "expect": mapping(THRESHOLDS) | {"minProperties": 1},
    }
)


JUDGE_SETTINGS = {
    "judge": described(TEXTS, "A model, a list of models, `classifier` or `person`. --llm-judge overrides this"),
    "judge_prompt": described(
        mapping({"file": TEXT}, required=["file"], also=["string"]),
        "Your own prompt for the judge. It must contain {{criterion}} and {{reply}}",
    ),
    "judge_controls": described(
        {"type": "string", "enum": ["off", "warn", "require"]},
        "What to do if the judge gets an obvious test question wrong. Default: require",
    ),
}


_SETTINGS = {
    "max_iterations": described(COUNT, "The maximum number of calls for one turn, including the first. Default: 2"),
    "latency_limit_ms": described(
        {"type": "number", "exclusiveMinimum": 0},
        "Do not ask again if the new reply is unlikely to arrive within this time",
    ),
}
REPROMPT = described(mapping(_SETTINGS, also=["boolean"]), "When a check fails, ask again and say what was wrong")


CASES_FILE = mapping(
    {"file": described(TEXT, "A JSON Lines, CSV or Excel file, relative to this file. It is read as a sheet")},
    required=["file"],
)

SHEET_SETTINGS = {
    "columns": described(
        mapping_of(TEXTS), "Maps `prompt`, `ignore`, another role or a check to the header of its column"
    ),
    "sheets": described(TEXTS, "The sheets of a workbook to run. Default: every visible one with a prompt column"),
    "header": described(FLAG, "Set this to false if the first row is a case. Columns are then named by their letters"),
    "skip_rows": described(
        {**COUNT, "type": ["integer", "array"], "items": COUNT},
        "The numbers of the rows that are not cases, as Excel shows them",
    ),
    "encoding": described(TEXT, "The encoding of a CSV that is not in UTF-8: cp1252, gbk, big5, shift_jis, ..."),
}


_FILE = {"file": described(TEXT, "A text file in UTF-8, relative to this file")}
PROMPT = described(
    mapping(_FILE, required=["file"], also=["string"]),
    "The user's message, or {file: NAME}. {{name}} is filled in from `vars`",
)
SYSTEM = described(
    {**mapping(_FILE, required=["file"]), "type": ["string", "null", "object"]}, "The system prompt, or {file: NAME}"
)
_PARAMS = described(ANY_MAPPING, "These override the model's own parameters: temperature, max_tokens, ...")
VARIANTS = described(
    mapping_of(mapping({"system": SYSTEM, "prompt": PROMPT, "params": _PARAMS})),
    "Different ways to ask the cases, by name. Each variant runs on each model",
)
