"""Compare our checks with IFEval's reference verdicts on GPT-4's responses. No model is called.

python benchmarks/ifeval.py PROMPTS.jsonl

Each line has IFEval's `key`, `prompt`, `instruction_id_list` and `kwargs`, with `gpt4_response` and
`reference_verdicts` (the strict verdict of IFEval's own checker, for each instruction).
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

from ifeval_mapping import load

from pytest_llmeval.checks.runner import run_checks
from pytest_llmeval.cli._options import running
from pytest_llmeval.core.model.checks import Exchange
from pytest_llmeval.core.model.messages import Reply
from pytest_llmeval.core.model.records import Outcome
from pytest_llmeval.running.file_context import FileContext
from pytest_llmeval.stats.intervals import wilson
from pytest_llmeval.suites.schema.arguments import check_specs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    total, agreed, failing, unmapped = Counter(), Counter(), Counter(), Counter()
    differences = []
    with running(args) as run_context:
        setup = FileContext.at(run_context, Path(__file__))
        for prompt in load(args.data):
            exchange = Exchange(reply=Reply(prompt.gpt4_response), caller=run_context.dispatcher)
            for instruction in prompt.instructions:
                if instruction.mapped is None:
                    unmapped[instruction.kind] += 1
                    continue
                checks = [setup.bind(spec) for spec in check_specs(instruction.mapped[1], run_context.configs.schema)]
                results = run_context.loop.run(run_checks(checks, exchange))
                assert all(result.outcome is not Outcome.ERROR for result in results), results
                passed = all(result.outcome is Outcome.PASS for result in results)
                total[instruction.kind] += 1
                failing[instruction.kind] += not instruction.reference
                agreed[instruction.kind] += passed == instruction.reference
                if passed != instruction.reference:
                    ours = "we pass, IFEval fails" if passed else "we fail, IFEval passes"
                    differences.append(f"{prompt.key} {instruction.kind}: {ours}: {[r.reason for r in results]}")
    for kind in sorted(total):
        print(f"{kind:<50} {agreed[kind]:>3} of {total[kind]:>3} agree; IFEval fails {failing[kind]}")
    low, high = wilson(agreed.total(), total.total())
    print(
        f"\n{len(total)} types: {agreed.total()} of {total.total()} agree, {agreed.total() / total.total():.1%} "
        f"({low:.1%} to {high:.1%}); IFEval fails {failing.total()}. Not mapped: {dict(unmapped)}\n"
    )
    print("\n".join(differences))


if __name__ == "__main__":
    main()
