"""The description that i3 trains, and the file that keeps it between runs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import CallError, SetupError
from ..core.files import unused_backup_of, write_atomically
from ..core.messages import Reply
from ..core.places import shown_path
from .answers import CutOff
from .examples import Problem
from .prompts import Prompts

FORMAT = 1
NAME = "i3_classification_prompt"
_MARKER = re.compile(r"(?im)classification prompt[*_ ]*(?:[:：](?:[*_]+(?!\w))?|$)")
_HEADING = re.compile(r"(?m)^=== (.+) ===$")


def read_description(reply: Reply) -> str:
    if reply.cut_off:
        raise CutOff("the description")
    markers = list(_MARKER.finditer(reply.text))
    # A preamble may end with the same words as the line that follows it.
    while len(markers) > 1 and not re.search(r"\w", reply.text[markers[0].end() : markers[1].start()]):
        del markers[0]
    description = reply.text[markers[0].end() :].strip() if markers else ""
    if not re.search(r"\w", description):
        raise CallError("the reply has no description after `Classification Prompt:`.")
    return description


def joined(descriptions: Mapping[str, str]) -> str:
    """By the id of their problems. Classes are one problem, whose id is empty."""
    return "\n\n".join(f"=== {name} ===\n{text}" if name else text for name, text in descriptions.items())


def save(prompts: Prompts, problems: Sequence[Problem], descriptions: Mapping[str, str]) -> Path:
    path = prompts.path(NAME)
    if path.is_file():  # it may hold the user's own edits
        write_atomically(unused_backup_of(path), path.read_bytes())
    seen = {"format": FORMAT, "trained_on": sorted(e.digest for problem in problems for e in problem.train)}
    write_atomically(_training_note(path), json.dumps(seen).encode() + b"\n")
    write_atomically(path, f"{joined(descriptions)}\n".encode(errors="backslashreplace"))
    return path


def load(prompts: Prompts, problems: Sequence[Problem]) -> dict[str, str]:
    path, text = prompts.path(NAME), prompts.optional(NAME)
    _, *pieces = _HEADING.split(text)
    saved = {"": text} | {name: part.strip() for name, part in zip(pieces[::2], pieces[1::2], strict=True)}
    for problem in problems:
        if not saved.get(problem.id):
            raise SetupError(
                f"there is no description{f' of {problem.id}' if problem.id else ''} in {shown_path(path)} to reuse. "
                "Write one, or make one with `train` in `llmeval experiment`."
            )
    seen = _trained_on(_training_note(path))
    for example in (example for problem in problems if not problem.id for example in problem.test):
        if example.digest in seen:
            raise SetupError(
                f"{shown_path(path)} was trained on {example.id}, which is now a test example. Train again, or, "
                f"if you have rewritten the description, delete {_training_note(path).name}."
            )
    return saved


def _training_note(description: Path) -> Path:
    return description.with_suffix(".trained.json")


def _trained_on(path: Path) -> set[str]:
    try:
        note = json.loads(path.read_bytes())
        if note["format"] == FORMAT:
            return set(note["trained_on"])
    except FileNotFoundError:
        return set()  # the user wrote the description
    except (ValueError, LookupError, TypeError):
        pass
    raise SetupError(f"{shown_path(path)} is damaged, or from a newer version. Train again, or delete it.")
