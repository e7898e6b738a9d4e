"""The aid model's protocol, for scikit-learn's classifiers on TF-IDF features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import HashingVectorizer

from annot.aid import ngrams
from annot.aid.holdout import calibration, folds
from annot.aid.protocol import Array, Batch, Examples, Scores
from annot.aid.registry import reading
from annot.scheme.labels import DIMENSIONS, Dimension
from annot.settings.aid import AidSettings

_FILE = "classifiers.skops"
_FOLDS = 5
_ONE_FOLD_FROM = 5000
"""With this many examples, one fold measures and calibrates well enough."""
_SCORED_AT_ONCE = 5000


@dataclass(frozen=True)
class Classical(ABC):
    """A classifier for toxic-or-not, calibrated by cross-validation, and one per dimension."""

    columns: Array
    idf: Array
    toxic: Any
    line: Array
    dimensions: dict[Dimension, Any]
    sizes: dict[Dimension, int]
    keeps_rarest = True
    """Whether to use features that only one text has."""

    @staticmethod
    @abstractmethod
    def classifier() -> Any:
        """A new, untrained one."""

    @classmethod
    def fit(cls, examples: Examples, settings: AidSettings) -> tuple[Self, Array]:
        counted = _count(examples.batch.texts)
        vocabulary = ngrams.Vocabulary.fit(counted, rarest=cls.keeps_rarest)
        features = _features(vocabulary, counted)
        toxic = (examples.toxic > 0.5).astype(int)
        # A vote's probability says how much it is worth; any hint is worth less than a label.
        weights = np.where(examples.own, 1.0, abs(examples.toxic - 0.5))

        def fitted(rows: Array, targets: Array) -> Any:
            if not rows.any():
                return None
            chosen = cls.classifier() if np.ptp(targets[rows]) else DummyClassifier()
            return chosen.fit(features[rows], targets[rows], sample_weight=weights[rows] + 1e-3)

        fold, odds = folds(examples, _FOLDS), np.full(len(toxic), np.nan)
        for number in range(_FOLDS if len(toxic) < _ONE_FOLD_FROM else 1):
            if (held := fold == number).any():
                odds[held] = _log_odds(fitted(~held, toxic), features[held])
        scored = ~np.isnan(odds)
        line = calibration(odds[scored], examples.toxic[scored])
        model = cls(
            vocabulary.columns,
            vocabulary.idf,
            fitted(np.ones(len(toxic), bool), toxic),
            line,
            {name: fitted(codes >= 0, codes) for name, codes in examples.dimensions.items()},
            {name: len(examples.values[name]) for name in DIMENSIONS},
        )
        return model, expit(np.polyval(line, odds))

    def predict(self, batch: Batch) -> Scores:
        vocabulary, texts = ngrams.Vocabulary(self.columns, self.idf), batch.texts
        shares = {name: np.zeros((len(texts), size)) for name, size in self.sizes.items()}
        found = Scores(np.zeros(len(texts)), shares)
        for start in range(0, len(texts), _SCORED_AT_ONCE):
            rows = slice(start, start + _SCORED_AT_ONCE)
            features = _features(vocabulary, _count(texts[rows]))
            found.p_toxic[rows] = expit(np.polyval(self.line, _log_odds(self.toxic, features)))
            for name, size in self.sizes.items():
                shares[name][rows] = _shares(self.dimensions[name], features, size)
        return found

    def save(self, folder: Path) -> None:
        import skops.io

        skops.io.dump(dict(vars(self)), folder / _FILE, compression=ZIP_DEFLATED, compresslevel=1)

    @classmethod
    def load(cls, folder: Path, settings: AidSettings) -> Self:
        import skops.io

        with reading(folder.parent, BadZipFile):
            return cls(**skops.io.load(folder / _FILE, trusted=["sklearn.tree._tree.Tree"]))


def _count(texts: Sequence[str]) -> sparse.csr_array:
    """Character n-grams, and the words and word pairs of any English."""
    characters = ngrams.count(texts)
    words = HashingVectorizer(
        token_pattern=r"[a-z]{2,}",
        ngram_range=(1, 2),
        n_features=characters.shape[1],
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return characters + sparse.csr_array(words.transform(texts)).sqrt()


def _features(vocabulary: ngrams.Vocabulary, counted: sparse.csr_array) -> sparse.csr_array:
    """Trees and LIBLINEAR take 32-bit indices only."""
    rows = vocabulary.transform(counted)
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows


def _log_odds(classifier: Any, features: sparse.csr_array) -> Array:
    clean, toxic = np.log(_shares(classifier, features, 2).clip(min=1e-4)).T
    return np.asarray(toxic - clean)


def _shares(classifier: Any, features: sparse.csr_array, size: int) -> Array:
    """A column per code, including codes that the classifier never saw."""
    if classifier is None:
        return np.full((features.shape[0], size), 1 / size)
    found = np.zeros((features.shape[0], size))
    if hasattr(classifier, "predict_proba"):
        found[:, classifier.classes_] = classifier.predict_proba(features)
    else:
        margins = classifier.decision_function(features)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else 2 * margins
        found[:, classifier.classes_] = softmax(margins, axis=1)
    return found
