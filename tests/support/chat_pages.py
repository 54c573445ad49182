"""Serves samples/chat_pages on loopback, with scripted replies by fetch, server-sent events and a socket."""

import asyncio
import html
import json
import os
import shlex
import threading
from collections import defaultdict

import pytest
from aiohttp import web

from tests import ensure_browser
from tests.support.paths import SAMPLES

# Half of a new tab's cost is Chromium's own toolbar. It reads one list of features, so this adds to Playwright's.
LEAN = """#!/bin/sh
off=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton
off=$off,PreloadTopChromeWebUI,SpareRendererForSitePerProcess
for word; do case $word in --disable-features=*) off=$off,${{word#*=}};; esac; done
exec {path} "$@" --disable-features=$off
"""
STALL = 1.2
REPLIES = {
    "What is the capital?": "Paris is the capital.",
    "Name it again.": "Paris is the capital.",
    "天氣如何？\n第二行": "今天多雲。\n\n明天有雨，請帶傘。",
    "Say this back": "Say this back",
    "What time is it?": "10:32",
    "Stall": "The first half of it, and after a pause the rest.",
    "Stall at once": "The first word, and after a pause the rest.",
    "Slowly": "One piece after another, with time between.",
    "Why does my app crash with an error?": "It has a bug.",
    "How do I log in?": "Sign in at the top.",
    "Stop": "Stopped.",
    "Break": "The first half of it, and then nothing more.",
    "Hang": "The first half of it, and never the rest.",
}
# Seconds before a reply's nth piece.
PAUSES = {"Stall": {3: STALL}, "Stall at once": {1: STALL}, "Slowly": dict.fromkeys(range(7), 0.6), "Hang": {3: 600}}


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    return browser_path(tmp_path_factory)


def browser_path(tmp_path_factory):
    path = ensure_browser.found()
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no browser. Run: python tests/ensure_browser.py")
    if os.name != "posix":
        return path
    script = tmp_path_factory.mktemp("browser") / "lean.sh"
    script.write_text(LEAN.format(path=shlex.quote(path)), "utf-8")
    script.chmod(0o700)
    return str(script)


@pytest.fixture
def use_browser(browser, project, monkeypatch):
    monkeypatch.setenv("LLMEVAL_BROWSER", browser)
    monkeypatch.setenv("LLMEVAL_LOGIN_DIR", str(project.path / "logins"))


class Visit:
    """A target, the cases that it is asked, and what each should get. A case is a prompt, or its YAML as a dict."""

    def __init__(self, url, cases, expected=None, **settings):
        self.cases = [{"prompt": case} if isinstance(case, str) else case for case in cases]
        self.settings = {"type": "browser", "url": url, **settings}
        turns = [turn for case in self.cases for turn in case.get("turns", [case])]
        self.expected = expected or [REPLIES[turn["prompt"]] for turn in turns]


def chat(*prompts):
    return {"turns": [{"prompt": prompt} for prompt in prompts]}


class Error:
    """Equals an error whose message has all these words."""

    def __init__(self, *words):
        self.words = words

    def __eq__(self, said):
        return said.startswith("ERROR: ") and all(word in said for word in self.words)

    def __repr__(self):
        return f"Error{self.words}"


def said(records):
    turns = [turn for record in records for turn in record["samples"][0]["turns"]]
    return [f"ERROR: {turn['error']}" if turn.get("error") else turn["reply"] for turn in turns]


def check_visits(project, visits, *args):
    """Make all the visits in one run, and so in one Chromium. Each is named for what it shows."""
    for name, visit in visits.items():
        suite = {"models": [name], "targets": {name: visit.settings}, "cases": visit.cases}
        project.write(f"eval_{name}.yaml", json.dumps(suite))
    result = project.run("--llm-retries=0", *args, model=None, subprocess=True)
    got = {name: said(records_of(result, name)) for name in visits}
    wrong = [name for name, visit in visits.items() if got[name] != visit.expected]
    assert not wrong, "\n".join(f"{name}: {got[name]}, not {visits[name].expected}" for name in wrong)
    return result


def buttons_of(result, name):
    return [turn["buttons"] for record in records_of(result, name) for turn in record["samples"][0]["turns"]]


def records_of(result, name):
    return [record for record in result.records if record["model"] == name]


@pytest.fixture
def pages(use_browser):
    pages = Pages()
    yield pages
    pages.close()


def _signal(give=None, *, wait=None):
    async def handle(request):
        if give:
            give.set()
        if wait:
            await wait.wait()
        return web.Response()

    return handle


class Pages:
    """The server. `prompts` are all that it was sent."""

    def __init__(self):
        self.prompts = []
        self._accounts = defaultdict(lambda: {"messages": [], "legal": False})
        self._go_on, self._gone_on = asyncio.Event(), asyncio.Event()
        app = web.Application()
        app.router.add_post("/stream", self._stream)
        app.router.add_get("/events", self._events)
        app.router.add_get("/socket", self._socket)
        app.router.add_post("/account", self._change_account)
        app.router.add_get("/wait-for-go-on", _signal(wait=self._go_on))
        app.router.add_get("/go-on", _signal(self._go_on, wait=self._gone_on))
        app.router.add_get("/gone-on", _signal(self._gone_on))
        app.router.add_route("*", "/form.html", self._form)
        app.router.add_get("/api", self._api)
        app.router.add_static("/", SAMPLES / "chat_pages")
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def url(self, path):
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/{path}"

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _pieces(self, prompt, request):
        self.prompts.append(prompt)
        text = REPLIES[prompt]
        for start in range(0, len(text), 7):
            if start == 21 and prompt == "Break":
                request.transport.abort()
                return
            await asyncio.sleep(PAUSES.get(prompt, {}).get(start // 7, 0.02))
            yield text[start : start + 7]

    async def _stream(self, request):
        prompt = await request.text()
        if prompt not in REPLIES:
            return web.Response(status=500)
        return await self._chunks(request, "text/plain", self._pieces(prompt, request))

    async def _events(self, request):
        events = (f"data: {json.dumps(piece)}\n\n" async for piece in self._pieces(request.query["q"], request))
        return await self._chunks(request, "text/event-stream", events)

    async def _chunks(self, request, kind, chunks):
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        async for chunk in chunks:
            await response.write(chunk.encode())
        return response

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            async for piece in self._pieces(message.data, request):
                await socket.send_str(piece)
            if message.data != "Break":
                await socket.send_str("")
        return socket

    async def _api(self, request):
        return web.json_response({})

    async def _change_account(self, request):
        account, change = self._accounts[request.headers["Referer"]], json.loads(await request.text())
        if prompt := change.pop("prompt", None):
            account["messages"] += [prompt, f"{len(account['messages'])} earlier, legal {account['legal']}"]
        account |= change
        return web.json_response(account)

    async def _form(self, request):
        """A page with no script: each prompt loads another document."""
        form = await request.post()
        lines = json.loads(form.get("lines", '["Ask away."]'))
        if "q" in form:
            self.prompts.append(prompt := form["q"].replace("\r\n", "\n"))
            lines += [prompt, REPLIES[prompt]]
        shown = "".join(f"<div class={'ab'[i % 2]}>{html.escape(line)}</div>" for i, line in enumerate(lines))
        page = f"""<h1>Help</h1><div style="white-space: pre-wrap">{shown}</div><form method=post>
            <input type=hidden name=lines value="{html.escape(json.dumps(lines))}"><textarea name=q></textarea>
            <button>Send</button></form>"""
        return web.Response(text=page, content_type="text/html")
