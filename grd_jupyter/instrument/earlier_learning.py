"""What a scikit-learn `fit` keeps from earlier fits: under `warm_start`, `FrozenEstimator` or `cv="prefit"`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from grd_jupyter.instrument.models import name_of_fit
from grd_jupyter.instrument.recorder import Recorder


class Kept(NamedTuple):
    """Earlier fits, as `name_of_fit` gives them."""

    models: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()


def kept_by(recorder: Recorder, estimator: Any, method: str, options: dict[str, Any]) -> Kept:
    """To be asked before the fit."""
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    models, steps = list[str](), list[str]()
    if (method == "partial_fit" or _starts_warm(final)) and (earlier := recorder.recall(final)):
        models.append(earlier)
    for name in ("xgb_model", "init_model"):
        if options.get(name) is not None:
            models.append(name_of_fit(recorder, options[name]))
    for part, is_step in _prefitted(estimator, in_step=False):
        (steps if is_step else models).append(name_of_fit(recorder, part))
    return Kept(tuple(models), tuple(steps))


def only_wraps(estimator: Any) -> Any:
    """The frozen model inside an estimator whose `fit` learns nothing; None for any other."""
    if type(estimator).__name__ == "FixedThresholdClassifier":
        estimator = estimator.estimator
    return estimator.estimator if type(estimator).__name__ == "FrozenEstimator" else None


def _starts_warm(model: Any) -> bool:
    # A convex solver ends at the same optimum wherever it starts. Those that descend by steps have `partial_fit`.
    forgets = type(model).__module__.startswith("sklearn.linear_model") and not hasattr(model, "partial_fit")
    return getattr(model, "warm_start", False) is True and not forgets


def _is_step(estimator: Any) -> bool:
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    kinds = {base.__name__ for base in type(final).__mro__}
    if kinds & {"ClassifierMixin", "RegressorMixin"}:  # a stack has `transform` too
        return False
    return "ClusterMixin" in kinds or (hasattr(final, "transform") and not hasattr(final, "predict"))


def _prefitted(estimator: Any, *, in_step: bool) -> Iterator[tuple[Any, bool]]:
    """The parts that a fit leaves as they are, each with whether it only prepares features."""
    settings = getattr(estimator, "__dict__", {})
    is_prefit = isinstance(settings.get("cv"), str) and settings["cv"] == "prefit"
    if is_prefit or settings.get("prefit") is True or type(estimator).__name__ == "FrozenEstimator":
        for part in _estimators_in([settings.get("estimator"), settings.get("estimators")]):
            yield part, in_step or _is_step(part) or _is_step(estimator)
        return
    for part in _estimators_in([value for name, value in settings.items() if not name.endswith("_")]):
        yield from _prefitted(part, in_step=in_step or _is_step(estimator))


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
