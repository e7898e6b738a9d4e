"""Servers' addresses in the settings, which messages and reports repeat."""

from urllib.parse import urlsplit


def plain_address(url: str, example: str) -> str:
    """The address without a last slash. Raises `ValueError` if it is none or holds a secret."""
    try:
        parts = urlsplit(url := url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise ValueError(f"must look like {example}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("must hold no password and no query")
    return url.rstrip("/")
