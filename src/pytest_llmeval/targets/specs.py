"""Build a TargetSpec from a name on the command line, or from settings in a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.model.targets import TargetSpec, TargetType
from ..core.places import shown_path
from ..core.text import nearest
from ..core.user_code import module_in

_ALIAS = re.compile(r"([^=:/]+)=(.+)", re.DOTALL)


class Specs:
    """Makes the TargetSpecs of a run.

    Equal descriptions give the same spec, so that files share a target's limits and its loaded model.
    """

    def __init__(self, types: Mapping[str, TargetType]) -> None:
        self._types = types
        self._known: dict[str, TargetSpec] = {}

    def named(self, text: str, defined: Mapping[str, Mapping[str, Any]], folders: Sequence[Path]) -> TargetSpec:
        """Return the spec for a name as --llm-model takes it.

        `defined` is `targets:`, and `folders` are where a module or a model may lie, nearest first.
        """
        name = text = text.strip()
        if text not in defined and (alias := _ALIAS.fullmatch(text)):
            name, text = alias[1].strip(), alias[2].strip()
        if text in defined:
            settings = dict(defined[text])
            file = settings.pop("defined in")
            is_seen_from_here = file.parent == Path.cwd() and file.stem == "llmeval"
            arguments = [text] if is_seen_from_here else [text, "--suite", shown_path(file)]
            return self.described(name, settings, [file.parent, *folders], file.parent, arguments)
        prefix, colon, value = text.partition(":")
        if prefix in ("http", "https") and value.startswith("//"):
            # A query or a password may be a credential, and the name is in every report.
            name, address = (re.sub(r"(?<=//)[^/]*@|\?.*", "", written) for written in (name, text))
            return self.described(name, {"type": "browser", "url": text}, folders, arguments=[address])
        if colon and prefix in self._types and (setting := self._types[prefix].shorthand):
            if not value.strip():
                raise SetupError(f"the model `{text}` needs its {setting} after the colon.")
            return self.described(name, {"type": prefix, setting: value.strip()}, folders, arguments=[text])
        if not text:
            raise SetupError(
                "a model's name is empty. If the command line uses a variable there, check that it is set."
            )
        if "/" not in text and "-" not in text and (match := nearest(text, defined, cutoff=0.8)):
            raise SetupError(f"there is no target `{text}`. Did you mean `{match}`? If not, write litellm:{text}.")
        return self.described(name, {"type": "auto", "model": text}, folders)

    def described(
        self,
        name: str,
        settings: Mapping[str, Any],
        folders: Sequence[Path],
        home: Path | None = None,
        arguments: Sequence[str] = (),
    ) -> TargetSpec:
        """Return the spec for a target's settings."""
        rest = {key: value for key, value in settings.items() if key != "type"}
        if settings["type"] == "python" and isinstance(rest["function"], str):
            home = next((folder for folder in folders if module_in(folder, rest["function"])), None)
        key = repr((name, settings, home))
        return self._known.setdefault(key, TargetSpec(name, settings["type"], rest, home, arguments))
