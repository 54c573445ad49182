"""Serve a stand-in provider on loopback. It echoes the prompt after a delay, and is not a model.

POST /DELAY/FAULT_RATE/v1/chat/completions answers as OpenAI does, and .../v1/messages as Anthropic does. GET /count
gives the calls since the last count.
"""

import asyncio
import random
import socket
from collections import Counter

from aiohttp import web

dice = random.Random(0)
answered = Counter()
faults = Counter()


def in_openai_format(text, model):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 12, "completion_tokens": 9, "total_tokens": 21}
    return {"id": "x", "object": "chat.completion", "created": 1, "model": model, "usage": usage, "choices": [choice]}


def in_anthropic_format(text, model):
    message = {"id": "x", "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn"}
    return {**message, "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 12, "output_tokens": 9}}


async def complete(request):
    body = await request.json()
    if dice.random() < float(request.match_info["faults"]):
        status = dice.choice([429, 500])
        faults[status] += 1
        return web.json_response({"error": {"message": "try again"}}, status=status)
    await asyncio.sleep(float(request.match_info["delay"]))
    prompt = body["messages"][-1]["content"]
    prompt = prompt if isinstance(prompt, str) else prompt[0]["text"]
    answered[prompt] += 1
    formatted = in_anthropic_format if request.path.endswith("/messages") else in_openai_format
    return web.json_response(formatted(f"You said: {prompt}", body["model"]))


async def count(request):
    counts = {"answered": answered.total(), "distinct": len(answered), "faults": faults.total()}
    answered.clear()
    faults.clear()
    return web.json_response(counts)


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/{delay}/{faults}/v1/chat/completions", complete)
    app.router.add_post("/{delay}/{faults}/v1/messages", complete)
    app.router.add_get("/count", count)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)
