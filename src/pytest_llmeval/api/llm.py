"""Provide what a Python test uses: a model to ask, replies to check, and a judge. All of it goes into one record."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypedDict, Unpack

from ..calls.target_settings import mode_for
from ..checks.runner import BoundCheck
from ..checks.tools.validation import examine_tool_checks
from ..core.attachments import load_attachment
from ..core.errors import CallError, NeedsReview, SetupError
from ..core.history import read_history
from ..core.images import load_image
from ..core.model.checks import Exchange, Verdict
from ..core.model.messages import NOT_REPORTED, Reply, Request
from ..core.model.records import CheckRecord, Outcome, TurnRecord
from ..core.model.targets import TargetSpec
from ..core.registry import as_list
from ..core.text import printable
from ..core.tools.trajectory import call_line, calls_in
from ..core.user_code import is_users_file
from ..running.turns.runner import PlayedTurn, Question, TurnRunner
from ..suites.schema.arguments import check_specs
from .arguments import mocks_from, one_text, require_sendable
from .call_log import CallLog, PendingCall, Watched, blocking, with_ask

_REPLY_FIELDS = frozenset(field.name for field in dataclasses.fields(Reply))


class Extras(TypedDict, total=False):
    """The optional arguments that can go with a prompt."""

    system: str | None
    context: str | None
    history: Sequence[Mapping[str, Any]]
    images: Sequence[str | PathLike[str]]
    attachments: str | PathLike[str] | Sequence[str | PathLike[str]]
    tools: Sequence[Mapping[str, Any]]
    mocks: Mapping[str, Any]
    max_steps: int
    mode: str | None
    vars: Mapping[str, Any]
    max_tokens: int | None


@dataclass(frozen=True, slots=True, repr=False)
class CheckedReply(Reply):
    """A reply that a Python test holds. The checks of `expect` are stored in the test's record."""

    _log: CallLog = field(kw_only=True, compare=False)
    _played: PlayedTurn = field(kw_only=True, compare=False)
    _turn: TurnRecord = field(kw_only=True, compare=False)

    @classmethod
    def of(cls, played: PlayedTurn, turn: TurnRecord, log: CallLog) -> CheckedReply:
        """Return a turn's reply in the form that a test holds."""
        reply = require_reply(played, log)
        return cls(**{name: getattr(reply, name) for name in _REPLY_FIELDS}, _log=log, _played=played, _turn=turn)

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        if name in _REPLY_FIELDS:  # a marked test that never looks at a reply has judged none
            log = object.__getattribute__(self, "_log")
            log.has_read_a_reply = True
            if value is NOT_REPORTED and is_users_file(sys._getframe(1).f_code.co_filename):  # not `==` or `asdict`
                log.has_read_unknown_calls = True
        return value

    @with_ask
    def expect(
        self, /, *groups: Mapping[str, Any], evidence: str | None = None, **checks: Any
    ) -> PendingCall[CheckedReply]:
        """Fail the test unless every check passes. Write `not` as `not_`, or in a mapping."""
        __tracebackhide__ = True
        named = {name.removesuffix("_"): value for name, value in checks.items()}
        setup = self._log.setup
        configs = setup.run_context.configs
        specs = check_specs([*groups, named] if named else groups, configs.schema)
        examine_tool_checks(specs, self._played.question.request.tools, None, setup.dispatcher.notify)
        evidence = one_text("evidence", evidence)
        return PendingCall(self._log, functools.partial(self._check, [setup.bind(spec) for spec in specs], evidence))

    async def _check(self, checks: Sequence[BoundCheck], evidence: str | None) -> CheckedReply:
        """Run the checks, and raise for the first ERROR, FAIL or NEEDS REVIEW."""
        question = dataclasses.replace(self._played.question, evidence=evidence)
        played = dataclasses.replace(self._played, question=question)
        user_errors = self._log.activity.user_errors
        known = len(user_errors)
        results = await played.check(self._log.record, self._turn, checks)
        lines = "\n".join(f"  {result.outcome.in_words:<5} {result.name}: {result.reason}" for result in results)
        calls = _calls_told(require_reply(played, self._log))
        story = f"\nprompt: {self._turn.prompt}{calls}\nreply:  {self.text}\nchecks:\n{lines}"
        for result in results:
            if result.outcome is Outcome.ERROR:
                cause = next(iter(user_errors[known:]), None)
                raise CallError(printable(f"{result.name}: {result.reason}{story}")) from cause
        for result in results:
            if result.outcome is Outcome.FAIL:
                raise self._log.failure(f"{result.name}: {result.reason}{story}")
        for result in results:
            if result.outcome is Outcome.NEEDS_REVIEW:
                raise self._log.failure(f"{result.name}: {result.reason}{story}", NeedsReview)
        return self

    def __repr__(self) -> str:
        return f"Reply({self.text!r})"


