"""Columns that predict the target too well to be believed.

Strength alone proves nothing: petal width nearly names an iris. A leak is near-perfect alone while all the other
columns together are far from it, and is not merely the target's previous value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.explorer.bands import edges_of_bands
from grd_jupyter.explorer.columns import Column, Floats, Integers
from grd_jupyter.explorer.comparisons import compared_pair
from grd_jupyter.explorer.cut_scores import cut_score
from grd_jupyter.explorer.extremes import extremes_of
from grd_jupyter.explorer.formulas import formula
from grd_jupyter.explorer.products import product
from grd_jupyter.explorer.ratios import banded_ratio
from grd_jupyter.explorer.report import Suspect
from grd_jupyter.explorer.skill import COARSE, EncodedTarget
from grd_jupyter.wording import listed

__all__ = ["Screening", "Suspect", "examine"]

_FEWEST_ROWS = 50
_FEWEST_IN_CLASS = 5
_MOST_CLASSES = 100
_MOST_OTHERS = 30
"""The strongest of the other columns stand for them all."""

# The skill from which a column is examined. A label that agrees with two classes on 95% of rows has 0.81.
_STAND_IN = 0.74
_CLASS_STRONG, _CLASS_LEAK, _CLASS_CERTAIN = 0.85, 0.90, 0.96
_NUMBER_STRONG, _NUMBER_LEAK = 0.96, 0.98
_IMPLIES = 0.99
_FEWEST_AMOUNTS, _MUCH_OF_A_CLASS = 20, 0.4
"""A symptom that only the ill have is a flag or a grade, and has fewer values than an amount."""
_MOST_PARTS_OF_A_ROW = 2
"""On average. A failure is mostly of one kind, while a poisonous mushroom has several honest signs at once."""
_MIRROR_LEAD = 2
"""A few labels that mirror the classes, with half the error of all other columns, may be a first diagnosis."""
_USUAL_CLASS = 0.5
"""Of the rows. A smaller class often has an honest mark of its own, as mammals have milk."""
_LARGE_TABLE = 250
"""In a smaller table of easy classes, an honest measurement can separate them without a single miss."""
_EXACT = 1e-8
"""The share of the target's variance that a copy may leave, through rounding."""
_SEVERAL_MEASUREMENTS = 3
_SAME_SOURCE = 0.5
"""Two columns that correlate this much within the classes are made from the same thing."""
_FULL_DESIGN = 0.9
"""The share of all combinations that an experiment has, and of its rows that are no repeats. A few runs fail."""
_IDENTIFIER = 0.15
_BANDS_SKILL = 0.2
"""A flag for the top tenth of the target has more. Weaker columns are not worth the time."""
_SORT_KEY_SKILL, _SORT_KEY_LEAD = 0.25, 1.5
_FEWEST_IN_A_SORT_KEY = 100
"""Distinct values. A file that is sorted by a category, or by age in years, is an ordinary one."""
_FEWEST_BESIDE_A_SORT_KEY = 2


@dataclass(frozen=True)
class _Scored:
    column: Column
    outcome: EncodedTarget
    """The form of the target (classes, values or ranks) that this column predicts best."""
    error: float
    simple: bool = False
    """The signal is a smooth curve or a few labels, and not a memory of which entity a row belongs to."""
    stand_in: Integers | None = None
    """A few labels that mirror the classes: the column's own, or whether it is missing or at its usual value."""

    @property
    def skill(self) -> float:
        return 1 - self.error


@dataclass(frozen=True)
class Screening:
    skills: dict[str, float]
    suspects: list[Suspect]
    not_checked: str = ""


