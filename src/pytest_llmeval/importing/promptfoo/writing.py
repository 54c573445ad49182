"""Write a suite as YAML that is easy to read, and that reads back unchanged."""

from __future__ import annotations

import re
from typing import Any

import yaml

from ...suites.yaml.values import scalar


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block, indents lists, and uses no aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        """Write each value out where it is used."""
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indent a list under its key."""
        super().increase_indent(flow, False)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Represent text, in quotes if a suite would read it as another type."""
    if re.search("[\x85\u2028\u2029]", text):  # YAML folds these like a line break
        style = '"'
    else:
        style = "|" if "\n" in text else "" if scalar(text, []) == text else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style or None)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(dict, yaml.SafeDumper.represent_dict)
_Dumper.add_multi_representer(list, yaml.SafeDumper.represent_list)


def as_yaml(suite: dict[str, Any]) -> str:
    """Return the suite's text."""
    return yaml.dump(suite, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10_000)
