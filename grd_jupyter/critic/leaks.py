"""What leaks in an evaluation, as the checks report it and the repairs undo it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.case import Case, Fold
from grd_jupyter.critic.claims import Claim
from grd_jupyter.critic.evidence import Facts, LabelProbe
from grd_jupyter.critic.rounds import Round
from grd_jupyter.critic.trace import Assignment, Fit
from grd_jupyter.study.records import Finding
from grd_jupyter.tracing.tables import Array


def steps_that_saw(case: Case, fold: Fold) -> Iterator[tuple[Fit, int]]:
    """The fitted steps behind a fold that learned from its scored rows, each with how many."""
    for at in dict.fromkeys([*fold.scored.steps, *fold.trained.steps]):
        step = case.trace.fits[at]
        seen = case.rounds.shared(fold.scored_at, step.rows)
        if step.learns and seen.count >= max(1, 0.05 * len(fold.scored)):
            yield step, seen.count


def synthesiser(case: Case, fold: Fold) -> Fit | None:
    """The sampler that made training rows out of this fold's scored rows."""
    if (fold.trained.ids < 0).any():
        return next((step for step, _ in steps_that_saw(case, fold) if step.is_sampler), None)
    return None


def repeated(case: Case, fold: Fold) -> Array:
    """The scored rows that are other rows of the data than any in the fit, but equal to one."""
    facts = case.facts(fold.scored)
    if facts is None or facts.first_copy is None or fold.trained.origin != fold.scored.origin:
        return np.zeros(len(fold.scored), bool)
    trained = facts.first_copy[fold.trained.ids[fold.trained.ids >= 0]]
    return (
        np.isin(facts.first_copy[fold.scored.ids], trained)
        & (fold.scored.ids >= 0)
        & ~case.rounds.seen(fold.prediction).mask
    )


def copied_in_code(case: Case, fold: Fold) -> bool:
    """Whether repeats in this fold's table were made by the code: it is in memory, and data files were read."""
    origins = case.trace.origins
    return origins[fold.scored.origin].in_memory and any(origin.paths for origin in origins)


def features_depend_on_labels(case: Case) -> LabelProbe | None:
    probe = case.probes.labels
    if probe and (probe.features_moved or (probe.training_features_moved and probe.predictions_moved)):
        return probe
    return None


def leaking_assignments(case: Case, probe: LabelProbe) -> list[Assignment]:
    """The assignments whose values follow the labels, other than those of the labels themselves."""
    prediction = case.trace.predictions[probe.prediction]
    facts = case.facts(case.trace.tables[prediction.rows])
    moved = [case.trace.assignments[at] for at in probe.assignments]
    moved = [each for each in moved if not facts or each.column != facts.target]
    names = probe.columns or case.trace.tables[prediction.rows].names
    return [each for each in moved if each.column in names] or moved


def other_folds(case: Case, claim: Claim) -> Round:
    """All the folds of the cross-validation from which a claim reports just one; empty if it does not."""
    if not claim.logged or len(claim.scores) != 1:
        return ()
    folds = next((each for each in case.rounds.of_scores if claim.scores[0] in each), ())
    calls = [case.trace.scores[at].predictions for at in folds]
    fits = {case.trace.predictions[at].fit for call in calls for at in call}
    # One helper that scores a validation set and then a test set is no cross-validation.
    same_model = len({case.rounds.model_of(call) for call in calls}) == 1
    return folds if len(folds) >= 3 and len(fits) == len(folds) and same_model else ()


UNCONFIRMED = " Only a probe can tell whether the model really uses it."


def is_used(case: Case, facts: Facts, code: str, columns: Sequence[str]) -> bool | None:
    """Whether the model uses these columns; None if that is not known.

    A step of the user's own may drop a column that it is handed. Then only a re-run without the column can tell.
    """
    if not set(columns) <= set(facts.doubtful_features):
        return True
    if facts.target in columns:
        return None if case.probes.labels is None else case.probes.labels.features_moved > 0
    repair = case.probes.repairs.get(code)
    return None if repair is None else repair.changed


def about_columns(case: Case, facts: Facts, finding: Finding) -> Iterator[Finding]:
    """A finding about columns as it stands, given what is known of their use."""
    used = is_used(case, facts, finding.code, finding.columns)
    if used or finding.severity != "blocker":
        yield finding
    elif used is None:
        yield finding.model_copy(update={"severity": "warning", "message": finding.message + UNCONFIRMED})
        raise case.needs_probe(f"it is not known whether the model uses {' and '.join(finding.columns)}")


def target_is_raw(case: Case, claim: Claim) -> bool:
    """Whether the model was fitted on the target as the data has it, and not on its logarithm, say."""
    folds = case.folds(claim)
    facts = case.facts(folds[0].trained) if folds else None
    return facts is not None and facts.target_is_raw
