"""Runs promptfoo and the imported suite against one scripted provider, and compares their requests and verdicts.

    python benchmarks/promptfoo_import.py --promptfoo PATH/TO/promptfoo --store FOLDER CONFIG...

Use copies of the configs, read them first, and run it where only loopback is reachable (`unshare -n`). Both tools get
one rewritten config, in which each address is the scripted server's and each Python provider a stand-in that forwards
its arguments there. Each case is asked once for each of four scripted replies. The grader passes everything.
promptfoo's results are kept in FOLDER, so it runs once for each config.
"""

import argparse
import collections
import contextlib
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from pytest_llmeval.cli import main as llmeval
from pytest_llmeval.importing.promptfoo.nunjucks import as_text
from pytest_llmeval.importing.promptfoo.source import read_data
from pytest_llmeval.importing.promptfoo.writing import as_yaml

GRADER = "scripted-grader"
IDLE = [("stream", False), ("images", []), ("random_seed", None)]
STAND_IN = """\
import json, urllib.request

def call_api(prompt, options, context):
    config = {{key: value for key, value in options["config"].items() if key != "basePath"}}
    body = json.dumps({{"prompt": prompt, "config": config}}).encode()
    return {{"output": json.load(urllib.request.urlopen("{url}/python", body))["reply"]}}
"""


