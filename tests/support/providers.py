"""Scripted responses in the providers' own formats."""

from tests.support.scripted import Raw


def text(words):
    return {"type": "text", "text": words}


def anthropic(reason, *blocks, **usage):
    message = {"id": "scripted", "type": "message", "role": "assistant", "model": "claude-haiku-4-5"}
    usage = {"input_tokens": 10, "output_tokens": 5, **usage}
    return Raw(200, {**message, "content": list(blocks), "stop_reason": reason, "usage": usage})


def bedrock(reason, *blocks):
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    output = {"message": {"role": "assistant", "content": list(blocks)}}
    return Raw(200, {"output": output, "stopReason": reason, "usage": usage, "metrics": {"latencyMs": 1}})


def gemini(reason, *parts):
    candidate = {"content": {"role": "model", "parts": list(parts or [{"text": "half"}])}, "finishReason": reason}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return Raw(200, {"candidates": [candidate], "usageMetadata": usage})


def responses_api(*output):
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4-mini", "status": "completed"}
    return Raw(200, {**response, "output": list(output), "usage": usage})


def output_message(words, phase):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    message = {"id": f"msg_{phase}", "type": "message", "role": "assistant", "status": "completed"}
    return {**message, "phase": phase, "content": content}
