"""One HTTP request, with failures as CallErrors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ..core.errors import CallError, SetupError
from .faults import connection_error, status_error

MAX_REPLY_BYTES = 10_000_000


@dataclass(frozen=True, slots=True)
class Response:
    text: str
    content_type: str
    headers: Mapping[str, str]


class Wire:
    """A connection pool. Build it on the event loop."""

    def __init__(self, url: str, max_bytes: int = MAX_REPLY_BYTES) -> None:
        import aiohttp

        if urlsplit(url).scheme not in ("http", "https"):
            raise SetupError(f"the address {url!r} must start with http:// or https://.")
        self._max_bytes = max_bytes
        self._proxy = _proxy_for(url)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),  # a session cookie would join unrelated cases
        )

    async def fetch(self, method: str, url: str, **options: Any) -> Response:
        import aiohttp

        try:
            # A redirect would take the prompt and the headers to an address that the user did not choose.
            async with self._session.request(
                method, url, proxy=self._proxy, allow_redirects=False, **options
            ) as response:
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > self._max_bytes:
                        raise CallError(f"the reply is larger than the limit of {self._max_bytes:,} bytes.")
        except aiohttp.InvalidURL as error:
            raise CallError(f"the address is not valid: {error}") from None
        except aiohttp.ClientError as error:
            connected = not isinstance(error, aiohttp.ClientConnectorError)
            raise connection_error(error, connected=connected) from None
        text = _decode(body, response.charset)
        if 300 <= response.status < 400:
            text = f"redirected to {response.headers.get('Location')}; set that address instead."
        if response.status >= 300:
            raise status_error(response.status, text, response.headers)
        return Response(text, response.content_type, response.headers)

    async def close(self) -> None:
        await self._session.close()


def _decode(body: bytearray, charset: str | None) -> str:
    try:
        return body.decode(charset or "utf-8-sig", "replace")
    except LookupError:
        return body.decode("utf-8-sig", "replace")


def _proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's `trust_env` would do it for each call, on a thread."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return None if not proxy or is_local or proxy_bypass(parts.netloc) else proxy
