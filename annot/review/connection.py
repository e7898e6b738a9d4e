"""Reaching a review server over HTTP."""

import httpx

from annot.errors import AnnotError

PATIENCE = 120
"""Seconds to wait for a server that is at work."""


def http_client(url: str, *, managed: bool = False) -> httpx.Client:
    """A `managed` server is on this machine, whatever address it listens on."""
    return httpx.Client(
        timeout=httpx.Timeout(PATIENCE, connect=10),
        # Django wants this with a form that comes over TLS.
        headers={"Referer": f"{url}/"},
        # A proxy for the internet must not be handed what is meant for this machine.
        mounts={"http://127.0.0.1": None, "http://localhost": None},
        trust_env=not managed,
    )


def unreachable(tool: str, url: str, error: httpx.HTTPError) -> AnnotError:
    return AnnotError(
        f"{tool} at {url} does not answer ({str(error) or type(error).__name__}). Nothing is "
        "lost: run this again once it is up."
    )
