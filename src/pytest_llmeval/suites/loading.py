"""Load a file as a suite, with its ids, defaults and variants."""

from __future__ import annotations

import dataclasses
import importlib
from collections import Counter
from pathlib import Path

from ..core.errors import SetupError
from ..core.model.cases import EVERY_MODEL, Case, Settings, Suite, Variant
from ..core.text import digest
from . import fields, variants
from .config import Configs
from .ids import assign_ids
from .readers import SHEETS, reader_of
from .schema.keys import THRESHOLDS
from .yaml.file_values import file_url_warnings


def load_suite(path: Path, configs: Configs) -> Suite:
    """Read a file, and return its suite ready to run.

    Raises SetupError, or its subclass NotASuite if the file is plainly something else.
    """
    suite = _read(path, configs)
    suite.warnings += suite.settings.warnings
    _take_thresholds(suite)
    assign_ids(suite.cases)
    _share_system_prompts(suite.cases)
    _refuse_misplaced_history(suite.cases)
    if suite.cases:
        for variant in suite.settings.variants:
            suite.variants[variant.name] = _cases_under(variant, suite, configs)
        suite.warnings += variants.variants_alike(suite)
    _finish(suite.cases, suite.settings)
    for cases in suite.variants.values() or [suite.cases]:
        suite.warnings += file_url_warnings(cases)
    return suite


def _read(path: Path, configs: Configs) -> Suite:
    """Return the cases as they are written, using the reader for this kind of file."""
    module, _, function = (reader_of(path) or SHEETS).function.partition(":")
    suite: Suite = getattr(importlib.import_module(f".{module}", __package__), function)(path, configs)
    return suite


def _cases_under(variant: Variant, suite: Suite, configs: Configs) -> list[Case]:
    """Return the suite's cases as one variant asks them."""
    reread = suite
    if "prompt" in variant.defaults:
        try:
            reread = _read(suite.path, configs.with_prompt_of(variant))
        except SetupError as error:  # not NotASuite, because the file has already been read as a suite
            raise SetupError(f"{error} (with the `prompt` of the variant `{variant.name}`)") from None
    cases = variants.copies_for(variant, suite, reread)
    suite.warnings += variants.unreached_cases(variant, cases)
    places = {**suite.settings.places, **dict.fromkeys(variant.defaults, variant.place)}
    _finish(cases, dataclasses.replace(suite.settings, places=places, **variant.defaults))
    for case in cases:
        variants.resolve_names(case, variant)
    return cases


def _finish(cases: list[Case], settings: Settings) -> None:
    """Add the defaults to each case, and number the cases that send the same thing."""
    sent: Counter[str] = Counter()
    for case in cases:
        add_defaults(case, settings)
        if any(turn.is_press and (turn.context or turn.file_names or case.user) for turn in case.turns):
            raise SetupError(
                f"{case.place}: a turn that presses a button cannot have a context, a file or a goal. Start with a "
                "prompt."
            )
        # The conversation's name is left out: two chats that start alike must not share a cached reply.
        key = digest([case.system, case.turns[0].prompt, case.turns[0].context, case.user, case.history])
        case.twin = sent[key]
        sent[key] += 1


def _take_thresholds(suite: Suite) -> None:
    """Move thresholds such as `accuracy` out of the suite's checks.

    They are written among the checks, but judge all replies together. The nearest file's value wins.
    """
    written = suite.settings.expect
    checks = tuple(spec for spec in written if spec.name not in THRESHOLDS)
    thresholds = {spec.name: spec for spec in written if spec.name in THRESHOLDS}
    suite.settings = dataclasses.replace(suite.settings, expect=checks, thresholds=tuple(thresholds.values()))


def _share_system_prompts(cases: list[Case]) -> None:
    """Give each row of a conversation the system prompt of its first row."""
    openers: dict[tuple[str | None, str], Case] = {}
    for case in cases:
        if case.conversation:
            opener = openers.setdefault((case.place.sheet, case.conversation), case)
            if case.system and case.system != opener.system:
                raise SetupError(
                    f"{case.place}: a conversation can have only one system prompt. Put it on "
                    f"{opener.place.within_file}, where `{case.conversation}` starts."
                )
            case.system = opener.system


def _refuse_misplaced_history(cases: list[Case]) -> None:
    """Refuse a `history` that could not be sent: beside a simulated user, or on a later row of a conversation."""
    started: set[tuple[str | None, str | None]] = set()
    for case in cases:
        if case.history and case.user:
            raise SetupError(
                f"{case.place}: a case can have a `history` or a simulated `user`, but not both. Remove one of them."
            )
        if case.history and case.conversation and (case.place.sheet, case.conversation) in started:
            raise SetupError(
                f"{case.place}: only the first row of the conversation `{case.conversation}` can have earlier "
                "messages. Keep only the new prompt here, or remove this row's conversation name."
            )
        started.add((case.place.sheet, case.conversation))


def add_defaults(case: Case, settings: Settings) -> None:
    """Fill in what the case leaves unset from the suite's settings."""
    if settings.vars:
        case.vars = settings.vars | case.vars  # type: ignore[operator]  # a Row stays a Row

    def text(own: str | None, key: str) -> str | None:
        if own is not None or key not in settings.places:
            return own or None
        return fields.rendered(getattr(settings, key), case.vars, settings.places[key])

    inherited = fields.rendered_checks(settings.expect if case.inherit else (), case.vars, case.place)
    case.system = text(case.system, "system")
    case.turns = tuple(
        dataclasses.replace(
            turn,
            context=text(turn.context, "context" if index == 0 else ""),
            evidence=text(turn.evidence, "evidence"),
            checks=(*turn.checks, *inherited),
        )
        for index, turn in enumerate(case.turns)
    )
    case.tags = tuple(dict.fromkeys((*case.tags, *fields.tags(settings.tags))))
    case.modes = {**fields.modes(settings.mode), **case.modes} if EVERY_MODEL not in case.modes else case.modes
    case.skip = fields.reasons(settings.skip) if case.skip is None else case.skip
    case.xfail = fields.reasons(settings.xfail) if case.xfail is None else case.xfail
    # A default `min_pass` belongs to the default `repeat`: "2 of 3" must not become "2 of 10".
    if case.min_pass is None and case.repeat is None:
        case.min_pass = settings.min_pass
    if case.inherit:
        case.overall += fields.rendered_checks(settings.overall, case.vars, case.place)
    if settings.mocks is not None:
        case.mocks = {**settings.mocks, **case.mocks} if case.mocks else settings.mocks
    if case.mocks:
        case.mocks = fields.rendered_mocks(case.mocks, case.vars, case.place)
    for key in ("tools", "max_steps", "critical", "repeat", "reprompt"):
        if getattr(case, key) is None:
            setattr(case, key, getattr(settings, key))
