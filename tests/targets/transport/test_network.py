"""Proxies and certificates, on both clients."""

import base64
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.scripted import ScriptedServer

PASSWORD = "p%40ss-w0rd"

# A fixture for each situation, so that one process with litellm imported tries them all.
TESTS = """
    import pytest
    from pytest_llmeval import CallError

    @pytest.fixture(params=["direct", "litellm"])
    def llm_target(request, monkeypatch, url, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return {{"type": request.param, "model": "openai/a", "base_url": url, "api_key": request.node.name}}

    @pytest.mark.parametrize(("url", "variables", "said"), {situations!r}, ids=range({count}))
    def test_call(llm, said):
        try:
            text = llm("hello").text
        except CallError as error:
            text = str(error)
        print(text)
        assert said in text
"""


class Refusing(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        sent = self.headers["Proxy-Authorization"]
        self.send_error(407, explain=f"{sent} is {base64.b64decode(sent.split()[1]).decode()}")

    do_POST = do_CONNECT

    def log_message(self, *args):
        pass


@pytest.fixture
def proxy():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"user:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def secure(tmp_path):
    """A server whose certificate no system knows."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    root, key = tmp_path / "root.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", root], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(root, key)
    server = ScriptedServer()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    yield server.url.replace("http:", "https:"), str(root)
    server.close()


def test_proxies_and_certificates_work_the_same_on_both_clients(project, server, proxy, secure, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    https, root = secure
    situations = [
        (https, {}, "set SSL_CERT_FILE"),
        (f"{https}/a", {"SSL_CERT_FILE": root}, "hello"),
        (f"{https}/b", {"SSL_VERIFY": root}, "hello"),
        (f"{https}/c", {"SSL_VERIFY": "False"}, "hello"),
        (f"{https}/d", {"REQUESTS_CA_BUNDLE": root}, "hello"),
        ("https://a.invalid", {"HTTPS_PROXY": f"http://{proxy}"}, "the proxy refused the call (HTTP 407)"),
        ("http://b.invalid", {"ALL_PROXY": proxy}, "the proxy refused the call (HTTP 407)"),
        (server.url, {"HTTP_PROXY": proxy}, "hello"),
    ]
    project.write("test_a.py", TESTS.format(situations=situations, count=len(situations)))
    result = project.run("-rP", model=None, subprocess=True)
    result.assert_outcomes(passed=2 * len(situations))
    assert "ss-w0rd" not in result.text + json.dumps(result.records)
