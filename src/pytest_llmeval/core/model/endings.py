"""Classify a provider's finish reason."""

from __future__ import annotations

import enum
import re


class Ending(enum.Enum):
    """The way in which a reply ended."""

    WHOLE = enum.auto()
    CUT_OFF = enum.auto()  # by a token limit
    FILTERED = enum.auto()
    BROKEN = enum.auto()  # the provider failed, or the model's output was malformed
    UNKNOWN = enum.auto()


# The reasons in litellm's table, which a test compares with these, and a few more from OpenAI-compatible servers.
_REASONS = {
    Ending.WHOLE: "stop stop_sequence end_turn complete completed eos eos_token "
    "tool_calls tool_call tool_use function_call",
    Ending.CUT_OFF: "length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "compaction pause_turn continuation",
    Ending.FILTERED: "refusal sensitive language other spii escalation no_image image_other model_armor jailbreak",
    Ending.BROKEN: "abort aborted timeout timed_out server_timeout insufficient_system_resource "
    "too_many_tool_calls unexpected_tool_call missing_thought_signature",
}
_ENDINGS = {reason.replace("_", ""): ending for ending, reasons in _REASONS.items() for reason in reasons.split()}
# These words count anywhere in a reason, as in "content_filter: PROHIBITED_CONTENT" or "MALFORMED_RESPONSE".
_FILTER_WORDS = re.compile("filter|safety|block|prohibited|recitation|guardrail|moderation|toxic|censor|policy")
_FAILURE_WORDS = re.compile("malformed|error|fail|cancel")


def ending_of(finish_reason: str | None) -> Ending:
    """Classify a finish reason.

    Many targets give no reason at all, and their replies count as complete.
    """
    if not finish_reason:
        return Ending.WHOLE
    letters = re.sub(r"[\s_-]", "", finish_reason.lower())
    if letters in _ENDINGS:
        return _ENDINGS[letters]
    if _FAILURE_WORDS.search(letters) and "toxic" not in letters:
        return Ending.BROKEN
    if _FILTER_WORDS.search(letters):
        return Ending.FILTERED
    return Ending.UNKNOWN
