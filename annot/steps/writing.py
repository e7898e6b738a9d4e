"""Having the LLMs write free text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from annot.intake.masking import mask
from annot.panel.endpoint import Prompt
from annot.panel.parsing import is_refusal
from annot.progress import bar
from annot.steps.llms import Llms
from annot.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Written:
    texts: list[str | None]
    """One per prompt; None where every LLM refused, failed or was cut off, or there is none."""
    cost: float
    remarks: tuple[str, ...]


def write(ws: Workspace, system: str, users: Sequence[str]) -> Written:
    """A reply to each of `users`, masked on the way out and under a cap of its own.

    The LLMs are tried in the order of the settings until one answers.
    """
    llms, instructions, faults = Llms(ws, None, {"temperature": 0.2}), mask(system), Counter[str]()

    async def first_answer(user: str) -> str | None:
        for endpoint in llms.endpoints:
            async with endpoint.place():
                reply = await endpoint.send(Prompt(instructions, mask(user)))
            if is_refusal(reply):
                faults[f"{endpoint.name} refused"] += 1
            elif reply.outcome == "answered":
                return reply.text
            elif not endpoint.stopped and reply.outcome != "skipped":
                cause = "ran out of max_tokens" if reply.outcome == "cut_off" else reply.text
                faults[f"{endpoint.name} {cause}"] += 1
        return None

    with bar("Asking the LLMs"):
        texts = llms.run([first_answer(user) for user in users])
    failures = [f"{fault} ({count:,} prompts)." for fault, count in faults.most_common(3)]
    return Written(texts, llms.cost, (*llms.remarks(), *failures))
