"""The routes of the moderation API."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from annot.errors import AnnotError
from annot.files import explain
from annot.jobs.moderating import take_feedback
from annot.serve.bodies import Comment, Comments, Feedback, Moderation
from annot.serve.categories import as_moderation
from annot.serve.engine import Engine
from annot.serve.guard import Guard, Rate, refusal
from annot.values import Item
from annot.workspace import Workspace


def create_app(ws: Workspace, *, token: str = "", best: bool = False) -> FastAPI:
    limits, engine = ws.settings.serve, Engine(ws, best=best)
    scoring = Rate(limits.per_second, 1, "comments a second")
    reporting = Rate(limits.feedback_per_minute, 60, "reported comments a minute")

    @asynccontextmanager
    async def running(_app: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(job) for job in (engine.work(), engine.watch())]
        yield
        for task in tasks:
            task.cancel()

    # The interactive documentation pages would load scripts from the internet.
    app = FastAPI(title="annot", lifespan=running, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, max_body=limits.max_body)
    for fault in (HTTPException, RequestValidationError, AnnotError, OperationalError):
        app.add_exception_handler(fault, _explain)

    def admit(comments: Sequence[Comment], platform: str, rate: Rate) -> list[Item]:
        if len(comments) > limits.max_batch:
            raise HTTPException(413, f"A request may hold {limits.max_batch:,} comments at most.")
        platform = engine.moderator.ws.platform(platform)
        rate.spend(len(comments))
        return [Item(c.text, platform, c.parent, c.post, thread=c.thread) for c in comments]

    @app.post("/v1/comments")
    async def comments(body: Comments) -> Response:
        """A verdict on each comment, in order."""
        model, verdicts = await engine.judge(admit(body.comments, body.platform, scoring))
        return _json({"model": model, "results": verdicts})

    @app.post("/v1/moderations")
    async def moderations(body: Moderation) -> Response:
        """The same in OpenAI's terms."""
        texts = [Comment(text=text) for text in body.input]
        model, verdicts = await engine.judge(admit(texts, body.platform, scoring))
        results = [as_moderation(verdict) for verdict in verdicts]
        return _json({"id": f"modr-{uuid4().hex}", "model": model, "results": results})

    @app.post("/v1/feedback")
    async def feedback(body: Feedback) -> Response:
        """Have comments reviewed in the next round. This gives them no label."""
        items = admit(body.comments, body.platform, reporting)
        ids = await asyncio.to_thread(take_feedback, ws, items, body.reason) if items else []
        return _json({"items": [item or None for item in ids]}, 202)

    @app.get("/health")
    async def health() -> Response:
        moderator = engine.moderator
        names = {platform: pipeline.name for platform, pipeline in moderator.ws.pipelines.items()}
        return _json({"model": moderator.scorer.name, "platforms": names})

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


async def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error)
    if isinstance(error, RequestValidationError):
        return refusal(HTTPException(400, explain(error.errors()[:5], "field")))
    if isinstance(error, OperationalError):
        return refusal(HTTPException(503, "The workspace's database is busy or down. Try again."))
    return refusal(HTTPException(400, str(error)))
