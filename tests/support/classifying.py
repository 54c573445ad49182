"""Data for classification tests, and a script that classifies it without being a model."""

import base64
import io
import json
import re

import PIL.Image

COLOURS = {"A": (200, 0, 0), "B": (0, 0, 200), "C": (0, 200, 0)}


def draw_images(folder, **counts):
    """Draw the test images. Each has its class's colour, and a width of its own."""
    for label, count in counts.items():
        (folder / "images" / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            PIL.Image.new("RGB", (10 + number, 8), COLOURS[label]).save(folder / "images" / label / f"pic{number}.png")


def write_suite(project, name="eval_fruit.yaml", top="", **settings):
    settings = {"base_data_path": "data", "num_train_examples": 2, "expect": {"accuracy": 1}} | settings
    lines = [f"  {key}: {json.dumps(value)}" for key, value in settings.items() if value is not None]
    return project.write(name, "\n".join(["classify:", *lines, top]))


def pictures(call, caption):
    """Return the images of a call that follow a text which starts with `caption`."""
    parts = call.messages[-1]["content"]
    return [
        PIL.Image.open(io.BytesIO(base64.b64decode(part["image_url"]["url"].partition(",")[2])))
        for before, part in zip(parts, parts[1:], strict=False)  # noqa: RUF007
        if "image_url" in part and before["text"].startswith(caption)
    ]


def identify(picture):
    colour = picture.convert("RGB").getpixel((0, 0))
    label = min(COLOURS, key=lambda name: sum(abs(a - b) for a, b in zip(COLOURS[name], colour, strict=True)))
    return f"{label}/pic{picture.width - 10}.png"


def shown(call, caption="Test"):
    return [identify(picture) for picture in pictures(call, caption)]


def is_training(call):
    return not re.search("Test (example|input) 1", call.prompt)


def oracle(call):
    if is_training(call):
        return "Classification Prompt: A is red and B is blue."
    return f"Answers: {', '.join(name[0] for name in shown(call))}\n\nReasoning: by colour."


def always(label):
    return lambda call: oracle(call) if is_training(call) else "Answers: " + ", ".join(label for _ in shown(call))


def scores(record):
    return record["details"]["classification"]
