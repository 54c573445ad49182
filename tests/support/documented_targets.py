"""The targets that docs/http.md offers to copy."""

import re

from tests.support.paths import ROOT


def write_documented_target(project, name, address):
    page = (ROOT / "docs/http.md").read_text("utf-8")
    block = re.search(rf"(?s)```yaml\n(targets:\n  {name}:\n.*?)\n```\n", page)[1]
    project.write("llmeval.yaml", re.sub(r"https?://[^/]+", address, block))