class Server(ThreadingHTTPServer):
    """Gives the first, second, third and fourth of equal requests a reply of another kind each."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.wanted, self.lock = collections.Counter(), "", threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, path, body):
        if path == "/api/show":  # litellm asks Ollama what a model can do
            return ""
        if body.get("model") == GRADER:
            steps = ["Read the reply."]
            return json.dumps(
                {"reason": "scripted", "pass": True, "score": 10 if "steps" in str(body) else 1, "steps": steps}
            )
        request = json.dumps([path, plain(body)], sort_keys=True, ensure_ascii=False)
        with self.lock:
            count = self.requests[request]
            self.requests[request] += 1
        echo = " ".join(map(str, texts_in(plain(body.get("messages") or body))))
        as_json = '{"knowledge_source": "internal", "invoice_number": "INV-2024-001", "n": 3}'
        return (echo, self.wanted, "yes\n", as_json)[count % 4]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = self.server.reply_to(self.path, body)
        message = {"role": "assistant", "content": text}
        answer = {
            "id": "x",
            "model": body.get("model"),
            "reply": text,
            "message": message,
            "done": True,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        data = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def plain(value):
    """Removes what only spells a request differently: idle fields, and one text as a list of one part."""
    if isinstance(value, list):
        is_one_text = len(value) == 1 and isinstance(value[0], dict) and value[0].get("type") == "text"
        return value[0]["text"] if is_one_text else [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value) if (key, value[key]) not in IDLE}
    return value


def texts_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    else:
        yield value


def rewritten(path, url):
    """Writes the config that both tools get, beside the original."""
    config = read_data(path)
    providers = [{"id": entry} if isinstance(entry, str) else entry for entry in config["providers"]]
    for provider in providers:
        settings = provider["config"] = dict(provider.get("config") or {})
        if re.search(r"\.py(:|$)", provider["id"]):
            provider["id"] = "file://scripted_provider.py"
            path.with_name("scripted_provider.py").write_text(STAND_IN.format(url=url))
        elif provider["id"].startswith("http"):
            provider["id"], settings["url"] = "http", f"{url}/chat"
        elif not provider["id"].startswith(("ollama", "echo")):
            settings |= {"apiKey": "x", "apiBaseUrl": url if "anthropic" in provider["id"] else f"{url}/v1"}
    grader = {"id": f"openai:chat:{GRADER}", "config": {"apiKey": "x", "apiBaseUrl": f"{url}/v1"}}
    defaults = config.get("defaultTest") or {}
    changed = {
        "providers": providers,
        "defaultTest": {**defaults, "options": {**defaults.get("options", {}), "provider": grader}},
    }
    for test in config["tests"] if isinstance(config.get("tests"), list) else ():
        if isinstance(test, dict) and "provider" in test:
            test["provider"] = next(provider for provider in providers if provider["id"] == test["provider"])
            changed["tests"] = config["tests"]
    copy = path.with_name("compared.yaml")
    copy.write_text(without_keys(path.read_text("utf-8"), {*changed, "outputPath"}) + as_yaml(changed), "utf-8")
    return copy


def without_keys(text, names):
    """Cuts top-level keys out of YAML. The rest stays as typed, or both tools would get our own reading of it."""
    keys = [key for key, _ in yaml.compose(text).value]
    ends = [key.start_mark.index for key in keys[1:]] + [len(text)]
    kept = (text[key.start_mark.index : end] for key, end in zip(keys, ends, strict=True) if key.value not in names)
    return "".join(kept).removesuffix("\n") + "\n"


def wanted_words(suite):
    """A reply with every text that a check looks for, so that cases pass as well as fail."""
    checks = [*suite.get("expect", ()), *(check for case in suite["cases"] for check in case.get("expect", ()))]
    texts = texts_in([check.get("contains") or check.get("regex") or "" for check in checks])
    return " ".join(dict.fromkeys(re.sub(r"\(\?a?i\)", "", text).replace("\\", "") for text in texts)).strip() or "no"


def key_of(values, reply):
    shown = {name: as_text(value).strip()[:200] for name, value in values.items() if not name.startswith("__")}
    return json.dumps([shown, reply], sort_keys=True, ensure_ascii=False)


def run_promptfoo(program, config, server, work):
    server.requests.clear()
    flags = ["--no-cache", "--no-table", "--no-progress-bar", "--no-write", "--repeat", "4", "-j", "1"]
    done = subprocess.run(
        [program, "eval", "-c", config, "-o", work / "out.json", *flags], cwd=work, capture_output=True, text=True
    )
    if not (work / "out.json").exists():
        sys.exit(f"promptfoo failed on {config}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    results = []
    for result in json.loads((work / "out.json").read_text())["results"]["results"]:
        parts = (result.get("gradingResult") or {}).get("componentResults", ())
        reply = (result.get("response") or {}).get("output", result.get("error"))
        results.append(
            [
                result["testCase"].get("vars", {}) | result["vars"],
                reply,
                result["success"],
                sum(not part["pass"] for part in parts),
            ]
        )
    return {"requests": dict(server.requests), "results": results}


def run_ours(suite, server, work):
    server.requests.clear()
    flags = ["--llm-repeat=4", "--llm-cache=off", "--llm-concurrency=1", f"--llm-out={work / 'out'}", "-q", "--tb=no"]
    alone = ["--noconftest", "-c", os.devnull, f"--rootdir={suite.parent}", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", suite, *flags, *alone], cwd=work, capture_output=True, text=True
    )
    if not (work / "out/results.jsonl").exists():
        sys.exit(f"pytest failed on {suite}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    results = []
    for record in map(json.loads, (work / "out/results.jsonl").read_text().split("\n")[:-1]):
        for (turn,) in (sample["turns"] for sample in record.get("samples", ())):
            failed = sum(check["outcome"] != "PASS" for check in turn.get("checks", ()))
            results.append(
                [
                    record.get("vars", {}),
                    turn.get("reply") or turn.get("error"),
                    not (failed or turn.get("error")),
                    failed,
                ]
            )
    return {"requests": dict(server.requests), "results": results}


def compare(path, program, store, server):
    config = rewritten(path, server.url)
    suite = config.with_name("eval_compared.yaml")
    for old in config.parent.glob("eval_compared*"):
        old.unlink()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        code = llmeval(["import", str(config)])
    if code:
        return print(f"{path}: not imported whole, so not compared\n{printed.getvalue()}")
    written = yaml.safe_load(suite.read_text("utf-8"))
    suite.write_text(f"judge_controls: 'off'\n{suite.read_text('utf-8')}", "utf-8")
    kept = store / f"{hashlib.sha256(str(path).encode() + path.read_bytes()).hexdigest()[:16]}.json"
    with tempfile.TemporaryDirectory() as work:
        if not kept.exists():
            server.wanted = wanted_words(written)
            kept.write_text(json.dumps(run_promptfoo(program, config, server, Path(work)) | {"wanted": server.wanted}))
        theirs = json.loads(kept.read_text())
        server.wanted = theirs["wanted"]
        ours = run_ours(suite, server, Path(work))
    # The suite has vars of its own, and holds the text of those that name a file.
    names = {name for values, *_ in theirs["results"] for name in values}
    names -= {
        name
        for values, *_ in theirs["results"]
        for name, value in values.items()
        if re.search(r"file://|\{\{", str(value))
    }
    requests = [collections.Counter(side["requests"]) for side in (theirs, ours)]
    verdicts = [
        collections.Counter(
            (key_of({name: values[name] for name in names & set(values)}, reply), *verdict)
            for values, reply, *verdict in side["results"]
        )
        for side in (theirs, ours)
    ]
    passes = sum(passed for _, _, passed, _ in theirs["results"])
    print(
        f"{path}: {len(written['cases'])} cases, {requests[0].total()} requests, "
        f"{verdicts[0].total()} verdicts ({passes} passes)"
    )
    for kind, (first, second) in (("requests", requests), ("verdicts", verdicts)):
        for who, only in (("promptfoo", first - second), ("the suite", second - first)):
            if only:
                example = str(min(only))
                print(f"  {only.total()} {kind} only from {who}, such as {example[:300]} ... {example[-300:]}")
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="+", type=Path)
    parser.add_argument("--promptfoo", required=True)
    parser.add_argument("--store", required=True, type=Path)
    arguments = parser.parse_args()
    arguments.store.mkdir(exist_ok=True)
    server = Server()
    os.environ.update(
        dict.fromkeys(("PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE", "PROMPTFOO_DISABLE_SHARING"), "1"),
        PROMPTFOO_CONFIG_DIR=str(arguments.store / "promptfoo"),
        **dict.fromkeys(("OLLAMA_BASE_URL", "OLLAMA_API_BASE"), server.url),
    )
    for path in arguments.configs:
        compare(path.resolve(), arguments.promptfoo, arguments.store, server)


if __name__ == "__main__":
    main()
