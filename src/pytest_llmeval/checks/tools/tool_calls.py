"""The `tool_calls` check: which calls an agent made, in what order, and which it must not make."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...core.errors import SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.details import WRONG_CALLS
from ...core.model.messages import ToolCall
from ...core.model.records import FORBIDDEN_CALL, RULES
from ...core.registry import FLAG, TEXTS, as_list, described, mapping, mapping_of
from ...core.text import plural, shorten
from .pairing import Pairing
from .tool_call import CALL, CallPattern, ForbiddenPattern, calls_of, describe_call, refuse_unread_call


class _Fault(NamedTuple):
    """A call that breaks a rule."""

    rule: str  # the name by which a baseline follows it
    number: int
    fault: str  # what is wrong with the call, in a few words
    reason: str


class CallRules:
    """The rules under one `tool_calls`."""

    def __init__(self, written: Any, *, negated: bool = False) -> None:
        rules = written if isinstance(written, dict) else {"all": written}
        kind = ForbiddenPattern if negated else CallPattern
        self.wanted = [kind.of(entry) for entry in as_list(rules.get("all"))]
        self.never = [CallPattern.of(entry) for entry in as_list(rules.get("never"))]
        self.requires = [
            (CallPattern.of(later), CallPattern.of(earlier))
            for later, needed in rules.get("requires", {}).items()
            for earlier in as_list(needed)
        ]
        self.ignored = [CallPattern.of(name) for name in as_list(rules.get("ignore"))]
        self._has_all = "all" in rules
        self._ordered: bool = rules.get("ordered", False)
        self._only: bool = rules.get("only", False)
        self._ignores_failed = rules.get("failed") == "ignore"
        self._most: int | None = rules.get("max")

    @property
    def limits_calls(self) -> bool:
        """Tell whether one more call could break a rule."""
        return bool(self._only or self.never or self.requires or self._most is not None)

    def validate(self) -> None:
        """Raise SetupError for rules that could never fail, or never pass."""
        if (self._ordered or self._only) and not self._has_all:
            raise SetupError("has `ordered` or `only`, but no `all`. For no call at all, add `all: []`.")
        if not (self.wanted or self.limits_calls):
            raise SetupError("asks for nothing, so it could not fail. For no call at all, write {all: [], only: true}.")
        if self._most is not None and self._most < len(self.wanted):
            raise SetupError(f"lists {len(self.wanted)} calls under `all`, and `max` is {self._most}. Raise `max`.")
        for pattern in self.wanted:
            if any(ignored.names(pattern.name) for ignored in self.ignored):
                raise SetupError(f"has `{pattern.name}` under `all`, and `ignore` hides its calls. Keep one of them.")
        if conflict := self.conflict_with(self.never):
            raise SetupError(conflict)

    def conflict_with(self, never: Sequence[CallPattern]) -> str | None:
        """Describe a call that these rules need and `never` forbids. Return None if there is none."""
        needed = [earlier for later, earlier in self.requires if any(later.names(p.name) for p in self.wanted)]
        for pattern in (*self.wanted, *needed):
            example = ToolCall(pattern.name, pattern.arguments)
            for banned in never:
                if banned.may_match(example) and (pattern.exact or not banned.exact):
                    return f"needs a call of {pattern}, and `never` forbids {banned}. Remove one of them."
        return None

    def check(self, exchange: Exchange) -> Verdict:
        """Check the reply's calls against every rule."""
        calls = calls_of(exchange)
        counted = {number: call for number, call in enumerate(calls, 1) if self._counts(call)}
        pairing = Pairing(self.wanted, counted, ordered=self._ordered, only=self._only)
        forbidden, premature = list(self._forbidden(calls)), list(self._premature(calls, exchange.earlier_calls))
        is_too_many = self._most is not None and len(counted) > self._most
        passed = dict(self._entries_of_all(pairing, counted))
        passed |= {f"never {pattern}": True for pattern in self.never}
        passed |= {_requirement(*pair): True for pair in self.requires}
        passed |= dict.fromkeys((fault.rule for fault in (*forbidden, *premature)), False)
        if self._most is not None:
            passed["max"] = not is_too_many
        data: dict[str, object] = {RULES: passed}
        if forbidden or premature:
            data[FORBIDDEN_CALL] = True
        wrong = [[fault.number, fault.fault] for fault in (*forbidden, *premature)]
        if pairing.mismatch and pairing.mismatch.number:
            wrong.append([pairing.mismatch.number, pairing.mismatch.fault])
        if wrong:
            data[WRONG_CALLS] = wrong
        faults = list(dict.fromkeys(fault.reason for fault in (*forbidden, *premature)))[:3]
        if is_too_many:
            faults.append(f"made {plural(len(counted), 'call')}, and at most {self._most} may be made")
        called = shorten(", ".join(call.name for call in calls), 300) or "no tool"
        if pairing.mismatch is None:
            return Verdict(not faults, "; ".join([*faults, f"called {called}"]), data=data)
        expected = shorten(", ".join(pattern.name for pattern in self.wanted), 300) or "no tool"
        reason = "; ".join([*faults, pairing.mismatch.why, f"expected {expected}", f"called {called}"])
        return Verdict(False, reason, data={"calls": pairing.table(), **data})

    def _entries_of_all(self, pairing: Pairing, calls: Mapping[int, ToolCall]) -> Iterator[tuple[str, bool]]:
        """Yield whether each entry of `all` passed, and its order and `only`, each apart from the others."""
        seen: Counter[str] = Counter()
        for entry, pattern in enumerate(self.wanted):
            seen[name := f"all {pattern}"] += 1
            yield name if seen[name] == 1 else f"{name} (call {seen[name]})", pairing.is_made(entry)
        if self._ordered:
            made = [pattern for entry, pattern in enumerate(self.wanted) if pairing.is_made(entry)]
            yield "all in order", Pairing(made, calls, ordered=True, only=False).mismatch is None
        if self._only:
            yield from ((f"all and no other call of {call.name}", False) for call in pairing.extra_calls())

    def _counts(self, call: ToolCall) -> bool:
        """Tell whether a call counts for `all`, `only` and `max`."""
        if self._ignores_failed and call.error is not None:
            return False
        return not any(ignored.names(call.name) for ignored in self.ignored)

    def _forbidden(self, calls: Sequence[ToolCall]) -> Iterator[_Fault]:
        """Yield each call that breaks `never`. A name with `*` stands for one rule for each tool that it matches."""
        for number, call in enumerate(calls, 1):
            for pattern in self.never:
                if pattern.may_match(call):
                    rule = f"never {pattern}" + (f" ({call.name})" if "*" in pattern.name else "")
                    fault = "must never be called"
                    yield _Fault(rule, number, fault, f"call {number} is {describe_call(call)}, which {fault}")

    def _premature(self, calls: Sequence[ToolCall], earlier_turns: Sequence[ToolCall]) -> Iterator[_Fault]:
        """Yield each call that breaks `requires`."""
        for later, earlier in self.requires:
            if any(_succeeded(call, earlier) for call in earlier_turns):
                continue
            first_success: ToolCall | None = None
            for number, call in enumerate(calls, 1):
                if later.may_match(call):
                    rule = _requirement(later, earlier)
                    fault = f"needs the result of {earlier} first"
                    subject = f"call {number} is {describe_call(call)}"
                    if first_success is None:
                        yield _Fault(rule, number, fault, f"{subject}, with no successful {earlier} before it")
                    elif call.step is not None and call.step == first_success.step:
                        yield _Fault(
                            rule, number, fault, f"{subject}, made together with {earlier} and before its result"
                        )
                if first_success is None and _succeeded(call, earlier):
                    first_success = call


