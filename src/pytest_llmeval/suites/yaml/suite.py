"""Read a YAML suite's cases as they are written. `load_suite` adds ids and defaults."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ...core.errors import NotASuite, SetupError
from ...core.history import read_history
from ...core.model.cases import Case, Settings, SimulatedUser, Suite, Turn
from ...core.model.messages import Message
from ...core.places import relative_path, shown_path
from ...core.registry import as_list
from .. import fields
from ..config import Configs
from ..readers import JSON_LINES, SHEETS, reader_of
from ..sheets.jsonl import read_jsonl_suite
from ..sheets.suite import read_sheet_suite
from .document import Document, Keys
from .file_values import mocks_of, text_of, tools_of


def read_cases_file(document: Document, configs: Configs) -> Suite:
    """Read the sheet or JSON file that a suite names under `cases: {file: ...}`."""
    path = Path(os.path.normpath(document.path.parent / document.data["cases"]["file"]))
    reader = reader_of(path)
    if reader not in (SHEETS, JSON_LINES):
        raise document.error(
            ["cases", "file"],
            f"`{path.name}` is not a kind of file that cases can be read from. Name a .jsonl, .json, .csv or "
            ".xlsx file.",
        )
    if not path.is_file():
        raise document.error(["cases", "file"], f"there is no {shown_path(path)}. The path is relative to this file.")
    read = read_sheet_suite if reader is SHEETS else read_jsonl_suite
    try:
        suite = read(path, configs, configs.settings_for(document.path, document, cases_file=path))
    except NotASuite as error:  # the suite names this file, so it must not be skipped
        raise SetupError(str(error)) from None
    suite.path = document.path
    for layout in suite.layouts.values():
        layout["source"] = relative_path(path.parent / layout.get("source", path.name), document.path.parent)
    return suite


def read_yaml_suite(path: Path, configs: Configs) -> Suite:
    """Read a YAML suite."""
    document = Document(path, configs.schema)
    if not document.data.keys() & {"cases", "classify"}:
        raise document.error([], "this suite is empty. Add `cases:` with at least one `- prompt: ...`.")
    if isinstance(document.data.get("cases"), dict):
        return read_cases_file(document, configs)
    settings = configs.settings_for(path, document)
    cases = [
        _case(document, written, ("cases", index), settings)
        for index, written in enumerate(document.data.get("cases", ()))
    ]
    return Suite(path=path, cases=cases, settings=settings)


def _history(document: Document, written: dict[str, Any], keys: Keys) -> tuple[Message, ...]:
    """Return the messages under a case's `history`."""
    try:
        return read_history(written.get("history", ()))
    except SetupError as error:
        raise document.error((*keys, "history"), str(error)) from None


def _case(document: Document, written: dict[str, Any], keys: Keys, settings: Settings) -> Case:
    """Build the case that is written at `keys`."""
    values = settings.vars | written.get("vars", {})
    # `vars` takes any key, so it would swallow checks that are indented too far.
    if "expect" in written.get("vars", ()):
        raise document.error((*keys, "vars", "expect"), "`expect` does not belong here. Line it up with `prompt`.")

    def text(holder: dict[str, Any], at: Keys, key: str) -> str | None:
        if key not in holder:
            return None
        return fields.rendered(text_of(document, holder, at, key), values, document.place((*at, key))) or ""

    def turn(holder: dict[str, Any], at: Keys) -> Turn:
        if "press" in holder and (other := holder.keys() & {"prompt", "user"}):
            raise document.error(
                (*at, "press"), f"a turn cannot have both `press` and `{min(other)}`. Remove one of them."
            )
        prompt = text(holder, at, "press" if "press" in holder else "prompt")
        if prompt is None and "turns" in written:
            raise document.error(at, "this turn needs `prompt` or `press`.")
        if prompt is None and "user" not in written:
            prompt = fields.rendered(settings.prompt, values, document.place(at))
        if not (prompt or "").strip() and "user" not in written:
            raise document.error(at, "this case has nothing to send. Give it a `prompt` or `turns`.")
        return Turn(
            prompt=prompt or "",
            is_press="press" in holder,
            context=text(holder, at, "context"),
            evidence=text(holder, at, "evidence"),
            images=tuple(document.path.parent / name for name in as_list(holder.get("image"))),
            attachments=tuple(document.path.parent / name for name in as_list(holder.get("attachments"))),
            checks=fields.rendered_checks(document.checks(holder, at), values, document.place(at)),
        )

    user = None
    if "user" in written:
        if "turns" in written:
            raise document.error(
                (*keys, "turns"),
                "a case can have `turns` or a `user`, but not both. To give the user's first message, use `prompt`.",
            )
        at, about = (*keys, "user"), written["user"]
        user = SimulatedUser(**about | {key: text(about, at, key) for key in about.keys() & {"goal", "persona"}})
        if not user.goal.strip():
            raise document.error((*at, "goal"), "`goal` is empty after its variables are filled in. Give it a value.")
    if "turns" in written:
        # It would not be clear which turn these keys are meant for.
        for key in written.keys() & {"prompt", "press", "context", "evidence", "image", "attachments", "expect"}:
            raise document.error(
                (*keys, key), f"a case with `turns` cannot have its own `{key}`. Put it on one of the turns."
            )
        turns = tuple(turn(holder, (*keys, "turns", index)) for index, holder in enumerate(written["turns"]))
    else:
        turns = (turn(written, keys),)
    return Case(
        id=written.get("id", "").strip(),
        place=document.place(keys),
        turns=turns,
        system=text(written, keys, "system"),
        history=_history(document, written, keys),
        modes=fields.modes(written.get("mode")),
        tools=tools_of(document, written, keys),
        mocks=mocks_of(document, written, keys),
        max_steps=written.get("max_steps"),
        user=user,
        overall=fields.rendered_checks(document.checks(written, keys, "overall"), values, document.place(keys)),
        vars=values,
        tags=fields.tags(written.get("tags")),
        skip=fields.reasons(written["skip"]) if "skip" in written else None,
        xfail=fields.reasons(written["xfail"]) if "xfail" in written else None,
        critical=written.get("critical"),
        repeat=written.get("repeat"),
        min_pass=written.get("min_pass"),
        reprompt=written.get("reprompt"),
        has_own_prompt=bool(written.keys() & {"prompt", "press", "turns", "user"}),
        inherit=written.get("inherit", True),
    )
