"""A loop that predicts one row at a time is recorded as its first row, and then one prediction of all the others.

That is cheaper, and gives the checks a test set to work on, where they would have a single row.
"""

from __future__ import annotations

import copy
import dataclasses
import itertools
import sys
import threading
from typing import Any

from grd_jupyter.instrument import call_sites, refitting
from grd_jupyter.instrument.events import Predicted
from grd_jupyter.instrument.recorder import Recorder, context, within


class _RowLoop:
    """It goes on for as long as one line gives one model single rows, and nothing else is recorded."""

    def __init__(self, recorder: Recorder, first: Predicted, X: Any) -> None:
        self._recorder, self._first, self._kind, self._emitted = recorder, first, type(X), recorder.emitted
        self._rows: list[Any] = []
        self._outputs: list[Any] = []

    def take(self, model: Any, method: str, X: Any, output: Any) -> bool:
        first, recorder = self._first, self._recorder
        is_same_call = (recorder.recall(model), method, type(X)) == (first.fit, first.method, self._kind)
        if not is_same_call or recorder.emitted != self._emitted or tuple(call_sites.stack()) != first.call.stack:
            return False
        self._rows.append(copy.deepcopy(X))  # the code may fill the same array again
        self._outputs.append(output.copy())
        return True

    def __call__(self, _next_call: str) -> None:
        recorder, first = self._recorder, self._first
        with recorder.safely("a loop of predictions"):
            for stretch in self._stretches() if self._rows else ():
                X, output = _joined(self._rows[stretch]), _joined(self._outputs[stretch])
                with within(stack=first.call.stack, scope=first.call.scope, task=""):
                    call = recorder.call("predict")
                table, stored = recorder.table(X), recorder.vector(output)
                recorder.emit(dataclasses.replace(first, call=call, table=table, output=stored))
                refitting.at_prediction(recorder, call, X)

    def _stretches(self) -> list[slice]:
        """Training rows are kept apart from others, since one loop may score the training set and then the test set."""
        import numpy as np

        from grd_jupyter.instrument.hashing import TableView

        fitted, ends = self._recorder.hashes_fitted_on(self._first.fit), list(range(1, len(self._rows)))
        if fitted is not None:
            is_fitted = np.isin(TableView(_joined(self._rows)).hash_rows(), fitted)
            ends = [end for end in ends if is_fitted[end] != is_fitted[end - 1]]
        return [slice(*pair) for pair in itertools.pairwise([0, *ends, len(self._rows)])]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return [row for (row,) in parts]
    return sys.modules["pandas"].concat(parts) if hasattr(parts[0], "iloc") else sys.modules["numpy"].concatenate(parts)


def _is_single(X: Any, output: Any) -> bool:
    array = sys.modules["numpy"].ndarray
    can_be_joined = (isinstance(X, list | array) or hasattr(X, "iloc")) and isinstance(output, array)
    is_outermost = threading.current_thread() is threading.main_thread() and not context.get().task
    return can_be_joined and is_outermost and output.shape[:1] == (1,) and len(X) == 1


def begin(recorder: Recorder, first: Predicted, X: Any, output: Any) -> None:
    """After a prediction has been recorded, which may be the first of such a loop."""
    if first.fit and _is_single(X, output):
        recorder.hold_back(_RowLoop(recorder, first, X))


def take(recorder: Recorder, model: Any, method: str, X: Any, output: Any) -> bool:
    """Whether the prediction continues such a loop, and so will be recorded with it."""
    loop = recorder.held_back
    return isinstance(loop, _RowLoop) and _is_single(X, output) and loop.take(model, method, X, output)
