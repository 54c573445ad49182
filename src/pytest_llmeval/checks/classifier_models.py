"""Hugging Face text classifiers, run in this process."""

from __future__ import annotations

import asyncio
import importlib.util
import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.checks import CheckSetup
from ..core.errors import CallError, SetupError, describe_exception, missing_extra
from ..core.text import shorten, suggest
from ..core.threads import Threads
from .pieces import chunks

_T = TypeVar("_T")
_USUAL_WINDOW = 512


class Classifier:
    """A loaded model. Every method blocks."""

    def __init__(self, name: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import transformers

        transformers.logging.disable_progress_bar()  # it would land in some other test's output
        self._name = name
        self._model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError("it is not trained to classify, so its scores would be random")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        config = self._model.config
        self._labels: list[str] = [config.id2label[index] for index in range(config.num_labels)]
        self._labels_are_independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        # RoBERTa keeps two positions for itself.
        window = min(self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", _USUAL_WINDOW) - 2)
        self._room: int = window - self._tokenizer.num_special_tokens_to_add(pair=True)

    def scores(self, text: str, labels: Sequence[str]) -> list[float]:
        """For each chunk of the text, the highest score among those of `labels` that the model has."""
        wanted = self._indices(labels)
        return [self._score(wanted, chunk) for chunk in chunks(text, self._room, self._size)]

    def support(self, source: str, claims: Sequence[str], labels: Sequence[str]) -> list[float]:
        """For each claim, the score of the chunk of the source that supports it best."""
        wanted = self._indices(labels)
        parted = [chunks(claim, self._room // 2, self._size) for claim in claims]
        longest = max(self._size(part) for parts in parted for part in parts)
        premises = chunks(source, self._room - longest, self._size)
        return [min(max(self._score(wanted, p, part) for p in premises) for part in parts) for parts in parted]

    def _indices(self, labels: Sequence[str]) -> list[int]:
        folded = {label.casefold() for label in labels}
        if found := [index for index, label in enumerate(self._labels) if label.casefold() in folded]:
            return found
        raise CallError(f"`{self._name}` has no label `{labels[0]}`. Set `label`. {suggest(labels[0], self._labels)}")

    def _size(self, text: str) -> int:
        return len(self._tokenizer(text, add_special_tokens=False, truncation=False, verbose=False)["input_ids"])

    def _score(self, wanted: Sequence[int], *texts: str) -> float:
        import torch

        with torch.inference_mode():
            logits = self._model(**self._tokenizer(*texts, truncation=False, return_tensors="pt")).logits[0].float()
        scores: list[float] = (logits.sigmoid() if self._labels_are_independent else logits.softmax(0)).tolist()
        if any(map(math.isnan, scores)):
            raise CallError(f"`{self._name}` gave a score that is not a number.")
        return max(scores[index] for index in wanted)


class Classifiers:
    """Those of one run. Each loads once, on first use, and one works at a time: it takes every core."""

    def __init__(self) -> None:
        self._loaded: dict[str, Classifier | str] = {}  # or why it cannot be
        self._threads = Threads()
        self._queue = asyncio.Lock()
        self._busy = threading.Lock()  # work that was cancelled still runs

    async def run(self, name: str, work: Callable[[Classifier], _T]) -> _T:
        def blocking() -> _T:
            with self._busy:
                return work(self._load(name))

        async with self._queue:
            return await self._threads.run(blocking)

    def _load(self, name: str) -> Classifier:
        if name not in self._loaded:
            try:
                self._loaded[name] = Classifier(name)
            except Exception as error:  # noqa: BLE001  (hub, HTTP and disk errors all mean the same here)
                self._loaded[name] = (
                    f"cannot load the classifier `{name}` ({shorten(describe_exception(error), 200)}). "
                    "Name a text classification model on Hugging Face, or the folder that holds one."
                )
        if isinstance(loaded := self._loaded[name], str):
            raise CallError(loaded)
        return loaded


class Handle:
    """A classifier as a check holds it: named now, and loaded when first asked."""

    def __init__(self, model: str, setup: CheckSetup) -> None:
        if not all(map(importlib.util.find_spec, ("transformers", "torch"))):
            raise SetupError(missing_extra("classifiers", "uses a classifier, which"))
        folder = setup.folder / model
        self._name = str(folder.resolve()) if folder.is_dir() else model
        self._classifiers: Classifiers = setup.shared.setdefault(Classifiers, Classifiers())

    async def scores(self, text: str, labels: Sequence[str]) -> list[float]:
        return await self._classifiers.run(self._name, lambda model: model.scores(_encodable(text), labels))

    async def support(self, source: str, claims: Sequence[str], labels: Sequence[str]) -> list[float]:
        source, claims = _encodable(source), list(map(_encodable, claims))
        return await self._classifiers.run(self._name, lambda model: model.support(source, claims, labels))


def _encodable(text: str) -> str:
    """Tokenizers refuse a lone surrogate."""
    return text.encode("utf-8", "replace").decode("utf-8")