class LLM:
    """The `llm` fixture."""

    def __init__(self, log: CallLog, target: TargetSpec) -> None:
        self.log, self.target = log, target

    @property
    def name(self) -> str:
        """Return the model's name."""
        return self.target.name

    def ask(self, prompt: str, **extras: Unpack[Extras]) -> PendingCall[CheckedReply]:
        """Ask one question. Await the result, or call `llm(prompt)` to block."""
        __tracebackhide__ = True
        return self._one(self.runner(extras), self.question(prompt, extras))

    __call__ = blocking(ask)

    @with_ask
    def batch(self, prompts: Iterable[str], **extras: Unpack[Extras]) -> PendingCall[list[CheckedReply]]:
        """Ask all prompts at once, and return the replies in order."""
        __tracebackhide__ = True
        if isinstance(prompts, str):
            raise TypeError("batch() takes a list of prompts. For one prompt, call llm(prompt).")
        questions = [self.question(prompt, extras) for prompt in prompts]
        runner = self.runner(extras)

        async def all_of_them() -> list[CheckedReply]:
            turns = await asyncio.gather(*(self.log.play(runner, question) for question in questions))
            return [CheckedReply.of(played, turn, self.log) for played, turn in turns]

        return PendingCall(self.log, all_of_them, asks_target=True)

    def chat(self, **extras: Unpack[Extras]) -> Chat:
        """Start a conversation, in which each call is sent with the turns before it."""
        return Chat(self, self.runner(extras, is_chat=True), extras)

    def question(self, prompt: str, extras: Extras) -> Question:
        """Validate a prompt and its arguments, and build the question."""
        __tracebackhide__ = True
        if not isinstance(prompt, str) or not prompt.strip():
            raise SetupError(f"the prompt must be text that is not empty, not {prompt!r}.")
        if unknown := extras.keys() - Extras.__optional_keys__:
            raise TypeError(f"unknown argument `{min(unknown)}`. Model parameters go under the target's `params`.")
        require_sendable(extras)
        fields: dict[str, Any] = {**extras, "context": one_text("context", extras.get("context"))}
        fields.pop("history", None)  # the runner sends it
        images = [load_image(self.log.setup.folder / path) for path in fields.pop("images", ())]
        files = [load_attachment(self.log.setup.folder / path) for path in as_list(fields.pop("attachments", None))]
        fields["mode"] = mode_for(self.target, {self.name: fields["mode"]} if fields.get("mode") else {})
        mocks = mocks_from(
            fields.pop("mocks", None), fields.pop("max_steps", None), fields.get("tools"), self.log.setup
        )
        sample_key = self.log.next_sample_key(prompt, {key: value for key, value in extras.items() if key != "mocks"})
        return Question(Request(parts=(prompt, *images, *files), sample_key=sample_key, **fields), mocks=mocks)

    def runner(self, extras: Extras, *, is_chat: bool = False) -> TurnRunner:
        """Return a turn runner that starts after the given `history`."""
        __tracebackhide__ = True
        return self.log.new_runner(self.target, is_chat=is_chat, history=read_history(extras.get("history") or ()))

    def _one(self, runner: TurnRunner, question: Question) -> PendingCall[CheckedReply]:
        """Return the pending call for one question."""

        async def play() -> CheckedReply:
            played, turn = await self.log.play(runner, question)
            return CheckedReply.of(played, turn, self.log)

        return PendingCall(self.log, play, asks_target=True)

    def __repr__(self) -> str:
        return f"<llm {self.name}>"


