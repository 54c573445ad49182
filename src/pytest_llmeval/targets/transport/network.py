"""Read proxies and certificates from the environment, in the same way for every client."""

from __future__ import annotations

import contextlib
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ...core.secrets import Secrets

if TYPE_CHECKING:
    import ssl

_BUNDLE_VARIABLES = ("SSL_VERIFY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def proxy_for(url: str) -> str | None:
    """Return the proxy that the environment sets for this URL, or None."""
    from urllib.request import getproxies

    proxies = getproxies()
    if not proxies or _is_exempt(url):
        return None
    proxy = proxies.get(urlsplit(url).scheme)
    if not proxy and not proxies.get("all", "").startswith("socks"):  # aiohttp does not speak SOCKS
        proxy = proxies.get("all")
    return _with_scheme(proxy) if proxy else None


def exempt_from_proxy(url: str) -> None:
    """Add the URL's host to `no_proxy` if it should bypass the proxy.

    litellm would send even a call to localhost through the proxy, and reads only the environment.
    """
    from urllib.request import getproxies_environment, proxy_bypass

    parts, proxies = urlsplit(url), getproxies_environment()
    host = parts.hostname or ""
    if proxies.keys() & {parts.scheme, "all"} and _is_exempt(url) and not proxy_bypass(host):
        os.environ["no_proxy"] = ",".join(filter(None, [proxies.get("no"), host]))


def learn_proxy_passwords(secrets: Secrets) -> None:
    """Add the passwords in the proxies' addresses to `secrets`."""
    from urllib.request import getproxies

    for scheme, proxy in getproxies().items():
        credentials = _with_scheme(proxy).partition("://")[2].rpartition("@")[0]
        secrets.add_login(f"{scheme.upper()}_PROXY", credentials)


def verifies_certificates() -> bool:
    """Return False if SSL_VERIFY turns certificate checks off."""
    return os.environ.get("SSL_VERIFY", "").strip().lower() != "false"


def tls_context() -> ssl.SSLContext:
    """Return the TLS context for the certificates that the environment names."""
    return _tls_context(_bundles())


def add_trusted_roots(context: ssl.SSLContext) -> None:
    """Make a context trust the system's roots, and the bundles that the environment names."""
    _add_roots(context, _bundles())


def _bundles() -> frozenset[str]:
    """Return the values of the variables that can name a certificate bundle."""
    return frozenset(os.environ.get(name, "") for name in _BUNDLE_VARIABLES)


@functools.cache
def _tls_context(bundles: frozenset[str]) -> ssl.SSLContext:
    """Build a TLS context that trusts these bundles.

    It starts from certifi's roots, as litellm does: python.org's Python for macOS finds none in the system.
    """
    import ssl

    import certifi

    context = ssl.create_default_context(cafile=certifi.where())
    _add_roots(context, bundles)
    return context


@functools.cache
def _add_roots(context: ssl.SSLContext, bundles: frozenset[str]) -> None:
    """Load the system's roots and these bundles into a context, once."""
    context.load_default_certs()  # which reads SSL_CERT_FILE and SSL_CERT_DIR
    for bundle in bundles - {os.environ.get("SSL_CERT_FILE")}:
        if Path(bundle).is_file():
            # the bundle may be another tool's; if it is needed, the call will report that
            with contextlib.suppress(OSError):
                context.load_verify_locations(bundle)


def _is_exempt(url: str) -> bool:
    """Return whether the URL is local or listed in `no_proxy`."""
    from urllib.request import proxy_bypass

    parts = urlsplit(url)
    return parts.hostname in ("localhost", "127.0.0.1", "::1") or bool(proxy_bypass(parts.netloc))


def _with_scheme(proxy: str) -> str:
    """Put http:// in front of a proxy's address that has no scheme."""
    return proxy if "://" in proxy else f"http://{proxy}"
