"""The one training loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from annot import progress
from annot.aid.holdout import calibration, folds
from annot.aid.protocol import Array, Examples
from annot.scheme.labels import DIMENSIONS

if TYPE_CHECKING:
    from annot.aid.neural.network import Encoded, Network

_FOLDS = 8
_MOST_HELD = 1000
_FEWEST_TO_STOP_ON = 40
_PATIENCE = 2
_HINT_WEIGHT = 0.5
_DIMENSION_WEIGHT = 0.25
_SORTED_TOGETHER = 16
"""Batches are cut from this many batches' worth of rows, sorted so that little is padding."""


@dataclass(frozen=True, slots=True)
class Recipe:
    epochs: int = 8
    """The most. Training stops sooner once the held-out labels stop improving."""
    batch: int = 32
    rate: float = 4e-3
    head_rate: float = 1e-2
    undersample: bool = False
    """Whether each epoch draws from the commoner class only as many as the rarer one has."""
    most_rows: int = 1_000_000
    """A large set gets fewer epochs, so that they hold about this many rows in all."""


def split(examples: Examples) -> tuple[Array, Array]:
    """The rows to learn from, and those that choose the epoch and calibrate it."""
    held = np.flatnonzero(folds(examples, _FOLDS) == 0)[:_MOST_HELD]
    return np.setdiff1d(np.arange(len(examples.own)), held), held


def train(network: Network, examples: Examples, rows: Array, held: Array) -> Array:
    """Train, keep the best epoch and calibrate it. Returns the `held` rows' `p_toxic`."""
    recipe, rng = network.recipe, np.random.default_rng(network.seed)
    encoded = network.encode(examples.batch.texts)
    count = min(recipe.epochs, max(1, round(recipe.most_rows / max(1, len(rows)))))
    epochs = [_batches(rows, examples, encoded, recipe, rng) for _ in range(count)]
    steps = sum(map(len, epochs))
    optimiser, schedule = _optimiser(network, steps)
    history: list[Array] = []
    best: dict[str, Tensor] = {}
    with progress.bar("Training", steps) as advance:
        for batches in epochs:
            network.train()
            for batch in batches:
                _loss(network, [encoded[row] for row in batch], examples.take(batch)).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
                advance(1)
            history.append(network.logits([encoded[row] for row in held])[:, 0])
            since_best = len(history) - 1 - _best_epoch(history, examples.toxic[held])
            if since_best == 0:
                best = {name: part.clone() for name, part in network.state_dict().items()}
            elif since_best >= _PATIENCE:
                break
    network.load_state_dict(best)
    kept = history[_best_epoch(history, examples.toxic[held])]
    network.line.copy_(torch.from_numpy(calibration(kept, examples.toxic[held])))
    return _unflattered(history, examples.toxic[held])


def _batches(
    rows: Array,
    examples: Examples,
    encoded: list[Encoded],
    recipe: Recipe,
    rng: np.random.Generator,
) -> list[Array]:
    rows = rng.permutation(rows)
    classes = rows[examples.toxic[rows] > 0.5], rows[examples.toxic[rows] <= 0.5]
    if recipe.undersample and (fewer := min(map(len, classes))):
        rows = rng.permutation(np.concatenate([part[:fewer] for part in classes]))
    lengths = np.array([len(encoded[row][0]) for row in rows])
    rows = rows[np.lexsort((lengths, np.arange(len(rows)) // (recipe.batch * _SORTED_TOGETHER)))]
    starts = rng.permutation(np.arange(0, len(rows), recipe.batch))
    return [rows[start : start + recipe.batch] for start in starts]


def _optimiser(
    network: Network, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    """AdamW, with a rate that climbs for a short while and then falls to nothing."""
    body = [part for name, part in network.named_parameters() if not name.startswith("head.")]
    optimiser = torch.optim.AdamW(body, lr=network.recipe.rate, fused=True)
    optimiser.add_param_group({"params": network.head.parameters(), "lr": network.recipe.head_rate})
    climb = 1 + steps // 16
    return optimiser, torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / climb, 1 - step / (steps + 1))
    )


def _loss(network: Network, encoded: list[Encoded], examples: Examples) -> Tensor:
    def tensor(values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=network.device)

    features = network.features(encoded)
    weights = tensor(np.where(examples.own, 1, _HINT_WEIGHT))
    losses = network.toxic_losses(features, tensor(examples.toxic))
    outputs = network.head(features).split(network.sizes, dim=1)[1:]
    for name, logits in zip(DIMENSIONS, outputs, strict=True):
        codes = tensor(examples.dimensions[name]).long()
        wrong = nn.functional.cross_entropy(logits, codes, ignore_index=-1, reduction="none")
        losses = losses + _DIMENSION_WEIGHT * wrong
    return (losses * weights).mean()


def _best_epoch(history: list[Array], toxic: Array) -> int:
    """By the log loss after calibration, which overconfidence alone does not raise."""
    if len(toxic) < _FEWEST_TO_STOP_ON:
        return len(history) - 1
    calibrated = (np.polyval(calibration(logits, toxic), logits) for logits in history)
    return int(np.argmin([(np.logaddexp(0, odds) - toxic * odds).sum() for odds in calibrated]))


def _unflattered(history: list[Array], toxic: Array) -> Array:
    """Each half of the held-out rows, scored by the epoch and calibration that the other picks."""
    found, odd = np.zeros(len(toxic)), np.arange(len(toxic)) % 2 == 1
    for half in (odd, ~odd):
        logits = history[_best_epoch([epoch[~half] for epoch in history], toxic[~half])]
        found[half] = expit(np.polyval(calibration(logits[~half], toxic[~half]), logits[half]))
    return found
