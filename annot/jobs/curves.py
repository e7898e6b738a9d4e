"""A simulation's learning curve: every version scored on the same items, and its plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annot.aid import evaluation
from annot.aid.registry import Registry, Score
from annot.files import write_text
from annot.steps.examples import OWN, as_batch
from annot.steps.scoring import scorer
from annot.steps.training import unseen_view
from annot.store import learning
from annot.store.labels import labelled
from annot.values import Labelled
from annot.workspace import Workspace

_MIN_ITEMS = 10


@dataclass(frozen=True, slots=True)
class Stage:
    """Where a simulation stood when it trained a version."""

    answers: int
    toxic_found: int
    version: str


@dataclass(frozen=True, slots=True)
class Point:
    answers: int
    toxic_found: int
    version: str
    score: Score | None


def learning_curve(
    ws: Workspace, stages: Sequence[Stage], test: Sequence[Labelled]
) -> tuple[list[Point], str]:
    """A point for each stage, and how they were scored: on `test`, or else on paid labels."""
    rows, method = test, f"Macro-F1 on {len(test):,} test comments, with 95% intervals."
    if not test:
        with ws.db.connect() as db:
            picked = learning.picked(db)
            rows = [row for row in labelled(db, OWN) if row.item.id not in picked]
        method = (
            f"Macro-F1 on the {len(rows):,} answers that were drawn at random, each held out from "
            "the model that it scores, with 95% intervals. `--test FILE` gives a sharper curve."
        )
    truth = np.array([row.label.toxic for row in rows], bool)
    batch = as_batch(ws, [row.item for row in rows])
    registry, points = Registry(ws.path), []
    for stage in stages:
        model = scorer(ws, version=stage.version)
        p_toxic = unseen_view(registry, model, batch)
        known = ~np.isnan(p_toxic)
        score = None
        if known.sum() >= _MIN_ITEMS and 0 < truth[known].mean() < 1:
            score = evaluation.score(truth[known], p_toxic[known] >= model.threshold)
        points.append(Point(stage.answers, stage.toxic_found, stage.version, score))
    if not any(point.score for point in points):
        method = "Too few answers of each class can score the model. Add `--test FILE`."
    return points, method


def save_plot(curve: Sequence[Point], path: Path) -> Path | None:
    """Draw the curve and its interval as SVG, if it has two scored points."""
    scored = [(point.answers, point.score) for point in curve if point.score]
    if len(scored) < 2:
        return None
    floor, most = int(10 * min(score.low for _, score in scored) - 1e-9) / 10, scored[-1][0]

    def place(answers: int, value: float) -> tuple[float, float]:
        return round(60 + 550 * answers / most, 1), round(20 + 300 * (1 - value) / (1 - floor), 1)

    def line(part: str, step: int = 1) -> str:
        places = (place(answers, getattr(score, part)) for answers, score in scored[::step])
        return " ".join(f"{x},{y}" for x, y in places)

    shapes = [
        '<rect width="640" height="370" fill="white"/>',
        f'<polygon points="{line("low")} {line("high", -1)}" fill="#dbe8f7"/>',
        '<text x="335" y="360">Human answers</text>',
        '<text transform="translate(16 170) rotate(-90)">Macro-F1</text>',
    ]
    for tenth in range(round(10 * floor), 11):
        _, y = place(0, tenth / 10)
        shapes.append(f'<path d="M60 {y}H610" stroke="#ccc"/>')
        shapes.append(f'<text x="42" y="{y + 4}">{tenth / 10}</text>')
    for answers in sorted({most * fifth // 5 for fifth in range(6)}):
        shapes.append(f'<text x="{place(answers, 1)[0]}" y="338">{answers:,}</text>')
    shapes.append(
        f'<polyline points="{line("macro_f1")}" fill="none" stroke="#1f5fa8" stroke-width="2"/>'
    )
    write_text(
        path,
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 370" font-family="sans-serif" '
        'font-size="12" text-anchor="middle">\n' + "\n".join(shapes) + "\n</svg>\n",
    )
    return path
