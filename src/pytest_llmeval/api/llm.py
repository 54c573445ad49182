"""What a Python test holds: a model to ask, replies to check, and a judge. All of it lands in one record."""

from __future__ import annotations

import asyncio
import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypedDict, Unpack

from ..calls.counting import CountingCaller, sample_key_of
from ..calls.modes import mode_for
from ..core.checks import Exchange, Verdict
from ..core.errors import CallError, SetupError
from ..core.images import load_image
from ..core.messages import Reply, Request
from ..core.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from ..core.targets import TargetSpec
from ..core.text import digest, printable
from ..running.file_setup import FileSetup
from ..running.turns import PlayedTurn, Question, TurnRunner
from ..suites.arguments import check_specs


class Extras(TypedDict, total=False):
    """What can go with a prompt."""

    system: str | None
    context: str | None
    images: Sequence[str | PathLike[str]]
    tools: Sequence[Mapping[str, Any]]
    mode: str | None
    vars: Mapping[str, Any]
    max_tokens: int | None


class CallLog:
    """The calls of one Python test."""

    def __init__(self, setup: FileSetup, name: str, attempt: int) -> None:
        self.setup, self.loop = setup, setup.services.loop
        self.record = Record(kind="python", samples=[Sample()])
        self.sample_key = f"{name};{sample_key_of(rerun=attempt)}"
        self.caller = CountingCaller(setup.dispatcher, self.record.usage, self.sample_key)
        self.judge_caller = CountingCaller(setup.dispatcher, self.record.judge_usage, self.sample_key)
        self._chats: list[TurnRunner] = []
        self._asked: Counter[str] = Counter()

    def next_sample_key(self, *asked: object) -> str:
        """Asking the same thing twice takes two samples, also from the cache."""
        key = digest(asked)
        self._asked[key] += 1
        return sample_key_of(again=self._asked[key] - 1)

    def new_turn(self, prompt: str, context: str | None = None) -> TurnRecord:
        turn = TurnRecord(prompt=prompt, context=context)
        self.record.samples[0].turns.append(turn)
        return turn

    def new_runner(self, target: TargetSpec, *, is_chat: bool = False) -> TurnRunner:
        runner = TurnRunner(self.setup.dispatcher, target, self.sample_key, is_chat=is_chat)
        if is_chat:
            self._chats.append(runner)
        return runner

    async def play(self, runner: TurnRunner, question: Question) -> tuple[PlayedTurn, TurnRecord]:
        """Asks, and keeps the turn in the record, in the order in which the questions were put."""
        turn = self.new_turn(question.request.prompt, question.request.context)
        played = await runner.ask(question)
        played.keep(self.record, turn)
        return played, turn

    def close(self) -> None:
        for runner in self._chats:
            self.loop.run(runner.close())


@dataclass(frozen=True, slots=True, repr=False)
class CheckedReply(Reply):
    """A reply that a Python test holds. The checks of `expect` land in the test's record."""

    _log: CallLog = field(kw_only=True, compare=False)
    _played: PlayedTurn = field(kw_only=True, compare=False)
    _turn: TurnRecord = field(kw_only=True, compare=False)

    def expect(self, *groups: Mapping[str, Any], evidence: str | None = None, **checks: Any) -> CheckedReply:
        """Fails the test unless every check holds. Write `not` as `not_`, or in a mapping."""
        __tracebackhide__ = True
        named = {name.removesuffix("_"): value for name, value in checks.items()}
        setup = self._log.setup
        specs = check_specs([*groups, named] if named else groups, setup.services.configs.schema)
        played = dataclasses.replace(
            self._played, question=dataclasses.replace(self._played.question, evidence=evidence)
        )
        results = self._log.loop.run(played.check(self._log.record, self._turn, [setup.bind(spec) for spec in specs]))
        lines = "\n".join(f"  {result.outcome:<5} {result.name}: {result.reason}" for result in results)
        story = printable(f"\nprompt: {self._turn.prompt}\nreply:  {self.text}\nchecks:\n{lines}")
        for outcome, exception in ((Outcome.ERROR, CallError), (Outcome.FAIL, AssertionError)):
            if found := next((result for result in results if result.outcome is outcome), None):
                raise exception(printable(f"{found.name}: {found.reason}") + story)
        return self

    def __repr__(self) -> str:
        return f"Reply({self.text!r})"


