"""One fold's fitted and scored rows together, so that they can be split in another way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.screens.results import Drop
from grd_jupyter.critic.trace.model import Score
from grd_jupyter.instrument.hashing import Array

FOLDS = 5
_MOST_CLASSES = 10
"""A model that names no classes, and has more distinct labels than this, is a regression."""
_MOST_TRAINING_SHARE = 0.8
"""Of a series. A smaller rest, such as one fold of twenty, says little."""
Folds = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Pool:
    """The fitted rows come first."""

    fold: Fold
    ids: Array
    labels: Array
    is_regression: bool

    @classmethod
    def of(cls, context: Context, fold: Fold) -> Pool | None:
        """None if the scored rows are of another table, or their labels are not known as the fit spells them."""
        return cls.of_any_tables(context, fold) if fold.trained.origin == fold.scored.origin else None

    @classmethod
    def of_any_tables(cls, context: Context, fold: Fold) -> Pool | None:
        """Two lists of texts that were read with `json` are two tables. Their ids then count the pool's rows."""
        call, fitted = context.trace.predictions[fold.prediction], fold.fit.target
        truth = call.truth
        for score in context.trace.scores:
            if truth is None and score.predictions == (fold.prediction,) and len(score.truth) == len(fold.scored):
                is_direct = score.given is None or any(np.array_equal(score.given, it) for it in call.outputs.values())
                # A logit of statsmodels names no classes, and the code cuts its probabilities itself.
                are_flags = fitted is not None and all(np.isin(each, (0, 1)).all() for each in (fitted, score.truth))
                truth = score.truth if is_direct or are_flags or call.classes is not None else None
            elif truth is None and len(score.predictions) > 1 and fold.prediction in score.predictions:
                truth = _own_part(context, score, fold.prediction)
        if fitted is None or truth is None or (fitted.ndim, truth.ndim) != (1, 1):
            return None
        labels = np.concatenate([fitted, truth])
        if np.isnan(labels).any() or not np.ptp(labels):
            return None
        # A native booster names no classes, and its `predict` gives a column for each.
        has_classes = call.classes is not None or np.ndim(call.outputs.get("predict", 0)) == 2
        is_regression = not has_classes and (len(np.unique(labels)) > _MOST_CLASSES or "predict" in call.outputs)
        ids = np.concatenate([fold.trained.ids, fold.scored.ids])
        return cls(
            fold, ids if fold.trained.origin == fold.scored.origin else np.arange(len(ids)), labels, is_regression
        )

    @property
    def fitted_rows(self) -> int:
        return len(self.fold.trained)

    def grouped_folds(self, groups: Array, *, in_turn: bool = False) -> Folds:
        """Each group is whole in one fold, and rows of group -1 are left out. `in_turn` deals them out in order."""
        used = np.flatnonzero(groups >= 0)
        names, codes = np.unique(groups[used], return_inverse=True)
        places = np.arange(len(names)) if in_turn else np.random.default_rng(0).permutation(len(names))
        return _folds(used, places[codes] % FOLDS)

    def later_fold(self, blocks: Array) -> tuple[Array, Array]:
        """The earlier blocks of a series and the later ones, in the proportion of the user's own split."""
        cut = np.quantile(blocks[blocks >= 0], min(self.fitted_rows / len(blocks), _MOST_TRAINING_SHARE))
        return np.flatnonzero((blocks >= 0) & (blocks < cut)), np.flatnonzero(blocks >= cut)

    def drop_on(self, rows: Array, predicted: Array, control: Folds, control_predictions: list[Array]) -> Drop:
        """Against what the control predicts for the same rows. z takes those for independent, as a series is not."""
        places = np.zeros(len(self.labels), int)
        controlled = np.concatenate([test for _, test in control])
        places[controlled] = np.arange(len(controlled))
        by_control = np.concatenate(control_predictions)[places[rows]]
        strict, baseline = self.losses(rows, predicted), self.losses(rows, by_control)
        if self.is_regression:  # a quiet last stretch would make small errors look large
            scale = (self.labels[rows].var() or 1) / self.labels.var()
            strict, baseline = strict * scale, baseline * scale
        error = np.std(strict - baseline) / np.sqrt(len(rows))
        z = float(np.mean(strict - baseline) / error) if error else 0.0
        return Drop(strict=1 - float(strict.mean()), control=1 - float(baseline.mean()), z=z)

    def control_folds(self, folds: Folds, kept_apart: Array | None = None) -> Folds:
        """The same folds, with the rows shuffled among them within each class.

        Groups that the code has `kept_apart` stay whole. To part its patients would blame their clinics for the gain.
        """
        used = np.concatenate([test for _, test in folds])
        if kept_apart is not None:
            groups = np.full(len(kept_apart), -1)
            groups[used] = kept_apart[used] + 1  # the rows that have none are one more group
            return self.grouped_folds(groups)
        numbers = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        classes = np.zeros(len(used)) if self.is_regression else self.labels[used]
        shuffled = np.empty_like(numbers)
        noise = np.random.default_rng(1).random(len(used))
        shuffled[np.lexsort((noise, classes))] = numbers[np.argsort(classes, kind="stable")]
        return _folds(used, shuffled)

    def losses(self, rows: Array, predicted: Array) -> Array:
        """Scaled so that their mean is 1 for a constant, and 0 for a perfect model."""
        truth = self.labels[rows]
        if predicted.ndim == 2:
            predicted = predicted.argmax(axis=1)
        if self.is_regression:
            return np.asarray((predicted - truth) ** 2 / (truth.var() or 1))
        _, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
        if len(counts) == 2:  # each class counts equally, however rare
            return np.asarray((predicted != truth) * len(truth) / counts[codes])
        return np.asarray((predicted != truth) / max(1 - counts.max() / len(truth), 1 / len(truth)))

    def drop(self, groups: Array, folds: Folds, predictions: list[Array]) -> Drop:
        """`folds` are the grouped ones and then their control, and `predictions` are for their test rows."""
        half, sides = len(folds) // 2, []
        for part in (slice(None, half), slice(half, None)):
            rows = np.concatenate([test for _, test in folds[part]])
            order = np.argsort(rows)
            sides.append(self.losses(rows[order], np.concatenate(predictions[part])[order]))
        strict, control = sides
        difference = strict - control
        # Rows of one group err together, so the standard error is clustered by group.
        codes = np.unique(groups[groups >= 0], return_inverse=True)[1]
        error = np.sqrt((np.bincount(codes, difference - difference.mean()) ** 2).sum()) / len(difference)
        z = float(difference.mean() / error) if error else 0.0
        return Drop(strict=1 - float(strict.mean()), control=1 - float(control.mean()), z=z)


def _own_part(context: Context, score: Score, prediction: int) -> Array | None:
    """One fold's labels, where the code has put the folds' predictions one after another and scored them at once."""
    parts = [context.trace.predictions[at].outputs.get("predict", np.empty(0)).ravel() for at in score.predictions]
    if score.given is None or not np.array_equal(np.concatenate(parts), score.given):
        return None
    return np.split(score.truth, np.cumsum(list(map(len, parts))))[score.predictions.index(prediction)]


def _folds(rows: Array, numbers: Array) -> Folds:
    return [(rows[numbers != number], rows[numbers == number]) for number in np.unique(numbers)]
