"""Scripted tool calls, and the tools of a small shop."""

import json

from tests.support.scripted import completion

NAMES = ("lookup_order", "refund", "escalate")
TOOLS = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in NAMES]


def calling(*calls, said=None):
    """Build a model's reply that calls tools. Each call is (name, arguments), and may end with an id."""
    written = [
        {
            "id": call_id[0] if call_id else f"id-{name}",
            "type": "function",
            "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
        }
        for name, arguments, *call_id in calls
    ]
    return completion(said, "tool_calls", tool_calls=written)


def by_step(server, scripts):
    """Answer each prompt with the reply of its script that follows the steps taken so far."""

    def script(call):
        asked = max(index for index, message in enumerate(call.messages) if message["role"] == "user")
        replies = scripts[call.messages[asked]["content"]]
        steps = sum(message["role"] == "assistant" for message in call.messages[asked:])
        return replies[min(steps, len(replies) - 1)]

    server.script = script


def write_suite(project, cases, **settings):
    return project.write("eval_agent.yaml", json.dumps({**settings, "cases": cases}, indent=1))


def reasons(result):
    return {record["case_id"]: record["reason"] for record in result.records}
