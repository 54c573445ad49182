"""Call AIMon's hosted detectors through its SDK."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import CallError, Fault, SetupError, missing_extra
from ..core.model.checks import Exchange, Verdict
from ..core.text import shorten
from .detectors import ADHERENCE

_DETECTORS = (ADHERENCE, "groundedness", "toxicity")
_TIMEOUT = 120
_LEAST_PROBABILITY = 0.5


class AimonDetector:
    """Sends the query, the context, the instructions and the reply to AIMon, in one request for each iteration."""

    def __init__(self, api_key: str | None = None, *, base_url: str | None = None) -> None:
        self.__name__ = "aimon"
        try:
            import aimon
        except ImportError:
            raise SetupError(missing_extra("aimon", "AimonDetector")) from None
        self._sdk, self._base_url = aimon, base_url
        self._key = (api_key or os.environ.get("AIMON_API_KEY") or "").strip()
        if not self._key:
            raise SetupError("AimonDetector has no API key. Pass `api_key`, or set AIMON_API_KEY.")

    def __call__(self, exchange: Exchange, instructions: Sequence[str]) -> dict[str, Verdict]:
        context = "\n\n".join(exchange.reply.context or ()) or exchange.context
        asked = [name for name, applies in zip(_DETECTORS, (instructions, context, True), strict=True) if applies]
        config: dict[str, dict[str, Any]] = {name: {"detector_name": "default", "explain": True} for name in asked}
        if instructions:
            config[ADHERENCE]["extract_from_system"] = False
        body = {
            "user_query": exchange.prompt,
            "context": context or "[no context provided]",
            "instructions": list(instructions),
            "generated_text": exchange.reply.text,
            "config": config,
            "publish": False,
            "must_compute": "all_or_none",
        }
        answer = self._detect(body)
        try:
            result = answer[0] if isinstance(answer, list) else answer
            return _verdicts(result, asked)
        except (LookupError, TypeError, ValueError):
            raise CallError(f"AIMon's answer has no verdict that can be read: {self._shown(answer)}") from None

    def _detect(self, body: Mapping[str, Any]) -> Any:
        """Send one request to AIMon, and return its JSON."""
        sdk, header = self._sdk, f"Bearer {self._key}"
        try:
            with sdk.Client(auth_header=header, base_url=self._base_url, max_retries=0, timeout=_TIMEOUT) as client:
                return client.inference.with_raw_response.detect(body=[body]).http_response.json()
        except sdk.APIStatusError as error:
            status = error.status_code
            if status in (401, 403):
                raise CallError(f"AIMon rejected the key (HTTP {status}). Check AIMON_API_KEY.", Fault.FATAL) from None
            fault = Fault.TRANSIENT if status in (408, 429) or status >= 500 else Fault.PERMANENT
            raise CallError(f"AIMon answered HTTP {status}: {self._shown(error.body)}", fault) from None
        except sdk.APIConnectionError as error:
            raise CallError(f"AIMon cannot be reached: {self._shown(error)}", Fault.TRANSIENT) from None
        except ValueError:
            raise CallError("AIMon's answer is not JSON.") from None

    def _shown(self, value: object) -> str:
        """Shorten a value for a message, with the key masked."""
        return shorten(str(value).replace(self._key, "[secret:AIMON_API_KEY]"), 300)


def _verdicts(result: Any, asked: Sequence[str]) -> dict[str, Verdict]:
    """Return AIMon's verdicts by instruction."""
    verdicts: dict[str, Verdict] = {}
    for name in asked:
        entries = result[name]["instructions_list"]
        if not entries:
            raise ValueError(name)
        for entry in entries:
            probability = float(entry["follow_probability"])
            # As in AIMon's own loop: toxicity goes by the probability, and the others by the label.
            passed = probability >= _LEAST_PROBABILITY if name == "toxicity" else entry["label"]
            instruction = str(entry["instruction"]).strip()
            if verdicts.get(instruction, True):  # a failure is never overwritten by a pass
                verdicts[instruction] = Verdict(passed, str(entry.get("explanation") or ""), probability)
    return verdicts
