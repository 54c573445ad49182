"""The confirming gate on a real model at temperature 0.7: ten unchanged runs, then two with a fact dropped.

It needs the `local` extra. The model is loaded once, and served to the thirteen pytest runs on loopback: mistralrs
starts from the same seed in every process, so ten runs on a `local:` target would be one run ten times.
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
from huggingface_hub import snapshot_download

OPENING = "You answer for the Oakwheel bicycle shop in one short sentence. Facts:"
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
DROPPED = ("Delivery costs 7 pounds.", "The shop is in Bristol.")
SAMPLING = {"temperature": 0.7, "max_tokens": 20}
SHOWN = ("Gate ", "PASSED", "FAILED:", "before,")


def serve(model):
    """Returns the address at which the model answers OpenAI's chat protocol."""
    weights = snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "*.txt"], ignore_patterns=["*/*"])
    runner = mistralrs.Runner(mistralrs.Which.Plain(model_id=weights), in_situ_quant="Q8_0", token_source="none")

    class Handler(BaseHTTPRequestHandler):
        """Answers one chat completion."""

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = mistralrs.ChatCompletionRequest(messages=asked["messages"], model="default", **SAMPLING)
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


def run(folder, address, facts, flag):
    suite = {
        "models": ["bot"],
        "targets": {"bot": {"type": "direct", "model": "bot", "base_url": address}},
        "system": " ".join((OPENING, *facts)),
        "cases": [
            {"prompt": question, "expect": {"keywords": [word]}}
            for word, *questions in FACTS.values()
            for question in questions
        ],
    }
    (folder / "eval_shop.yaml").write_text(json.dumps(suite))
    flags = ["--llm-confirm", f"{flag}=baseline.json", "--llm-out=out", "--llm-concurrency=2", "--llm-timeout=900"]
    ended = subprocess.run([sys.executable, "-m", "pytest", "-q", *flags], cwd=folder, capture_output=True, text=True)
    records = map(json.loads, (folder / "out/results.jsonl").read_bytes().splitlines())
    print(f"exit code {ended.returncode}, {sum(record['usage']['calls'] for record in records)} calls")
    summary = ended.stdout.rpartition("= llmeval =")[2].splitlines()
    print(*(f"    {line.strip()}" for line in summary if any(word in line for word in SHOWN)), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    address = serve(parser.parse_args().model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("saving:", end=" ")
        run(folder, address, FACTS, "--llm-save-baseline")
        entries = json.loads((folder / "baseline.json").read_bytes())["cases"]
        print("    passes in 5:", *sorted(entry["passes"] for entry in entries))
        for number in range(1, 11):
            print(f"unchanged {number}:", end=" ")
            run(folder, address, FACTS, "--llm-baseline")
        for dropped in DROPPED:
            print(f"without {dropped!r}:", end=" ")
            run(folder, address, [fact for fact in FACTS if fact != dropped], "--llm-baseline")


if __name__ == "__main__":
    main()
