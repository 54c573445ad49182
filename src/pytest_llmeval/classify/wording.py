"""The built-in prompts, by the name of the file that overrides each, without the task's prefix."""

_CLASSES_FORMAT = (
    'Start your reply with one line: "Answers:", then the class of each test example, in order and separated by '
    'commas. You may then leave a line empty and explain after "Reasoning:".'
)
_GRIDS_FORMAT = (
    'Start your reply with "Answers:", then the output grid of each test input, in order, each as a JSON list of '
    'rows. You may then leave a line empty and explain after "Reasoning:".'
)
_GRIDS = "A grid is a list of rows, and each digit in it is a colour. One rule turns every input grid into its output."

FOR_CLASSES = {
    "system_prompt": "You are a careful classifier. You answer for every example, and keep to the format asked for.",
    "prompt": f"Work out the classes from the labelled examples, then classify the test examples.\n{_CLASSES_FORMAT}",
    "i3_train_prompt": (
        "Study the labelled examples. Write a guide that lets someone tell the classes apart: name each class, and "
        'say what sets it apart from the others.\nStart your reply with "Classification Prompt:".'
    ),
    "i3_test_prompt": f"Classify the test examples, with the guide and the labelled examples below.\n{_CLASSES_FORMAT}",
}
FOR_GRIDS = {
    "system_prompt": "You solve grid puzzles. You always give an answer, and keep to the format asked for.",
    "prompt": f"{_GRIDS} Find the rule from the solved examples, then apply it to each test input.\n{_GRIDS_FORMAT}",
    "i3_train_prompt": (
        f"{_GRIDS} Study the solved examples, and state the rule so exactly that someone could apply it to a new "
        'grid.\nStart your reply with "Classification Prompt:".'
    ),
    "i3_test_prompt": f"{_GRIDS} Apply the rule below to each test input.\n{_GRIDS_FORMAT}",
}
