"""The public Python names. Everything else in the package is private."""

from .core.checks import CheckSetup, CheckType, Exchange, Verdict
from .core.errors import CallError, Fault, SetupError
from .core.messages import Reply, Request
from .core.targets import Target, TargetSetup, TargetType
from .engine.client import LLM
from .engine.pipeline import RepromptingPipeline, run_reprompting_pipeline
from .reprompting.aimon import AimonDetector
from .reprompting.config import RepromptingConfig
from .reprompting.reprompter import Reprompter
from .reprompting.telemetry import TelemetryLogger

__all__ = [
    "LLM",
    "AimonDetector",
    "CallError",
    "CheckSetup",
    "CheckType",
    "Exchange",
    "Fault",
    "Reply",
    "Reprompter",
    "RepromptingConfig",
    "RepromptingPipeline",
    "Request",
    "SetupError",
    "Target",
    "TargetSetup",
    "TargetType",
    "TelemetryLogger",
    "Verdict",
    "run_reprompting_pipeline",
]
