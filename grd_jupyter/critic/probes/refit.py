"""Having a re-run train the user's own model on other folds of a pool."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Reruns, Variant
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.postprocessing import postprocessing
from grd_jupyter.critic.screens.pool import Folds, Pool
from grd_jupyter.critic.trace.model import Fit, Prediction
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.replay import SLOW_SECONDS

_LEAST_SHARE_OF_ROWS = 0.5


def variant(
    context: Context,
    reruns: Reruns,
    pool: Pool,
    folds: Folds,
    *,
    noise: Sequence[int] = (),
    sampler: Fit | None = None,
    on_the_samplers_rows: bool = False,
) -> Variant:
    """`noise` are the positions of inputs to shuffle, and `sampler` is applied to each fold's training rows."""
    fit = pool.fold.fit
    rows = sum(len(train) for train, _ in folds)
    seconds = reruns.fit_seconds(fit) * rows / pool.fitted_rows / (fit.search.candidates * 4 if fit.search else 1)
    is_spared = reruns.never_train and reruns.fit_seconds(fit) >= SLOW_SECONDS
    if is_spared or (reruns.mode != "always" and seconds > 2 * reruns.seconds):
        raise Inconclusive("training the model again would take too long; `--probes always` does it anyway")
    prediction = context.trace.predictions[pool.fold.prediction]
    calls = {"fit": fit.key, "predict": prediction.call_key}
    if sampler:
        calls["sampler"] = sampler.key
    plan: dict[str, Any] = {"labels": pool.labels, "noise": np.array(noise, int), "folds": len(folds)}
    if on_the_samplers_rows:
        plan["on the sampler's rows"] = True
    if prediction.positions is not None:
        plan["scored"] = prediction.positions
    for number, (train, test) in enumerate(folds):
        plan |= {f"train {number}": train, f"test {number}": test}
    path = reruns.new_file(".npz")
    np.savez(path, **plan)
    return Variant(Changes(refit_calls=calls, refit_plan=str(path)), more_seconds=4 * seconds)


def predictions(context: Context, pool: Pool, folds: Folds, rerun: Rerun) -> list[Prediction]:
    if len(rerun.refits) != len(folds):
        raise Inconclusive("the model could not be trained again on other rows")
    like = context.trace.predictions[pool.fold.prediction]
    return [
        like.model_copy(update={"outputs": outputs, "classes": classes, "truth": pool.labels[test]})
        for (outputs, classes), (_, test) in zip(rerun.refits, folds, strict=True)
    ]


def scores(context: Context, pool: Pool, refitted: Sequence[Prediction]) -> dict[str, float]:
    """Each metric that was reported of the pool's model and that our formula reproduces, as the mean over folds."""
    values = {}
    for claim in context.claims:
        if claim.metric and pool.fold.prediction in claim.predictions and context.can_recompute(claim):
            if not stands_for_all_folds(context, pool, claim):
                continue
            step = postprocessing(context.trace, claim, pool.fold.prediction)
            calls = map(step, refitted) if step else ()
            folds = [recomputing.of_prediction(context.trace, each, claim.metric) for each in calls]
            found = [value for fold in folds if fold and (value := compute(claim.metric, fold)) is not None]
            if found:
                values[claim.name] = statistics.fmean(found)
    return values


def stands_for_all_folds(context: Context, pool: Pool, claim: Claim) -> bool:
    """With a model for each shop, the pool has one shop's rows, and the score those of all."""
    scored = np.concatenate([fold.scored.ids for fold in context.folds(claim)])
    return bool(np.isin(scored, pool.ids).mean() > _LEAST_SHARE_OF_ROWS)