def require_reply(played: PlayedTurn, log: CallLog) -> Reply:
    """Return a turn's reply, or raise in the test what went wrong."""
    __tracebackhide__ = True
    if played.error:
        raise played.error.reworded(printable(str(played.error))) from played.error.__cause__
    if played.no_answer:
        raise log.failure(f"{played.no_answer}{_calls_told(played.no_answer.so_far)}")
    assert played.reply is not None
    return played.reply


def _calls_told(reply: Reply) -> str:
    """Return a reply's tool calls as lines of text."""
    return "".join(f"\ncall {number}: {call_line(call)}" for number, call in enumerate(calls_in(reply), 1))


class Chat:
    """A conversation of a Python test: each call is sent with the turns before it."""

    def __init__(self, llm: LLM, runner: TurnRunner, extras: Extras) -> None:
        self._llm = llm
        self._runner = runner
        self._extras = extras

    def ask(self, prompt: str, **extras: Unpack[Extras]) -> PendingCall[CheckedReply]:
        """Send the next message of the conversation."""
        __tracebackhide__ = True
        if "history" in extras:
            raise TypeError("a chat has its own history. Give the earlier messages to llm.chat(history=...).")
        merged: Extras = {**self._extras, **extras}
        if any(not message.is_given for message in self._runner.history):  # they went with the first turn
            merged["context"], merged["images"] = extras.get("context"), extras.get("images", ())
            merged["attachments"] = extras.get("attachments", ())
        return self._llm._one(self._runner, self._llm.question(prompt, merged))

    __call__ = blocking(ask)


class _JudgeVerdict(Watched, Verdict):
    """The verdict that a test gets from `judge`."""

    __qualname__ = "Verdict"  # as a failed assertion shows it


class JudgeFunction:
    """The `judge` fixture."""

    def __init__(self, log: CallLog) -> None:
        self._log = log

    def ask(
        self,
        reply: Reply | str,
        criterion: str,
        *,
        prompt: str | None = None,
        context: str | None = None,
        reference: str | None = None,
    ) -> PendingCall[Verdict]:
        """Grade a reply. The verdict is true or false and has a `reason`; if there is none, CallError is raised."""
        __tracebackhide__ = True
        if not criterion.strip():
            raise SetupError("the judge needs a criterion that is not empty.")
        prompt, context = one_text("prompt", prompt), one_text("context", context)
        reference = one_text("reference", reference)
        if isinstance(reply, CheckedReply):
            exchange = reply._played.exchange(require_reply(reply._played, self._log), self._log.record.judge_usage)
            turn = reply._turn
        elif isinstance(reply, Reply | str) and str(reply).strip():
            exchange = Exchange(reply=Reply(str(reply)), caller=self._log.judge_caller)
            turn = self._log.new_turn(prompt or "", context)
            turn.keep(exchange.reply)
        else:
            raise CallError(f"there is no reply to judge: got {reply!r}.")
        exchange = dataclasses.replace(exchange, prompt=prompt or exchange.prompt, context=context or exchange.context)
        judge = self._log.setup.check_setup.require_judge()

        async def grade() -> Verdict:
            try:
                verdict = await judge.grade(criterion, exchange, reference=reference)
            except CallError as error:
                turn.checks.append(CheckRecord("rubric", Outcome.ERROR, str(error)))
                raise error.reworded(printable(str(error))) from None
            except NeedsReview as undecided:
                check = CheckRecord("rubric", Outcome.NEEDS_REVIEW, undecided.reason, undecided.score, undecided.data)
                turn.checks.append(check)
                raise self._log.failure(undecided.reason, NeedsReview) from None
            outcome = Outcome.PASS if verdict.passed else Outcome.FAIL
            turn.checks.append(CheckRecord("rubric", outcome, verdict.reason, verdict.score, verdict.data))
            return _JudgeVerdict(verdict.passed, verdict.reason, verdict.score, verdict.data).watched_by(self._log)

        return PendingCall(self._log, grade)

    __call__ = blocking(ask)

    def __repr__(self) -> str:
        return "<judge>"
