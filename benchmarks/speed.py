"""Print the table of docs/performance.md. It takes about eleven minutes, and needs a quiet Linux or macOS machine.

    python benchmarks/speed.py [--peers FOLDER] [--runs 3] [--size 1] [WORK ...]

Run it with the Python of an environment that holds this package alone. FOLDER holds any of these:

    released                           a virtual environment with version 1.1
    pydantic-evals, deepeval, inspect  a virtual environment each, also with `openai` and `anthropic`
    promptfoo                          an npm prefix
    node                               a Node.js for promptfoo, if the one on PATH is too old
"""

import argparse
import contextlib
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import HERE, Bench

OURS, RELEASED = "pytest-llmeval", "version 1.1"
OPENAI, ANTHROPIC = "openai/gpt-5.4-mini", "anthropic/claude-haiku-4-5"
PYTHON_PEERS = {"pydantic-evals": "with_pydantic_evals", "DeepEval": "with_deepeval", "Inspect": "with_inspect"}
PROMPTFOO_MODELS = {OPENAI: "openai:chat:gpt-5.4-mini", ANTHROPIC: "anthropic:messages:claude-haiku-4-5"}
LONGEST_WITH_FAULTS = 45  # seconds

EMPTY_TESTS = """import pytest
@pytest.mark.parametrize("number", range({count}))
def test_nothing(number):
    pass
"""
MARKED_TESTS = """import pytest
@pytest.mark.llm_case({options})
@pytest.mark.parametrize("word", [f"word{{i}}" for i in range({count})])
{define} test_it(llm, word):
    reply = {ask}(f"Please say {{word}} to me.")
    assert word in reply.text
"""
BOT = """import json, os, urllib.request
def answer(prompt):
    body = json.dumps({"model": "bot", "messages": [{"role": "user", "content": prompt}]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]["content"]
"""
TARGETS = """targets:
  function: {type: python, function: "bot:answer", concurrency: 100}
  endpoint:
    type: http
    url: ${OPENAI_BASE_URL}/chat/completions
    body: {model: bot, messages: "{{messages}}"}
    reply: choices[0].message.content
"""


class Race:
    """The tools that are installed, and the table that their figures go into."""

    def __init__(self, peers, runs, size):
        self.runs, self._size = runs, size
        self._peers = {path.name: path for path in peers.iterdir()} if peers else {}
        self.bench = Bench(self._peers["node"] / "bin" if "node" in self._peers else None)
        self._rows = {}

    def sized(self, cases):
        return max(1, round(cases * self._size))

    def versions(self, model, *flags):
        """Return the commands of this version and of the last release."""
        pytest = ["-m", "pytest", "-q", "--junitxml=junit.xml", "--llm-concurrency=100", *flags]
        commands = {OURS: [sys.executable, *pytest, f"--llm-model={model}"]}
        if "released" in self._peers:
            python = self._peers["released"] / "bin/python"
            commands[RELEASED] = [python, *pytest, f"--llm-model={model}"]
        return commands

    def everyone(self, model):
        commands = self.versions(model)
        for name, script in PYTHON_PEERS.items():
            if folder := self._peers.get(name.lower()):
                commands[name] = [folder / "bin/python", HERE / f"peers/{script}.py", model]
        return commands | self.promptfoo(model, "--no-cache")

    def promptfoo(self, model, *flags):
        if "promptfoo" not in self._peers:
            return {}
        suite = ["--prompts", "{{Prompt}}", "--tests", "promptfoo.csv", "--providers", PROMPTFOO_MODELS[model]]
        program = self._peers["promptfoo"] / "node_modules/.bin/promptfoo"
        return {"promptfoo": [program, "eval", *suite, "-j", "100", "--no-table", "--no-progress-bar", *flags]}

    def add_row(self, title, cells):
        self._rows[title] = cells

    def table(self):
        tools = list(dict.fromkeys(tool for cells in self._rows.values() for tool in cells))
        lines = [f"| | {' | '.join(tools)} |", f"|---|{'--:|' * len(tools)}"]
        for title, cells in self._rows.items():
            lines.append(f"| {title} |" + "".join(f" {cells[tool]} |" if tool in cells else " |" for tool in tools))
        return "\n".join(lines)


def seconds(costs):
    return {tool: f"{cost.wall:.{2 if cost.wall < 3 else 1}f} s" for tool, cost in costs.items()}


def megabytes(costs):
    return {tool: f"{cost.megabytes:,.0f} MB" for tool, cost in costs.items()}


def one(race):
    race.bench.prepare(1)
    commands = race.everyone(OPENAI)
    for command in commands.values():
        race.bench.once(command)  # compiles, and sets up whatever the tool keeps
    race.add_row("one case", seconds(race.bench.medians(commands, race.runs)))


def thousand(race):
    race.bench.prepare(race.sized(1000), delay=0.5)
    costs = race.bench.medians(race.everyone(OPENAI), race.runs)
    race.add_row(f"{race.bench.cases:,} calls of 0.5 s", seconds(costs))
    race.add_row("their peak memory", megabytes(costs))


def anthropic(race):
    """Time every tool on Anthropic's protocol, alternating with our own time on OpenAI's."""
    beside = f"{OURS} on openai"
    commands = {beside: race.versions(OPENAI)[OURS], **race.everyone(ANTHROPIC)}
    race.bench.prepare(1)
    for command in commands.values():
        race.bench.once(command)  # compiles what only this provider needs
    race.bench.prepare(race.sized(1000), delay=0.5)
    costs = race.bench.medians(commands, race.runs)
    on_openai = {OURS: costs.pop(beside)}
    race.add_row(f"{race.bench.cases:,} calls of 0.5 s to `anthropic/...`", seconds(costs))
    race.add_row("the peak memory of those", megabytes(costs))
    race.add_row("the same calls to `openai/...`, in the same run", seconds(on_openai))
    race.add_row("the peak memory of these", megabytes(on_openai))


