"""Work whose time can explode on some replies. It is also a program, which `guard.py` runs in a process of its own.

It imports nothing from the package, so that it starts at once.
"""

from __future__ import annotations

import faulthandler
import itertools
import pickle
import re
import sys
from typing import Any

_MOST_PROBLEMS = 5


def first_match(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match[0] if match else None


def schema_problems(schema: Any, document: Any) -> list[tuple[str, str]]:
    """The path and the message of the first few."""
    import jsonschema
    import referencing

    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    # An empty registry, so that a `$ref` fetches nothing.
    validator = kind(schema, registry=referencing.Registry(), format_checker=kind.FORMAT_CHECKER)
    errors = itertools.islice(validator.iter_errors(document), _MOST_PROBLEMS)
    return [(error.json_path, error.message) for error in errors]


def _serve() -> None:
    """Answers each request with (result, None) or (None, what went wrong), until its input ends."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.path[:] = pickle.load(requests)
    while True:
        try:
            name, arguments, seconds = pickle.load(requests)
        except EOFError:
            return
        if name == schema_problems.__name__:
            import jsonschema  # noqa: F401  (before the clock starts)
        # This watchdog needs no interpreter lock, and ends the process even if pytest has been killed.
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer: tuple[Any, str | None]
        try:
            answer = globals()[name](*arguments), None
        except Exception as error:  # noqa: BLE001
            answer = None, f"{type(error).__name__}: {error}"
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