def examine(columns: Sequence[Column], target: Column, *, regression: bool) -> Screening:
    """Every column's skill and the suspects among them, or the reason that this cannot be told."""
    usable = ~target.missing
    if not regression:
        common = np.zeros(len(target.counts), dtype=bool)
        common[np.argsort(-target.counts, kind="stable")[:_MOST_CLASSES]] = True
        usable &= (common & (target.counts >= _FEWEST_IN_CLASS))[target.codes]
    if not usable.all():
        columns, target = [column.take(usable) for column in columns], target.take(usable)
    if len(target.values) < _FEWEST_ROWS or len(target.distinct) < 2:
        classes = "" if regression else f", in classes of at least {_FEWEST_IN_CLASS}"
        return Screening({}, [], f"it takes {_FEWEST_ROWS} rows with a target that varies{classes}")
    if regression:
        outcomes = [EncodedTarget.of_numbers(target.values), EncodedTarget.of_numbers(target.ranks)]
    else:
        outcomes = [EncodedTarget.of_classes(target.values)]
    scored = [_score(column, outcomes) for column in columns if len(column.counts) > 1]
    scored.sort(key=lambda one: one.error)
    clocks = [column for column in columns if column.calendar and not column.missing.any()]

    keys = [one for one in scored if one.column.key and len(columns) > 1]  # the only input, x = 1, 2, 3, is no id
    suspects = [found for one in keys if (found := _identifier(one, target, clocks))]
    rest = [one for one in scored if not one.column.key]
    while found := _too_strong(rest, target, clocks):
        suspects.append(found)
        rest = [one for one in rest if one.column.name not in found.columns]
    if regression:
        suspects += [found for one in rest if (found := _rescaled_copy(one, target, is_alone=len(rest) == 1))]
    if not regression and (found := _parts_of_a_class(rest)):
        suspects.append(found)
    if not regression and (found := _flag_of_the_usual_class(rest, target, clocks)):
        suspects.append(found)
    if not regression and not suspects and (found := _recorded_in_one_class(rest)):
        suspects.append(found)
    if not regression and (found := _comparison(rest, target)):
        suspects.append(found)
    if not regression and (found := _sort_key(rest, clocks)):
        suspects.append(found)
    if not regression and not any(each.kind == "leak" for each in suspects) and (found := _ratio(rest, target)):
        suspects = [*(each for each in suspects if not set(each.columns) & set(found.columns)), found]
    if not regression and not suspects and (found := _cut_column(rest, target) or _cut_score(rest, target)):
        suspects.append(found)
    if regression and not suspects and (found := extremes_of([one.column for one in rest], target)):
        suspects.append(found)
    if regression:
        suspects += [found for one in rest if one.skill >= _BANDS_SKILL and (found := _bands(one, target))]
        leaks = {name for suspect in suspects if suspect.kind == "leak" for name in suspect.columns}
        honest = [column for column in columns if column.name not in leaks]
        if parts := formula(honest, target.values) or product(honest, target.values):
            suspects = [suspect for suspect in suspects if not set(suspect.columns) & set(parts.columns)]
            description = f"The target can be worked out from {parts.text} (R² {parts.skill:.4f})."
            suspects.append(Suspect(columns=parts.columns, kind=parts.kind, skill=parts.skill, description=description))
    suspects.sort(key=lambda suspect: (suspect.kind == "dominant", -suspect.skill))
    return Screening({one.column.name: one.skill for one in scored}, suspects)


def _score(column: Column, outcomes: Sequence[EncodedTarget]) -> _Scored:
    bins = column.bins(COARSE)
    coarse, outcome = min(((outcome.error(bins), outcome) for outcome in outcomes), key=lambda pair: pair[0])
    if coarse > 0.7:
        return _Scored(column, outcome, min(coarse, 1.0))
    error, outcome = min(((outcome.best_error(column), outcome) for outcome in outcomes), key=lambda pair: pair[0])
    few = len(column.counts) <= max(12, 3 * outcome.classes)
    simple = not column.calendar and (few or (not column.categorical and (coarse < 0.4 or outcome.classes > 5)))
    if outcome.classes:
        usual = column.codes == column.counts.argmax()
        labels = [np.where(column.missing, 2, usual)]
        if few and (column.categorical or len(column.distinct) <= outcome.classes):
            labels.append(column.codes)
        best = min(labels, key=outcome.error)
        if (mirrored := outcome.error(best)) <= 1 - _STAND_IN:
            return _Scored(column, outcome, min(error, mirrored), simple=True, stand_in=best)
    return _Scored(column, outcome, error, simple)