def cached(race):
    race.bench.prepare(race.sized(1000))
    commands = race.versions(OPENAI, "--llm-cache=reuse")
    commands[OURS].append("--llm-cache-dir=own-cache")
    commands |= race.promptfoo(OPENAI)
    for command in commands.values():
        race.bench.once(command)
    # promptfoo forgets its last few replies.
    costs = race.bench.medians(commands, race.runs, most_calls=10)
    race.add_row(f"{race.bench.cases:,} cases from the cache", seconds(costs))


def faults(race):
    race.bench.prepare(race.sized(1000), delay=0.5, faults=0.3)
    cells = {}
    for tool, command in race.versions(OPENAI).items():
        cost = race.bench.once(command, limit=LONGEST_WITH_FAULTS)
        cells[tool] = f"{cost.wall:.1f} s" if cost else f"over {LONGEST_WITH_FAULTS} s"
    race.add_row(f"{race.bench.cases:,} calls, 30% refused", cells)


def cpu(race):
    rows = race.sized(10_000)
    race.bench.prepare(rows)
    costs = race.bench.medians(race.versions(OPENAI), race.runs)
    race.add_row(f"CPU a row, at {rows:,}", {tool: f"{cost.cpu / rows * 1000:.2f} ms" for tool, cost in costs.items()})
    race.bench.prepare(0)
    (race.bench.folder / "test_empty.py").write_text(EMPTY_TESTS.format(count=rows), "utf-8")
    floor = race.bench.once([sys.executable, "-m", "pytest", "-q", "--junitxml=junit.xml", "-p", "no:llmeval"])
    race.add_row("of which an empty pytest test", {OURS: f"{floor.cpu / rows * 1000:.2f} ms"})


def memory(race):
    """Measure memory with the tools running side by side, since it does not depend on the machine's load."""
    rows = race.sized(50_000)

    def cost_of(command):
        with contextlib.closing(Bench()) as bench:
            bench.prepare(rows)
            return bench.once(command)

    commands = race.versions(OPENAI)
    with ThreadPoolExecutor() as pool:
        costs = dict(zip(commands, pool.map(cost_of, commands.values()), strict=True))
    race.add_row(f"peak memory at {rows:,} rows", megabytes(costs))


def own_targets(race):
    race.bench.prepare(race.sized(1000), delay=0.5)
    (race.bench.folder / "bot.py").write_text(BOT, "utf-8")
    (race.bench.folder / "llmeval.yaml").write_text(TARGETS, "utf-8")
    for name in ("endpoint", "function"):
        costs = race.bench.medians(race.versions(name), race.runs)
        race.add_row(f"{race.bench.cases:,} calls of 0.5 s to your own {name}", seconds(costs))


def marked(race):
    race.bench.prepare(race.sized(1000), delay=0.5)
    for define, ask in (("def", "llm"), ("async def", "await llm.ask")):
        commands = race.versions(OPENAI)
        for number, (tool, command) in enumerate(commands.items()):
            options = "concurrent=True" if tool == OURS else ""  # version 1.1 needs no permission
            source = MARKED_TESTS.format(count=race.bench.cases, define=define, ask=ask, options=options)
            (race.bench.folder / f"test_{number}.py").write_text(source, "utf-8")
            command.append(f"test_{number}.py")
        costs = race.bench.medians(commands, race.runs)
        race.add_row(f"{race.bench.cases:,} `{define}` tests with `llm_case`", seconds(costs))


def interrupt(race):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    race.bench.prepare(1000, delay=0.5)
    results = race.bench.folder / "llmeval-out/latest/results.jsonl"
    with race.bench.start(race.versions(OPENAI)[OURS]) as process:
        while process.poll() is None and not (results.exists() and results.read_bytes().count(b"\n") >= 100):
            time.sleep(0.1)
        started = time.perf_counter()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 2 and results.with_name("report.html").exists()
    race.add_row("from Ctrl-C to the exit, with reports", {OURS: f"{time.perf_counter() - started:.1f} s"})
    time.sleep(1)


def unused(race):
    race.bench.prepare(0)
    (race.bench.folder / "test_empty.py").write_text(EMPTY_TESTS.format(count=1), "utf-8")
    pytest = [sys.executable, "-m", "pytest", "-q"]
    costs = race.bench.medians({"off": [*pytest, "-p", "no:llmeval"], "on": pytest}, race.sized(31))
    race.add_row(
        "added to a run that does not use it", {OURS: f"{(costs['on'].wall - costs['off'].wall) * 1000:.0f} ms"}
    )


WORKS = {
    work.__name__: work
    for work in (one, thousand, anthropic, own_targets, marked, cached, faults, cpu, memory, interrupt, unused)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("works", nargs="*", help=", ".join(WORKS))
    parser.add_argument("--peers", type=lambda text: Path(text).absolute())
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--size", type=float, default=1, help="0.01 is a quick trial, with a hundredth of the cases")
    args = parser.parse_args()
    works = [WORKS[name] for name in args.works or WORKS]
    race = Race(args.peers, args.runs, args.size)
    failed = []
    try:
        for work in works:
            print(f"{time.strftime('%X')} {work.__name__}", file=sys.stderr)
            try:
                work(race)
            except AssertionError:  # the other measurements are still worth having
                traceback.print_exc()
                failed.append(work.__name__)
    finally:
        race.bench.close()
        print(race.table())
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
