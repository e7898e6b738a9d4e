"""`annot llm`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from annot.cli.common import Call, Output, command, table
from annot.cli.secrets import ask_secret
from annot.errors import AnnotError
from annot.panel.presets import PRESETS

if TYPE_CHECKING:
    from annot.quality.intervals import Share

app = typer.Typer()
llm = typer.Typer(no_args_is_help=True, help="The LLMs that pre-annotate each round.")
app.add_typer(llm, name="llm")

_PRESETS = ", ".join(PRESETS)


@command(llm, "add")
def add(
    call: Call,
    name: Annotated[str, typer.Argument(help=f"Any name, or a preset: {_PRESETS}.")],
    model: Annotated[str, typer.Option(help="The provider's name for the model.")],
    preset: Annotated[str | None, typer.Option(help="The preset, if NAME is not one.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible address.")] = None,
    key_env: Annotated[
        str | None, typer.Option(help="The name of the environment variable that holds the key.")
    ] = None,
    ask_key: Annotated[
        bool,
        typer.Option(
            "--ask-key",
            help="Type or pipe the key. A hosted preset does so unless --key-env is given.",
        ),
    ] = False,
    price_in: Annotated[float | None, typer.Option(help="Per million input tokens.")] = None,
    price_out: Annotated[float | None, typer.Option(help="Per million output tokens.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="The most requests at a time.")] = None,
    per_minute: Annotated[float | None, typer.Option(help="The most requests a minute.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for a reply.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The longest reply.")] = None,
    guide: Annotated[bool, typer.Option(help="Put the guide and examples in the prompt.")] = True,
) -> Output:
    """Add an LLM to the panel. Rounds then send it comments, with personal details masked."""
    from annot.jobs import llms

    known = llms.find_preset(preset or name)
    if preset and not known:
        raise AnnotError(f"There is no preset {preset!r}. Choose from {_PRESETS}.")
    if key_env and ask_key:
        raise AnnotError("Give the key in one way: --key-env or --ask-key.")
    given = {"model": model, "base_url": base_url, "key_env": key_env, "guide": guide}
    prices = {"price_in": price_in, "price_out": price_out, "max_tokens": max_tokens}
    limits = {"concurrency": concurrency, "per_minute": per_minute, "timeout": timeout}
    settings = llms.describe(call.workspace, name, known, given | prices | limits)
    hosted = known and known.hosted and known.base_url in (None, settings.base_url)
    key = ""
    if ask_key or (hosted and not key_env):
        lacking = f"{name} needs a key. Type or pipe it, or name its variable: --key-env."
        key = ask_secret(f"API key for {name}", lacking).strip()
    llms.add(call.workspace, name, settings, key)
    lines = [f"Added {name}. Rounds will send masked comments to {settings.base_url}."]
    if settings.price_in is None:
        lines.append("It has no prices, so its cost is not counted: see --price-in, --price-out.")
    lines += [known.note] if known and known.note and not known.hosted else []
    return Output({"name": name, **settings.model_dump()}, *lines, "Next: `annot doctor` tries it.")


@command(llm, "list")
def list_llms(call: Call) -> Output:
    """Show the panel, and each voter's agreement with people, refusals and cost."""
    from annot.jobs.voters import voter_report
    from annot.scheme.labels import DIMENSIONS
    from annot.steps.llms import NO_LLM

    panel, records = call.workspace.settings.panel, voter_report(call.workspace)
    data = {
        "llms": [{"name": name, **each.model_dump()} for name, each in panel.llms.items()],
        "cap": panel.cap,
        "voters": records,
    }
    rows = [
        (
            name,
            x.model,
            x.base_url,
            None if x.price_in is None else f"{x.price_in:g}/{x.price_out:g}",
        )
        for name, x in panel.llms.items()
    ]
    shown = [table(["LLM", "Model", "Address", "Price in/out"], rows) if rows else NO_LLM]
    if voted := [record for record in records if record.refused.total]:
        names = [r.name if r.active else f"{r.name} (removed)" for r in voted]
        use = [
            (
                name,
                f"{r.refused.total:,}",
                _rate(r.refused),
                _rate(r.failed),
                f"{r.spending.cost:.4g}",
            )
            for name, r in zip(names, voted, strict=True)
        ]
        agreement = [
            (name, *(_rate(share, True) for share in (r.caught, *r.agreement.values())))
            for name, r in zip(names, voted, strict=True)
        ]
        shown.append(table(["Voter", "Asked", "Refused", "Failed", "Cost"], use))
        headers = ["Voter", "Toxic caught", "Toxic or not", *map(str.capitalize, DIMENSIONS)]
        shown.append(table(headers, agreement, "Agreement with people's blind answers (items)"))
    if broken := [(r.name, *found) for r in records for found in r.violations.items()]:
        title = "Labels that contradict their concept"
        shown.append(table(["Voter", "Concept", "Votes against its rule"], broken, title))
    return Output(data, *shown)


@command(llm, "remove")
def remove(call: Call, name: Annotated[str, typer.Argument(help="The LLM's name.")]) -> Output:
    """Take an LLM off the panel and forget its key. Its past votes stay."""
    from annot.jobs import llms

    llms.remove(call.workspace, name)
    return Output({"removed": name}, f"Removed {name}.")


def _rate(share: Share, counted: bool = False) -> str | None:
    return None if share.value is None else f"{share.value:.0%}" + f" ({share.total:,})" * counted