def _identifier(one: _Scored, target: Column, clocks: Sequence[Column]) -> Suspect | None:
    column = one.column
    if one.skill < max(_IDENTIFIER, 20 / len(column.values)):
        return None
    if any(abs(_correlation(column.ranks, clock.ranks)) > 0.95 for clock in clocks):
        return None  # it counts time, and a trend is something to learn
    description = f"{column.name} only numbers the rows, yet alone it predicts the target with skill {one.skill:.2f}"
    sorted_by_target = abs(_correlation(column.ranks, target.ranks)) > 0.995
    if not one.outcome.classes and column.distinct[0] <= 1 and not sorted_by_target:
        description += ", which is sound only if it counts time."
        return Suspect(columns=(column.name,), kind="dominant", skill=one.skill, description=description)
    description += " (0 is chance, 1 is perfect)."
    return Suspect(columns=(column.name,), kind="identifier", skill=one.skill, description=description)


def _sort_key(scored: Sequence[_Scored], clocks: Sequence[Column]) -> Suspect | None:
    """The best predictor of a class is the column by which the file is sorted, so it says how the rows were collected.

    A length of follow-up, which the outcome cuts short, is such a column.
    """
    if len(scored) < _FEWEST_BESIDE_A_SORT_KEY + 1 or any(clock.monotonic for clock in clocks):
        return None
    column, skill = scored[0].column, scored[0].skill
    if column.categorical or not column.monotonic or len(column.distinct) < _FEWEST_IN_A_SORT_KEY:
        return None
    if skill < max(_SORT_KEY_SKILL, _SORT_KEY_LEAD * scored[1].skill):
        return None
    description = (
        f"The file is sorted by {column.name}, and that order predicts the target better than any other column: skill "
        f"{skill:.2f} against {scored[1].skill:.2f} (0 is chance, 1 is perfect)."
    )
    return Suspect(columns=(column.name,), kind="leak", skill=skill, description=description)


def _parts_of_a_class(scored: Sequence[_Scored]) -> Suspect | None:
    """Flags that each imply the rarer of two classes and together make it up, as the kinds of a failure do."""
    if not scored or scored[0].outcome.classes != 2:
        return None
    outcome = scored[0].outcome
    is_rare = outcome.values == int(outcome.values.mean() < 0.5)
    flags = {}
    for column in (one.column for one in scored if len(one.column.counts) == 2):
        is_set = column.codes == column.counts.argmin()
        if is_set.sum() >= _FEWEST_IN_CLASS and is_rare[is_set].mean() >= _IMPLIES:
            flags[column.name] = is_set
    others = [one.column for one in scored if one.column.name not in flags]
    if len(flags) < 2 or not others:
        return None
    if np.sum(list(flags.values())) > _MOST_PARTS_OF_A_ROW * np.any(list(flags.values()), axis=0).sum():
        return None
    error = outcome.error(np.any(list(flags.values()), axis=0).astype(np.intp))
    if 1 - error < _CLASS_LEAK:
        return None
    rest = min(float(outcome.joint_losses(others[:_MOST_OTHERS])[1].mean()), 1.0)
    if not _is_far_ahead_on_classes(error, rest):
        return None
    description = (
        f"{listed(list(flags))} each imply the rarer class, and together they predict the target with skill "
        f"{1 - error:.2f} (0 is chance, 1 is perfect), while all the other columns reach {1 - rest:.2f}."
    )
    return Suspect(columns=tuple(flags), kind="leak", skill=1 - error, description=description)


