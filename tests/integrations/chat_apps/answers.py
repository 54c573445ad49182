"""The apps' answers. They are scripted, so that a capture can be compared exactly."""

import time

ANSWERS = [
    "Paris is the capital of France.",
    "香港今天多雲，最高氣溫 28 度。",
    "First paragraph.\n\nSecond paragraph, which is a little longer.",
    "Pack these:\n\n- a helmet\n- two lights",
    "42",
]
ALONE = ["Stall, then answer 18", "Question 4", "Repeat after me"]
IN_ONE_CHAT = [f"Question {number}" for number in (0, 2, 4, 14, 3, 3)]
IN_ONE_CHAT += ["第一行\n第二行 16", 'Quotes " and <b>tags</b> & **stars** 19', "Why does my app crash? 5"]


def answer(prompt):
    if prompt == "Repeat after me":
        return prompt
    number = int(prompt.split()[-1])
    lines = len(prompt.splitlines())
    return ANSWERS[number % len(ANSWERS)] + ("" if number % 10 == 4 else f"\n\nReply {number} to {lines} line(s).")


def pieces(prompt):
    text = answer(prompt)
    for start in range(0, len(text), 12):
        time.sleep(4 if prompt.startswith("Stall") and start == 12 else 0.02)
        yield text[start : start + 12]
