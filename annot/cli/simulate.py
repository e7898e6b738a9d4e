"""`annot simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annot.cli.common import AidOption, Call, Output, PlatformOption, command, table
from annot.cli.model import shown_score

if TYPE_CHECKING:
    from annot.aid.registry import Score

app = typer.Typer()

_WIDTH = 20


@command(app, "simulate")
def simulate(
    call: Call,
    file: Annotated[Path, typer.Argument(help="Labelled comments, with any `vote:*` columns.")],
    budget: Annotated[int, typer.Option(min=1, help="The most answers to spend, on anything.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same run.")] = 0,
    aid: AidOption = None,
    platform: PlatformOption = None,
    size: Annotated[
        int | None, typer.Option(min=1, help="Items a round; else 25, growing to the pipeline's.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Other labelled comments, only to score the curve on.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="The column of comment text.")] = None,
    label: Annotated[str | None, typer.Option(help="The column that says toxic or not.")] = None,
) -> Output:
    """Run real rounds with a file's labels answering for people, and plot the learning curve."""
    from annot.intake.fields import Layout
    from annot.jobs.simulating import simulate

    named = {"text": text, "label": label}
    layout = Layout({name: column for name, column in named.items() if column})
    done = simulate(
        call.workspace,
        file,
        budget,
        seed=seed,
        aid=aid,
        platform=platform,
        size=size,
        layout=layout,
        test=test,
    )
    rows = [
        (f"{p.answers:,}", f"{p.toxic_found:,}", p.version, shown_score(p.score), _plot(p.score))
        for p in done.curve
    ]
    return Output(
        done,
        table(["Answers", "Toxic", "Model", "Macro-F1", f"0.5{'1':>{_WIDTH - 2}}"], rows),
        done.curve_method,
        *([f"The plot is in {done.plot}."] if done.plot else []),
        f"{done.human_labels:,} answers in {done.rounds:,} rounds confirmed {done.toxic_found:,} "
        f"toxic comments. Machine labels: {done.machine_labels:,}. LLM calls: {done.llm_calls:,}.",
        done.model.sentence,
        *done.remarks,
    )


def _plot(score: Score | None) -> str:
    """A dot on a scale from 0.5 to 1, with its interval."""
    if score is None:
        return ""
    low, middle, high = (
        max(0, round((value - 0.5) * 2 * _WIDTH))
        for value in (score.low, score.macro_f1, score.high)
    )
    return " " * min(low, middle) + "─" * (middle - low) + "●" + "─" * (high - middle)
