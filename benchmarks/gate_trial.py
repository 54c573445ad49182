"""The confirming gate on a real model at temperature 0.7, before and after a change to its system prompt.

It needs the `local` extra. The model is loaded once, and served to all pytest runs on loopback: mistralrs starts from
the same seed in every process, so five runs on a `local:` target would be one run five times.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import mistralrs

from pytest_llmeval.targets.local import _weights

SHORT = "You answer for the Oakwheel bicycle shop in one short sentence. Facts:"
FRIENDLY = "You answer for the Oakwheel bicycle shop in a warm and friendly way. Greet the customer first. Facts:"
OPENINGS = {"production": SHORT, "unchanged": SHORT, "changed": FRIENDLY}  # by the name of the served bot
# Each with two questions, and the word that a right answer has.
FACTS = {
    "Returns are accepted for 30 days.": (
        "30",
        "How many days are returns accepted for?",
        "What is the return period?",
    ),
    "The shop is in Bristol.": ("Bristol", "Which city is the shop in?", "Where is the shop?"),
    "Delivery costs 7 pounds.": ("7", "How much does delivery cost?", "What do I pay for delivery?"),
    "All helmets are yellow.": ("yellow", "What colour are the helmets?", "Describe the helmets."),
}
SAMPLING = {"temperature": 0.7, "max_tokens": 20}
SHOWN = ("Gate ", "PASSED", "FAILED:", " now")


def serve(model):
    """Return the address at which the model answers OpenAI's chat protocol."""
    weights = _weights(model, Path.cwd())
    runner = mistralrs.Runner(mistralrs.Which.Plain(model_id=weights), in_situ_quant="Q8_0", token_source="none")

    class Handler(BaseHTTPRequestHandler):
        """Answers one chat completion, with the system prompt of the bot that it names."""

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            system = {"role": "system", "content": " ".join((OPENINGS[asked["model"]], *FACTS))}
            messages = [system, *asked["messages"]]
            request = mistralrs.ChatCompletionRequest(messages=messages, model="default", **SAMPLING)
            (choice,) = runner.send_chat_completion_request(request).choices
            answer = {"message": {"content": choice.message.content or ""}, "finish_reason": choice.finish_reason}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [answer]}).encode())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def run(title, folder, address, bot, *flags):
    served = {"bot": bot, "production": "production"}
    suite = {
        "models": ["bot"],
        "targets": {name: {"type": "direct", "model": model, "base_url": address} for name, model in served.items()},
        "cases": [
            {"prompt": question, "expect": {"keywords": [word]}}
            for word, *questions in FACTS.values()
            for question in questions
        ],
    }
    (folder / "eval_shop.yaml").write_text(json.dumps(suite))
    flags = [*flags, "--llm-confirm", "--llm-out=out", "--llm-concurrency=2", "--llm-timeout=900"]
    ended = subprocess.run([sys.executable, "-m", "pytest", "-q", *flags], cwd=folder, capture_output=True, text=True)
    records = [json.loads(line) for line in (folder / "out/results.jsonl").read_bytes().splitlines()]
    calls = sum(record[usage]["calls"] for record in records for usage in ("usage", "control_usage"))
    failed = sum(record["outcome"] == "FAIL" for record in records)
    print(f"{title}: exit code {ended.returncode}, {failed} FAILs, {calls} calls")
    summary = ended.stdout.rpartition("= llmeval =")[2].splitlines()
    print(*(f"    {line.strip()}" for line in summary if any(word in line for word in SHOWN)), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--runs", type=int, default=2, help="of each bot under each gate")
    arguments = parser.parse_args()
    address = serve(arguments.model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("saving", folder, address, "unchanged", "--llm-save-baseline=baseline.json")
        entries = json.loads((folder / "baseline.json").read_bytes())["cases"]
        print("   ", ", ".join(f"{entry['passes']} of {entry['samples']}" for entry in entries))
        for gate in ("--llm-baseline=baseline.json", "--llm-control=production"):
            for bot in ("unchanged", "changed"):
                for _ in range(arguments.runs):
                    run(f"{bot}, {gate}", folder, address, bot, gate)


if __name__ == "__main__":
    main()
