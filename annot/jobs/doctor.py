"""`annot doctor`: whether each file loads and each service answers."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from annot.aid.registry import Registry
from annot.errors import AnnotError
from annot.jobs.voters import check_llms
from annot.steps.scoring import predict
from annot.steps.tool import check_tool
from annot.store.tallies import item_counts
from annot.values import Item
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


def doctor(ws: Workspace) -> list[Check]:
    return [
        _attempt("guide, scheme, lexicons", lambda: _content(ws)),
        _attempt("database", lambda: _database(ws)),
        _attempt("aid model", lambda: _model(ws)),
        Check("review tool", *check_tool(ws)),
        *(Check(f"LLM {name}", ok, detail) for name, ok, detail in check_llms(ws)),
    ]


def _attempt(name: str, trial: Callable[[], str]) -> Check:
    try:
        return Check(name, True, trial())
    except (AnnotError, OSError, SQLAlchemyError) as error:
        return Check(name, False, str(getattr(error, "orig", error)))


def _content(ws: Workspace) -> str:
    from annot.prefilter.lexicons import load_lexicons

    ws.guide()
    paths = {path for platform in ws.pipelines for path in ws.lexicon_paths(platform)}
    return f"{len(ws.pipelines)} pipelines, {len(load_lexicons(sorted(paths))):,} lexicon entries"


def _database(ws: Workspace) -> str:
    with ws.db.connect() as db:
        return f"{db.dialect.name}, {sum(item_counts(db).values()):,} items"


def _model(ws: Workspace) -> str:
    version = Registry(ws.path).current()
    if version is None:
        return "none yet; the first round trains one"
    predict(ws, [Item("你好")])
    return f"{version.name} ({version.kind}) answers"
