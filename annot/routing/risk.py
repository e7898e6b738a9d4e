"""How likely people are to overturn each machine label, learnt from those that they have judged.

A machine's own confidence overlooks its blind spots, and an old suggestion knows nothing of what
people have answered since. This only ranks labels, before an audit is drawn, so it has no bearing
on what the audit proves.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annot.routing.forecast import Floats, Mask

Rows = NDArray[np.intp]

_FOLDS = 5
_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"[{_HAN}]|[^\W{_HAN}]{{2,}}")
_HAN_PAIR = re.compile(rf"(?=([{_HAN}]{{2}}))")


class ErrorModel:
    """A logistic regression of the errors on the confidence and the words, for each class said."""

    def __init__(self, said: NDArray[Any], confidence: Floats, texts: Sequence[str]) -> None:
        """Each argument has a row for every label, judged or not."""
        from scipy import sparse
        from sklearn.feature_extraction.text import TfidfVectorizer

        classes = (said[:, None] == np.unique(said)).astype(float)
        sure = (confidence - confidence.mean()) / (confidence.std() or 1)
        words = TfidfVectorizer(analyzer=_words, min_df=2, sublinear_tf=True).fit_transform(texts)
        by_class = (sparse.diags(column) @ words for column in classes.T)
        self._features = sparse.hstack([classes * sure[:, None], classes, *by_class], "csr")
        self._classes = classes.shape[1]

    def risks(self, judged: Rows, wrong: Mask) -> Floats:
        """Every label's risk, given which of the `judged` ones were `wrong`."""
        from sklearn.linear_model import LogisticRegression

        if wrong.all() or not wrong.any():
            return np.full(self._features.shape[0], float(wrong.any()))
        model, features = LogisticRegression(solver="liblinear", random_state=0), self._features
        slopes = model.fit(features[judged], wrong).coef_[0, : self._classes]
        # Confidence drifts from round to round, so a chance finding that surer labels are riskier
        # would make a less sure round look safe.
        if len(upward := np.flatnonzero(slopes > 0)):
            features = features[:, np.delete(np.arange(features.shape[1]), upward)]
            model.fit(features[judged], wrong)
        return np.asarray(model.predict_proba(features)[:, 1], dtype=float)

    def held_out_risks(self, judged: Rows, wrong: Mask) -> Floats:
        """The same, but no label's own outcome counts towards its risk, as a forecast requires."""
        found, folds = self.risks(judged, wrong), np.arange(len(judged)) % _FOLDS
        for fold in range(_FOLDS):
            left_out, kept = judged[folds == fold], folds != fold
            found[left_out] = self.risks(judged[kept], wrong[kept])[left_out]
        return found


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so its characters and their pairs stand in for words."""
    # The empty word is in every text, which keeps the vocabulary from being empty.
    return ["", *_WORD.findall(text.lower()), *_HAN_PAIR.findall(text)]
