"""Ask a judge to rate changed replies, for the commands that list them."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..calls.dispatcher import CountingCaller
from ..core.errors import CallError
from ..core.meaning import Change
from ..core.model.checks import Exchange
from ..core.model.messages import Reply
from ..core.model.records import Usage
from ..core.text import plural
from ..reports import figures
from ..results.analysis.changed_replies import ChangedReply
from ._options import CALL_FLAGS, add_flags, running


def add_judge(parser: argparse.ArgumentParser) -> None:
    """Add --llm-judge, and the flags for its calls."""
    what = "a model, or `classifier`, that sorts the changed replies by how much their meaning changed"
    parser.add_argument("--llm-judge", action="append", dest="judges", metavar="NAME", help=what)
    add_flags(parser, *CALL_FLAGS)


def rate_by_judge(args: argparse.Namespace, changed: Sequence[ChangedReply], root: Path) -> list[str]:
    """Replace each estimate with the judge's, if --llm-judge names one. Return the lines to print."""
    if not args.judges or not changed:
        return []
    from ..checks.builtin.comparisons import rate_change
    from ..running.file_context import FileContext

    usage, errors = Usage(), []
    with running(args) as run_context:
        caller = CountingCaller(run_context.dispatcher, usage)
        suites = {one.record.suite for one in changed}
        files = {suite: FileContext.at(run_context, root / suite) for suite in suites}
        setups = {suite: file.check_setup for suite, file in files.items()}

        async def rate(one: ChangedReply) -> None:
            exchange = Exchange(reply=Reply(one.new), prompt=one.prompt, caller=caller)
            try:
                score, signs = await rate_change(setups[one.record.suite], exchange, one.old)
                one.meaning = Change(score, run_context.secrets.mask_all(signs))
            except CallError as error:  # rank it between the replies that the judge passed and those that it failed
                errors.append(run_context.secrets.mask(str(error)))
                one.meaning = Change(0.5, ["the judge gave no verdict", *one.meaning.signs])

        for future in [run_context.loop.start(rate(one)) for one in changed]:
            run_context.loop.wait(future)
        usage.add(run_context.claim_judge_usage())
    lines = [f"Judging: {plural(usage.calls, 'call')}; cost {figures.cost(usage)}."] if usage.calls else []
    if errors:
        lines.append(f"Warning: the judge gave no verdict on {plural(len(errors), 'reply', 'replies')}: {errors[0]}")
    return lines
