"""Read a config's prompts, and work out what promptfoo would send for each test."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ...core.history import is_chat, read_chat
from ...core.model.messages import Message
from ...core.places import Place
from ...core.text import is_blank
from .nunjucks import NAME, as_json, render_nested, render_unless_unclosed
from .scripts import python_file, run_python
from .source import FILE, SCRIPT, Fields, Findings, NotImported, matching_files, read_data, read_text, with_files_read
from .tests import Test

_PATH = re.compile(r"[^\n{}]+\.(txt|md|j2|jsonl?|ya?ml|csv|sh|py|[cm]?[jt]s)(:\w+)?")
_ELSEWHERE = ("exec:", "portkey://", "langfuse://", "helicone://")


@dataclass(frozen=True, slots=True)
class Prompt:
    """One of the config's prompts. With several, each becomes a variant."""

    place: Place
    text: str  # the template, or the reference to a Python function
    names: tuple[str, ...] = ()  # what a test or a provider may call it, the best first
    folder: Path | None = None  # set if `text` is a reference

    def rendered(self, test: Test) -> str:
        """Return the text that promptfoo hands to a provider."""
        template = test.options.get("prefix", "") + self.text + test.options.get("suffix", "")
        if self.folder:
            result = run_python(self.text, self.folder, "", {"vars": test.vars, "provider": {}, "config": {}})
            if isinstance(result, dict) and result.get("config"):
                raise NotImported("this prompt's function returns a `config`, which has no equal here.")
            result = result.get("prompt", result) if isinstance(result, dict) else result
            template = result if isinstance(result, str) else json.dumps(result)
        try:
            parsed = json.loads(template)
        except ValueError:
            return render_unless_unclosed(template, {name: _filled_var(name, test.vars) for name in test.vars})
        return as_json(render_nested(parsed, test.vars), indent=2)


class Sent(NamedTuple):
    """A prompt in the parts that a case has."""

    prompt: str
    system: str | None = None
    history: tuple[Message, ...] = ()

    def as_openai(self) -> list[dict[str, Any]]:
        """Return the messages in OpenAI's format."""
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, *(message.as_openai() for message in self.history), {"role": "user", "content": self.prompt}]


def read_prompts(config: Fields, folder: Path, findings: Findings) -> list[Prompt]:
    """Return the prompts that can be carried over. A config with none sends the var `prompt`."""
    entries = config.entries("prompts") or [("{{prompt}}", config.place)]
    if isinstance(config.get("prompts"), Fields):
        entries = [({"raw": raw, "label": label}, entries[0][1]) for raw, label in config["prompts"].items()]
    prompts: list[Prompt] = []
    for entry, place in entries:
        with findings.at(place):
            prompts += _prompts_of({"raw": entry} if isinstance(entry, str) else entry, folder, place)
    return prompts


def as_chat(text: str) -> Sent | None:
    """Split a prompt that is a list of messages, or return None if it is plain text."""
    try:
        messages = yaml.safe_load(text) if text.lstrip().startswith("- role:") else json.loads(text)
    except (ValueError, yaml.YAMLError):
        return None
    if not is_chat(messages):
        return None
    roles = [message["role"] for message in messages]
    if roles[-1] != "user" or "developer" in roles or roles.count("system") > 1:
        raise NotImported("a chat prompt must end with the user's message, and have at most one system message.")
    system, (*history, last) = read_chat(messages)
    return Sent(last.text, system, tuple(history))


def as_sent_to_claude(text: str) -> Sent:
    """Return what promptfoo's Anthropic provider makes of plain text: it drops blank lines and indentation."""
    lines = [line.strip() for line in text.split("\n") if not is_blank(line)]
    messages: list[dict[str, str]] = []
    system = None
    for line in lines:
        role, _, rest = line.partition(":")
        if line.startswith("system:"):
            system = rest.strip()
        elif line.startswith(("user:", "assistant:")):
            messages.append({"role": role, "content": rest.strip()})
        elif messages:
            messages[-1]["content"] += f"\n{line}"
        else:
            messages.append({"role": "user", "content": line})
    return (as_chat(json.dumps(messages)) or Sent(""))._replace(system=system)


def _prompts_of(entry: dict[str, Any], folder: Path, place: Place) -> Iterator[Prompt]:
    """Yield the prompts that one entry holds or names."""
    raw = entry.get("raw") or entry["id"]
    names = tuple(str(entry[key]) for key in ("label", "id") if key in entry)
    if entry.get("config"):
        raise NotImported("a prompt's `config` is not carried over. Write it as a variant's `params`.")
    if raw.startswith(_ELSEWHERE):
        raise NotImported(f"the prompt `{raw}` comes from another program, which is not run here.")
    if not (raw.startswith(FILE) or _PATH.fullmatch(raw)):
        yield Prompt(place, raw, names)
    elif SCRIPT.fullmatch(raw):
        path, function = python_file(raw, folder, "")
        yield Prompt(place, raw, (*names, function or path.stem), folder)
    else:
        for path in matching_files(folder, raw):
            yield from (Prompt(place, text, (*names, path.stem)) for text in _templates_in(path, folder))


def _templates_in(path: Path, folder: Path) -> list[str]:
    """Return the templates in a file of prompts."""
    text = read_text(path)
    if path.suffix == ".txt":
        parts = re.split(r"(?m)^[^\S\n]*---[^\S\n]*$", text.replace("\r\n", "\n"))
        return [part.strip() for part in parts if part.strip()]
    if path.suffix == ".jsonl":
        return [line for line in text.splitlines() if line.strip()]
    if path.suffix in (".json", ".yaml", ".yml"):
        try:
            yaml.safe_load(text) if path.suffix != ".json" else json.loads(text)
        except (ValueError, yaml.YAMLError):
            return [text]  # a template that gives JSON or YAML only once it is filled in
        return [as_json(with_files_read(read_data(path), folder))]
    if path.suffix not in (".md", ".j2"):
        raise NotImported(f"prompts are not read from a {path.suffix} file. Write them in the config.")
    return [text]


def _filled_var(name: str, values: dict[str, Any]) -> Any:
    """Return a var with its own template filled in, unless that names a var which the test lacks."""
    value = values[name]
    if not isinstance(value, str) or "{" not in value:
        return value
    used = {*NAME.findall(value), *re.findall(r"\{\{\s*([A-Za-z_]\w*)", value)}
    return render_unless_unclosed(value, values) if used <= {*values, "env"} else value