def _recorded_in_one_class(scored: Sequence[_Scored]) -> Suspect | None:
    """An amount that only rows of the rarer class have at all, as only a loan that has failed has recoveries."""
    if len(scored) < 2 or scored[0].outcome.classes != 2:
        return None
    column, outcome = scored[0].column, scored[0].outcome
    is_rare = outcome.values == int(outcome.values.mean() < 0.5)
    has_one = ~column.missing & (column.codes != column.counts.argmax())
    if len(np.unique(column.values[has_one])) < _FEWEST_AMOUNTS or is_rare[has_one].mean() < _IMPLIES:
        return None
    share, skill = has_one[is_rare].mean(), 1 - outcome.error(has_one.astype(np.intp))
    if share < _MUCH_OF_A_CLASS:
        return None
    rest = max(1 - float(outcome.joint_losses([one.column for one in scored[1:][:_MOST_OTHERS]])[1].mean()), 0.0)
    if rest >= skill:
        return None
    description = (
        f"{column.name} is empty, or has one and the same value, except in {has_one.sum():,} rows. Those are of the "
        f"rarer class, and {share:.0%} of it. That alone has skill {skill:.2f} (0 is chance, 1 is perfect), while all "
        f"the other columns reach {rest:.2f}."
    )
    return Suspect(columns=(column.name,), kind="leak", skill=skill, description=description)


def _flag_of_the_usual_class(scored: Sequence[_Scored], target: Column, clocks: Sequence[Column]) -> Suspect | None:
    """Of several classes, a flag tells the usual one from the rest, as "failed" does where the kind is predicted."""
    share = target.counts.max() / len(target.values)
    if len(target.distinct) <= 2 or share < _USUAL_CLASS or len(target.values) < _LARGE_TABLE:
        return None
    if not any(len(one.column.counts) == 2 for one in scored[:_MOST_OTHERS]):
        return None
    is_usual = Column(target.name, (target.codes == target.counts.argmax()).astype(float))
    outcomes = [EncodedTarget.of_classes(is_usual.values)]
    rescored = sorted((_score(one.column, outcomes) for one in scored[:_MOST_OTHERS]), key=lambda one: one.error)
    if len(rescored[0].column.counts) != 2:
        return None
    return _too_strong(rescored, is_usual, clocks, predicted="whether a row has the commonest class,")


def _comparison(scored: Sequence[_Scored], target: Column) -> Suspect | None:
    """A column that is strong alone is left out: compared with a nearly constant one, it would give the class too."""
    pair = compared_pair([one.column for one in scored if one.skill < _STAND_IN], target)
    if pair is None:
        return None
    one, other = pair
    skill = 1 - scored[0].outcome.error(Column("sign", np.sign(one.values - other.values)).codes)
    description = f"The class only says which is larger, {one.name} or {other.name}."
    return Suspect(columns=(one.name, other.name), kind="leak", skill=skill, description=description)


def _ratio(scored: Sequence[_Scored], target: Column) -> Suspect | None:
    ratio = banded_ratio([one.column for one in scored], target)
    if ratio is None:
        return None
    limits = listed([f"{edge:.3g}" for edge in ratio.edges])
    description = f"The classes are {ratio.text} cut into bands: they change sharply where it passes {limits}."
    skill = 1 - scored[0].outcome.best_error(Column(ratio.text, ratio.values))
    return Suspect(columns=ratio.columns, kind="leak", skill=skill, description=description)


def _cut_column(scored: Sequence[_Scored], target: Column) -> Suspect | None:
    """It is found with no other column to compare it with, as where an index is the only input for its own grade."""
    if not scored or scored[0].column.categorical or scored[0].skill < _CLASS_CERTAIN:
        return None
    best = scored[0]
    is_known = ~best.column.missing
    if not (edges := edges_of_bands(target.take(is_known), best.column.take(is_known))):
        return None
    limits = listed([f"{edge:.3g}" for edge in edges])
    description = f"The classes are {best.column.name} cut into bands: they change sharply where it passes {limits}."
    return Suspect(columns=(best.column.name,), kind="leak", skill=best.skill, description=description)


def _cut_score(scored: Sequence[_Scored], target: Column) -> Suspect | None:
    cut = cut_score([one.column for one in scored], target)
    if cut is None:
        return None
    score = cut.plain_sum or f"a weighted sum of {listed(cut.columns)}"
    description = f"A threshold on {score} gives a class in at least 99.9% of the rows."
    return Suspect(columns=cut.columns, kind="leak" if cut.plain_sum else "dominant", skill=1, description=description)


