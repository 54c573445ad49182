"""Call embedding models for `similar`. The reply's text is the vector as JSON, so the cache and the budget apply."""

from __future__ import annotations

import dataclasses
import json
import os
from typing import Any

from ..core.errors import CallError, SetupError, describe_exception, missing_extra
from ..core.model.messages import Reply, Request
from ..core.model.targets import Target, TargetSetup, TargetType
from ..core.text import shorten
from .litellm import internals
from .litellm.target import LITELLM, LiteLLMTarget


class LiteLLMEmbedder(LiteLLMTarget):
    """An embedding model that litellm calls."""

    async def send(self, request: Request) -> Reply:
        """Return the prompt's vector as JSON text."""
        options = {name: value for name, value in self._options.items() if name != "client"}  # that one is for chats
        try:
            response = await self._litellm.aembedding(model=self.model, input=[request.prompt], **self.params | options)
        except Exception as error:  # noqa: BLE001  (its exceptions share no base class)
            raise self._translate(error) from None
        return Reply(
            json.dumps(response.data[0]["embedding"]),
            input_tokens=response.usage.prompt_tokens if response.usage else None,
            output_tokens=0,
            cost=internals.cost_of(response) or None,
        )


class LocalEmbedder(Target):
    """A sentence-transformers model, run in this process."""

    concurrency = 1
    can_be_cancelled = False

    def __init__(self, setup: TargetSetup) -> None:
        self._setup = setup

    async def open(self) -> None:
        """Load the model on a worker thread."""
        self._model = await self._setup.threads.run(self._load)

    async def send(self, request: Request) -> Reply:
        """Return the prompt's vector as JSON text."""
        # Tokenizers refuse a lone surrogate.
        text = request.prompt.encode("utf-8", "replace").decode("utf-8")
        return await self._setup.threads.run(lambda: self._embed(text))

    def _load(self) -> Any:
        """Load the model from its folder or from Hugging Face."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            import sentence_transformers
            import transformers
        except ImportError:
            raise SetupError(missing_extra("classifiers", "a local embedding model")) from None
        transformers.logging.disable_progress_bar()  # it would land in some other test's output
        name = self._setup.settings["model"]
        folder = self._setup.folder / name
        try:
            return sentence_transformers.SentenceTransformer(str(folder) if folder.is_dir() else name)
        except Exception as error:  # noqa: BLE001  (hub, HTTP and disk errors all mean the same here)
            raise SetupError(
                f"cannot load the embedding model ({shorten(describe_exception(error), 200)}). "
                "Name a sentence-transformers model on Hugging Face, or the folder that holds one."
            ) from None

    def _embed(self, text: str) -> Reply:
        """Embed a text, or raise CallError if it is longer than the model reads."""
        tokens = len(self._model.tokenizer(text, truncation=False, verbose=False)["input_ids"])
        if tokens > self._model.max_seq_length:  # the library would silently drop the rest
            raise CallError(
                f"the text has {tokens:,} tokens, but the model can read only {self._model.max_seq_length:,}. Name a "
                "model that reads longer texts, or use `answer` with a judge."
            )
        vector = self._model.encode(text, show_progress_bar=False).tolist()
        return Reply(json.dumps(vector), input_tokens=tokens, output_tokens=0, cost=0.0)


_THROUGH_LITELLM = dataclasses.replace(LITELLM, name="litellm-embedding", build=LiteLLMEmbedder)
# By the type of the target that the model's name describes.
EMBEDDERS = {
    "auto": _THROUGH_LITELLM,
    "litellm": _THROUGH_LITELLM,
    "local": TargetType(
        "local-embedding", LocalEmbedder, stable=True, vars_named=lambda settings: (), runs_locally=True
    ),
}
