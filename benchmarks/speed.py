"""Times whole processes against one stand-in provider, beside the peers. Needs a quiet Linux or macOS machine.

    python benchmarks/speed.py --peers FOLDER [--runs 3] [WORK ...]

Run it with the Python of an environment that holds this package alone. FOLDER holds the virtual environments
`pydantic-evals`, `deepeval` and `inspect`, each with `openai`, and the npm prefix `promptfoo`.
"""

import argparse
import csv
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
QUIET_PEERS = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "True",
}
PYTEST = [sys.executable, "-m", "pytest", "-q", "--junitxml=junit.xml", "--llm-concurrency=100"]
DIRECT = [*PYTEST, "--llm-model=direct:gpt-4o-mini"]
LITELLM = [*PYTEST, "--llm-model=openai/gpt-4o-mini"]
PROMPTFOO = {"prompts": ["{{Prompt}}"], "providers": ["openai:chat:gpt-4o-mini"], "tests": "promptfoo.csv"}


class Bench:
    def __init__(self, port, peers, runs):
        self.address, self.peers, self.runs = f"http://127.0.0.1:{port}", peers, runs
        self.folder = Path(tempfile.mkdtemp())

    def prepare(self, title, cases, delay=0.5, faults=0, failing=False):
        print(f"\n{title}")
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        rows = [(f"Please say word{i} to me.", "absent" if failing else f"word{i}") for i in range(cases)]
        self.write("eval_cases.csv", [("Prompt", "Expected Keywords"), *rows])
        self.write("promptfoo.csv", [("Prompt", "__expected"), *((p, f"icontains: {word}") for p, word in rows)])
        (self.folder / "promptfooconfig.json").write_text(json.dumps(PROMPTFOO), "utf-8")
        self.cases, self.exit_code = cases, int(failing)
        self.environment = os.environ | QUIET_PEERS
        self.environment |= {"OPENAI_BASE_URL": f"{self.address}/{delay}/{faults}/v1", "OPENAI_API_KEY": "none"}
        self.environment["PROMPTFOO_CONFIG_DIR"] = str(self.folder / ".promptfoo")

    def write(self, name, rows):
        with (self.folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)

    def once(self, command, cached=False):
        """Wall seconds, CPU seconds and peak megabytes. A run counts only if it asked every case exactly once."""
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
            counts = json.load(urllib.request.urlopen(f"{self.address}/count"))
            output.seek(0)
            told = (counts, output.read()[-2000:].decode(errors="replace"))
        assert os.waitstatus_to_exitcode(status) == self.exit_code, told
        if cached:  # promptfoo forgets its last few replies
            assert counts["answered"] <= (self.cases // 100 if "promptfoo" in str(command[0]) else 0), told
        else:
            assert counts["answered"] == counts["distinct"] == self.cases, told
        return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)

    def measure(self, commands, cached=False, runs=None):
        """The tools take turns, so that a slow minute of the machine is slow for all of them."""
        rounds = [[self.once(command, cached) for command in commands.values()] for _ in range(runs or self.runs)]
        for name, results in zip(commands, zip(*rounds, strict=True), strict=True):
            wall, cpu, memory = map(statistics.median, zip(*results, strict=True))
            spread = f"({min(results)[0]:.2f} to {max(results)[0]:.2f})"
            print(f"  {name:<24}{wall:8.3f} s wall {spread:<17}{cpu:8.2f} s CPU{memory:6.0f} MB", flush=True)

    def peer_commands(self):
        if not self.peers:
            return {}
        scripts = {"pydantic-evals": "with_pydantic_evals", "deepeval": "with_deepeval", "inspect": "with_inspect"}
        commands = {
            name: [self.peers / name / "bin/python", HERE / f"peers/{script}.py"] for name, script in scripts.items()
        }
        return {**commands, "promptfoo": [*self.promptfoo(), "--no-cache"]}

    def promptfoo(self):
        return [
            self.peers / "promptfoo/node_modules/.bin/promptfoo",
            "eval",
            "-j",
            "100",
            "--no-table",
            "--no-progress-bar",
        ]