def _is_far_ahead_on_classes(error: float, error_of_the_rest: float) -> bool:
    return error_of_the_rest >= 3 * error + 0.02


def _rescaled_copy(one: _Scored, target: Column, *, is_alone: bool) -> Suspect | None:
    """It is found however strong the others are, as a day's high and low are beside its adjusted close.

    As the only column, it may be the point of the exercise, as where Fahrenheit is learned from Celsius.
    """
    column = one.column
    if column.categorical or column.missing.any() or 1 - _correlation(column.values, target.values) ** 2 > _EXACT:
        return None
    description = f"{column.name} is a copy of the target, perhaps in other units."
    return Suspect(
        columns=(column.name,), kind="dominant" if is_alone else "leak", skill=one.skill, description=description
    )


def _bands(one: _Scored, target: Column) -> Suspect | None:
    edges = edges_of_bands(one.column, target)
    if not edges:
        return None
    limits = listed([f"{edge:.3g}" for edge in edges])
    description = (
        f"{one.column.name} is the target cut into bands: it changes sharply where the target passes {limits}."
    )
    return Suspect(columns=(one.column.name,), kind="leak", skill=one.skill, description=description)


def _too_strong(
    scored: Sequence[_Scored], target: Column, clocks: Sequence[Column], predicted: str = "the target"
) -> Suspect | None:
    """The strongest column, with any that would hide it by being about as strong, if the rest are far behind."""
    strong = [
        one
        for one in scored
        if one.simple
        and (one.stand_in is not None or one.skill >= (_CLASS_STRONG if one.outcome.classes else _NUMBER_STRONG))
        and not _remembers(one, target, clocks)
        and not _is_set_by_design(one.column, [other.column for other in scored if other is not one])
    ]
    if not strong:
        return None
    head = strong[0]
    reach = 3 * head.error + (0.05 if head.outcome.classes else 0.01)
    group = [one for one in strong if one.error <= reach or one.stand_in is not None]
    names = tuple(one.column.name for one in group)
    others = [one for one in scored if one.column.name not in names]
    if len(others) < (1 if head.skill >= 0.99 else 2) or len(group) > len(others) + 1:
        return None
    mirror = next((one.stand_in for one in group if one.stand_in is not None), None)
    if mirror is None and others[0].simple and others[0].error < 2 * head.error:
        return None
    rows, losses = head.outcome.joint_losses([one.column for one in others[:_MOST_OTHERS]])
    rest = min(float(losses.mean()), 1.0)

    large, is_noisy_copy = len(target.values) >= _LARGE_TABLE, False
    if not head.outcome.classes:
        apart = rest >= 5 * head.error + 0.005
        leak = apart and (head.skill >= _NUMBER_LEAK or _same_units(head.column, target))
    else:
        apart = _is_far_ahead_on_classes(head.error, rest)
        # Several columns separate classes that are easy indeed, such as the ill and the healthy by their blood tests.
        is_easy = not large and rest <= 0.3
        certain = head.skill >= _CLASS_CERTAIN and not is_easy
        mirrors = mirror is not None and not (is_easy and any(one.stand_in is None for one in group))
        leak = apart and (mirrors or certain or (head.skill >= _CLASS_LEAK and large and rest > 0.4))
        is_noisy_copy = mirror is not None and rest > 0.03 and _errs_at_random(mirror, head.outcome, rows, losses)
        # Where the others know more than it does, it may as well be one symptom of an illness that is easy to tell.
        leak = leak or (is_noisy_copy and rest > head.error)
        leak = leak and not (mirror is None and _are_separate_measurements(group))
    is_ahead = apart and (rest > 0.6 or (large and head.outcome.classes > 0 and len(group) == 1))
    is_dominant = is_ahead or is_noisy_copy or (mirror is not None and rest >= _MIRROR_LEAD * head.error + 0.02)
    if not (leak or is_dominant):
        return None
    subject = f"{names[0]} alone predicts" if len(names) == 1 else f"{listed(names)} each predict"
    description = (
        f"{subject} {predicted} with skill {listed([f'{one.skill:.2f}' for one in group])} (0 is chance, 1 is "
        f"perfect), while all the other columns together reach {1 - rest:.2f}."
    )
    return Suspect(columns=names, kind="leak" if leak else "dominant", skill=head.skill, description=description)


