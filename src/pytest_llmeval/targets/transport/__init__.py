"""Handle HTTP for every client: requests, proxies, certificates and failures."""
