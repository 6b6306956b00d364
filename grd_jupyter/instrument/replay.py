"""Sparing a probe the training: a slow fit is saved in the run, and loaded in its place when the code runs again."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import pickle
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from grd_jupyter.instrument import generators
from grd_jupyter.instrument.estimator_facts import is_users_class
from grd_jupyter.instrument.events import Call
from grd_jupyter.instrument.recorder import Recorder

SLOW_SECONDS = 0.5
"""A quicker fit is hardly dearer than saving and loading it."""


class Replayable(Protocol):
    """One fit of some library's model."""

    def signature(self) -> str:
        """Equal for two fits that must give the same model."""

    def is_seeded(self) -> bool:
        """Whether its own seeds leave nothing to chance."""

    def learned(self) -> Any:
        """What is saved."""

    def take_over(self, learned: Any) -> None:
        """Makes the model as if it had been trained."""


def _file(channel: str, call: Call) -> Path:
    return Path(channel, "fits", hashlib.sha256(call.key.encode()).hexdigest()[:24])


def is_on(recorder: Recorder) -> bool:
    """Whether this process saves fits, or loads them."""
    return bool(recorder.settings.get("save_fits") or recorder.changes.replay_from)


def generators_before(recorder: Recorder) -> bytes:
    """What `save` needs from before the fit. A probe saves nothing, so its fits do not pay for this."""
    return generators.capture() if recorder.settings.get("save_fits") else b""


def save(recorder: Recorder, call: Call, fit: Replayable, before: bytes) -> bool:
    """Whether the fitted model could be saved."""
    if not recorder.settings.get("save_fits"):
        return False
    file, after = _file(recorder.settings["channel"], call), generators.capture()
    try:
        file.parent.mkdir(exist_ok=True)
        with file.open("wb") as stream:
            pickle.dump((fit.signature(), after == before and fit.is_seeded()), stream)
            pickle.dump((fit.learned(), None if after == before else after), stream)
    except Exception:  # it holds a lambda, say, and will be trained again
        file.unlink(missing_ok=True)
        return False
    return True


def load(recorder: Recorder, call: Call, fit: Replayable) -> bool:
    """Whether the model now is the one that the run trained here."""
    changes = recorder.changes
    if not changes.replay_from:
        return False
    with contextlib.suppress(Exception), _file(changes.replay_from, call).open("rb") as stream:
        signature, is_seeded = pickle.load(stream)
        if changes.trains_unseeded and not is_seeded:
            return False
        if call.key in changes.stop_at or signature == fit.signature():
            learned, drawn = pickle.load(stream)
            fit.take_over(learned)
            if drawn:  # the fit drew from the global generators
                generators.restore(drawn)
            return True
    if changes.never_train and _file(changes.replay_from, call).exists():
        raise RuntimeError("the model would have to be trained again, which `--probes always` allows")
    return False


def train_winner(recorder: Recorder, call: Call, fit: EstimatorFit, X: Any, y: Any) -> bool:
    """Whether the search now is the run's, with its winner trained on this data. That spares all its other fits."""
    file = _file(recorder.changes.replay_from, call)
    if call.key not in recorder.changes.keep_winners or fit.options or not file.exists():
        return False
    with file.open("rb") as stream:
        pickle.load(stream)  # the signature
        search, _ = pickle.load(stream)
    if _kinds(search) != _kinds(fit.model):
        return False
    fit.take_over(search)
    if hasattr(search, "best_estimator_"):  # it has none with refit=False
        fit.model.best_estimator_ = sys.modules["sklearn.base"].clone(search.best_estimator_).fit(X, y)
    return True


@dataclass(frozen=True)
class EstimatorFit:
    """Of a model with scikit-learn's interface."""

    model: Any
    data: str
    """Stands for its rows and labels."""
    options: dict[str, Any]

    def signature(self) -> str:
        settings = re.sub(r" at 0x\w+", "", repr(sorted(self.model.get_params().items(), key=lambda item: item[0])))
        return str(sys.modules["joblib"].hash([self.data, settings, self.options]))

    def is_seeded(self) -> bool:
        """A step of the user's own may make a generator that we cannot see."""
        settings = self.model.get_params()
        parts = [self.model, *(value for value in settings.values() if hasattr(value, "get_params"))]
        if any(map(is_users_class, map(type, parts))) or any(map(inspect.isfunction, settings.values())):
            return False
        seeds = [value for name, value in settings.items() if name.endswith("random_state")]
        seeds += [value.random_state for value in settings.values() if getattr(value, "shuffle", False)]  # splitters
        has_workers = any(name.endswith("n_jobs") and value not in (None, 1) for name, value in settings.items())
        # With no seed it draws from a global generator. That shows here, but not in a worker.
        return all(isinstance(seed, int) or (seed is None and not has_workers) for seed in seeds)

    def learned(self) -> Any:
        return self.model

    def take_over(self, learned: Any) -> None:
        if _kinds(learned) != _kinds(self.model):  # on a probe's data, the code has picked another model as its best
            raise TypeError("another kind of model was saved here")
        _take_over(self.model, learned)


def _kinds(model: Any) -> list[str]:
    return [type(each).__name__ for each in (model, *(step for _, step in getattr(model, "steps", ())))]


def _take_over(model: Any, saved: Any) -> None:
    """In place, also for a pipeline's steps: the code may hold those by their own names."""
    state = dict(vars(saved))
    if "steps" in state:
        for (_, step), (_, saved_step) in zip(model.steps, state.pop("steps"), strict=True):
            if hasattr(step, "__dict__"):
                _take_over(step, saved_step)
    vars(model).update(state)
