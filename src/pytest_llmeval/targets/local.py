"""A Hugging Face model, run in this process by mistralrs."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import threading
from pathlib import Path
from typing import Any

from ..core.errors import SetupError, describe_exception, missing_extra
from ..core.messages import Reply, Request
from ..core.targets import Target, TargetSetup, TargetType
from ..core.text import shorten
from ..core.vocabulary import TEXT, described
from . import completions

# A small model can ramble until its context is full.
_MAX_TOKENS = 512
_MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


def _import_mistralrs() -> Any:
    os.environ.setdefault("RUST_LOG", "off")
    try:
        import mistralrs
    except ImportError:
        raise SetupError(missing_extra("local", "a `local:` model")) from None
    return mistralrs


def _weights(model: str, folder: Path) -> str:
    _import_mistralrs()  # before a long download that would be of no use
    if (folder / model).is_dir():
        return str(folder / model)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    fetch = functools.partial(snapshot_download, model, allow_patterns=_MODEL_FILES, ignore_patterns=["*/*"])
    with contextlib.suppress(OSError, ValueError):
        if _is_whole(Path(at_hand := fetch(local_files_only=True))):
            return str(at_hand)
    try:
        return str(fetch())
    except Exception as error:  # noqa: BLE001  (hub, HTTP and disk errors all mean the same here)
        raise SetupError(
            f"cannot fetch `{model}` from Hugging Face ({shorten(describe_exception(error), 200)}). "
            "Check the name and the network, or give the folder that holds the model."
        ) from None


def _is_whole(snapshot: Path) -> bool:
    """A download that was interrupted leaves a snapshot too."""
    index = snapshot / "model.safetensors.index.json"
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    return all(
        (snapshot / name).exists() for name in {*weights, "config.json", "tokenizer.json", "tokenizer_config.json"}
    )


class LocalTarget(Target):
    accepts = frozenset({"system", "history", "params"})
    concurrency = 1
    can_be_cancelled = False

    def __init__(self, setup: TargetSetup) -> None:
        self._setup = setup
        self._params = {"max_tokens": _MAX_TOKENS, **completions.checked_params(setup.settings)}
        self._busy = threading.Lock()  # a call that timed out still runs

    async def open(self) -> None:
        await self._setup.threads.run(self._load)

    async def send(self, request: Request) -> Reply:
        return await self._setup.threads.run(lambda: self._complete(request))

    def _load(self) -> None:
        mistralrs = self._mistralrs = _import_mistralrs()
        quantize = self._setup.settings.get("quantize", "Q8_0")
        self._runner = mistralrs.Runner(
            which=mistralrs.Which.Plain(model_id=_weights(self._setup.settings["model"], self._setup.folder)),
            in_situ_quant=None if quantize == "none" else quantize,
            token_source="none",
        )

    def _complete(self, request: Request) -> Reply:
        arguments = completions.completion_arguments("default", self._params, request)
        with self._busy:
            response = self._runner.send_chat_completion_request(self._mistralrs.ChatCompletionRequest(**arguments))
        choice = response.choices[0]
        return Reply(
            text=choice.message.content or "",
            reasoning=getattr(choice.message, "reasoning_content", None) or "",
            tool_calls=(),
            finish_reason=choice.finish_reason,
            input_tokens=response.usage.prompt_tokens,
            output_tokens=response.usage.completion_tokens,
            cost=0.0,
        )


LOCAL = TargetType(
    "local",
    LocalTarget,
    {
        "model": described(TEXT, "A Hugging Face repository, or a folder"),
        "quantize": described(TEXT, "A mistralrs quantisation such as Q4K, or none. Default: Q8_0"),
        "params": completions.PARAMS,
    },
    required=("model",),
    shorthand="model",
    stable=True,
    vars_named=lambda settings: (),
    priced=lambda settings: True,
    preload=_weights,
)