class LLM:
    """The `llm` fixture."""

    def __init__(self, log: CallLog, target: TargetSpec) -> None:
        self.log, self.target = log, target

    @property
    def name(self) -> str:
        return self.target.name

    def __call__(self, prompt: str, **extras: Unpack[Extras]) -> CheckedReply:
        __tracebackhide__ = True
        return self.batch([prompt], **extras)[0]

    def batch(self, prompts: Iterable[str], **extras: Unpack[Extras]) -> list[CheckedReply]:
        """Asks them all at once, and returns the replies in order."""
        __tracebackhide__ = True
        if isinstance(prompts, str):
            raise TypeError("batch() takes a list of prompts. For one prompt, call llm(prompt).")
        questions = [self.question(prompt, extras) for prompt in prompts]
        return self._ask(self.log.new_runner(self.target), questions)

    def chat(self, **extras: Unpack[Extras]) -> Chat:
        """A conversation: each call is sent with the turns before it."""
        return Chat(self, self.log.new_runner(self.target, is_chat=True), extras)

    def question(self, prompt: str, extras: Extras) -> Question:
        __tracebackhide__ = True
        if not isinstance(prompt, str) or not prompt.strip():
            raise SetupError(f"the prompt must be text that is not empty, not {prompt!r}.")
        if unknown := extras.keys() - Extras.__optional_keys__:
            raise TypeError(f"unknown argument `{min(unknown)}`. Model parameters go under the target's `params`.")
        fields: dict[str, Any] = dict(extras)
        images = [load_image(self.log.setup.folder / path) for path in fields.pop("images", ())]
        fields["mode"] = mode_for(self.target, {self.name: fields["mode"]} if fields.get("mode") else {})
        sample_key = self.log.next_sample_key(prompt, extras)
        return Question(Request(parts=(prompt, *images), sample_key=sample_key, **fields))

    def _ask(self, runner: TurnRunner, questions: Sequence[Question]) -> list[CheckedReply]:
        __tracebackhide__ = True

        async def all_of_them() -> list[tuple[PlayedTurn, TurnRecord]]:
            return await asyncio.gather(*(self.log.play(runner, question) for question in questions))

        replies = []
        for played, turn in self.log.loop.run(all_of_them()):
            reply = require_reply(played)
            values = {field.name: getattr(reply, field.name) for field in dataclasses.fields(Reply)}
            replies.append(CheckedReply(**values, _log=self.log, _played=played, _turn=turn))
        return replies

    def __repr__(self) -> str:
        return f"<llm {self.name}>"


def require_reply(played: PlayedTurn) -> Reply:
    """Raises in the test what went wrong in the turn."""
    __tracebackhide__ = True
    if played.error:
        raise played.error.reworded(printable(str(played.error))) from played.error.__cause__
    assert played.reply is not None
    return played.reply


class Chat:
    """A conversation of a Python test: each call is sent with the turns before it."""

    def __init__(self, llm: LLM, runner: TurnRunner, extras: Extras) -> None:
        self._llm = llm
        self._runner = runner
        self._extras = extras

    def __call__(self, prompt: str, **extras: Unpack[Extras]) -> CheckedReply:
        __tracebackhide__ = True
        merged: Extras = {**self._extras, **extras}
        if self._runner.history:  # what was sent with the first turn is in the history now
            merged["context"], merged["images"] = extras.get("context"), extras.get("images", ())
        return self._llm._ask(self._runner, [self._llm.question(prompt, merged)])[0]


class JudgeFunction:
    """The `judge` fixture."""

    def __init__(self, log: CallLog) -> None:
        self._log = log

    def __call__(
        self,
        reply: Reply | str,
        criterion: str,
        *,
        prompt: str | None = None,
        context: str | None = None,
        reference: str | None = None,
    ) -> Verdict:
        """A verdict that is true or false and has a `reason`. Raises CallError if there is none."""
        __tracebackhide__ = True
        if not criterion.strip():
            raise SetupError("the judge needs a criterion that is not empty.")
        if isinstance(reply, CheckedReply):
            exchange = reply._played.exchange(reply, self._log.record.judge_usage)
            turn = reply._turn
        elif isinstance(reply, Reply | str) and str(reply).strip():
            exchange = Exchange(reply=Reply(str(reply)), caller=self._log.judge_caller)
            turn = self._log.new_turn(prompt or "", context)
            turn.keep(exchange.reply)
        else:
            raise CallError(f"there is no reply to judge: got {reply!r}.")
        exchange = dataclasses.replace(exchange, prompt=prompt or exchange.prompt, context=context or exchange.context)
        judge = self._log.setup.check_setup.require_judge()
        try:
            verdict = self._log.loop.run(judge.grade(criterion, exchange, reference=reference))
        except CallError as error:
            turn.checks.append(CheckRecord("rubric", Outcome.ERROR, str(error)))
            raise error.reworded(printable(str(error))) from None
        outcome = Outcome.PASS if verdict.passed else Outcome.FAIL
        turn.checks.append(CheckRecord("rubric", outcome, verdict.reason, verdict.score, verdict.data))
        return verdict

    def __repr__(self) -> str:
        return "<judge>"
