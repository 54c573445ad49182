"""Try a classification experiment again and again, while you edit its prompts."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import CallError, SetupError
from ..core.model.records import Record
from ..core.model.targets import TargetSpec
from ..core.places import shown_path
from ..core.text import aligned, printable, suggest
from ..reports.failure_text import failure_text, labelled
from ..reports.scores import strategy_table
from ..running.file_context import FileContext
from ..running.run_context import RunContext
from ..suites.loading import load_suite
from ._options import CALL_FLAGS, add_flags, running

if TYPE_CHECKING:
    from ..running.jobs.experiments import ExperimentJob

_HELP = """\
run    run every strategy on every model
train  i3: have the model describe the classes, and save that in prompts/i3_classification_prompt.txt
test   i3: classify with the saved description
exit   leave"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `llmeval experiment`."""
    parser.add_argument("file", type=Path, help="a YAML suite with `classify:`")
    parser.add_argument("--llm-model", action="append", dest="models", metavar="NAME", help="as under pytest")
    add_flags(parser, *CALL_FLAGS)


def run(args: argparse.Namespace) -> int:
    """Read commands from the terminal and carry them out, until the user leaves."""
    with running(args) as run_context:
        session = _Commands(args.file.resolve(), run_context)
        session.load(reuse_classification_prompt=False)  # a file that cannot work ends the command here
        commands = {"run": session.run, "train": session.train, "test": session.test}
        print(_HELP)
        while (word := _next_command()) not in ("exit", "quit"):
            if word in commands:
                session.run_guarded(commands[word])
            elif word:
                session.say(
                    _HELP if word in ("help", "?") else f"Unknown command. {suggest(word, [*commands, 'exit'])}"
                )
    return 0


def _next_command() -> str:
    """Read the next command. The end of the input counts as `exit`."""
    try:
        return input("> ").strip().lower()
    except EOFError:
        return "exit"


class _Commands:
    """The commands of `llmeval experiment`, which run one file's experiments outside pytest."""

    def __init__(self, path: Path, run_context: RunContext) -> None:
        self._path, self._run_context = path, run_context
        self._warned: set[str] = set()

    def say(self, *lines: str) -> None:
        """Print the lines, with secrets masked."""
        print(printable(self._run_context.secrets.mask("\n".join(lines))))

    def run_guarded(self, command: Callable[[], None]) -> None:
        """Run a command, and print its error instead of ending the program."""
        try:
            command()
        except (SetupError, CallError, OSError) as error:
            self.say(f"ERROR: {error}")
        except KeyboardInterrupt:
            self.say("", "Stopped.")
        self._warn(self._run_context.dispatcher.warnings)
        self._run_context.dispatcher.warnings.clear()
        # An outage makes the dispatcher give up on a target, and the next command must try it again.
        self._run_context.loop.run(self._run_context.dispatcher.forget_failures())

    def load(self, **overrides: Any) -> tuple[FileContext, list[ExperimentJob]]:
        """Load the experiments from the files as they are now."""
        from ..running.jobs.experiments import experiment_jobs

        if not self._path.is_file():
            raise SetupError(f"{shown_path(self._path)} is no file.")
        suite = load_suite(self._path, self._run_context.configs)
        if suite.settings.classify is None:
            raise SetupError(f"{shown_path(self._path)} has no `classify:`. Run other suites with pytest.")
        setup = FileContext.of_suite(self._run_context, suite)
        if not setup.models:
            raise SetupError("no model is chosen. Pass --llm-model NAME, or set `model_name` under `classify`.")
        jobs = experiment_jobs(suite, setup, **overrides)
        self._warn(suite.warnings)
        return setup, jobs

    def run(self, **overrides: Any) -> None:
        """Run every strategy on every model, and print the scores."""
        setup, jobs = self.load(**overrides)

        async def one(job: ExperimentJob, target: TargetSpec) -> Record:
            record = await job.run(target, 0)
            record.suite, record.model = shown_path(self._path), target.name
            return record

        async def all_of_them() -> list[Record]:
            return await asyncio.gather(*(one(job, target) for job in jobs for target in setup.models))

        records = self._run_context.loop.run(all_of_them())
        for record in records:
            self.say("", f"---- {record.case_id} ----", failure_text(record, Path()))
        self.say("", *aligned(strategy_table(records)))

    def test(self) -> None:
        """Run i3 with the saved description."""
        self.run(prompt_design_strategy="i3", reuse_classification_prompt=True)

    def train(self) -> None:
        """Have the model describe the classes, and save its description."""
        from ..classify import designs

        setup, (job,) = self.load(prompt_design_strategy="i3", reuse_classification_prompt=False)
        if len(setup.models) > 1:
            raise SetupError("the file holds one model's description. Start again with one --llm-model.")
        trial, turn = self._run_context.loop.run(job.train(setup.models[0]))
        if turn.error:
            self.say(*labelled("reply", turn.reply))
            raise CallError(f"{turn.error} The saved description is unchanged.")
        self.say(designs.joined(trial.descriptions), "")
        self.say(f"Wrote {shown_path(designs.save(job.plan.prompts, job.plan.problems, trial.descriptions))}")

    def _warn(self, warnings: Sequence[str]) -> None:
        """Print each warning that was not printed before."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.say(f"Warning: {warning}")
