"""`annot model explain`: what the lexicons, the aid model and the LLMs make of one text."""

from dataclasses import dataclass, replace
from pathlib import Path

from annot import progress
from annot.aid.explaining.attribution import Span
from annot.aid.explaining.choosing import attribute
from annot.aid.explaining.perturbing import blanked
from annot.errors import AnnotError
from annot.files import write_text
from annot.intake.cleaning import MAX_COMMENT
from annot.prefilter.explain import in_english
from annot.steps.scoring import scorer
from annot.store.desk import Filter, find
from annot.store.items import get_items
from annot.store.votes import votes_for
from annot.values import AID, Candidate, Hit, Item
from annot.workspace import Workspace

_FAINT = 0.3
"""Where no word weighs this much, none gets the full colour."""
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Why the model says {{ it.label }}</title>
<style>
  body { font: 16px/1.6 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em; }
  blockquote { font-size: 1.4em; margin: 1em 0; white-space: pre-wrap; overflow-wrap: anywhere; }
  h2 { font-size: 1.1em; margin-bottom: 0; }
</style>
<blockquote lang="zh">
{%- for text, shade in it.shades -%}
<span title="{{ '%+.2f' % shade }}" style="background: rgb({{ '%d %d %d' % colour(shade) }})">
{{- text }}</span>
{%- endfor -%}
</blockquote>
<p>{{ it.verdict }} Red speaks for toxic, blue for clean.</p>
{% for heading, lines in it.findings.items() %}
<h2>{{ heading }}</h2>
<ul>{% for line in lines %}<li>{{ line }}</li>{% endfor %}</ul>
{% endfor %}
</html>
"""


@dataclass(frozen=True, slots=True)
class Reason:
    voter: str
    answer: str
    """The label's codes, or why there is none."""
    reason: str


@dataclass(frozen=True, slots=True)
class Explanation:
    text: str
    model: str
    label: str
    p_toxic: float
    threshold: float
    hits: list[Hit]
    method: str
    words: tuple[Span, ...]
    spans: tuple[Span, ...]
    p_without_top_span: float | None
    llms: list[Reason]
    remarks: list[str]

    @property
    def verdict(self) -> str:
        return (
            f"{self.model} says {self.label}: p_toxic is {self.p_toxic:.2f}, "
            f"and toxic starts at {self.threshold:.2f}."
        )

    @property
    def findings(self) -> dict[str, list[str]]:
        """Lines for a reader, under their headings."""
        spans = [f"{span.text} ({span.weight:+.2f})" for span in self.spans]
        if self.p_without_top_span is not None:
            spans.append(f"Without the first, p_toxic is {self.p_without_top_span:.2f}.")
        trace = [f"{in_english(hit)}, in the {hit.lexicon} lexicon" for hit in self.hits]
        said = [": ".join(filter(None, [f"{r.voter} ({r.answer})", r.reason])) for r in self.llms]
        return {
            f"Top spans, by {self.method}": spans or ["Nothing speaks for toxic."],
            "Lexicons": list(dict.fromkeys(trace)) or ["No term was found."],
            "LLMs": [*said, *self.remarks],
        }

    @property
    def shades(self) -> list[tuple[str, float]]:
        """The whole text in pieces, each from -1 (speaks for clean) to 1 (for toxic)."""
        strongest = max([_FAINT, *(abs(word.weight) for word in self.words)])
        pieces, at = [], 0
        for word in self.words:
            pieces += [(self.text[at : word.start], 0.0), (word.text, word.weight / strongest)]
            at = word.end
        return [piece for piece in (*pieces, (self.text[at:], 0.0)) if piece[0]]


def explain(
    ws: Workspace, text: str, platform: str | None, version: str | None, *, ask: bool
) -> Explanation:
    """A text that the workspace holds is explained with its context and its stored votes."""
    text = text.strip().encode(errors="replace").decode()
    if not 0 < len(text) <= MAX_COMMENT:
        raise AnnotError(f"Give a comment of 1 to {MAX_COMMENT:,} characters to explain.")
    item, judge = _item(ws, text, platform), scorer(ws, version=version)
    hits = list(ws.hits([item])[0])
    [prediction] = judge.predict([item], [hits])
    attribution = attribute(judge.model, item, hits)
    spans, without = attribution.top(text), None
    if spans:
        shorter, _ = blanked(item, hits, [(spans[0].start, spans[0].end)])
        without = float(judge.scores([shorter]).p_toxic[0])
    return Explanation(
        text,
        judge.name,
        str(prediction.label),
        prediction.p_toxic,
        judge.threshold,
        hits,
        attribution.method,
        attribution.tokens,
        spans,
        without,
        *_reasons(ws, Candidate(item, "requeue", 1.0, tuple(hits)), ask),
    )


def write_page(explanation: Explanation, path: Path) -> None:
    from jinja2 import Environment

    page = Environment(autoescape=True).from_string(_PAGE)
    write_text(path, page.render(it=explanation, colour=colour))


def colour(shade: float) -> tuple[int, int, int]:
    """A background that black text stays readable on, from blue through white to red."""
    pale = round(255 - 150 * abs(shade))
    return (255, pale, pale) if shade > 0 else (pale, (255 + pale) // 2, 255)


def _item(ws: Workspace, text: str, platform: str | None) -> Item:
    with ws.db.connect() as db:
        same = [row.id for row in find(db, Filter(text=text)) if row.text == text]
        stored = list(get_items(db, same).values())
    # One copy among the dev or test items is enough to keep the text out of prompts.
    stored.sort(key=lambda item: (item.split == "train", item.platform != platform))
    item = stored[0] if stored else Item(text, split="train")
    return replace(item, platform=platform or item.platform)


def _reasons(ws: Workspace, candidate: Candidate, ask: bool) -> tuple[list[Reason], list[str]]:
    with ws.db.connect() as db:
        latest = {vote.voter: vote for vote in votes_for(db, [candidate.item.id])}
    stored = [vote for vote in latest.values() if vote.voter != AID and vote.label]
    found = [Reason(vote.voter, str(vote.label), vote.reason) for vote in stored]
    unheard = set(ws.settings.panel.llms) - {reason.voter for reason in found}
    if not unheard:
        return found, [] if found else ["None is set up. Add one with `annot llm add`."]
    if not ask or candidate.item.split != "train":
        return found, ["Not asked: this item is kept for measuring." if ask else "Not asked."]
    from annot.panel.llm import VOTING
    from annot.steps.annotate import llm_voters
    from annot.steps.llms import Llms

    llms = Llms(ws, None, VOTING)
    voters = [voter for voter in llm_voters(ws, llms, [candidate]) if voter.name in unheard]
    with progress.bar("Asking the LLMs"):
        votes = llms.run([voter.vote(candidate) for voter in voters])
    found += [Reason(vote.voter, str(vote.label or vote.abstention), vote.reason) for vote in votes]
    return found, llms.remarks()
