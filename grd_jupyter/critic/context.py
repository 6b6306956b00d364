"""What a check is given, and how it declines."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from grd_jupyter.critic.evidence import Evidence
from grd_jupyter.critic.probes.results import LabelSwapResult, ProbeResults
from grd_jupyter.critic.scores.claims import CONSTANT_MODELS, Claim, find_claims, folds_of
from grd_jupyter.critic.scores.folds import Evaluations
from grd_jupyter.critic.scores.unobserved import first_without_a_model
from grd_jupyter.critic.screens.results import DataScreen, Relatives, RelativesKind
from grd_jupyter.critic.trace.model import Fit, Rows, Split, Trace
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.instrument.hashing import Array, digest, sorted_set
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Run, Site
from grd_jupyter.study.scorecard import Scorecard

_NOTABLE_SHARE = 0.01


class Unchecked(Exception):
    """Raised by a check that applies and could not cover all that it is about, with the reason and the way on."""


class ProbesOff(Unchecked):
    """The same, where the user chose that."""


class NotApplicable(Exception):
    """Raised by a check that has nothing to check, with the reason."""


@dataclass(frozen=True)
class Fold:
    """One model, the rows it was fitted on, and the rows it was scored on."""

    prediction: int
    fit: Fit
    trained: Rows
    scored: Rows
    scored_at: int

    def has_the_rows_of(self, other: Fold) -> bool:
        sides = (self.trained, other.trained), (self.scored, other.scored)
        return all(own.origin == its.origin and np.array_equal(own.ids, its.ids) for own, its in sides)


@dataclass(frozen=True)
class Context:
    run: Run
    evidence: Evidence | None = None
    scorecard: Scorecard | None = None
    earlier_looks: int = 0
    """How many different earlier runs were scored on the same rows."""

    def knowing(self, **more: object) -> Context:
        """The case with more evidence. Its claims follow from the trace's calls alone, so they carry over."""
        assert self.evidence
        return self.changed(evidence=self.evidence.model_copy(update=more))

    def changed(self, **fields: Any) -> Context:
        context = replace(self, **fields)
        vars(context).update({name: vars(self)[name] for name in ("evaluations", "claims") if name in vars(self)})
        return context

    def require_complete(self) -> None:
        if self.run.status != "complete":
            raise Unchecked("the run did not finish")
        if self.evidence and self.evidence.mirror_limits:
            raise Unchecked("the code did not run on the real files")

    def needs_probe(self, name: str, otherwise: str = "the code was not run again") -> Unchecked:
        """What a check raises where the probe that it rests on is missing."""
        if self.probes.turned_off or self.probes.skipped == "probes are turned off":  # as format 1 first stored it
            return ProbesOff(self.probes.skipped)
        gave_up = self.probes.inconclusive
        if self.probes.repeat and not self.probes.is_repeatable:
            return Unchecked(gave_up.get("repeat", "the result differs from run to run; give every generator a seed"))
        return Unchecked(self.probes.skipped or gave_up.get("repeat") or gave_up.get(name, otherwise))

    def require_a_reported_score(self) -> None:
        """For a check of the number itself, which cannot pass on one that we computed in its place."""
        if any(claim.is_our_own for claim in self.claims):
            raise Unchecked("no printed score matches the model's predictions")

    def require_objective(self) -> Objective:
        if self.run.objective is None:
            raise NotApplicable("no objective applies")
        self.require_complete()
        return self.run.objective

    @property
    def trace(self) -> Trace:
        return self.evidence.trace if self.evidence else Trace()

    @property
    def probes(self) -> ProbeResults:
        return self.evidence.probes if self.evidence else ProbeResults(skipped="the run was not watched")

    @property
    def label_swap(self) -> LabelSwapResult | None:
        return self.probes.labels if self.probes.is_repeatable else None

    @property
    def label_swaps(self) -> list[LabelSwapResult]:
        """For each judged score that was probed."""
        results = [self.probes.labels, *self.probes.other_labels] if self.probes.is_repeatable else []
        return [result for result in results if result]

    @cached_property
    def evaluations(self) -> Evaluations:
        return Evaluations(self.trace)

    @cached_property
    def claims(self) -> list[Claim]:
        objective, logged = self.run.objective, self.run.metrics
        if objective:
            ordered = sorted(objective.metrics, key=lambda metric: -objective.weights[metric.name])
            logged = {metric.name: logged[metric.name] for metric in ordered if metric.name in logged}
        return (
            find_claims(self.evaluations, logged, required=objective is not None)
            if self.run.status == "complete"
            else []
        )

    @cached_property
    def main_claim(self) -> Claim:
        """The objective's heaviest metric; in an audit, the last evaluation."""
        observed = [claim for claim in self.claims if self.folds(claim)] or self.claims
        return observed[0] if observed[0].logged else observed[-1]

    @cached_property
    def claims_with_computed_labels(self) -> list[Claim]:
        """One for each set of labels that is no column of the data. The main claim's comes first."""
        first: dict[int, Claim] = {}
        for claim in [self.main_claim, *reversed(self.claims)]:
            for fold in self.folds(claim)[-1:]:
                if (screen := self.training_screen_of(fold)) and screen.target is None:
                    first.setdefault(id(screen), claim)
        return list(first.values())

    def folds(self, claim: Claim) -> list[Fold]:
        trace = self.trace
        return [
            Fold(at, trace.fits[call.fit], trace.tables[trace.fits[call.fit].rows], trace.tables[call.rows], call.rows)
            for at in claim.predictions
            if (call := trace.predictions[at]).fit is not None
        ]

    def claim_of(self, prediction: int) -> Claim:
        """The first that rests on this prediction."""
        return next(claim for claim in self.claims if prediction in claim.predictions)

    def fold_of(self, prediction: int) -> Fold:
        return self.folds(Claim("", 0.0, "recomputed", predictions=(prediction,)))[0]

    def kind_of_input(self, claim: Claim) -> tuple[object, ...]:
        """Equal for scores whose models were given the same columns, to predict the same one."""
        fold = self.folds(claim)[-1]
        scored, screen = fold.scored, self.screen_of(fold)
        steps = tuple(self.trace.fits[at].site for at in scored.steps)
        return scored.origin, scored.names, scored.width, steps, screen and screen.target

    def distinct_inputs(self) -> list[Claim]:
        """One observed claim for each kind of input, with the main one first."""
        first: dict[object, Claim] = {}
        for claim in [self.main_claim, *reversed(self.claims)]:
            if self.folds(claim):
                first.setdefault(self.kind_of_input(claim), claim)
        return list(first.values())

    def can_recompute(self, claim: Claim) -> bool:
        """Whether our formula gives the reported number from the recorded predictions."""
        values = [compute(claim.metric, fold) for fold in folds_of(self.evaluations, claim) if claim.metric]
        known = [value for value in values if value is not None]
        if not known or len(known) < len(values):
            return False
        return math.isclose(statistics.fmean(known), claim.value, rel_tol=0.01, abs_tol=0.005)

    def relatives(self, *kinds: RelativesKind) -> list[Relatives]:
        found = [each for screen in (self.evidence.screens if self.evidence else ()) for each in screen.relatives or ()]
        return [each for each in found if each.kind in kinds or not kinds]

    @property
    def unobserved(self) -> str:
        """Why no model's evaluation was seen; empty if one was."""
        if any(self.folds(claim) or claim.fit is not None for claim in self.claims):
            return ""
        if self.evidence is None:
            return "the run was not watched"
        if self.trace.faults:
            return self.trace.faults[0]
        if self.trace.histories:
            return "a network was trained, but the code reports no score; print one from its history, or evaluate it"
        if any(call.fit is not None for call in self.trace.predictions):
            return "no score could be matched with the model's predictions; give them as they are to sklearn.metrics"
        if self.trace.untraced:
            return f"models of {', '.join(self.trace.untraced)} are not supported"
        return "no model from a supported library was trained and scored"

    def observed(self) -> Iterator[tuple[Claim, list[Fold]]]:
        """Each distinct evaluation that is on trial, with its folds."""
        self.require_complete()
        distinct = {claim.predictions: claim for claim in reversed(self.claims) if self.folds(claim)}
        if not distinct:
            raise Unchecked(self.unobserved or "the model reports it itself, from folds that are hidden inside it")
        for claim in reversed(distinct.values()):
            yield claim, self.folds(claim)

    @cached_property
    def claim_without_a_model(self) -> Claim | None:
        """A score from a model that we did not see, beside those that we did."""
        observed = [claim for claim in self.claims if self.folds(claim)]
        return first_without_a_model(self.evaluations, self.claims, observed)

    def reported(self, claim: Claim) -> dict[str, float]:
        """All that is claimed of the same predictions."""
        return {other.name: other.value for other in [*self.claims, claim] if other.predictions == claim.predictions}

    def reported_from(self, screen: DataScreen, columns: Sequence[str] = ()) -> dict[str, float] | None:
        """The last claim, or the main one, that rests on this data; if it can be told, on these columns of it."""
        claims = [
            claim for claim in self.claims if any(screen.covers(fold.trained, fold.fit) for fold in self.folds(claim))
        ]
        claims = [claim for claim in claims if self.was_given(self.folds(claim)[-1], columns)] or claims
        return self.reported(claims[0] if claims[0].logged else claims[-1]) if claims else None

    def was_given(self, fold: Fold, columns: Sequence[str]) -> bool:
        """Whether the model, or a step before it, had one of these by name. A notebook may try with and without it."""
        tables = [fold.trained, *(self.trace.tables[self.trace.fits[at].rows] for at in fold.trained.steps)]
        names = next((table.names for table in tables if table.names), ())
        return any(column in names for column in columns)

    def times_printed(self, value: float) -> int:
        return self.evidence.times_printed.get(repr(value), 0) if self.evidence else 0

    def screen_of(self, fold: Fold) -> DataScreen | None:
        """That of its scored rows."""
        return self._screen(fold.scored, fold.fit)

    def training_screen_of(self, fold: Fold) -> DataScreen | None:
        return self._screen(fold.trained, fold.fit)

    def _screen(self, rows: Rows, fit: Fit) -> DataScreen | None:
        screens = self.evidence.screens if self.evidence else ()
        return next((screen for screen in screens if screen.covers(rows, fit)), None)

    def all_screens(self) -> tuple[DataScreen, ...]:
        self.require_complete()
        if not (self.evidence and self.evidence.screens):
            raise Unchecked(self.unobserved or "we could not tell which table the model's rows came from")
        models = {fold.fit.name for claim in self.claims for fold in self.folds(claim)}
        if models and models <= set(CONSTANT_MODELS):
            raise NotApplicable("the model uses no column")
        return self.evidence.screens

    def require_all_inputs_known(self) -> None:
        """For a check of the data's columns: it has covered the model only if every input was screened."""
        folds = [fold for claim in self.claims for fold in self.folds(claim)]
        if not all(map(self.training_screen_of, folds)) or not all(screen.screened for screen in self.all_screens()):
            raise Unchecked("the model's columns and labels could not be traced to the data")
        if unseen := [name for screen in self.all_screens() for name in screen.untraced_inputs]:
            raise Unchecked(f"the values of {unseen[0]} were not recorded; `grd explore` screens a saved table")

    def split_of(self, rows: Rows) -> Split | None:
        """The observed split whose test side these rows are."""
        for split in reversed(self.trace.splits):
            whole = self.trace.tables[split.whole]
            for _, test in split.folds if whole.origin == rows.origin else ():
                if len(test) == len(rows) and np.array_equal(np.sort(whole.ids[test]), np.sort(rows.ids)):
                    return split
        return None

    def split_site(self, fold: Fold) -> Site:
        if split := self.split_of(fold.scored):
            return split.site
        sides = (fold.scored, fold.trained)
        draws = (draw.site for rows in sides for draw in reversed(self.trace.draws) if draw.count == len(rows))
        return next(draws, fold.fit.site)

    def ranks(self, fold: Fold, column: str) -> tuple[Array, Array]:
        """The column's ranks for the fitted and the scored rows whose identity is certain."""
        screen = self.screen_of(fold)
        if screen is None or column not in screen.ranks:
            known = screen is not None and column in screen.columns
            raise Unchecked(
                f"{column} was not recorded; run again to check it"
                if known
                else f"no column {column} was seen in the data"
            )
        if (
            fold.trained.origin != fold.scored.origin
            or min(fold.trained.certain.mean(), fold.scored.certain.mean()) < 0.2
        ):
            raise Unchecked("the model's rows could not be told apart in the data")
        sides = [screen.ranks[column][rows.ids[rows.certain]] for rows in (fold.trained, fold.scored)]
        return sides[0][sides[0] >= 0], sides[1][sides[1] >= 0]

    def time_that_divides(self, fold: Fold) -> str | None:
        """The time column, if the scored rows are the latest by it, as in the test of a forecast."""
        screen = self.screen_of(fold)
        if screen is None or screen.time_column not in screen.ranks or fold.trained.origin != fold.scored.origin:
            return None
        trained, scored = (rows.ids[rows.certain] for rows in (fold.trained, fold.scored))
        ranks = screen.ranks[screen.time_column]
        others, own = ranks[np.setdiff1d(trained, scored)], ranks[scored]
        own = own[own >= 0]  # a row without a date has no rank
        return screen.time_column if len(own) and len(others) and others.max() <= own.min() else None

    def recorded(self, claim: Claim) -> list[Scored]:
        """A claim's predictions for the Evaluator, with the declared groups and times."""
        folds, observed = folds_of(self.evaluations, claim), self.folds(claim)
        screen = self.screen_of(observed[0]) if observed else None
        ranks = screen.ranks if screen else {}

        def column(name: str | None, fold: Scored) -> Array | None:
            return ranks[name][fold.rows] if name in ranks and name and fold.rows is not None else None

        declared = self.run.columns
        return [replace(fold, groups=column(declared.group, fold), times=column(declared.time, fold)) for fold in folds]

    @property
    def left_out(self) -> str:
        """How many of the data's rows are behind neither the main score nor its fits, as a clause."""
        if not self.claims:
            return ""
        files = [origin for origin in self.trace.origins if not origin.in_memory]
        folds, scores = self.folds(self.main_claim), self.main_claim.scores
        sides = [rows for fold in folds for rows in (fold.trained, fold.scored)]
        if sides and all(rows.certain.all() and rows.origin == sides[0].origin for rows in sides):
            total = self.trace.origins[sides[0].origin].rows
            wholes = [
                whole
                for split in self.trace.splits
                if (whole := self.trace.tables[split.whole]).origin == sides[0].origin
            ]
            used = len(sorted_set(np.concatenate([rows.ids for rows in (*sides, *wholes)])))
        elif not folds and len(scores) == len(files) == len(self.trace.scores) == 1 and not self.trace.splits:
            total, used = files[0].rows, len(self.trace.scores[scores[0]].truth)
        else:
            return ""
        return f"{total - used:,} of the data's {total:,} rows" if total - used >= _NOTABLE_SHARE * total else ""

    @property
    def scored_rows(self) -> str | None:
        """A digest of the rows behind the main claim, whatever their order and folds."""
        folds = self.folds(self.claims[0]) if self.claims else []
        if not folds or self.trace.origins[folds[0].scored.origin].in_memory:
            return None
        data = sorted(ref.sha256 for ref in self.run.data)[:1]
        return digest(sorted_set(np.concatenate([fold.scored.ids for fold in folds]))) + "".join(data)[:8]
