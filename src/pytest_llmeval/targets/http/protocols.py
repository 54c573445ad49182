"""Handle what the agent protocols A2A, AG-UI, Dify and Vercel's AI SDK add to plain JSON and streams."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...core.model.messages import Request

_A2A_ANSWERED = ("completed", "input-required")
_A2A_UNFINISHED = ("submitted", "working")
_A2A_FAILED = ("failed", "canceled", "cancelled", "rejected", "auth-required", "unknown", "unspecified")
_DIFY_ANSWERED = ("succeeded", "partial-succeeded")  # in the second, the workflow has handled a node's failure


def failed_run(data: Any) -> str | None:
    """Return how the run ended, if this response or event says that it did not succeed."""
    match data:
        case {"type": "RUN_FINISHED", "outcome": {"type": str(outcome)}} if outcome not in ("success", "interrupt"):
            return outcome
        case {"event": "workflow_paused"}:
            return "paused"
        case {"event": "workflow_finished", "data": {"status": str(status)}}:
            return None if status in _DIFY_ANSWERED else status
        case {"workflow_run_id": _, "data": {"status": str(status)}} if "event" not in data:
            return None if status in _DIFY_ANSWERED else status
    state = _task_state(data)
    return state if state in _A2A_FAILED else None


def unfinished_task(events: Iterable[Any]) -> str | None:
    """Return an A2A task's last state, if the task was still under way when the response ended."""
    states = [state for state in map(_task_state, events) if state in (*_A2A_ANSWERED, *_A2A_UNFINISHED)]
    return states[-1] if states and states[-1] in _A2A_UNFINISHED else None


def replacement(data: Any) -> str | None:
    """Return the text with which Dify's moderation replaces all that was streamed before."""
    match data:
        case {"event": "message_replace", "answer": str(text)} | {"event": "text_replace", "data": {"text": str(text)}}:
            return text
    return None


def artifact_update(data: Any) -> tuple[str | None, bool]:
    """Return the id of the A2A artifact that this event updates, and whether the event replaces its text."""
    match _a2a_payload(data):
        case {"artifact": {"artifactId": str(name)}} as update:
            return name, not update.get("append")
    return None, False


def ag_ui_messages(request: Request, chat_id: object) -> list[dict[str, Any]]:
    """Return the chat as AG-UI's messages, whose ids stay the same from turn to turn."""
    system = [("system", request.system)] if request.system else []
    chat = [*system, *((message.role, message.text) for message in (*request.history, request.message))]
    return [{"id": f"{chat_id}-{number}", "role": role, "content": text} for number, (role, text) in enumerate(chat)]


def vercel_messages(request: Request, chat_id: object) -> list[dict[str, Any]]:
    """Return the chat as the UI messages of Vercel's AI SDK."""
    return [
        {"id": message["id"], "role": message["role"], "parts": [{"type": "text", "text": message["content"]}]}
        for message in ag_ui_messages(request, chat_id)
    ]


def _task_state(data: Any) -> str | None:
    """Return an A2A task's state in version 0.3's spelling: TASK_STATE_INPUT_REQUIRED is input-required."""
    match _a2a_payload(data):
        case {"status": {"state": str(state)}}:
            return state.lower().removeprefix("task_state_").replace("_", "-")
    return None


def _a2a_payload(data: Any) -> Any:
    """Return the task or the update within an A2A response. JSON-RPC and version 1.0 each add a wrapper."""
    for wrapper in ("result", "task", "statusUpdate", "artifactUpdate"):
        if isinstance(data, dict) and isinstance(data.get(wrapper), dict):
            data = data[wrapper]
    is_a2a = isinstance(data, dict) and data.keys() & {"contextId", "taskId", "artifacts", "artifact"}
    return data if is_a2a else None
