"""Give a chat page the files of a prompt."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from fnmatch import fnmatch

from playwright.async_api import ElementHandle, FilePayload, Frame
from playwright.async_api import TimeoutError as PageTimeout

from ...core.errors import CallError, Fault
from ...core.text import shorten
from .controls import poll, press
from .site import Site
from .tab import Tab, call, element

_TO_START = 0.2  # seconds for a page to start its upload
_TO_ASK_MS = 2000  # for a page to ask for a file once its button is pressed
_MOST_PRESSES = 2  # the button may open a menu


async def upload(site: Site, tab: Tab, frame: Frame, field: ElementHandle, files: Sequence[FilePayload]) -> None:
    """Give the page the files, and wait for their upload. Raise CallError if it cannot take them."""
    inputs = await _file_inputs(frame, field)
    if not inputs:
        raise CallError("the page has no place to upload a file. Skip the case for this target.")
    refusals = [await _refusal(one, files) for one in inputs]
    if None not in refusals:
        raise CallError(f"the page's upload {refusals[0]}.")
    await call(frame, "beginUpload", {"field": field, "name": files[0]["name"]})
    tab.traffic.begin()
    await inputs[refusals.index(None)].set_input_files(list(files))
    await asyncio.sleep(_TO_START)

    async def is_uploaded() -> bool:
        return not tab.traffic.is_uploading

    if not await poll(is_uploaded, site.timeout):
        raise CallError(f"timed out after {site.timeout:g} s (--llm-timeout), waiting for the upload.", Fault.TIMEOUT)


async def raise_if_refused(tab: Tab, frame: Frame) -> None:
    """Raise CallError if an upload has failed, since the bot would answer without the file."""
    if shown := await call(frame, "uploadErrors"):
        raise CallError(f'the page did not take the file: "{shorten(shown, 300)}"')
    if failure := tab.traffic.upload_failure():
        raise failure


async def _file_inputs(frame: Frame, field: ElementHandle) -> list[ElementHandle]:
    """Return the page's fields for files. Some pages make one only when their button for it is pressed."""
    for presses_left in range(_MOST_PRESSES, -1, -1):
        found = await frame.evaluate_handle("field => window.__llmeval.fileInputs(field)", field)
        if inputs := [one for handle in (await found.get_properties()).values() if (one := handle.as_element())]:
            return inputs
        if not (presses_left and (button := await element(frame, "findAttachButton", field))):
            break
        with contextlib.suppress(PageTimeout):
            async with frame.page.expect_file_chooser(timeout=_TO_ASK_MS) as asked:
                await press(button)
            return [(await asked.value).element]
    return []


async def _refusal(file_input: ElementHandle, files: Sequence[FilePayload]) -> str | None:
    """Say why a person could not choose these files in this field. Return None if they could."""
    accept, takes_several = await file_input.evaluate("el => [el.accept, el.multiple]")
    if len(files) > 1 and not takes_several:
        return f"takes one file, and the turn has {len(files)}"
    kinds = [kind.strip().lower() for kind in accept.split(",") if kind.strip()]
    for file in files:
        if kinds and not any(file["name"].lower().endswith(kind) or fnmatch(file["mimeType"], kind) for kind in kinds):
            return f"does not take {file['name']}. It takes {', '.join(kinds)}"
    return None
