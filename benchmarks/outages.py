"""Measure what a provider's outages cost, at the default timeout and retries.

The provider is a stand-in on loopback that echoes the prompt after 0.5 s: it is not a model. With --checkout, the
plugin is taken from another checkout of this project.
"""

import argparse
import asyncio
import json
import os
import socket
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiohttp import web


def outage(seconds, answered):
    """Answer 503 for 20 s, once 100 cases have been answered."""
    return 503 if len(answered) >= 100 and seconds < answered[99] + 20 else None


def quota(seconds, answered):
    """Allow 60 calls in any minute, and send no Retry-After."""
    return 429 if sum(seconds - 60 < at for at in answered) >= 60 else None


SPELLS = {"outage": (outage, 500), "quota": (quota, 120)}


async def serve(refusal, listener, counts):
    answered = []

    async def complete(request):
        prompt = (await request.json())["messages"][-1]["content"]
        if status := refusal(time.monotonic(), answered):
            counts["refused"] += 1
            return web.json_response({"error": {"message": "try again"}}, status=status)
        answered.append(time.monotonic())
        counts["answered"] += 1
        await asyncio.sleep(0.5)
        return web.json_response({"choices": [{"finish_reason": "stop", "message": {"content": prompt}}]})

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner


async def measure(name, checkout, folder):
    refusal, cases = SPELLS[name]
    listener, counts = socket.create_server(("127.0.0.1", 0)), Counter()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    runner = await serve(refusal, listener, counts)
    target = {"type": "direct", "model": "echo", "base_url": address, "api_key": "none"}
    (folder / "llmeval.yaml").write_text(json.dumps({"targets": {"bot": target}}), "utf-8")
    rows = "".join(f"Question {number},Question\n" for number in range(cases))
    (folder / "eval_rows.csv").write_text(f"Prompt,Expected Keywords\n{rows}", "utf-8")
    started = time.monotonic()
    run = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pytest", "-q", "--llm-model=bot", "--llm-out=out"),
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout / "src")},
        stdout=asyncio.subprocess.DEVNULL,
    )
    await run.wait()
    seconds = time.monotonic() - started
    await runner.cleanup()
    records = map(json.loads, (folder / "out" / "results.jsonl").read_bytes().splitlines())
    outcomes = Counter(record["outcome"] for record in records)
    print(f"{name}: {dict(outcomes)} of {cases} cases in {seconds:.0f} s; calls: {dict(counts)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spells", nargs="*", default=list(SPELLS))
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    arguments = parser.parse_args()
    for spell in arguments.spells:
        with tempfile.TemporaryDirectory() as temporary:
            asyncio.run(measure(spell, arguments.checkout.resolve(), Path(temporary)))
