"""Run a case in which a model plays the user."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...calls.dispatcher import CountingCaller, sample_key_of
from ...core.errors import CallError, SetupError
from ...core.model.cases import Case, SimulatedUser, Suite, column_name
from ...core.model.cells import Row
from ...core.model.messages import Request
from ...core.model.records import Record, Sample, TurnRecord
from ...core.model.targets import Caller, TargetSpec
from ...core.text import digest, is_blank, quoted
from ..turns.conversation import Script
from ..turns.questions import question_of
from ..turns.runner import PlayedTurn, TurnRunner
from .cases import CaseJob

_END = re.compile(r"[*`\"']{0,3}\[END\][*`\"'.]{0,4}", re.IGNORECASE)
_LABEL = re.compile(r"\A(?:you|user)\s*:\s*", re.IGNORECASE)
_RULES = """\
You play a person who is writing to an assistant in a chat. You are that person, and never the assistant.

Your goal: {goal}
{persona}
Write only your next message, briefly and in your own words. Make up no fact that is not given here. When your goal \
is reached, or it is plain that it will not be, write [END] and nothing else."""


class UserMessage(NamedTuple):
    """The simulated user's next message."""

    text: str  # empty if it has nothing more to say
    is_last: bool


class UserModel:
    """Writes the user's messages. It is shown the chat as a person would see it: no system prompt, no tool calls."""

    def __init__(self, user: SimulatedUser, target: TargetSpec, caller: Caller) -> None:
        self._target = target
        self._caller = caller
        persona = f"Who you are: {user.persona}\n" if user.persona else ""
        self._rules = _RULES.format(goal=user.goal, persona=persona)

    async def next_message(self, turns: Sequence[TurnRecord]) -> UserMessage:
        """Ask the model for the user's next message. Raise CallError if it fails, or ends before it has spoken."""
        request = Request(parts=(_chat_so_far(turns),), system=self._rules, fold_system=True, may_be_empty=True)
        try:
            reply = await self._caller.ask(self._target, request)
        except CallError as error:
            raise CallError(f"the simulated user failed. {error}") from error
        if reply.cut_off:
            raise CallError(
                f"the simulated user, {self._target.name}, did not finish its message. Raise its `max_tokens`."
            )
        text, ends = _END.subn("", reply.text)
        text = _LABEL.sub("", text.strip())
        if is_blank(text) or (ends and not re.search(r"\w", text)):
            text = ""
        if not text and not turns:
            raise CallError(f"the simulated user, {self._target.name}, ended without saying anything.")
        return UserMessage(text, is_last=bool(ends))


def _chat_so_far(turns: Sequence[TurnRecord]) -> str:
    """Write the prompt that shows the chat to the simulated user."""
    if not turns:
        return "The chat has just opened. Write your first message."
    lines = ["The chat so far:"]
    for turn in turns:
        lines += [f"You: {_indented(turn.prompt)}", f"Assistant: {_indented(turn.reply or '(no text)')}"]
        if turn.buttons:
            lines.append(f"The assistant suggests these replies: {quoted(turn.buttons)}")
    return "\n\n".join([*lines, "Write your next message, or [END] if you are done."])


def _indented(text: str) -> str:
    """Indent a text's later lines, so that a line of a reply cannot pose as a message of its own."""
    return "\n  ".join(text.splitlines())


class SimulatedJob(CaseJob):
    """A conversation whose messages a model writes. The case's one turn holds what applies to each of them."""

    def __init__(self, suite: Suite, case: Case, script: Script, user: SimulatedUser) -> None:
        super().__init__(suite, _without_goal(case, user), script)
        self._user = user
        self._player = script.setup.user_model(case.place)
        self._shown_vars = case.vars
        self.calls = (self.calls + self.repeat) * user.max_turns

    def new_record(self) -> Record:
        """Create a record that also describes the simulated user."""
        record = super().new_record()
        record.vars = self._shown_vars
        user = self._user
        record.details["user"] = {
            "goal": user.goal,
            "persona": user.persona,
            "max_turns": user.max_turns,
            "model": self._player.name,
        }
        return record

    async def _prepare(self, target: TargetSpec) -> None:
        """Open the judge and the user's model before the bot is asked."""
        await super()._prepare(target)
        await self._setup.dispatcher.prepare(self._player, "the simulated user")

    async def take_sample(self, record: Record, target: TargetSpec, attempt: int, number: int) -> Sample:
        """Hold one conversation, and run the `overall` checks on it."""
        dispatcher = self._setup.dispatcher
        # Two users who start with the same words must have separate conversations. So must one user with two models.
        who = digest([self._user.goal, self._user.persona], 12)
        sample_key = f"user={who};{sample_key_of(twin=self.case.twin, sample=number, rerun=attempt)}"
        column = column_name(target.name, self.case.variant)
        caller = CountingCaller(dispatcher, record.user_usage, f"with={column};{sample_key}")
        runner = TurnRunner(dispatcher, target, sample_key, is_chat=True)
        async with dispatcher.one_chat(target):
            try:
                sample, played = await self._converse(
                    record, target, UserModel(self._user, self._player, caller), runner
                )
            finally:
                await runner.close()
        if not sample.turns[-1].error:
            await self._check_overall(record, sample, played)
        return sample

    async def _converse(
        self, record: Record, target: TargetSpec, user: UserModel, runner: TurnRunner
    ) -> tuple[Sample, list[PlayedTurn]]:
        """Alternate the user and the bot until the user ends, a call fails or `max_turns` is reached."""
        sample, played = Sample(), list[PlayedTurn]()
        turn = self.case.turns[0]
        for _ in range(self._user.max_turns):
            try:
                message = UserMessage(turn.prompt, False) if turn.prompt else await user.next_message(sample.turns)
                if not message.text:
                    break
                turn = dataclasses.replace(turn, prompt=message.text)
                question = question_of(self.case, turn, target, self._setup)
            except (CallError, SetupError) as error:
                sample.turns.append(TurnRecord(prompt="", error=str(error)))
                break
            played.append(await runner.ask(question))
            sample.turns.append(await self._checked(record, turn, played[-1], self._checks[0]))
            if message.is_last or played[-1].breaks_off:
                break
            turn = dataclasses.replace(turn, prompt="", context=None, images=(), attachments=())
        else:
            sample.turns[-1].reached_max_turns = True
        return sample, played


def _without_goal(case: Case, user: SimulatedUser) -> Case:
    """Remove the goal and the persona from a row's `vars`, which the bot can read."""
    told = [" ".join(text.split()) for text in (user.goal, user.persona) if text]
    kept = {name: value for name, value in case.vars.items() if " ".join(str(value).split()) not in told}
    if len(kept) == len(case.vars):
        return case
    hidden = dataclasses.replace(case, vars=Row(kept))
    hidden.sets_min_pass = case.sets_min_pass
    return hidden
