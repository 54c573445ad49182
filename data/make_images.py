"""Draws the images in images/. They are ours, under the project's licence. Usage: python data/make_images.py"""

import random
from pathlib import Path

from PIL import Image, ImageDraw

SIZE, SCALE, PER_CLASS = 128, 4, 16


def draw_fruit(label, chance):
    """Class A has a green leaf on its stem, and class B has a bare stem. All else varies by chance."""
    side = SIZE * SCALE
    picture = Image.new("RGB", (side, side), tuple(chance.randint(205, 250) for _ in range(3)))
    pen = ImageDraw.Draw(picture)
    radius = chance.uniform(0.2, 0.27) * side
    x, y = chance.uniform(0.4, 0.6) * side, chance.uniform(0.55, 0.65) * side
    top = y - radius
    pen.line([x, top + 10, x + 6, top - 0.35 * radius], fill=(95, 60, 30), width=14)
    skin = (chance.randint(215, 255), chance.randint(60, 170), chance.randint(10, 50))
    pen.ellipse([x - radius, top, x + radius, y + radius], fill=skin)
    left = x - chance.choice([0, radius])
    if label == "A":
        pen.ellipse([left, top - 0.5 * radius, left + radius, top - 0.08 * radius], fill=(45, 145, 55))
    return picture.resize((SIZE, SIZE), Image.Resampling.LANCZOS)


if __name__ == "__main__":
    chance = random.Random(0)
    for label in "AB":
        folder = Path(__file__).parent / "images" / label
        folder.mkdir(parents=True, exist_ok=True)
        for _ in range(PER_CLASS):
            draw_fruit(label, chance).save(folder / f"{chance.getrandbits(24):06x}.jpg", quality=85)
