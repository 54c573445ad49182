"""Loading a chat page, and waiting until it has drawn itself."""

from __future__ import annotations

import time

from playwright.async_api import Error

from ...core.errors import CallError, Fault
from .chromium import first_line
from .controls import poll
from .site import Site
from .tab import Tab, call
from .widget import Widget

_CALM = 1.5  # seconds of unchanged text after which a page that could still greet is taken as ready
_LONGEST_UNREST = 6.0


async def load(site: Site, tab: Tab) -> None:
    url = site.settings["url"]
    try:
        if "#" in url:  # going to a fragment of the same page would load nothing
            await tab.page.goto("about:blank")
        response = await tab.page.goto(url, wait_until="commit", timeout=site.timeout * 1000)
    except Error as error:
        if tab.has_crashed or tab.page.is_closed():
            raise
        raise CallError(f"cannot open the page: {first_line(error)}", Fault.UNREACHABLE) from None
    if response is None:
        return
    status = response.status
    if status == 401:
        raise site.login_wall()
    if status >= 500 or status == 429:
        raise CallError(f"the page answered with HTTP {status}.", Fault.TRANSIENT)
    if status == 405 or "json" in response.headers.get("content-type", ""):
        raise CallError(
            f"this address answers like an API (HTTP {status}), and a bare URL stands for a chat page. "
            "Describe it under `targets:` with `type: http`, or `type: direct` for the OpenAI protocol."
        )


async def until_calm(
    site: Site, tab: Tab, widget: Widget, usual: list[str] | None, *, after_click: bool = False, calm: float = _CALM
) -> list[str]:
    """Waits for a greeting or old messages, which would else be taken for the reply. Returns the page's texts.

    `usual` are the texts that this page had when it was last ready, if they are known.
    """
    frame, _ = await widget.input()
    traffic = tab.traffic
    texts: list[str] = []
    changed_at = started = time.monotonic()

    async def is_calm() -> bool:
        nonlocal frame, texts, changed_at
        if frame.is_detached():
            frame, _ = await widget.input()
        state = await call(frame, "state")
        now = time.monotonic()
        if len(state["texts"]) != len(texts) or (usual is None and state["texts"] != texts):
            changed_at = now
        texts = state["texts"]
        if state["is_busy"] or (after_click and now - started < 0.1):
            return False
        if usual is not None and len(texts) == len(usual) and not (after_click and traffic.is_loading):
            return True
        if traffic.is_idle and not state["is_live"]:
            return True
        is_expecting = traffic.is_loading or (state["is_about_to_act"] and not after_click)
        return now - changed_at >= calm and not is_expecting

    await poll(is_calm, min(_LONGEST_UNREST, site.timeout / 2))
    return texts
