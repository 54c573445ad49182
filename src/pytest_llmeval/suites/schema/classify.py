"""The keys of classification."""

from ...core.vocabulary import COUNT, FLAG, FRACTION, TEXT, TEXTS, described, mapping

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
