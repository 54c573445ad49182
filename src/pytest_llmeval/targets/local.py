"""Run a Hugging Face model in this process with mistralrs."""

from __future__ import annotations

import contextlib
import json
import os
import re
import threading
from pathlib import Path
from typing import Any

from ..core.errors import CallError, SetupError, describe_exception, missing_extra
from ..core.model.messages import Message, Reply, Request, ToolCall
from ..core.model.targets import Target, TargetSetup, TargetType
from ..core.registry import TEXT, described
from ..core.text import shorten
from .openai import completions

OPENING, CLOSING = "<tool_call>", "</tool_call>"
_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')


def read(written: str) -> tuple[str, tuple[ToolCall, ...]]:
    """Split what a model wrote into its text and its tool calls."""
    text, *blocks = written.split(OPENING)
    if not blocks:
        return text, ()
    calls = []
    for block in blocks:
        body, _, after = block.partition(CLOSING)
        calls.append(_call(body.strip()))
        text += after
    return text.strip(), tuple(calls)


def _call(body: str) -> ToolCall:
    """Read one <tool_call> block. One that is malformed is kept as a call with text for arguments."""
    try:
        call = json.loads(body)
    except (ValueError, RecursionError):
        call = None
    match call:
        case {"name": str(name), "arguments": dict(arguments)}:
            return ToolCall(name, arguments)
        case {"name": str(name)} if len(call) == 1:
            return ToolCall(name)
    named = _NAME.search(body)
    return ToolCall(named[1] if named else "(no name)", body)


def written(message: Message) -> str:
    """Return a message with its tool calls, as the model would have written it."""
    lines = [message.text] if message.text else []
    for call in message.tool_calls:
        lines += [OPENING, json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False), CLOSING]
    return "\n".join(lines)


# A small model can ramble until its context is full.
_MAX_TOKENS = 512
_MODEL_FILES = (".json", ".txt", ".model", ".jinja", ".safetensors")


def _import_mistralrs() -> Any:
    """Import mistralrs, or raise SetupError with the install command."""
    os.environ.setdefault("RUST_LOG", "off")
    try:
        import mistralrs
    except ImportError:
        raise SetupError(missing_extra("local", "a `local:` model")) from None
    return mistralrs


def _weights(model: str, folder: Path) -> str:
    """Return the folder that holds the model, and download it if needed."""
    _import_mistralrs()  # before a long download that would be of no use
    if (folder / model).is_dir():
        return str(folder / model)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    with contextlib.suppress(OSError, ValueError):
        config = try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return str(Path(config).parent)
    try:
        return _download(model)
    except Exception as error:  # noqa: BLE001  (hub, HTTP and disk errors all mean the same here)
        raise SetupError(
            f"cannot fetch `{model}` from Hugging Face ({shorten(describe_exception(error), 200)}). "
            "Check the name and the network, or give the folder that holds the model."
        ) from None


def _download(model: str) -> str:
    """Download a model and return its folder.

    It goes file by file, since a mirror may name a newer commit than the one that it holds.
    """
    from huggingface_hub import hf_hub_download, list_repo_files

    names = [name for name in list_repo_files(model) if "/" not in name and name.endswith(_MODEL_FILES)]
    # The weights are downloaded last, so that a snapshot with weights is always complete.
    for name in sorted(names, key=lambda name: name.endswith(".safetensors")):
        hf_hub_download(model, name)
    return str(Path(hf_hub_download(model, "config.json")).parent)


def _is_whole(snapshot: Path) -> bool:
    """Return whether a snapshot has all its files. An interrupted download leaves a snapshot too."""
    index = snapshot / "model.safetensors.index.json"
    weights = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    return all(
        (snapshot / name).exists() for name in {*weights, "config.json", "tokenizer.json", "tokenizer_config.json"}
    )


def _is_taught_tagged_calls(weights: Path) -> bool:
    """Return whether the model's chat template asks for tool calls in <tool_call> tags.

    A chat template that knows nothing of tools leaves them out silently.
    """
    template = ""
    if (file := weights / "chat_template.jinja").exists():
        template = file.read_text(encoding="utf-8")
    elif (file := weights / "tokenizer_config.json").exists():
        template = str(json.loads(file.read_bytes()).get("chat_template"))
    return "tools" in template and OPENING in template


def _text_messages(request: Request) -> list[dict[str, str]]:
    """Return the chat as roles and texts, which is all that mistralrs takes."""
    messages = [{"role": "system", "content": request.system}] if request.system else []
    for message in (*request.history, request.message, *request.steps):
        messages.append({"role": message.role, "content": written(message)})
    return messages


class LocalTarget(Target):
    """A model in this process's memory, which answers one call at a time."""

    accepts = frozenset({"system", "history", "params", "tools"})
    concurrency = 1
    can_be_cancelled = False

    def __init__(self, setup: TargetSetup) -> None:
        self._setup = setup
        self._params = {"max_tokens": _MAX_TOKENS, **completions.checked_params(setup.settings)}
        self._busy = threading.Lock()  # a call that timed out still runs

    async def open(self) -> None:
        """Load the model on a worker thread."""
        await self._setup.threads.run(self._load)

    async def send(self, request: Request) -> Reply:
        """Generate the reply on a worker thread."""
        return await self._setup.threads.run(lambda: self._complete(request))

    def _load(self) -> None:
        """Load and quantise the model."""
        mistralrs = self._mistralrs = _import_mistralrs()
        quantize = self._setup.settings.get("quantize", "Q8_0")
        weights = _weights(self._setup.settings["model"], self._setup.folder)
        self._knows_tools = _is_taught_tagged_calls(Path(weights))
        self._runner = mistralrs.Runner(
            which=mistralrs.Which.Plain(model_id=weights),
            in_situ_quant=None if quantize == "none" else quantize,
            token_source="none",
        )

    def _arguments(self, request: Request) -> dict[str, Any]:
        """Return the arguments of a mistralrs request."""
        arguments = completions.completion_arguments("default", self._params, request)
        arguments["messages"] = _text_messages(request)
        if not arguments.pop("tools", None):
            return arguments
        if not self._knows_tools:
            raise CallError(
                "this model cannot use tools when it runs locally, because its chat template has no <tool_call> "
                "tags. Use a model that has them, such as HuggingFaceTB/SmolLM3-3B. Or run this model on a server, "
                "and use `direct`."
            )
        arguments["tool_schemas"] = [json.dumps(tool) for tool in request.tools]
        arguments["tool_choice"] = self._mistralrs.ToolChoice.NoTools  # the model sees them; mistralrs reads no call
        return arguments

    def _complete(self, request: Request) -> Reply:
        """Generate one reply, and read the tool calls in it."""
        chat = self._mistralrs.ChatCompletionRequest(**self._arguments(request))
        with self._busy:
            response = self._runner.send_chat_completion_request(chat)
        choice = response.choices[0]
        text = choice.message.content or ""
        calls: tuple[ToolCall, ...] = ()
        if request.tools:
            text, calls = read(text)
        return Reply(
            text=text,
            reasoning=getattr(choice.message, "reasoning_content", None) or "",
            tool_calls=calls,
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
    runs_locally=True,
)
