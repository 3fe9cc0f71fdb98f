"""Naive Bayes, the one classifier of McCombe et al. (2021) that needs no imputation."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from gbdimpute.records.learners.base import Classifier


class NaiveBayes(Classifier):
    """Naive Bayes that skips missing values. A column of level numbers (0, 1, 2, ...) is a
    category, with one added to each count; any other is normal within each class."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        member = y == np.arange(len(self.classes_))[:, None]
        self.prior_ = np.log(member.mean(axis=1))
        self.tables_: dict[int, np.ndarray] = {}
        self.normals_: dict[int, np.ndarray] = {}
        for column, cells in enumerate(X.T):
            known = cells[np.isfinite(cells)]
            groups = [cells[own & np.isfinite(cells)] for own in member]
            if len(levels := np.unique(known)) < 2:
                continue
            if (levels % 1 == 0).all() and levels[0] >= 0 and levels[-1] < 250:
                width = int(levels[-1]) + 1
                counts = 1 + np.array(
                    [np.bincount(own.astype(int), minlength=width) for own in groups]
                )
                self.tables_[column] = np.log(counts / counts.sum(axis=1, keepdims=True)).T
            else:
                # Without a floor, a class that never varied would veto every other value.
                groups = [own if len(own) > 1 else known for own in groups]
                moments = [(own.mean(), max(own.std(ddof=1), known.std() / 10)) for own in groups]
                self.normals_[column] = np.array(moments).T

    def _chances(self, X: np.ndarray) -> np.ndarray:
        total = np.tile(self.prior_, (len(X), 1))
        for column, table in self.tables_.items():
            seen = np.isin(X[:, column], np.arange(len(table)))
            total[seen] += table[X[seen, column].astype(int)]
        for column, (mean, sd) in self.normals_.items():
            total -= np.nan_to_num(((X[:, [column]] - mean) / sd) ** 2 / 2 + np.log(sd))
        return softmax(total, axis=1)
