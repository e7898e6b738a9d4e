"""Doccano's REST API, as its administrator."""

import time
from typing import Any

import httpx

from annot.errors import AnnotError
from annot.review.connection import PATIENCE, http_client, unreachable
from annot.review.ledger import Ledger

ALL = {"limit": 1_000_000}
"""Lists hold five rows unless they are given a limit."""


class Api:
    def __init__(self, url: str, ledger: Ledger, *, managed: bool = False) -> None:
        self.url, self.ledger = url, ledger
        self._token = ledger.read().token
        self._http = http_client(url, managed=managed)
        self._http.base_url = httpx.URL(f"{url}/v1/")

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """One request, with no credentials but those that it is given."""
        try:
            return self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise unreachable("Doccano", self.url, error) from None
        finally:
            self._http.cookies.clear()

    def log_in(self, username: str, password: str) -> httpx.Response | None:
        """The reply that carries a token and a session, or None if the password is wrong."""
        reply = self.send("POST", "auth/login/", json={"username": username, "password": password})
        if reply.status_code == httpx.codes.BAD_REQUEST:
            return None
        self.parse(reply)
        return reply

    def log_in_as_admin(self) -> httpx.Response:
        entries = self.ledger.read()
        if not entries.password or not (reply := self.log_in(entries.username, entries.password)):
            raise AnnotError(
                f"Doccano at {self.url} does not accept annot's login. Give it an administrator's "
                f"name and password with `annot doccano connect {self.url}`. If annot runs it, "
                "`annot doccano down` and `up` restore the login."
            )
        with self.ledger.editing() as entries:
            self._token = entries.token = reply.json()["key"]
        return reply

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        headers = options.pop("headers", {})

        def attempt() -> httpx.Response:
            token = {"Authorization": f"Token {self._token}"}
            return self.send(method, path, headers=headers | token, **options)

        # Logging out in a browser ends the administrator's token too.
        if not self._token or (reply := attempt()).status_code in (401, 403):
            self.log_in_as_admin()
            return attempt()
        return reply

    def check(self, reply: httpx.Response) -> httpx.Response:
        if not reply.is_success:
            detail = f": {reply.text[:300]}" if is_json(reply) else ""
            if reply.is_redirect:
                detail = f", pointing to {reply.headers['location']}"
            raise AnnotError(
                f"Doccano at {self.url} answered {reply.status_code} to {reply.request.method} "
                f"{reply.url.path}{detail}. Check its address and its log, then run this again."
            )
        return reply

    def parse(self, reply: httpx.Response) -> Any:
        if not self.check(reply).content:
            return None
        # An unknown path is answered with the web page and a status of 200.
        if not is_json(reply):
            raise AnnotError(f"{self.url} is not the address of a Doccano 1.8. Check the address.")
        return reply.json()

    def get(self, path: str, **params: Any) -> Any:
        return self.parse(self.request("GET", path, params=params))

    def write(self, method: str, path: str, **body: Any) -> Any:
        return self.parse(self.request(method, path, json=body))

    def run(self, path: str, **body: Any) -> str:
        """Start an upload or an export, wait for its end, and return the task's id."""
        task: str = self.write("POST", path, **body)["task_id"]
        start = time.monotonic()
        while not (status := self.get(f"tasks/status/{task}"))["ready"]:
            if (waited := time.monotonic() - start) > PATIENCE:
                raise AnnotError(
                    f"Doccano at {self.url} does not get to its uploads and exports. Start its "
                    "worker (`doccano task`) and run this again."
                )
            time.sleep(min(0.05 + waited / 10, 1))
        result = status["result"]
        if fault := status["error"] or (isinstance(result, dict) and result["error"]):
            raise AnnotError(f"Doccano at {self.url} failed at {path}: {fault}. See its log.")
        return task


def is_json(reply: httpx.Response) -> bool:
    return "json" in reply.headers.get("content-type", "")
