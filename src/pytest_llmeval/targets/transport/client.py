"""Make HTTP requests, and turn failures into CallErrors."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...core.errors import CallError, Fault, SetupError
from ...core.model.targets import note_sent
from ...core.secrets import Secrets
from . import network
from .faults import connection_error, status_error

if TYPE_CHECKING:
    import aiohttp

MAX_REPLY_BYTES = 10_000_000
_LINGER = 0.5  # seconds for a stream to close after its last event; sources or an id may still follow that


@dataclass(frozen=True, slots=True)
class Response:
    """A response with a status of 2xx."""

    text: str
    content_type: str
    headers: Mapping[str, str]


def merged_headers(standard: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """Return both sets of headers. The user's own replace the standard ones of the same name, in any case."""
    replaced = {name.lower() for name in own}
    return {name: value for name, value in standard.items() if name.lower() not in replaced} | dict(own)


class HttpClient:
    """A connection pool. Build it on the event loop."""

    def __init__(self, url: str, secrets: Secrets, max_bytes: int = MAX_REPLY_BYTES) -> None:
        import aiohttp

        scheme = urlsplit(url).scheme
        if scheme not in ("http", "https"):
            raise SetupError(f"the address {url!r} must start with http:// or https://.")
        self._max_bytes = max_bytes
        # Looked up once. aiohttp's `trust_env` would look it up for each call, on a thread.
        self._proxy = network.proxy_for(url)
        if self._proxy:
            network.learn_proxy_passwords(secrets)
        tls: Any = network.verifies_certificates()
        if tls and scheme == "https":
            tls = network.tls_context()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),  # a session cookie would join unrelated cases
        )

    async def fetch(
        self, method: str, url: str, sees_end: Callable[[bytes], bool] | None = None, **options: Any
    ) -> Response:
        """Make one request and return its response, or raise CallError.

        `sees_end` is given each piece of the body, and says whether the reply is now whole.
        """
        import aiohttp

        # A redirect would take the prompt and the headers to an address that the user did not choose.
        options.setdefault("allow_redirects", False)
        note_sent(options.get("json") or options.get("data") or url)
        try:
            async with self._session.request(method, url, proxy=self._proxy, **options) as response:
                body = await self._read(response, sees_end)
        except aiohttp.InvalidURL as error:
            # the address is not shown, because it may contain a password
            if self._proxy and str(error.url) == self._proxy:
                raise CallError("the proxy's address is not valid. Check HTTPS_PROXY.", Fault.FATAL) from None
            raise CallError(f"the address is not valid: {error}") from None
        except aiohttp.ClientError as error:
            connected = not isinstance(error, aiohttp.ClientConnectorError)
            raise connection_error(error, connected=connected) from None
        text = _decode(body, response)
        if 300 <= response.status < 400:
            text = f"the server redirected the call to {response.headers.get('Location')}. Use that address instead."
        if response.status >= 300:
            raise status_error(response.status, text, response.headers)
        return Response(text, response.content_type, response.headers)

    async def close(self) -> None:
        """Close the connections."""
        await self._session.close()

    async def _read(self, response: aiohttp.ClientResponse, sees_end: Callable[[bytes], bool] | None) -> bytearray:
        """Read the body up to the size limit, and hang up shortly after a stream's last event."""
        import aiohttp

        body = bytearray()
        has_ended = False
        try:
            async with asyncio.timeout(None) as linger:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > self._max_bytes:
                        raise CallError(f"the reply is larger than the limit of {self._max_bytes:,} bytes.")
                    if sees_end and not has_ended and sees_end(chunk):
                        has_ended = True
                        linger.reschedule(asyncio.get_running_loop().time() + _LINGER)
        except (TimeoutError, aiohttp.ClientError):
            if not has_ended:
                raise
        return body


def _decode(body: bytearray, response: aiohttp.ClientResponse) -> str:
    """Decode a body by the response's charset, or as UTF-8."""
    charset = response.charset
    # an event stream is always UTF-8, whatever its header says
    if not charset or response.content_type == "text/event-stream":
        charset = "utf-8"
    try:
        text = body.decode(charset, "replace")
    except LookupError:
        text = body.decode("utf-8", "replace")
    return text.removeprefix("\ufeff")
