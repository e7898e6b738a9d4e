"""The aid model's protocol, for any network that turns a text into a vector."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.special import expit, softmax
from torch import Tensor, nn

from annot import progress
from annot.aid.neural.loop import Recipe, split, train
from annot.aid.protocol import Array, Batch, Examples, Scores
from annot.aid.transformer import device, has_bf16
from annot.scheme.labels import DIMENSIONS
from annot.settings.aid import AidSettings

Encoded: TypeAlias = tuple[list[int], ...]
"""One text as sequences of ids, none empty: its tokens, and whatever else the network reads."""

PADDING = -1
_BATCH_TOKENS = 2048


class Network(nn.Module, ABC):
    """A kind says how to build, feed and run its body. The heads and the rest are here."""

    recipe: ClassVar[Recipe] = Recipe()
    seed: ClassVar[int] = 0
    is_large: ClassVar[bool] = False
    """Whether its time goes into matrix products, which bf16 makes faster."""
    width: int
    """The length of the vector that `forward` gives."""
    sizes: list[int]
    """The outputs of each head: one for toxic, then a dimension's codes."""
    head: nn.Linear
    line: Tensor
    """The slope and shift that calibrate the toxic output."""

    @classmethod
    @abstractmethod
    def start(cls, examples: Examples, settings: AidSettings) -> Self:
        """The untrained body."""

    @classmethod
    @abstractmethod
    def blank(cls, folder: Path, weights: dict[str, Tensor]) -> Self:
        """A body of the right shape for these saved weights."""

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> list[Encoded]: ...

    @classmethod
    def relevant(cls, examples: Examples) -> Array:
        """The numbers of the rows that this kind can learn from."""
        return np.arange(len(examples.own))

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        relevant, held_out = cls.relevant(examples), np.full(len(examples.own), np.nan)
        examples = examples.take(relevant)
        rows, held = split(examples)
        with torch.random.fork_rng():
            torch.manual_seed(cls.seed)
            network = cls.start(examples.take(rows), settings)
            network._add_heads([1, *(len(examples.values[name]) for name in DIMENSIONS)])
            held_out[relevant[held]] = train(network.to(device()), examples, rows, held)
        return network, held_out

    def predict(self, batch: Batch) -> Scores:
        logits = self.logits(self.encode(batch.texts) if batch else [])
        toxic, *others = np.split(logits, np.cumsum(self.sizes)[:-1], axis=1)
        shares = (softmax(part, axis=1) for part in others)
        p_toxic = expit(np.polyval(self.line.tolist(), toxic[:, 0]))
        return Scores(p_toxic, dict(zip(DIMENSIONS, shares, strict=True)))

    def save(self, folder: Path) -> None:
        # cuDNN keeps an LSTM's weights in one block, which safetensors would refuse.
        weights = {name: part.cpu().contiguous() for name, part in self.state_dict().items()}
        save_file(weights, folder / "network.safetensors")
        (folder / "heads.json").write_text(json.dumps(self.sizes))

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        weights = load_file(folder / "network.safetensors")
        network = cls.blank(folder, weights)
        network._add_heads(json.loads((folder / "heads.json").read_bytes()))
        network.load_state_dict(weights)
        return network.to(device()).eval()

    @property
    def device(self) -> torch.device:
        return self.line.device

    def features(self, encoded: Sequence[Encoded]) -> Tensor:
        """Runs `forward` on a padded tensor for each of the sequences."""
        with torch.autocast(self.device.type, torch.bfloat16, self.is_large and has_bf16()):
            found: Tensor = self(*self.padded(encoded))
        return found.float()

    def padded(self, encoded: Sequence[Encoded]) -> list[Tensor]:
        def pad(rows: Any) -> Tensor:
            longest = max(map(len, rows))
            filled = [row + [PADDING] * (longest - len(row)) for row in rows]
            return torch.tensor(filled, device=self.device)

        return [pad(rows) for rows in zip(*encoded, strict=True)]

    def toxic_losses(self, features: Tensor, toxic: Tensor) -> Tensor:
        """A loss for each row."""
        logits = self.head(features)[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(logits, toxic, reduction="none")

    @torch.no_grad()
    def logits(self, encoded: Sequence[Encoded]) -> Array:
        """Every head's raw outputs, worked out in batches of similar length."""
        self.eval()
        found = np.zeros((len(encoded), sum(self.sizes)))
        left = np.argsort([-len(each[0]) for each in encoded], kind="stable")
        with progress.bar("Scoring", len(encoded)) as advance:
            while len(left):
                rows, left = np.split(left, [_BATCH_TOKENS // len(encoded[left[0]][0])])
                found[rows] = self.head(self.features([encoded[at] for at in rows])).cpu().numpy()
                advance(len(rows))
        return found

    def _add_heads(self, sizes: list[int]) -> None:
        # From zero, a dimension that no label names stays even between its codes.
        self.sizes, self.head = sizes, nn.Linear(self.width, sum(sizes))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("line", torch.tensor([1.0, 0.0]))
