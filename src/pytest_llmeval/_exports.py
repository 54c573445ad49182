"""The public Python names. Everything else in the package is private."""

from .core.checks import CheckSetup, CheckType, Exchange, Verdict
from .core.errors import CallError, Fault, SetupError
from .core.messages import Reply, Request
from .core.targets import Target, TargetSetup, TargetType
from .engine.client import LLM

__all__ = [
    "LLM",
    "CallError",
    "CheckSetup",
    "CheckType",
    "Exchange",
    "Fault",
    "Reply",
    "Request",
    "SetupError",
    "Target",
    "TargetSetup",
    "TargetType",
    "Verdict",
]
