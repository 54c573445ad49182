"""A case with a simulated user → its record."""

from __future__ import annotations

import dataclasses

from ..calls.counting import CountingCaller, sample_key_of
from ..core.cases import Case, SimulatedUser, Suite
from ..core.cells import Row
from ..core.errors import CallError, SetupError
from ..core.records import Record, Sample, TurnRecord
from ..core.targets import TargetSpec
from ..core.text import digest
from ..core.variant import column_name
from .cases import CaseJob
from .playback import Script
from .questions import question_of
from .turns import PlayedTurn, TurnRunner
from .user_model import UserMessage, UserModel


class SimulatedJob(CaseJob):
    """A conversation whose messages a model writes. The case's one turn holds what applies to each of them."""

    def __init__(self, suite: Suite, case: Case, script: Script, user: SimulatedUser) -> None:
        super().__init__(suite, _without_goal(case, user), script)
        self._user = user
        self._player = script.setup.user_model(case.place)
        self._shown_vars = case.vars
        self.calls = (self.calls + self.repeat) * user.max_turns

    def new_record(self) -> Record:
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
        await super()._prepare(target)
        await self._setup.dispatcher.prepare(self._player, "the simulated user")

    async def _sample(self, record: Record, target: TargetSpec, attempt: int, number: int) -> Sample:
        dispatcher = self._setup.dispatcher
        # Two users who open with the same words have two conversations, and so has one user with two models.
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
            turn = dataclasses.replace(turn, prompt="", context=None, images=())
        else:
            sample.turns[-1].reached_max_turns = True
        return sample, played


def _without_goal(case: Case, user: SimulatedUser) -> Case:
    """A row's cells go to the bot as `vars`, and the bot must not read what its user was told."""
    told = [" ".join(text.split()) for text in (user.goal, user.persona) if text]
    kept = {name: value for name, value in case.vars.items() if " ".join(str(value).split()) not in told}
    if len(kept) == len(case.vars):
        return case
    hidden = dataclasses.replace(case, vars=Row(kept))
    hidden.sets_min_pass = case.sets_min_pass
    return hidden
