"""Two chat pages on loopback, to try the browser target on. Their answers are canned, and do not come from a model.

`python demo_bots.py` keeps them running. Add `--login` to put the first behind the password `demo`.
"""

import contextlib
import json
import secrets
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

PAGE = Path(__file__).with_name("demo_page.html")
LOGIN = """<h1>Log in</h1><form method="post" action="/login"><input name="user" aria-label="User name" value="tester">
<input type="password" name="password" aria-label="Password"><button>Log in</button></form>"""
FACTS = {
    "typhoon": "Under **Signal No. 8**, stay indoors and keep away from windows.",
    "天氣": "示範天氣：多雲，有幾陣驟雨，氣溫約 28 度。",
    "deposit": "Ask the landlord for the **deposit** in writing, and keep a copy of the lease.",
    "ferry": "Take the ferry from **Central** to Tsim Sha Tsui.",
}


class DemoBot(ThreadingHTTPServer):
    def __init__(self, name, modes, password=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.name, self.modes, self.password = name, modes, password
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.login_page, self.session = LOGIN, secrets.token_hex(16)
        self.stall = 3  # seconds for which a Thinking or Research answer stops halfway
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, prompts, mode):
        if "first question" in prompts[-1] and len(prompts) > 1:
            return f"You first asked: {prompts[0]}"
        fact = next((fact for word, fact in FACTS.items() if word in prompts[-1].lower()), "I have no notes on that.")
        return f"{fact}[1]\n\n{self.name} answered in {mode or 'its default'} mode."

    def handle_error(self, request, client_address):
        """Ignore the error, because a page may be closed in the middle of an answer."""

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        bot = self.server
        page = PAGE.read_text("utf-8").replace("BOT_NAME", bot.name).replace("BOT_MODES", json.dumps(bot.modes))
        self._start(200, {"Content-Type": "text/html; charset=utf-8"})
        self.wfile.write((page if self._is_allowed() else bot.login_page).encode())

    def do_POST(self):
        bot, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/login":
            is_right = parse_qs(body).get("password") == [bot.password]
            self._start(303, {"Location": "/", "Set-Cookie": f"session={bot.session if is_right else ''}; HttpOnly"})
        elif self._is_allowed():
            self._stream(**json.loads(body))
        else:
            self._start(401, {})

    def _stream(self, prompts, mode):
        text = self.server.answer(prompts, mode)
        self._start(200, {"Content-Type": "application/x-ndjson"})
        for start in range(0, len(text), 16):
            time.sleep(self.server.stall if start == 32 and mode in ("Thinking", "Research") else 0.03)
            self.wfile.write(json.dumps(text[start : start + 16]).encode() + b"\n")

    def _is_allowed(self):
        return not self.server.password or f"session={self.server.session}" in self.headers.get("Cookie", "")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


def harbour(password=None):
    return DemoBot("Harbour", ["Thinking", "Weather", "Legal"], password)


def compass():
    return DemoBot("Compass", ["Search", "Research"])


if __name__ == "__main__":
    with harbour("demo" if "--login" in sys.argv else None) as first, compass() as second:
        print(f"Harbour: {first.url}\nCompass: {second.url}\nCtrl-C stops them.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()