def one(bench):
    bench.prepare("one case, no delay", 1, delay=0)
    commands = {"direct": DIRECT, "litellm": LITELLM, **bench.peer_commands()}
    for command in commands.values():
        bench.once(command)  # compiles, and sets up whatever the tool keeps
    bench.measure(commands)


def thousand(bench):
    bench.prepare("1,000 cases, 0.5 s each, 100 in flight (floor 5 s)", 1000)
    bench.measure({"direct": DIRECT, **bench.peer_commands()})


MARKED = """import pytest
@pytest.mark.llm_case
@pytest.mark.parametrize("word", [f"word{{i}}" for i in range(1000)])
{define} test_it(llm, word):
    reply = {ask}(f"Please say {{word}} to me.")
    assert word in reply.text
"""


def marked(bench):
    bench.prepare("1,000 llm_case tests, 0.5 s each, 100 in flight (floor 5 s)", 1000)
    (bench.folder / "test_def.py").write_text(MARKED.format(define="def", ask="llm"), "utf-8")
    (bench.folder / "test_async.py").write_text(MARKED.format(define="async def", ask="await llm.ask"), "utf-8")
    files = {"rows": "eval_cases.csv", "def": "test_def.py", "async def": "test_async.py"}
    bench.measure({name: [*DIRECT, file] for name, file in files.items()})


def litellm(bench):
    bench.prepare("the same through litellm", 1000)
    bench.measure({"litellm": LITELLM, "bare litellm script": [sys.executable, HERE / "peers/bare_litellm.py"]})


def cached(bench):
    bench.prepare("1,000 cases from the cache", 1000, delay=0)
    commands = {"litellm": [*LITELLM, "--llm-cache=reuse"]} | ({"promptfoo": bench.promptfoo()} if bench.peers else {})
    for command in commands.values():
        bench.once(command)
    bench.measure(commands, cached=True)


def scale(bench):
    for failing in (False, True):
        for cases in (1000, 10_000):
            bench.prepare(
                f"{cases:,} cases, no delay, all {'failing' if failing else 'passing'}", cases, 0, failing=failing
            )
            bench.measure({"direct": DIRECT})


def unused(bench):
    bench.prepare("a project with one ordinary test", 0)
    (bench.folder / "eval_cases.csv").unlink()
    (bench.folder / "test_plain.py").write_text("def test_plain(): pass\n", "utf-8")
    plain = [sys.executable, "-m", "pytest", "-q"]
    bench.measure({"plugin off": [*plain, "-p", "no:llmeval"], "plugin on": plain}, runs=101)


def faults(bench):
    bench.prepare("1,000 cases, 0.5 s each, 30% of calls get a 429 or 500", 1000, faults=0.3)
    bench.measure({"direct, 15 retries": [*DIRECT, "--llm-retries=15"]}, runs=1)


def interrupt(bench):
    bench.prepare("Ctrl-C after 4 s of 1,000 cases, 0.5 s each", 1000)
    for _ in range(bench.runs):
        with subprocess.Popen(DIRECT, cwd=bench.folder, env=bench.environment, stdout=subprocess.DEVNULL) as process:
            time.sleep(4)
            started = time.perf_counter()
            process.send_signal(signal.SIGINT)
            assert process.wait() == 2 and (bench.folder / "llmeval-out/latest/report.html").exists()
        print(f"  {'direct':<24}{time.perf_counter() - started:8.3f} s to exit")
    time.sleep(1)
    urllib.request.urlopen(f"{bench.address}/count")


def main():
    works = {work.__name__: work for work in (one, thousand, marked, litellm, cached, scale, unused, faults, interrupt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help=", ".join(works))
    parser.add_argument("--peers", type=lambda text: Path(text).absolute())
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with subprocess.Popen([sys.executable, HERE / "provider.py"], stdout=subprocess.PIPE) as provider:
        bench = Bench(int(provider.stdout.readline()), args.peers, args.runs)
        try:
            for name in args.works or works:
                works[name](bench)
        finally:
            provider.terminate()
            shutil.rmtree(bench.folder)


if __name__ == "__main__":
    main()
