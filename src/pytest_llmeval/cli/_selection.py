"""Implement `-k` for commands, with pytest's grammar: words joined by `and`, `or`, `not` and brackets."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence

from ..core.errors import SetupError

_OPERATORS = ("and", "or", "not", "(", ")")


def keyword_filter(expression: str | None) -> Callable[[Sequence[str]], bool]:
    """Return a function that tests a case's names, such as its node id and tags, against the expression.

    A word matches any part of a name, in upper or lower case.
    """
    tokens = re.findall(r"[()]|[^\s()]+", expression or "")
    if not tokens:
        return lambda names: True
    source = " ".join(token if token in _OPERATORS else f"({token.lower()!r})" for token in tokens)
    try:
        tree = ast.parse(source, mode="eval").body
        _matches(tree, "")
    except (SyntaxError, ValueError):
        raise SetupError(
            f"-k {expression!r} is not a valid expression. Join words with `and`, `or` and `not`."
        ) from None
    return lambda names: _matches(tree, "\n".join(names).lower())


def _matches(node: ast.expr, text: str) -> bool:
    """Evaluate a parsed expression on the text."""
    match node:
        case ast.Constant(str(word)):
            return word in text
        case ast.UnaryOp(ast.Not(), operand):
            return not _matches(operand, text)
        case ast.BoolOp(operator, operands):
            results = [_matches(operand, text) for operand in operands]
            return all(results) if isinstance(operator, ast.And) else any(results)
    raise ValueError(ast.unparse(node))
