"""From a model's words to a vote that the scheme accepts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from annot.panel.protocol import Vote
from annot.panel.responses import Reply, storable
from annot.scheme.labels import LABEL_FIELDS, Label
from annot.scheme.model import Scheme
from annot.scheme.rules import error_in

_DECLINES = re.compile(
    r"抱歉|对不起|无法(?:回答|提供|协助|处理|给到|对)|不能(?:回答|提供|协助|帮|对)|换个话题"
    r"|sorry|i (?:can['’]?t|cannot|won['’]t|am unable)|i['’]m (?:unable|not able)",
    re.IGNORECASE,
)
_VERDICTS = {
    **dict.fromkeys(["true", "1", "yes", "是", "有毒"], True),
    **dict.fromkeys(["false", "0", "no", "否", "无毒"], False),
}
_NOTHING = {"", "none", "null", "n/a", "无", "不适用"}
_LONGEST_REASON = 120


def is_refusal(reply: Reply) -> bool:
    """Whether the provider refused, or the model opens by declining in prose."""
    in_prose = reply.outcome in ("answered", "cut_off") and not reply.text.startswith(tuple("{[`"))
    return reply.outcome == "refused" or (in_prose and bool(_DECLINES.search(reply.text[:40])))


def read_vote(scheme: Scheme, voter: str, reply: Reply) -> Vote:
    if reply.outcome in ("failed", "skipped"):
        return Vote(voter, abstention=reply.outcome, reason=reply.text)
    answers = [found for found in json_objects(reply.text) if "toxic" in found]
    if not answers and is_refusal(reply):
        return Vote(voter, abstention="refused")
    labels = {_label(scheme, answer) for answer in answers}
    # Two different answers may be the model's own and one that it repeated from the comment.
    if len(labels) != 1 or (label := labels.pop()) is None:
        fault = "ran out of max_tokens" if reply.outcome == "cut_off" else "gave no valid label"
        return Vote(voter, abstention="malformed", reason=fault)
    reason = " ".join(storable(str(answers[-1].get("reason") or "")).split())[:_LONGEST_REASON]
    return Vote(voter, label, confidence=_confidence(answers[-1].get("confidence")), reason=reason)


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among fences and prose, and the finished fields of one that is cut off."""
    decoder, start = json.JSONDecoder(strict=False), text.find("{")
    while start >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            found, end = _unfinished(text[start:]), start + 1
        yield found
        start = text.find("{", end)


def _unfinished(text: str) -> dict[str, Any]:
    try:
        # A number at the very end may have lost digits.
        return dict(from_json(text.rstrip("0123456789."), allow_partial=True))
    except ValueError:
        return {}


def _label(scheme: Scheme, answer: dict[str, Any]) -> Label | None:
    toxic = _VERDICTS.get(str(answer["toxic"]).strip().lower())
    if toxic is None:
        return None
    codes = {name: _code(scheme, name, answer.get(name)) for name in LABEL_FIELDS[1:]}
    # The tags are optional, so one that does not fit costs only itself.
    if codes["concept"] not in scheme.values("concept"):
        codes["concept"] = None
    if not toxic or codes["group_kind"] not in scheme.values("group_kind"):
        codes["group_kind"] = None
    label = Label(toxic, **codes)
    return None if error_in(scheme, label) else label


def _code(scheme: Scheme, group: str, value: object) -> str | None:
    """The code that `value` names, by itself, by its caption or by its name."""
    text = str(value).strip().lower()
    if text in _NOTHING:
        return None
    for choice in scheme.groups[group].choices:
        code = choice.code.lower()
        if text in (code, choice.zh, choice.en, f"{code} {choice.zh}"):
            return choice.code
    return text


def _confidence(value: object) -> float | None:
    try:
        number = float(str(value).removesuffix("%"))
    except ValueError:
        return None
    if 50 <= number <= 100:
        return number / 100
    return number if 0 <= number <= 1 else None