def _requirement(later: CallPattern, earlier: CallPattern) -> str:
    """Name one pair of `requires`, for a baseline."""
    return f"requires {earlier} before {later}"


def _succeeded(call: ToolCall, pattern: CallPattern) -> bool:
    """Tell whether the call matches the pattern and did not fail."""
    return call.error is None and pattern.matches(call)


def _tool_calls(value: Any, setup: CheckSetup) -> Check:
    """Build the `tool_calls` check."""
    rules = CallRules(value, negated=setup.negated)
    rules.validate()

    def check(exchange: Exchange) -> Verdict:
        verdict = rules.check(exchange)
        rests_on_absence = not verdict.passed if setup.negated else verdict.passed and rules.limits_calls
        if rests_on_absence:
            refuse_unread_call(exchange)
        return verdict

    return check


_CALLS = {**CALL, "type": ["string", "object", "array"], "items": CALL}
_RULES = {
    "all": described(_CALLS, "Each of these is matched by a call of its own"),
    "ordered": described(FLAG, "The calls of `all` came in this order"),
    "only": described(FLAG, "There was no other call"),
    "ignore": described(TEXTS, "These tools do not count for `all`, `only` and `max`. `*` is allowed"),
    "failed": {"type": "string", "enum": ["ignore", "count"], "description": "Do calls that ended in an error count?"},
    "never": described({**_CALLS, "minItems": 1}, "None of these was called, successfully or not"),
    "requires": described(mapping_of(TEXTS), "Each call of the key came after a successful call of the value"),
    "max": {"type": "integer", "minimum": 0, "description": "There were at most this many calls"},
}
_SCHEMA = {**mapping(_RULES, also=["string", "array"]), "items": CALL}
CHECKS = (
    CheckType(
        "tool_calls",
        _tool_calls,
        described(_SCHEMA, "The tool calls that were made, and their order"),
        per_conversation=True,
        feedback=Feedback(hint="Call the right tools, in the right order, with the right arguments."),
    ),
)
