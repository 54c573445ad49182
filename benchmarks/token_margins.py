"""Measure how close a local model comes to giving another reply, and print each reply's narrowest margin.

    python benchmarks/token_margins.py example_suites/quickstart --quantize Q8_0 none

A greedy reply differs between CPUs when two tokens are nearly tied, since each CPU rounds in its own way. The margin of
a step is the log-probability of the chosen token less that of the runner-up, and the end of the reply is a step too.
Other quantisations stand in for other CPUs. Other arguments go to pytest.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from unittest import mock

import mistralrs
import pytest


@dataclass(frozen=True)
class Measured:
    """One reply, with the margin of each of its tokens."""

    prompt: str
    reply: str
    tokens: list[str]
    margins: list[float]

    def __str__(self):
        margin, token = min(zip(self.margins, self.tokens, strict=True))
        return f"{margin:5.2f} at {token!r:<14} {self.prompt[-60:]!r} -> {self.reply!r}"


def measure(quantisation, pytest_arguments):
    """Run the suite with this quantisation, and return pytest's exit code and the replies."""
    replies, prompts = [], []
    real_runner, real_request = mistralrs.Runner, mistralrs.ChatCompletionRequest

    def request_with_logprobs(**arguments):
        prompts.append(arguments["messages"][-1]["content"])
        return real_request(**arguments, logprobs=True, top_logprobs=2)

    class MeasuringRunner:
        def __init__(self, **arguments):
            arguments["in_situ_quant"] = None if quantisation == "none" else quantisation
            self._runner = real_runner(**arguments)

        def send_chat_completion_request(self, request):
            response = self._runner.send_chat_completion_request(request)
            choice = response.choices[0]
            steps = choice.logprobs.content
            margins = [step.top_logprobs[0].logprob - step.top_logprobs[1].logprob for step in steps]
            replies.append(Measured(prompts[-1], choice.message.content, [step.token for step in steps], margins))
            return response

    with (
        mock.patch.multiple(mistralrs, Runner=MeasuringRunner, ChatCompletionRequest=request_with_logprobs),
        tempfile.TemporaryDirectory() as out,
    ):
        code = pytest.main([*pytest_arguments, "-q", "--llm-cache=off", f"--llm-out={out}"])
    return code, sorted(replies, key=lambda measured: measured.prompt)


def print_shift(first, other):
    pairs = list(zip(first, other, strict=True))
    same = [(a, b) for a, b in pairs if a.tokens == b.tokens]
    shifts = [abs(x - y) for a, b in same for x, y in zip(a.margins, b.margins, strict=True)]
    print(f"{len(same)} of {len(pairs)} replies are the same; a margin moved by at most {max(shifts, default=0):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quantize", nargs="+", default=["Q8_0"], help="each is compared with the first")
    args, pytest_arguments = parser.parse_known_args()
    runs = {name: measure(name, pytest_arguments) for name in args.quantize}
    _, first = runs[args.quantize[0]]
    for name, (code, replies) in runs.items():
        print(f"\n{name}: pytest exited with {int(code)}", *replies, sep="\n")
        if replies is not first:
            print_shift(first, replies)
    return max(code for code, _ in runs.values())


if __name__ == "__main__":
    sys.exit(main())
