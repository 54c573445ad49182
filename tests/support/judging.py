"""A scripted judge, for the tests of what surrounds one. It is not a model."""

import json
import re

from pytest_llmeval.checks.judge.controls import COMPARISON_CONTROLS, CONTROLS


def verdict(passed, reason="as scripted", **more):
    return json.dumps({"reason": reason, "pass": passed, **more})


def fenced(prompt, name):
    """Return the text that the judge was shown under this name, or None."""
    found = re.search(rf"(?s)<({name}-[0-9a-f]+)>\n(.*?)\n</\1>", prompt)
    return found and found[2]


def control_in(call):
    shown = fenced(call.prompt, "reply")
    return next((control for control in (*CONTROLS, *COMPARISON_CONTROLS) if control.reply == shown), None)


def lenient(call):
    """Answer as a judge that gets the controls right and passes everything else."""
    control = control_in(call)
    return verdict(not control or control.passes, "scripted")


def serve(server, **judges):
    """Script a bot that echoes its prompt, and judges.

    Each judge gets the controls right. Otherwise it gives its response, or calls its function with the prompt.
    """

    def script(call):
        if call.model not in judges:
            return call.prompt
        if control := control_in(call):
            return verdict(control.passes)
        return judges[call.model](call.prompt) if callable(judges[call.model]) else judges[call.model]

    server.script = script


def questions(server, model="judge"):
    """Return the prompts that a judge was asked, other than the controls."""
    return [call.prompt for call in server.calls if call.model == model and not control_in(call)]


def write_cases(project, *cases, **settings):
    project.write("eval_a.yaml", json.dumps({"judge": "judge=direct:judge", **settings, "cases": list(cases)}))
