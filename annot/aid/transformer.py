"""The frozen encoder itself. This is where the default model needs torch."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from annot import progress
from annot.aid.int8 import quantise
from annot.aid.protocol import Array
from annot.errors import AnnotError

MAX_TOKENS = 128
_TAIL = 32
"""Of a longer text, the start and this much of the end are read."""
_BATCH_TOKENS = {"cpu": 384, "cuda": 16_384, "mps": 4096}
_SAMPLE = (
    "这个视频拍得真好看，哈哈！你说的是什么东西？我觉得不太行，别再发了。ok, thanks for 2 photos."
)


def device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@cache
def has_bf16() -> bool:
    """Whether the device multiplies bf16 in hardware. Emulated, it is slower than fp32."""
    if device() == "cpu":
        return any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))
    return device() == "cuda" and torch.cuda.is_bf16_supported(False)


def fastest_precision() -> str:
    if device() != "cpu":
        return "bf16" if has_bf16() else "fp32"
    can = torch.cpu.get_capabilities()
    if can.get("amx_bf16"):
        return "bf16"
    return "int8" if can.get("avx2") else "fp32"


def pretrained(name: str, model_class: Any = AutoModel, **options: Any) -> tuple[Any, Any]:
    """A model's tokenizer and weights, downloaded only if they are not on this machine."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    def read(local: bool) -> tuple[Any, Any]:
        model = model_class.from_pretrained(name, local_files_only=local, **options)
        return AutoTokenizer.from_pretrained(name, local_files_only=local), model

    try:
        return read(local=True)
    except (OSError, ValueError):
        progress.note(f"Downloading the encoder {name}. This happens once.")
    try:
        with progress.bar("Downloading"):
            return read(local=False)
    except Exception as error:  # The hub's client lets many kinds of network error through.
        cause = str(error).strip().partition("\n")[0]
        raise AnnotError(
            f"The encoder {name} could not be downloaded or read: {cause}\nTo work without one, "
            "run `annot model train --aid linear`; `init`, `demo` and `simulate` take "
            "`--aid linear` too. Or set HF_ENDPOINT to a mirror, or `aid.encoder` to a folder."
        ) from None


class Transformer:
    """Pools the last layer of a BERT-like model.

    A vector is the first token's output, then the mean and the maximum over the text of the
    outputs, then the same of the layer's inner neurons.
    """

    def __init__(self, name: str, precision: str) -> None:
        self.precision = fastest_precision() if precision == "auto" else precision
        self.device = "cpu" if self.precision == "int8" else device()
        dtype = torch.bfloat16 if self.precision == "bf16" else torch.float32
        self.tokenizer, model = pretrained(name, dtype=dtype)
        self.model = model.to(self.device).eval()
        layers: Any = getattr(getattr(model, "encoder", None), "layer", [None])
        if not hasattr(layers[-1], "intermediate"):
            raise AnnotError(
                f"{name} is not built like BERT or RoBERTa. Set another `aid.encoder`."
            )
        if self.precision == "int8":
            quantise(layers, lambda: model(**self.tokenizer([_SAMPLE], return_tensors="pt")))
        self._inner = threading.local()
        layers[-1].intermediate.register_forward_hook(
            lambda _part, _inputs, neurons: setattr(self._inner, "neurons", neurons)
        )

    def encode(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Array]]:
        """Batches of similar length: their row numbers, and a half-precision vector for each."""
        tokens = self.tokenizer(list(texts), split_special_tokens=True)["input_ids"]
        cut = [t if len(t) <= MAX_TOKENS else t[: MAX_TOKENS - _TAIL] + t[-_TAIL:] for t in tokens]
        order = sorted(range(len(cut)), key=lambda row: -len(cut[row]))
        start = 0
        while start < len(order):
            rows = order[start : start + _BATCH_TOKENS[self.device] // len(cut[order[start]])]
            start += len(rows)
            yield rows, self._pooled([cut[row] for row in rows])

    @torch.inference_mode()
    def _pooled(self, tokens: list[list[int]]) -> Array:
        padding = [self.tokenizer.pad_token_id] * len(tokens[0])
        ids = torch.tensor([row + padding[len(row) :] for row in tokens], device=self.device)
        lengths = torch.tensor([[len(row)] for row in tokens], device=self.device)
        places = torch.arange(len(padding), device=self.device)
        outputs = self.model(ids, attention_mask=(places < lengths).long())[0].float()
        inside = ((places > 0) & (places < (lengths - 1).clamp(min=2)))[..., None]
        parts = [outputs[:, 0]]
        for states in (outputs, self._inner.neurons.float()):
            parts.append((states * inside).sum(1) / inside.sum(1))
            parts.append(states.masked_fill(~inside, -torch.inf).amax(1))
        return np.asarray(torch.cat(parts, 1).half().cpu())


@lru_cache(maxsize=2)
def load(name: str, precision: str) -> Transformer:
    return Transformer(name, precision)
