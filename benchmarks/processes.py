"""Run whole processes against a stand-in provider, and measure them, for speed.py."""

import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
NO_TELEMETRY = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "True",
}
# Your own keys and addresses stay out, and Python buffers its output and keeps its bytecode, as it does by default.
NOT_INHERITED = ("OPENAI_", "ANTHROPIC_", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "PYTHONPATH")
KEY = "sk-made-up-0123456789"  # a short one would spare the plugin its search for secrets
LONGEST_REPEATED = 12  # seconds


class Cost(NamedTuple):
    """The time and memory that one process took."""

    wall: float
    cpu: float
    megabytes: float


class Bench:
    """A provider on loopback, and a folder with the cases in each tool's format."""

    def __init__(self, node=None):
        self._node = node
        self._provider = subprocess.Popen([sys.executable, HERE / "provider.py"], stdout=subprocess.PIPE)
        self._address = f"http://127.0.0.1:{int(self._provider.stdout.readline())}"
        self.folder = Path(tempfile.mkdtemp())

    def close(self):
        self._provider.terminate()
        self._provider.communicate()
        shutil.rmtree(self.folder)

    def prepare(self, cases, delay=0.0, faults=0.0):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        self.cases = cases
        rows = [(f"Please say word{i} to me.", f"word{i}") for i in range(cases)]
        if rows:
            self._write("eval_cases.csv", [("Prompt", "Expected Keywords"), *rows])
            self._write("promptfoo.csv", [("Prompt", "__expected"), *((p, f"icontains: {word}") for p, word in rows)])
        address = f"{self._address}/{delay}/{faults}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.environment = inherited | NO_TELEMETRY | {"PROMPTFOO_CONFIG_DIR": str(self.folder / ".promptfoo")}
        self.environment |= {"OPENAI_BASE_URL": f"{address}/v1", "OPENAI_API_KEY": KEY}
        self.environment |= {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": KEY}
        if self._node:
            self.environment["PATH"] = f"{self._node}{os.pathsep}{os.environ['PATH']}"

    def start(self, command, output=subprocess.DEVNULL):
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

    def once(self, command, *, most_calls=None, limit=3600):
        """Run a command once, and return its cost, or None if it was stopped after `limit` seconds.

        The command must pass, and must ask each case once, or make at most `most_calls` calls.
        """
        self._counts()
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            process = self.start(command, output)
            timer = threading.Timer(limit, process.kill)
            timer.start()
            try:
                _, status, usage = os.wait4(process.pid, 0)
            finally:
                timer.cancel()
            wall = time.perf_counter() - started
            output.seek(0)
            last_words = output.read()[-2000:].decode(errors="replace")
        if wall >= limit:
            time.sleep(1)  # for its last calls, which would count towards the next run
            return None
        counts = self._counts()
        assert status == 0, (command, last_words)
        if most_calls is None:
            assert counts["answered"] == counts["distinct"] == self.cases, (command, counts, last_words)
        else:
            assert counts["answered"] <= most_calls, (command, counts, last_words)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
        return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes)

    def medians(self, commands, runs, **options):
        """Return the median cost of each tool. The tools take turns, so that a slow minute affects all of them."""
        costs = {name: [] for name in commands}
        for _ in range(runs):
            for name, command in commands.items():
                if not costs[name] or costs[name][0].wall <= LONGEST_REPEATED:
                    costs[name].append(self.once(command, **options))
        medians = {name: Cost(*map(statistics.median, zip(*each, strict=True))) for name, each in costs.items()}
        for name, (wall, cpu, megabytes) in medians.items():
            spread = f"({min(costs[name]).wall:.2f} to {max(costs[name]).wall:.2f}, n={len(costs[name])})"
            print(f"  {name:<26}{wall:8.3f} s {spread:<24}{cpu:8.3f} s CPU{megabytes:6.0f} MB", file=sys.stderr)
        return medians

    def _counts(self):
        with urllib.request.urlopen(f"{self._address}/count") as response:
            return json.load(response)

    def _write(self, name, rows):
        with (self.folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
