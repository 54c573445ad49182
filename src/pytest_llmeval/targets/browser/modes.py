"""Set a chat's mode, and switch off the modes that other chats left on."""

from __future__ import annotations

import functools

from playwright.async_api import ElementHandle, Frame

from ...core.errors import CallError
from ...core.registry import as_list
from ...core.text import suggest
from .controls import control, poll, press
from .site import Site
from .tab import element

_TO_SHOW = 5.0
_TO_SWITCH = 1.0


class Modes:
    """The mode controls of one chat's page."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._defined = site.settings.get("modes")
        self._current: str | None = None

    async def choose(self, frame: Frame, mode: str | None) -> bool:
        """Switch the mode on and the others off. Return True if anything was pressed."""
        if mode is not None and mode == self._current:
            return False
        if mode is not None and self._defined is not None and mode not in self._defined:
            raise CallError(
                f"the mode `{mode}` is not listed under this target's `modes:`. {suggest(mode, self._defined)}"
            )
        if mode is not None:
            await self._switch_on(frame, mode)
        # A site may remember the mode for the account, and some modes are switches that can be on together.
        lingering = [name for name, was_on in self._site.modes_at_first.items() if name != mode and not was_on]
        switched_off = [await self._switch_off(frame, name) for name in lingering]
        self._current = mode
        return mode is not None or any(switched_off)

    def _steps(self, mode: str) -> list[str | None]:
        """Return the selectors to press for a mode. None stands for the control that has the mode's name."""
        return [None] if self._defined is None else as_list(self._defined[mode])

    async def _find(self, frame: Frame, mode: str, step: str | None) -> ElementHandle | None:
        """Return the control for one step of a mode."""
        return await (element(frame, "choice", mode) if step is None else control(frame.page, step, f"modes: {mode}"))

    async def _switch_on(self, frame: Frame, mode: str) -> None:
        """Press the mode's controls in order, unless it is on already."""
        steps = self._steps(mode)
        for number, step in enumerate(steps, 1):
            found = await poll(functools.partial(self._find, frame, mode, step), min(_TO_SHOW, self._site.patience))
            if found is None:
                what = f"matches `{step}`" if step else "has that name"
                raise CallError(f"the mode `{mode}` cannot be set: no control {what}. Give its selector in `modes:`.")
            state = await _is_on(found) if number == len(steps) else None
            if number == len(steps):
                self._site.modes_at_first.setdefault(mode, bool(state))
            if not state:
                await press(found)
            if state is False and not await poll(functools.partial(self._is, frame, mode, True), _TO_SWITCH):
                raise CallError(
                    f"the mode `{mode}` was clicked but did not turn on. Does it need another subscription or login?"
                )

    async def _switch_off(self, frame: Frame, mode: str) -> bool:
        """Switch a mode off if it is on. Return True if anything was pressed."""
        found = await self._find(frame, mode, self._steps(mode)[-1])
        if not (found and await _is_on(found)):
            return False
        is_off = functools.partial(self._is, frame, mode, False)
        if await poll(is_off, 0.2):  # the page was still drawing the new mode
            return False
        if await found.evaluate("el => el.matches('select > option')"):
            await press(await found.evaluate_handle("el => el.parentElement.options[0]"))  # type: ignore[arg-type]
        else:
            await press(found)
        if not await poll(is_off, _TO_SWITCH):
            raise CallError(f"the mode `{mode}` is still on from an earlier prompt. Give every case a mode.")
        return True

    async def _is(self, frame: Frame, mode: str, wanted: bool) -> bool:
        """Tell whether a mode is in the wanted state. A control that is gone, or shows no state, counts as switched."""
        found = await self._find(frame, mode, self._steps(mode)[-1])
        return found is None or await _is_on(found) in (wanted, None)


async def _is_on(target: ElementHandle) -> bool | None:
    """Tell whether a control is on. Return None if it does not show its state."""
    state: bool | None = await target.evaluate("el => window.__llmeval.isOn(el)")
    return state
