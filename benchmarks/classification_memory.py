"""Measure the peak memory of an image experiment as the number of images grows. Linux and macOS.

The target is a function that answers at once, so this measures the plugin and no model. Usage: python
benchmarks/classification_memory.py [COUNT ...]
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import PIL.Image

SUITE = "classify: {model_name: 'python:bot:answer'}\n"
BOT = """
def answer(messages):
    count = sum(part.get("text", "").startswith("Test example") for part in messages[-1]["content"])
    return "Answers: " + ", ".join("A" * count)
"""


def peak_megabytes(count, photo):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(count):
            path = folder / "images" / "AB"[number % 2] / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(photo + number.to_bytes(4))  # exact copies would count once
        (folder / "eval_memory.yaml").write_text(SUITE, encoding="utf-8")
        (folder / "bot.py").write_text(BOT, encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "-q", "--llm-record-only", "--llm-out=out"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, output
        record = json.loads((folder / "out" / "results.jsonl").read_bytes())
        assert record["details"]["classification"]["total"] == count - 6  # the other images are training examples
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


if __name__ == "__main__":
    buffer = io.BytesIO()
    bands = [PIL.Image.effect_noise((256, 192), 40) for _ in "RGB"]
    PIL.Image.merge("RGB", bands).resize((1024, 768)).save(buffer, "JPEG", quality=85)
    print(f"each image: 1024 x 768, {len(buffer.getvalue()) / 1000:.0f} kB")
    for count in map(int, sys.argv[1:] or (100, 300, 1000)):
        print(f"{count:>6,} images: {peak_megabytes(count, buffer.getvalue()):.0f} MB at the peak", flush=True)
