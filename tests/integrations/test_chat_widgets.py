"""Buttons and uploads on real widgets from npm: Bot Framework's Web Chat and Deep Chat."""

import functools
import json
import shutil
import subprocess
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import PIL.Image
import pytest

from tests.integrations.chat_apps.serving import HERE, loopback_browser
from tests.support.chat_pages import Visit, buttons_of, check_visits

PACKAGES = {"webchat": "botframework-webchat@4.18.1", "deepchat": "deep-chat@2.4.2"}
BILL = [{"text": "Is it the last bill?", "buttons": ["Yes", "No"]}]
# In Web Chat, "Billing" sends other words than its label, and "Silent" shows no message of the user.
MENU = {
    "Start": [{"text": "What is it about?", "buttons": ["Billing", "Delivery", "Silent"]}],
    "Billing": BILL,
    "About my bill": BILL,
    "Yes": [{"text": "Are you sure?", "buttons": ["Yes", "No"]}],
    "No": [{"buttons": ["Card", "Silent"]}],
    "Silent": [{"text": "Done."}, {"text": "Anything else?"}],
    "Card": [{"text": "Pick one.", "buttons": ["Delivery", "Billing"], "card": True}],
    "Delivery": [{"text": "One moment."}, {"text": "It comes on Monday."}],
}


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        names = [name for name, size in sent["files"] if size]
        body = json.dumps([{"text": f"Got {' and '.join(names)}"}] if names else MENU[sent["text"]]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module", params=PACKAGES)
def widget(request, tmp_path_factory):
    if not (npm := shutil.which("npm")):
        pytest.skip("the widgets come from npm")
    folder, package = tmp_path_factory.mktemp("widget"), PACKAGES[request.param]
    subprocess.run([npm, "pack", "--silent", package], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        built = (member for member in archive if member.name.endswith(("dist/webchat.js", ".bundle.js")))
        archive.extractall(folder / package.partition("@")[0], built, filter="data")
    shutil.copy(HERE / f"{request.param}.html", folder / "index.html")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", loopback_browser(folder)
        server.shutdown()


def test_buttons_are_captured_and_pressed_and_files_uploaded(widget, project, monkeypatch):
    url, browser = widget
    monkeypatch.setenv("LLMEVAL_BROWSER", browser)
    PIL.Image.new("RGB", (40, 40)).save(project.path / "cat.png")
    labels = ["Start", "Billing", "Yes", "No", "Card", "Delivery"]
    cases = [
        {"turns": [{"press": label} for label in labels]},
        {"turns": [{"prompt": "Start"}, {"press": "Silent"}, {"prompt": "Look.", "image": "cat.png"}]},
    ]
    replies = [MENU[label] for label in (*labels, "Start", "Silent")] + [[{"text": "Got image1.png"}]]
    texts = ["\n\n".join(message.get("text", "") for message in reply) for reply in replies]
    result = check_visits(project, {"bot": Visit(url, cases, texts, settle=3)})
    assert buttons_of(result, "bot") == [reply[-1].get("buttons", []) for reply in replies]
