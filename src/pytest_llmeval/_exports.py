"""List the public Python names. Everything else in the package is private."""

from .api.experiment import run_experiment
from .api.llm import LLM
from .api.pipeline import RepromptingPipeline, run_reprompting_pipeline
from .classify.designs import PromptDesign
from .classify.examples import Example
from .classify.tasks import Task
from .core.errors import CallError, Fault, SetupError
from .core.model.checks import CheckSetup, CheckType, Exchange, Verdict
from .core.model.messages import Reply, Request, ToolCall
from .core.model.targets import Target, TargetSetup, TargetType
from .reprompting.aimon import AimonDetector
from .reprompting.config import RepromptingConfig
from .reprompting.reprompter import Reprompter
from .reprompting.result import TelemetryLogger
from .results.analysis.frame import load_results
from .stats.scores import score_labels

__all__ = [
    "LLM",
    "AimonDetector",
    "CallError",
    "CheckSetup",
    "CheckType",
    "Example",
    "Exchange",
    "Fault",
    "PromptDesign",
    "Reply",
    "Reprompter",
    "RepromptingConfig",
    "RepromptingPipeline",
    "Request",
    "SetupError",
    "Target",
    "TargetSetup",
    "TargetType",
    "Task",
    "TelemetryLogger",
    "ToolCall",
    "Verdict",
    "load_results",
    "run_experiment",
    "run_reprompting_pipeline",
    "score_labels",
]
