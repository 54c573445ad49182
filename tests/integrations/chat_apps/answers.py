"""What the three apps say: scripted, so that a capture can be compared exactly."""

import time

ANSWERS = [
    "Paris is the capital of France.",
    "香港今天多雲，最高氣溫 28 度。",
    "First paragraph.\n\nSecond paragraph, which is a little longer.",
    "Pack these:\n\n- a helmet\n- two lights",
    "42",
]
PROMPTS = [f"Question {number}" for number in range(16)]
PROMPTS += ["第一行\n第二行 16", "Repeat after me", "Stall, then answer 18", 'Quotes " and <b>tags</b> & **stars** 19']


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
