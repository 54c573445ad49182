"""Make a suite of a chat log or a promptfoo config. No file is overwritten."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import Place, shown_path
from ..core.secrets import Secrets
from ..core.text import printable, suggest
from ..importing.output import Imported
from ..suites.readers import YAML, reader_of

_LOG_OPTIONS = ("sample", "seed", "keep_personal_data", "column", "bot")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("file", type=Path, help="promptfooconfig.yaml, or a log in CSV, XLSX, JSON or JSON Lines")
    parser.add_argument("--out", type=Path, help="the suite to write; default: eval_NAME beside the file")
    log = parser.add_argument_group("for a chat log")
    log.add_argument("--sample", type=int, metavar="N", help="take N conversations at random")
    log.add_argument("--seed", type=int, help="decides the sample; default: 0")
    log.add_argument(
        "--keep-personal-data",
        action="store_true",
        default=None,
        help="do not replace e-mail addresses, card and phone numbers",
    )
    log.add_argument(
        "--column",
        action="append",
        metavar="ROLE=HEADER",
        help="names the column of sender, text, prompt, reply, conversation or time",
    )
    log.add_argument("--bot", action="append", metavar="NAME", help="the bot's name among the senders")


def run(args: argparse.Namespace) -> int:
    """Write the suite, and say what became of the file. Return 1 if some of it could not be carried over."""
    path: Path = args.file
    if not path.is_file():
        raise SetupError(f"there is no file {shown_path(path)}.")
    if reader_of(path) is None:
        raise SetupError(
            f"{Place(path)}: this kind of file cannot be imported. Name a promptfoo config in YAML or JSON, "
            "or a chat log in .csv, .tsv, .xlsx, .json or .jsonl."
        )
    is_config = reader_of(path) is YAML or (path.suffix == ".json" and "promptfoo" in path.name.lower())
    imported = _config(path, args) if is_config else _log(path, args)
    imported.write()
    suite = shown_path(next(iter(imported.files)))
    lines = [*(f"wrote {shown_path(file)}" for file in imported.files), *imported.lines]
    secrets = Secrets()
    for line in (*lines, f"\nNext: pytest {suite}{'' if is_config else ' --llm-model YOUR_BOT'}"):
        print(printable(secrets.mask(line)))
    return 0 if imported.is_whole else 1


def _config(path: Path, args: argparse.Namespace) -> Imported:
    """Convert a promptfoo config."""
    from ..importing.promptfoo.suite import import_config

    for option in (option for option in _LOG_OPTIONS if getattr(args, option) is not None):
        raise SetupError(f"--{option.replace('_', '-')} is for a chat log, and {path.name} is a promptfoo config.")
    return import_config(path, _out(path, args, ".yaml"))


def _log(path: Path, args: argparse.Namespace) -> Imported:
    """Convert a chat log."""
    from ..importing.chat_logs.reading import ROLES
    from ..importing.chat_logs.sheet import LogOptions, import_log

    columns = {role: header for role, _, header in (text.partition("=") for text in args.column or ())}
    for role in (role for role, header in columns.items() if role not in ROLES or not header):
        raise SetupError(f"--column takes ROLE=HEADER, and `{role}` is no role with a header. {suggest(role, ROLES)}")
    if args.sample is not None and args.sample < 1:
        raise SetupError(f"--sample must be at least 1, not {args.sample}.")
    options = LogOptions(
        columns=columns,
        bots=args.bot or (),
        sample=args.sample,
        seed=args.seed or 0,
        keep_personal_data=bool(args.keep_personal_data),
    )
    return import_log(path, _out(path, args, ".xlsx"), options)


def _out(path: Path, args: argparse.Namespace, suffix: str) -> Path:
    """Return where to write the suite."""
    name = path.stem.replace("promptfooconfig", "promptfoo")
    out: Path = args.out or path.with_name(f"eval_{name}{suffix}")
    if out.suffix != suffix:
        raise SetupError(f"--out must end in {suffix}, as in --out eval_{name}{suffix}.")
    return out