def _is_set_by_design(column: Column, others: Sequence[Column]) -> bool:
    """Each case is tried at each of its levels, as a hull is towed at every speed. An outcome cannot be arranged so."""
    if not others or column.counts.min() < max(_FEWEST_IN_CLASS, column.counts.max() / 2):
        return False
    cases = np.unique(np.column_stack([other.codes for other in others]), axis=0, return_inverse=True)[1].ravel()
    trials = len(np.unique(np.column_stack([cases, column.codes]), axis=0))
    is_crossed = trials >= _FULL_DESIGN * (cases.max() + 1) * len(column.counts)
    return bool(is_crossed and trials >= _FULL_DESIGN * len(cases))  # with few cases, many rows cover them by chance


def _are_separate_measurements(group: Sequence[_Scored]) -> bool:
    """Whether several columns tell the classes apart, each in its own way. Then the classes lie far apart.

    A leak has one source, so its columns, such as a total and a percentage, agree within each class too.
    """
    classes = group[0].outcome.values.astype(np.intp)
    separate: list[Floats] = []
    for column in (one.column for one in group if not one.column.categorical):
        within_class = column.ranks - (np.bincount(classes, column.ranks) / np.bincount(classes))[classes]
        if all(abs(_correlation(within_class, other)) < _SAME_SOURCE for other in separate):
            separate.append(within_class)
    return len(separate) >= _SEVERAL_MEASUREMENTS


def _remembers(one: _Scored, target: Column, clocks: Sequence[Column]) -> bool:
    """Whether the column knows no more than the target's earlier values do."""
    column, outcome = one.column, one.outcome
    orders = [np.arange(len(target.values)), *(np.argsort(clock.values, kind="stable") for clock in clocks)]
    if outcome.classes:
        levels = column.bins(30) if one.stand_in is None else one.stand_in
        return any(
            EncodedTarget(np.roll(outcome.values[order], step), outcome.classes).error(levels[order]) < one.error / 2
            and np.count_nonzero(np.diff(outcome.values[order])) >= 2 * outcome.classes
            for order in orders
            for step in (1, -1)
        )
    present = column.values[~column.missing]
    if np.mean(column.values == target.values) < 0.5 and len(target.distinct) > 0.5 * len(present):
        # The target's own values, on other rows: a lag, however the rows are ordered. Rounded values can also
        # coincide, but then they do so just as well one step of rounding away.
        nudged = present + np.diff(target.distinct).min()
        if np.isin(present, target.distinct).mean() > 0.8 > 1.3 * np.isin(nudged, target.distinct).mean():
            return True
    if target.monotonic and not any(clock.monotonic for clock in clocks):
        orders = orders[1:]  # a file that is sorted by its target is no series
    # The largest steps are left out: they are where one entity's series ends and the next begins.
    steps = [np.sort(np.diff(outcome.values[order]) ** 2)[: int(0.95 * len(order))].mean() for order in orders]
    return any(step < 0.5 and one.error > 0.1 * step for step in steps)


def _errs_at_random(labels: Integers, outcome: EncodedTarget, rows: Integers, losses: Floats) -> bool:
    """A real predictor fails on the rows that are hard for the other columns too. A noisy copy fails anywhere."""
    classes = outcome.values.astype(np.intp)
    table = np.zeros((labels.max() + 1, outcome.classes))
    np.add.at(table, (labels, classes), 1)
    wrong = ((table / table.sum(axis=0)).argmax(axis=1)[labels] != classes)[rows]
    return bool(wrong.sum() >= 5 and losses[wrong].mean() < 2.5 * losses.mean())


def _same_units(column: Column, target: Column) -> bool:
    return bool(np.nanmean((column.values - target.values) ** 2) < 0.05 * target.values.var())


def _correlation(one: Floats, other: Floats) -> float:
    return float(np.mean(EncodedTarget.of_numbers(one).values * EncodedTarget.of_numbers(other).values))
