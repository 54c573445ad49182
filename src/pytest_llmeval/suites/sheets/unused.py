"""Look at the columns that have no role. Refuse those whose loss would hide a failure, and warn of doubtful ones."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.cells import header_key, header_words
from ...core.places import shown_path
from ...core.text import nearest, shorten
from ...tables.layout import is_added_header, is_serial
from ..fields import is_yes_or_no
from . import names, speakers, typos
from .columns import IGNORE, Columns
from .hints import column_setting, for_file

_KEYWORD_CHECKS = ("keywords", "any_keyword", "forbidden")
_LATER_TURN = re.compile(r"\bfollow ?up|\b(turn|prompt|question|message|input) [2-9]\b|\b(second|next) (turn|question)")
_ABOUT_A_TASK = re.compile(r"\b(needed|required|date|owner|status|notes?|actions?)\b")  # Follow-up Date
_EARLIER_TURNS = re.compile(r"\bhistory\b|\b(previous|prior|earlier) (turn|message|question|conversation)s?\b")
_OTHER_WORDING = re.compile(r"\b(variant|variation|paraphrase|rephras\w+|alternat\w+ (question|prompt|phrasing))s?\b")
_FILES = re.compile(r"\b(attachments?|attached|uploads?|uploaded)\b|附件|添付")
_FILE_NAME = re.compile(r"(?i)(?!\w+://)[^\n]*\.(pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|webp)")
_PASSAGES = re.compile(r"\b(contexts?|passages?|chunks?)\b")
_BEHAVIOUR = re.compile(r"(?i)(the )?((chat)?bot|assistant|agent|model|system|reply|response|it)? ?(should|must)\b")
_MAY_BE_SENT = re.compile(r"\b(data|text|content|ask|request|problem|task)\b")


def refuse_chat_log(columns: Columns) -> None:
    """Raise SetupError if the rows are a chat's messages, since the bot's own would be sent as prompts."""
    if any(names.prompt_rank(columns.headers[index]) == 0 for index in columns.message):
        return  # no log calls the bot's lines `Prompt` or `Question`
    is_log = speakers.is_surely_a_log if columns.checks else speakers.names_speakers
    for index in columns.unused:
        if is_log(columns.headers[index], columns.values(index)):
            raise SetupError(
                f"{columns.place}: this is a chat log, and `{columns.names[index]}` says who wrote each message. "
                f"To make a suite of it, run: llmeval import {shown_path(columns.place.path)}\n"
                f"If every row is a prompt, put `{columns.setting(IGNORE, index)}` in llmeval.yaml."
            )


def review_unused(columns: Columns) -> list[str]:
    """Return warnings about columns that look as if they were meant to be used. Refuse a misspelt check."""
    for index in columns.unused:
        if meant := _misspelt_check(columns, index):
            raise SetupError(
                f"{columns.place}: `{columns.names[index]}` would not be checked, but it is almost `{meant}`. "
                "To check it, correct the spelling. If the column is not a check, keep it by putting "
                f"`{columns.setting(IGNORE, index)}` in llmeval.yaml."
            )
    found = [*(_warning_about(columns, index) for index in columns.unused), *_other_warnings(columns)]
    return [f"{columns.place}: {warning}" for warning in found if warning]


def no_prompt_column(
    path: Path, headers: Sequence[str], rows: Sequence[Sequence[str]] = (), *, may_lack_header: bool = True
) -> str:
    """Describe a sheet that has no prompt column, with the setting that would name the likeliest one."""
    filled = {index: " ".join(header.split()) for index, header in enumerate(headers) if header.strip()}
    if not filled:
        return "it is empty."
    misspelt = [nearest(word, filled.values(), cutoff=0.7) for word in ("prompt", "question")]

    def likelihood(index: int) -> tuple[bool, ...]:
        header, cells = filled[index], [row[index].strip() for row in rows if row[index:] and row[index].strip()]
        is_unexplained = not names.role_of(header) and names.case_number_rank(header) is None
        is_named_so = bool(_MAY_BE_SENT.search(" ".join(header_words(header))))
        return is_unexplained, _most(cells, _is_question), header in misspelt, is_named_so, _most(cells, _is_sentence)

    setting = column_setting(path, "prompt", [filled[max(filled, key=likelihood)]])
    shown = ", ".join(f"`{shorten(header, 40)}`" for header in list(filled.values())[:20])
    problem = f"no prompt column among {shown}. Name one `Prompt`, or put `{setting}` in llmeval.yaml."
    if may_lack_header:
        problem += f" If there is no header, set `{for_file(path, 'header: false')}`."
    return problem


def _misspelt_check(columns: Columns, index: int) -> str | None:
    """Return the header that was meant, if the column would be checked under it."""
    header = columns.headers[index]
    for name, named_as in columns.missing.items():
        if named_as not in names.CASE_ROLES and typos.is_misspelling(header, name):
            return name
    if names.role_of(header) or is_added_header(header):
        return None
    candidates = list(typos.corrections(header))
    # `Answer Correct` over yes and no is a tester's verdict.
    if (in_order := typos.reordered(header)) and not _most(columns.values(index), is_yes_or_no):
        candidates.append(in_order)
    for name in candidates:
        role = names.role_of(name)
        gives_way = role in columns.settings.columns or (role in columns.roles and names.is_second_choice(name))
        if not gives_way:
            return name if names.is_promptfoo(name) else name.title()
    return None


def _warning_about(columns: Columns, index: int) -> str | None:
    """Return a warning about one unused column, if its header or its values suggest a use."""
    header, name = columns.headers[index], columns.names[index]
    if not header:
        if index < min(columns.prompt) or is_added_header(name):
            return None
        return f"column {name} has no header, so nothing checks it. {_check_advice(columns, index, 'keywords')}"
    if header.startswith("__") and not header.startswith(("__metadata", "__metric")):
        return f"promptfoo's `{name}` column is not supported, and is ignored."
    if _PASSAGES.search(" ".join(header_words(header))) and _most(columns.values(index), _is_sentence):
        return f"`{name}` may be text for `grounded` to check against, but is not used. " + _advice(
            columns, index, "evidence"
        )
    if check := _likely_check(columns, header):
        return f"`{name}` may be an expectation, but is not checked. {_check_advice(columns, index, check)}"
    if named := nearest(header, columns.missing, cutoff=0.8):
        return f"`{name}` is not used. Did you mean `{named}`, which `columns:` names as {columns.missing[named]}?"
    if names.is_goal(header) and names.GOAL not in columns.roles:
        return f"`{name}` may be a simulated user's goal, but is not used. {_advice(columns, index, names.GOAL)}"
    if names.starts_like_prompt(header) and columns.is_prompt_guessed:
        return f"`{name}` may be the prompt, but is not sent. {_advice(columns, index, 'prompt')}"
    if how := _how_to_send(columns, index):
        return f"`{name}` looks like input, but is not sent. {how} {_how_to_ignore(columns, index)}"
    return None


def _other_warnings(columns: Columns) -> Iterator[str]:
    """Yield warnings about unsent options, misspelt modes, and columns that may have the wrong role."""
    if options := names.option_columns([columns.headers[index] for index in columns.unused]):
        lines = [f"{{{{{columns.names[columns.prompt[0]]}}}}}", *(f"{name}: {{{{{name}}}}}" for name in options)]
        template = json.dumps("\n".join(lines), ensure_ascii=False)
        setting = for_file(columns.place.path, f"prompt: {template}")
        yield f"the options in {', '.join(options)} are not sent. To send them, set `{setting}`."
    targets = columns.settings.targets
    for target, index in columns.modes.items():
        if target not in targets and (meant := nearest(target, targets, cutoff=0.8)):
            yield f"`{columns.names[index]}` names no target. Did you mean `{meant} Mode`?"
    for index in () if "context" in columns.settings.columns else columns.roles.get("context", ()):
        if "expected_output" in columns.headers and columns.values(index):
            yield (
                f"`{columns.names[index]}` is sent to the bot with the prompt. In DeepEval only the metrics see it. "
                f"For that, put `{columns.setting('evidence', index)}` in llmeval.yaml."
            )
    for index in () if "answer" in columns.settings.columns else columns.roles.get("answer", ()):
        if _most(columns.values(index), _BEHAVIOUR.match):
            yield (
                f"`{columns.names[index]}` is read as the correct answer, but it says what the bot should do. "
                f"To have a judge check that, put `{columns.setting('rubric', index)}` in llmeval.yaml."
            )


def _likely_check(columns: Columns, header: str) -> str | None:
    """Return the check that an unused column may have been meant as, going by its header."""
    same = next((check for check in columns.check_names if header_key(check) == header_key(header)), None)
    if role := names.role_of(header):
        return role if role in columns.check_names else None
    return (None if is_serial(header) or same in ("number", "language") else same) or names.likely_check(header)


def _check_advice(columns: Columns, index: int, check: str) -> str:
    """Say how to check a column. Keywords are not offered for sentences, or for yes and no."""
    cells, words = columns.values(index), " ".join(header_words(columns.headers[index]))
    is_flag = _most(cells, is_yes_or_no)
    if check not in _KEYWORD_CHECKS or not (is_flag or _most(cells, _is_sentence)):
        return _advice(columns, index, check)
    if is_flag and check == "keywords" and "refus" in words:
        return _advice(columns, index, "refuses")
    if is_flag or check == "forbidden":
        return (
            "To check it, add a `Rubric` column, and say there in a sentence what the reply must or must not do. "
            + _how_to_ignore(columns, index)
        )
    is_behaviour = "answer" in columns.roles or _most(cells, _BEHAVIOUR.match)
    return _advice(columns, index, "mentions" if "points" in words else "rubric" if is_behaviour else "answer")


def _how_to_send(columns: Columns, index: int) -> str | None:
    """Say how to send a column that looks like input for the bot, or return None if it does not."""
    header, cells = columns.headers[index], columns.values(index)
    words = " ".join(header_words(header))
    if is_added_header(header) or names.is_captured(header):
        return None
    if _FILES.search(words) or (_most(cells, _FILE_NAME.fullmatch) and not re.search("source|screenshot", words)):
        is_image = _most(cells, re.compile(r"(?i).*\.(png|jpe?g|gif|webp)").fullmatch)
        setting = columns.setting("image" if is_image else "attachments", index)
        return f"To send the files, put `{setting}` in llmeval.yaml."
    is_later_turn = _LATER_TURN.search(words) and not _ABOUT_A_TASK.search(words)
    if is_later_turn or (_EARLIER_TURNS.search(words) and _most(cells, _is_sentence)):
        return "To send it, give each turn its own row, and give those rows one name in a `Conversation` column."
    is_worded = _OTHER_WORDING.search(words) and _most(cells, lambda cell: " " in cell or not cell.isascii())
    if is_worded or (_most(cells, _is_question) and not names.is_about_the_prompt(header)):
        return "To send it, give it a row of its own, or name it in a `prompt:` template."
    return None


def _advice(columns: Columns, index: int, role: str) -> str:
    """Say how to give a column this role, and how to ignore it."""
    verb = "use" if role in names.CASE_ROLES else "check"
    return f"To {verb} it, put `{columns.setting(role, index)}` in llmeval.yaml. {_how_to_ignore(columns, index)}"


def _how_to_ignore(columns: Columns, index: int) -> str:
    """Say how to stop the warning about a column."""
    return f"To leave it out, put `{columns.setting(IGNORE, index)}` in llmeval.yaml."


def _most(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    """Return whether more than half of the first filled cells pass the test."""
    sample = cells[:200]
    return 2 * sum(bool(test(cell[:2000])) for cell in sample) > len(sample)


def _is_question(cell: str) -> bool:
    """Return whether a cell ends in a question mark."""
    return cell.endswith("？") or (cell.endswith("?") and " " in cell)


def _is_sentence(cell: str) -> bool:
    """Return whether a cell is prose, and not a list of short keywords."""
    cell = cell.strip("[]\"' ")
    is_ended = cell.endswith("。") or (cell.endswith((".", "!")) and len(cell.split()) > 2)
    return is_ended or any(len(part.split()) > 5 for part in re.split(r"[,;\n]", cell))
