"""Hugging Face text classifiers, run in this process."""

from __future__ import annotations

import asyncio
import functools
import importlib.util
import math
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError, describe_exception, missing_extra
from ...core.model.checks import CheckSetup
from ...core.text import shorten, suggest
from ..text.sentences import chunks
from . import hub

_T = TypeVar("_T")
_USUAL_WINDOW = 512
_BATCH_TOKENS = 2048  # padding included

Row = tuple[str, ...]  # what the model reads at once: a text, or a premise and a claim
InView = Callable[[Callable[[], object]], Awaitable[object]]  # runs a function whose output the user should see


class Scores:
    """The scores that a model gave one row, by label."""

    def __init__(self, model: str, by_label: dict[str, float]) -> None:
        self._model, self._by_label = model, by_label

    def has(self, label: str) -> bool:
        """Tell whether the model has this label."""
        return label.casefold() in map(str.casefold, self._by_label)

    def of(self, labels: Sequence[str]) -> float:
        """Return the highest score among those of `labels` that the model has."""
        if any(map(math.isnan, self._by_label.values())):
            raise CallError(f"`{self._model}` gave a score that is not a number.")
        wanted = {label.casefold() for label in labels}
        found = [score for label, score in self._by_label.items() if label.casefold() in wanted]
        if not found:
            hint = suggest(labels[0], list(self._by_label))
            raise CallError(f"`{self._model}` has no label `{labels[0]}`. Set `label`. {hint}")
        return max(found)


