"""Fetches a classifier's weights and model card from Hugging Face."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

from ...core.registry import as_list

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in the order in which transformers looks for them


def _hub() -> Any:
    """Import Hugging Face's client, with its telemetry off."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    return huggingface_hub


def _on_disk(model: str, file: str) -> str | None:
    """Return the path of a model's file, if it is in the model's folder or in the download cache."""
    if Path(model, file).is_file():
        return str(Path(model, file))
    with contextlib.suppress(ValueError):  # it is no repository's name
        if isinstance(path := _hub().try_to_load_from_cache(model, file), str):
            return path
    return None


def is_at_hand(model: str) -> bool:
    """Tell whether the model can be loaded without a long download."""
    _hub()
    return Path(model).is_dir() or any(_on_disk(model, file) for file in _WEIGHTS)


def download(model: str) -> None:
    """Download the model's weights, and show their size and the progress. Loading the model reports any failure."""
    hub = _hub()
    hub.utils.enable_progress_bars()
    for file in _WEIGHTS:
        with contextlib.suppress(Exception):
            size = hub.get_hf_file_metadata(hub.hf_hub_url(model, file)).size
            print(f"\nllmeval: downloading the classifier {model} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
            hub.hf_hub_download(model, file)
            return


def languages_of(model: str) -> frozenset[str]:
    """Return the languages that the model's card names. Without them, it is taken to know only English."""
    named: list[str] = []
    with contextlib.suppress(Exception):  # it has no card, or the hub is out of reach
        card = _on_disk(model, "README.md") or _hub().hf_hub_download(model, "README.md")
        named = as_list(_hub().metadata_load(card).get("language"))
    return frozenset([*named, "en"] if "multilingual" in named or not named else named)
