"""Find the llmeval.yaml files above a suite, and merge them so that the nearest wins."""

from __future__ import annotations

import copy
import fnmatch
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import SetupError
from ..core.model.cases import Settings, Variant
from ..core.places import Place, relative_path
from ..core.registry import Registry, Schema, as_list
from ..tables.layout import name_before_approval
from .readers import CONFIG_NAMES
from .schema import build_schema
from .variants import prompt_of_values, variants_of
from .yaml.document import Document, Keys
from .yaml.file_values import mocks_of, text_of, tools_of


class Configs:
    """The llmeval.yaml files of a run, each read once, and the schema that validates them and the suites."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._documents: dict[Path, list[Document]] = {}
        self._prompting: Variant | None = None

    @functools.cached_property
    def schema(self) -> Schema:
        """Return the JSON Schema for the checks and targets of this run."""
        return build_schema(self.registry)

    def with_prompt_of(self, variant: Variant) -> Configs:
        """Return a copy that reads a suite as if the variant's `prompt` were the suite's own."""
        configs = copy.copy(self)
        configs._prompting = variant
        return configs

    def settings_for(self, path: Path, own: Document | None = None, cases_file: Path | None = None) -> Settings:
        """Return the merged settings for a suite or test file.

        A pattern under `files:` may match the suite, or the file that holds its cases.
        """
        paths = [path, cases_file] if cases_file else [path]
        settings: dict[str, Any] = {"places": {}, "warnings": []}
        for document in [*self._above(path.parent), *([own] if own else [])]:
            settings["warnings"] += document.warnings
            _overlay(settings, document, document.data, ())
            names = [name for file in paths for name in (file.name, relative_path(file, document.path.parent))]
            for pattern, layer in document.data.get("files", {}).items():
                if any(_matches(name, pattern) for name in names):
                    _overlay(settings, document, layer, ("files", pattern))
        self._take_prompt_from_variants(settings)
        return Settings(**settings)

    def _take_prompt_from_variants(self, settings: dict[str, Any]) -> None:
        """Set the `prompt` template from the current variant, or from the first if only variants have one."""
        variants = settings.get("variants", ())
        if self._prompting:
            settings["prompt"] = self._prompting.defaults["prompt"]
            settings["places"]["prompt"] = self._prompting.place
        elif variants and "prompt" not in settings and all("prompt" in variant.defaults for variant in variants):
            settings["prompt"] = prompt_of_values(variants[0])
            settings["places"]["prompt"] = variants[0].place

    def _above(self, folder: Path) -> list[Document]:
        """Return the config files from the repository's root down to this folder."""
        if folder not in self._documents:
            is_top = folder == folder.parent or (folder / ".git").exists()
            self._documents[folder] = [*([] if is_top else self._above(folder.parent)), *self._in(folder)]
        return self._documents[folder]

    def _in(self, folder: Path) -> list[Document]:
        """Return the folder's own config file, in a list that may be empty."""
        paths = [folder / name for name in CONFIG_NAMES if (folder / name).is_file()]
        if len(paths) > 1:
            raise SetupError(
                f"{Place(paths[0])}: the same folder also has an llmeval.yml. Merge the two files into one."
            )
        documents = [Document(path, self.schema) for path in paths]
        for document in documents:
            for key in document.data.keys() & {"cases", "classify"}:
                raise document.error([key], f"`{key}` belongs in a suite, such as eval_bot.yaml. Move it there.")
        return documents


def _matches(name: str, pattern: str) -> bool:
    """Return whether a file's name matches a pattern under `files:`."""
    # A results file, or a copy with approved answers, is read like the file that it came from.
    names = {name.casefold(), re.sub(r"\.results(\.previous)?(\.\d+)?\.", ".", name.casefold())}
    names |= set(map(name_before_approval, names))
    pattern = pattern.casefold().removeprefix("./")
    return pattern in names or any(fnmatch.fnmatchcase(name, pattern) for name in names)


def _overlay(settings: dict[str, Any], document: Document, layer: Mapping[str, Any], keys: Keys) -> None:
    """Merge one layer of a YAML file into the settings."""
    for key, value in layer.items():
        if key in ("files", "cases"):
            continue
        settings["places"][key] = document.place((*keys, key))
        if key in ("expect", "overall"):
            value = (*settings.get(key, ()), *document.checks(dict(layer), keys, key))
        elif key in ("system", "prompt"):
            value = text_of(document, layer, keys, key)
        elif key == "variants":
            value = variants_of(document, layer, keys)
        elif key == "tools":
            value = tools_of(document, layer, keys)
        elif key == "mocks":
            value = mocks_of(document, layer, keys)
        elif key == "tags":
            value = [*settings.get(key, ()), *as_list(value)]
        elif key == "targets":
            value = {name: {**target, "defined in": document.path} for name, target in value.items()}
        if key in ("targets", "vars", "columns", "mocks"):
            value = settings.get(key, {}) | value
        settings[key] = value