class Classifier:
    """A loaded model. Every method blocks."""

    def __init__(self, name: str) -> None:
        import transformers

        transformers.logging.disable_progress_bar()  # it would land in some other test's output
        self._name = name
        self._model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError("it is not trained to classify, so its scores would be random")
        self._model.float()  # weights that are stored at half precision are slow on a CPU
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        config = self._model.config
        self._labels: list[str] = [config.id2label[index] for index in range(config.num_labels)]
        self._labels_are_independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        self._can_pad = None not in (self._tokenizer.pad_token, getattr(config, "pad_token_id", None))
        # RoBERTa keeps two positions for itself.
        window = min(self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", _USUAL_WINDOW) - 2)
        self._room: int = window - self._tokenizer.num_special_tokens_to_add(pair=True)

    def rows(self, text: str) -> list[Row]:
        """Split a text into rows that fit the model's window."""
        return [(chunk,) for chunk in chunks(text, self._room, self._size)]

    def pairs(self, source: str, claims: Sequence[str], openings: tuple[str, str]) -> list[list[list[Row]]]:
        """Return a row for each claim, each part of it and each chunk of the source. `openings` go before each side."""
        before_source, before_claim = (text and chunks(text, self._room // 8, self._size)[-1] for text in openings)
        room = self._room - self._size(before_source) - self._size(before_claim)
        parted = [chunks(claim, room // 2, self._size) for claim in claims]
        longest = max(self._size(part) for parts in parted for part in parts)
        premises = [before_source + chunk for chunk in chunks(source, room - longest, self._size)]
        return [[[(premise, before_claim + part) for premise in premises] for part in parts] for parts in parted]

    def score(self, rows: Sequence[Row]) -> dict[Row, Scores]:
        """Run the model on the rows."""
        import torch

        scored = {}
        for batch in self._batches(rows):
            sides = map(list, zip(*batch, strict=True))
            tokens = self._tokenizer(*sides, padding=self._can_pad, truncation=False, return_tensors="pt")
            with torch.inference_mode():
                logits = self._model(**tokens).logits.float()
            scores = logits.sigmoid() if self._labels_are_independent else logits.softmax(1)
            for row, values in zip(batch, scores.tolist(), strict=True):
                scored[row] = Scores(self._name, dict(zip(self._labels, values, strict=True)))
        return scored

    def _batches(self, rows: Sequence[Row]) -> Iterator[list[Row]]:
        """Group rows of similar length, so that little of a batch is padding."""
        sizes = {row: sum(map(self._size, row)) for row in rows}
        batch: list[Row] = []
        for row in sorted(sizes, key=lambda row: (len(row), sizes[row])):
            is_full = not self._can_pad or (len(batch) + 1) * sizes[row] > _BATCH_TOKENS
            if batch and (is_full or len(row) != len(batch[0])):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    def _size(self, text: str) -> int:
        """Count the text's tokens."""
        return len(self._tokenizer(text, add_special_tokens=False, truncation=False, verbose=False)["input_ids"])


@dataclass(eq=False, slots=True)
class _Order:
    """Rows that one check is waiting to have scored."""

    model: str
    rows: Sequence[Row]
    scored: dict[Row, Scores] | None = None


class Classifiers:
    """The classifiers of one run. Each loads on first use. Only one works at a time, since it takes every core."""

    def __init__(self, in_view: InView | None = None, *, may_load: bool = True) -> None:
        self._in_view, self._may_load = in_view, may_load
        self._languages: dict[str, frozenset[str]] = {}
        self._loaded: dict[str, Classifier | str] = {}  # or why it cannot be
        self._threads = Threads()
        self._queue = asyncio.Lock()
        self._busy = threading.Lock()  # work that was cancelled still runs
        self._orders: list[_Order] = []

    async def run(self, name: str, work: Callable[[Classifier], _T]) -> _T:
        """Call `work` with the loaded model, when it is its turn."""
        async with self._queue:
            return await self._run(name, work)

    async def languages(self, name: str) -> frozenset[str]:
        """Return the languages that a model knows, without loading it."""
        self._require_loading()
        async with self._queue:
            if name not in self._languages:
                self._languages[name] = await self._threads.run(functools.partial(hub.languages_of, name))
        return self._languages[name]

    async def score(self, name: str, rows: Sequence[Row]) -> dict[Row, Scores]:
        """Score the rows, in one batch with those of all the checks that are waiting for the same model."""
        own = _Order(name, rows)
        self._orders.append(own)
        try:
            async with self._queue:
                if own.scored is not None:
                    return own.scored
                orders = [order for order in self._orders if order.model == name and order.scored is None]
                every_row = [row for order in orders for row in order.rows]
                scored = await self._run(name, lambda model: model.score(every_row))
                for order in orders:
                    order.scored = scored
                return scored
        finally:
            self._orders.remove(own)

    async def _run(self, name: str, work: Callable[[Classifier], _T]) -> _T:
        """Call `work` with the loaded model, on a thread."""

        self._require_loading()
        if name not in self._loaded and self._in_view and not await self._threads.run(lambda: hub.is_at_hand(name)):
            await self._in_view(functools.partial(hub.download, name))

        def blocking() -> _T:
            with self._busy:
                return work(self._load(name))

        return await self._threads.run(blocking)

    def _require_loading(self) -> None:
        """Raise CallError in a dry run."""
        if not self._may_load:
            raise CallError("a dry run loads no classifier.")

    def _load(self, name: str) -> Classifier:
        """Return the loaded model. A failure to load is remembered, and raised each time."""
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
        self.name = str(folder.resolve()) if folder.is_dir() else model
        self._classifiers: Classifiers = setup.shared.setdefault(Classifiers, Classifiers())

    async def languages(self) -> frozenset[str]:
        """Return the languages that the model knows, as ISO 639-1 codes."""
        return await self._classifiers.languages(self.name)

    async def scores(self, text: str, labels: Sequence[str]) -> list[float]:
        """Return, for each chunk of the text, the highest score among those of `labels` that the model has."""
        rows = await self._classifiers.run(self.name, lambda model: model.rows(_encodable(text)))
        scored = await self._classifiers.score(self.name, rows)
        return [scored[row].of(labels) for row in rows]

    async def support(
        self, source: str, claims: Sequence[str], labels: Sequence[str], openings: tuple[str, str] = ("", "")
    ) -> list[Scores]:
        """Return, for each claim, the scores of its weakest part against the chunk that supports it best."""
        texts = _encodable(source), list(map(_encodable, claims)), (_encodable(openings[0]), _encodable(openings[1]))
        pairs = await self._classifiers.run(self.name, lambda model: model.pairs(*texts))
        scored = await self._classifiers.score(self.name, [row for parts in pairs for rows in parts for row in rows])

        def strength(scores: Scores) -> float:
            return scores.of(labels) if any(map(scores.has, labels)) else 0.0

        def best(rows: Sequence[Row]) -> Scores:
            return max((scored[row] for row in rows), key=strength)

        return [min(map(best, parts), key=strength) for parts in pairs]


def _encodable(text: str) -> str:
    """Replace lone surrogates, which tokenizers refuse."""
    return text.encode("utf-8", "replace").decode("utf-8")
