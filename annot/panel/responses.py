"""What a provider's response means. Every provider's quirks are here."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Outcome = Literal["answered", "cut_off", "refused", "failed", "skipped"]
Remedy = Literal["wait", "retry", "adapt", "stop", "none"]

_REFUSED = re.compile(
    r"content exists risk"  # DeepSeek
    r"|data_?inspection_?failed"  # DashScope
    r"|^1301 "  # Zhipu
    r"|content_filter|invalid_prompt|content_policy_violation"  # Moonshot, OpenAI, Azure
    r"|sensitivecontentdetected|riskdetection"  # Volcengine
)
_NO_BALANCE = re.compile(
    r"insufficient balance"  # DeepSeek
    r"|arrearage"  # DashScope
    r"|^1113 "  # Zhipu
    r"|exceeded_current_quota_error"  # Moonshot
    r"|accountoverdue|serviceoverdue"  # Volcengine
    r"|insufficient_quota"  # OpenAI
)
# DashScope borrows OpenAI's code for an empty balance to mean too many tokens in a minute.
_ONLY_THROTTLED = re.compile(r"allocated quota exceeded|aliyun|alibabacloud")
_TOO_LONG = re.compile(
    r"maximum context length|context_length_exceeded"  # vLLM, OpenAI
    r"|exceed_context_size_error"  # llama.cpp
)
_REFUSED_FINISHES = ("content_filter", "sensitive")
_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_BOX = re.compile(r"<\|(?:begin|end)_of_box\|>")
# No database takes half of a surrogate pair, and PostgreSQL takes no NUL.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
    text: str = ""
    """The model's words without its thinking; after a failure, the cause."""
    cached: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    reply: Reply
    remedy: Remedy = "none"
    tokens: tuple[int, int] | None = (0, 0)
    """Input and output. None where the provider may have billed an amount that it did not state."""
    retry_after: float = 0


def read_response(address: str, status: int, body: str) -> Reading:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, dict) and status == 200 and not data.get("error"):
        return _read_completion(data)
    error = (data.get("error") or data) if isinstance(data, dict) else {}
    fields = error if isinstance(error, dict) else {"message": error}
    parts = (fields.get(name) for name in ("code", "type", "param", "message", "detail"))
    said = storable(" ".join(str(part) for part in parts if part))
    return _read_error(address, status, said)


def adapted(options: Mapping[str, Any], complaint: str) -> dict[str, Any]:
    """The options without those that a provider complained of. The length limit always stays."""
    complaint = re.sub("json_object|json_schema|json mode", "response_format", complaint.lower())
    named = set(re.findall(r"\w+", complaint, re.ASCII))
    kept = {
        name: value
        for name, value in options.items()
        if name.startswith("max_") or name.lower() not in named
    }
    rejected = re.search("unsupported|not supported", complaint)
    if "max_tokens" in kept and rejected and "max_completion_tokens" in complaint:
        kept["max_completion_tokens"] = kept.pop("max_tokens")
    return kept


def storable(text: str) -> str:
    return _UNSTORABLE.sub("", text)


def _read_error(address: str, status: int, said: str) -> Reading:
    signs, cause = f"{said.lower()} ", f"answered {status} {said}".strip()
    if _REFUSED.search(signs):
        # A filter on the output stops the reply only after it has been generated.
        return Reading(Reply("refused"), tokens=None if "output" in signs else (0, 0))
    throttled = status == 429 and _ONLY_THROTTLED.search(address + signs)
    if status == 402 or (_NO_BALANCE.search(signs) and not throttled):
        return Reading(Reply("failed", "is out of balance. Top it up"), "stop")
    if _TOO_LONG.search(signs):
        cause = "has too short a context. Lengthen it, or set guide = false for it in annot.toml"
        return Reading(Reply("failed", cause))
    if status in (401, 403):
        # What a provider says here tends to quote part of the key.
        cause = f"denied access ({status}). Check the key, and that it may use this model"
        return Reading(Reply("failed", cause), "stop")
    if status in (404, 405) or 300 <= status < 400:
        return Reading(Reply("failed", f"{cause}. Check the address and the model"), "stop")
    if status == 200:
        return Reading(Reply("failed", f"sent no chat completion {said}".strip()), "retry", None)
    if status == 429:
        return Reading(Reply("failed", cause), "wait")
    if status in (408, 409) or status >= 500:
        # A gateway that gives up waiting does not stop the model behind it.
        return Reading(Reply("failed", cause), "retry", None if status in (504, 524) else (0, 0))
    return Reading(Reply("failed", cause), "adapt")


def _read_completion(data: dict[str, Any]) -> Reading:
    try:
        usage = data["usage"]
        used = int(usage["prompt_tokens"]), int(usage["completion_tokens"])
        tokens = used if 0 < used[0] < 2**31 and 0 <= used[1] < 2**31 else None
    except (KeyError, TypeError, ValueError, OverflowError):
        tokens = None
    try:
        choice = data["choices"][0]
        message, finish = choice.get("message") or {}, choice.get("finish_reason")
        if finish in _REFUSED_FINISHES or message.get("refusal"):
            return Reading(Reply("refused"), tokens=tokens)
        text = _BOX.sub("", _THINKING.sub("", storable(message.get("content") or ""))).strip()
    except (LookupError, TypeError, AttributeError):
        return Reading(Reply("failed", "sent no chat completion"), "retry", tokens)
    if finish == "length":
        return Reading(Reply("cut_off", text), tokens=tokens)
    if not text:
        return Reading(Reply("failed", "sent an empty reply"), "retry", tokens)
    return Reading(Reply("answered", text), tokens=tokens)
