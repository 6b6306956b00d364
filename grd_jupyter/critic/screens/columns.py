"""The Explorer's checks, on the rows and inputs that reached a model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.scores.claims import Claim, best_first
from grd_jupyter.critic.screens import lines, whole_table, windows
from grd_jupyter.critic.screens.inputs import Inputs, inputs_of
from grd_jupyter.critic.screens.label_rule import columns_of_the_rule
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.relatives import RelativesSearch
from grd_jupyter.critic.screens.results import TELLING_SKILL, DataScreen, Shift
from grd_jupyter.critic.screens.stacking import count_out_of_fold_inputs
from grd_jupyter.critic.screens.target import LabelColumn, have_other_labels, recorded_test_labels, target_of
from grd_jupyter.critic.screens.texts import beside_a_text, words_that_spell_the_label
from grd_jupyter.critic.screens.time_order import add_snapshot_date, column_of_the_split, ranks_of, time_order
from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.datasets import LABELS_COLUMN, Dataset, equals
from grd_jupyter.critic.trace.lookups import lookup_of
from grd_jupyter.execution.source import Source as Code
from grd_jupyter.explorer import leakage
from grd_jupyter.explorer.columns import column_of, columns_of
from grd_jupyter.explorer.repeats import repeats
from grd_jupyter.explorer.report import Suspect
from grd_jupyter.explorer.structure import likely_groups, likely_times
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions, sorted_set
from grd_jupyter.study.records import Site
from grd_jupyter.wording import listed

SAMPLE = 20_000
_MAX_SHAPES = 20
_MOST_SCREENS = 6
_MOST_CLASSES = 10
_HEAVY_REPEATS, _TIMES_CHANCE = 0.1, 3
"""This share of repeats is measured whatever explains it, if shuffled columns give less than a third of it."""
_NEARLY_PERFECT = 0.95
"""A model that scores less has not copied a simple rule, so none is looked for."""
_LEAST_SHIFT, _SHIFT_LEVEL = 0.25, 1e-3


def gather(
    context: Context, builder: TraceBuilder, code: Code, *, are_labels_computed: bool = False
) -> Iterator[DataScreen]:
    by_origin: dict[int, list[list[Fold]]] = {}
    for claim in context.claims:
        folds = _folds_of(context, claim)
        for origin in dict.fromkeys(fold.trained.origin for fold in folds):
            by_origin.setdefault(origin, []).append([fold for fold in folds if fold.trained.origin == origin])
    problems = []
    for evaluations in by_origin.values():
        by_target = _by_target(context, builder.datasets, evaluations)
        for folds in by_target:
            fits = tuple(dict.fromkeys(fold.fit.key for fold in folds)) if len(by_target) > 1 else None
            problems.append((folds, fits))
    for folds, fits in problems[:_MOST_SCREENS]:
        target = target_of(folds[-1], builder.datasets, context.run.columns.target)
        target = LabelColumn(None, target.entity) if are_labels_computed else target
        yield _screen_dataset(context, builder, code, folds, target).model_copy(update={"fits": fits})


def _folds_of(context: Context, claim: Claim) -> list[Fold]:
    if claim.fit is None:
        return context.folds(claim)
    fit = context.trace.fits[claim.fit]  # its own folds were not seen, but its rows and columns were
    rows = context.trace.tables[fit.rows]
    return [Fold(-1, fit, rows, rows, fit.rows)]


def _by_target(context: Context, datasets: list[Dataset], evaluations: list[list[Fold]]) -> list[list[Fold]]:
    """The last target's folds first. A notebook may predict the drug from the age, and then the age from the drug."""
    targets = [target_of(folds[-1], datasets, context.run.columns.target).name for folds in evaluations]
    # Each target with a fold that has it. Computed labels have no name, and are told apart by their values.
    examples = [(targets[-1], evaluations[-1][-1])]
    grouped: list[list[Fold]] = [[]]
    for target, folds in zip(targets, evaluations, strict=True):
        if target:
            alike = [at for at, (name, _) in enumerate(examples) if name == target]
        elif len(examples) == _MOST_SCREENS:  # as with a model for each of a dozen horizons
            alike = [0]
        else:
            alike = [at for at, (_, example) in enumerate(examples) if not have_other_labels(folds[-1], example)]
        if alike:
            grouped[alike[0]] += folds
        else:
            examples.append((target, folds[-1]))
            grouped.append(list(folds))
    return grouped


def _screen_dataset(
    context: Context, builder: TraceBuilder, code: Code, folds: list[Fold], found: LabelColumn
) -> DataScreen:
    origin = folds[-1].trained.origin
    source, declared, last = builder.datasets[origin], context.run.columns, folds[-1]
    for name in filter(None, (declared.group, declared.time, context.run.as_of)):
        if name not in source.kinds and (lookup := lookup_of(name, source, builder.datasets)):
            source.add_looked_up(name, lookup)
    target, inputs = found.name, _all_inputs(builder, folds, found)
    add_snapshot_date(source, target)
    features = [name for name in source.names if name in inputs.features and name != LABELS_COLUMN]

    reached = np.zeros(source.rows + 1, bool)
    for fold in folds:
        for rows in (fold.trained, fold.scored):
            reached[rows.ids[:] if rows.origin == origin else -1] = True
    ids = np.flatnonzero(reached[:-1])
    chosen = ids[sample_positions(len(ids), SAMPLE)]
    frame = pd.DataFrame(source.matrix(chosen), columns=source.names)
    text, prose, times = (source.of_kind(*kinds) for kinds in (("text", "prose"), ("prose",), ("time",)))
    times += [name for name in source.names if name == declared.time and name not in times]

    def enters(name: str) -> Site:
        fit = next((fold for fold in reversed(folds) if context.was_given(fold, [name])), last).fit
        return lines.where_it_enters(context.trace, code, name, fit.site, engineered=name in inputs.engineered)

    # An input made from neighbouring rows, such as a lag, may be strong and honest. The label swap judges those, but
    # it needs labels that are a column of the data.
    engineered = {
        name: each[chosen]
        for name, each in inputs.engineered.items()
        if target is None or enters(name) not in context.trace.uses_order
    }
    suspects, skills, labels = [], {}, _labels(context, source, last, target, chosen)
    if target is None and (recorded := recorded_test_labels(context, last, source, features)):
        labels = source.column(recorded)[chosen]
    rule: tuple[str, ...] = ()
    dropped_leaks: list[str] = []
    weaker: list[str] = []
    not_screened = ""
    is_raw = bool(target and labels is not None and equals(source.matrix(chosen, [target]), labels)[0])
    if labels is not None and (features or engineered):
        table = pd.concat([frame[features], pd.DataFrame(engineered, index=frame.index)], axis=1)
        has_classes = last.prediction >= 0 and context.trace.predictions[last.prediction].classes is not None
        regression = not has_classes and len(np.unique(labels[~np.isnan(labels)])) > _MOST_CLASSES
        known = ~np.isnan(labels)
        if target:  # a label that the code filled in says nothing of the stored columns
            known &= frame[target].notna().to_numpy()
        categorical = [*text, *inputs.categorical]
        given, outcome = columns_of(table[known], categorical, times), column_of(pd.Series(labels)[known])
        screening = leakage.examine(given, outcome, regression=regression)
        suspects, skills, not_screened = screening.suspects, screening.skills, screening.not_checked
        stored = {each.name: each for each in columns_of(frame[known], text, times)}
        if target and not is_raw and not any(each.kind == "leak" for each in suspects):
            suspects = whole_table.in_stored_units(stored[target], given) + suspects
        if not (regression or suspects) and (texts := {*prose, *inputs.prose} & set(table.columns)):
            suspects = beside_a_text(skills, texts)
        if not (regression or suspects) and any(map(_is_nearly_perfect, context.claims)):
            rule = columns_of_the_rule(given, labels[known])
        may_be_windows = bool(inputs.engineered and context.trace.uses_order)
        may_carry_a_leak = may_be_windows or any(skills.get(name, 0) >= TELLING_SKILL for name in engineered)
        if target and (inputs.prose or may_carry_a_leak) and not (regression or suspects):
            others = [stored[name] for name in stored if name != target]
            if may_carry_a_leak:
                dropped_leaks += whole_table.dropped_leaks(others, outcome, features)
            if inputs.prose:
                telling = whole_table.telling_columns(others, outcome, features)
                weaker = [name for name in telling if telling[name] < whole_table.NEARLY_THE_CLASS]
                weaker = [name for name in weaker if name not in dropped_leaks]
                dropped_leaks += telling

    groups = [] if declared.group or source.in_memory else likely_groups(frame.drop(columns=prose), target, text)[:2]
    may_guess_time = not (declared.time or source.in_memory)
    clocks = likely_times(frame, times)[:2] if may_guess_time else []
    from_the_split = column_of_the_split(source, last) if may_guess_time and not clocks else []
    orders = clocks + from_the_split
    is_time_unreadable = declared.time in source.of_kind("text", "prose")
    time = None if is_time_unreadable else declared.time
    ranked = [name for name in (declared.group, time, *groups, *orders) if name in source.kinds]
    not_compared = [*text, *times, *(name for name in ranked if name not in from_the_split)]
    stored_in = source.looked_up.get(target or "")
    screen = DataScreen(
        origin=origin,
        target=target,
        target_table=stored_in.table.name if stored_in else "",
        label_period_start=stored_in.since[1] if stored_in and stored_in.since else None,
        label_entity=found.entity,
        target_is_raw=is_raw,
        target_used_at=lines.where_the_target_is_used(code, last.fit.site),
        named=not all(name.startswith("column ") or name == LABELS_COLUMN for name in source.names),
        columns=tuple(source.names),
        prose=(*prose, *sorted(inputs.prose)),
        features=tuple(features),
        doubtful_features=tuple(name for name in features if not inputs.features[name]),
        untraced_inputs=tuple(dict.fromkeys(inputs.unseen)),
        engineered=tuple(inputs.engineered),
        # The screen takes each text for a category of its own, which says nothing of its words.
        skills={name: skill for name, skill in skills.items() if name not in (*prose, *inputs.prose)},
        label_rule=rule,
        is_time_unreadable=is_time_unreadable,
        dropped_leaks=tuple(dict.fromkeys(dropped_leaks)),
        weaker_dropped_leaks=tuple(weaker),
        screened=labels is not None and bool(features or inputs.engineered),
        not_screened=not_screened,
        ranks={name: ranks_of(source.column(name)) for name in ranked},
        likely_groups=tuple(groups),
        likely_times=tuple(orders),
        is_time_from_the_split=bool(from_the_split),
        shifts=tuple(_shifts(source, last, [*features[:100], *filter(None, [target])], not_compared)),
        **(_repeats(source, ids) or _repeated_inputs(source, last)),
    )
    more: dict[str, Any] = {**time_order(context, builder.datasets, screen, frame, inputs, last), "relatives": ()}
    if target and len(empty := ids[np.isnan(source.column(target)[ids])]):
        more |= {"without_target": empty, "target_filled_at": lines.where_it_is_filled(code, target, last.fit.site)}
    if target and _is_capped(source.column(target), last):
        more["uncapped_target"] = source.column(target)
    if last.prediction > 0:
        more["is_a_stack"] = count_out_of_fold_inputs(context, builder, last) >= max(len(inputs.engineered), 1)
    held_out = _held_out_claims(context, folds)
    if held_out:
        more["windows_continued"] = windows.share_continued_in_training(builder, context.folds(held_out[-1])[-1])
    if pool := _pool_of_the_best(context, held_out):
        related = RelativesSearch(context, builder, screen, pool)
        more["relatives"] = tuple(related.find())
        if pool.fold.trained.origin != pool.fold.scored.origin:
            more["has_unmatched_labels"] = True
        else:
            more["interpolated"] = related.interpolated()
            if not any(each.kind == "time" and each.is_series for each in more["relatives"]):  # those have a finding
                more["on_later_rows"] = related.on_later_rows()
        if related.texts and not pool.is_regression:
            own_texts, made_texts = [name for name in prose if name in features], sorted(inputs.categorical)
            suspects += _label_in_text(related.texts, pool.labels, own_texts or made_texts, screen)
    elif held_out:
        more["has_unmatched_labels"] = True
    flagged = [*(column for suspect in suspects for column in suspect.columns), *declared.exclude_features]
    flagged += dropped_leaks if inputs.prose else ()
    flagged += inputs.engineered if more.get("may_look_ahead") else ()
    if target and target in features:
        flagged.append(target)
    more |= {"suspects": tuple(suspects), "mentions": {name: enters(name) for name in flagged}}
    return screen.model_copy(update=more)


def _is_capped(target: Array, fold: Fold) -> bool:
    """Whether the labels of the fit are the target's own values, except in some rows."""
    assert fold.fit.target is not None
    recorded, labels = target[fold.trained.ids[fold.trained.certain]], fold.fit.target[fold.trained.certain]
    is_kept = np.isclose(recorded, labels)
    # log(1 + x) keeps the zeros, however many rows those are, and no other value.
    return len(np.unique(labels[is_kept])) > _MOST_CLASSES and not (is_kept | np.isnan(recorded)).all()


def _is_nearly_perfect(claim: Claim) -> bool:
    return claim.metric is not None and claim.metric.higher_is_better and claim.value >= _NEARLY_PERFECT


def _all_inputs(builder: TraceBuilder, folds: list[Fold], target: LabelColumn) -> Inputs:
    shapes = {(fold.trained.width, fold.trained.names, fold.fit.used): fold for fold in folds}
    inputs = Inputs()
    for fold in list(shapes.values())[-_MAX_SHAPES:]:
        inputs.add(inputs_of(builder, fold, target))
    widest = max(shapes.values(), key=lambda fold: fold.trained.width)
    if len(shapes) > _MAX_SHAPES:  # as in a search over subsets of the columns
        inputs.add(inputs_of(builder, widest, target))
    return inputs


def _held_out_claims(context: Context, folds: list[Fold]) -> list[Claim]:
    own = {fold.prediction for fold in folds}
    claims = [claim for claim in context.claims if context.folds(claim) and context.folds(claim)[-1].prediction in own]
    return [claim for claim in claims if not context.evaluations.seen(context.folds(claim)[-1].prediction).count]


def _pool_of_the_best(context: Context, held_out: list[Claim]) -> Pool | None:
    """Of several models, the one that scores best is the one that profits most from relatives."""
    if not held_out:
        return None
    rivals = best_first(held_out, like=held_out[0] if held_out[0].logged else held_out[-1])
    folds = [context.folds(claim)[-1] for claim in rivals[:3]]
    pools = (of(context, fold) for of in (Pool.of, Pool.of_any_tables) for fold in folds)
    return next(filter(None, pools), None)


def _label_in_text(texts: list[str], labels: Array, columns: list[str], screen: DataScreen) -> list[Suspect]:
    spelling = words_that_spell_the_label(texts, labels, are_computed=screen.target is None)
    if not spelling or not columns:
        return []
    either = " or ".join(map(repr, spelling.words[:5]))
    description = f"The text in {listed(columns)} spells out the label: the class follows from the word {either}."
    suspect = Suspect(columns=tuple(columns), kind="leak", skill=1.0, description=description)
    return [suspect if spelling.is_certain else suspect.model_copy(update={"kind": "dominant"})]


def _labels(context: Context, source: Dataset, fold: Fold, target: str | None, ids: Array) -> Array | None:
    """What the model was asked to predict for these rows, where that is known."""
    given = fold.fit.target
    if given is None or given.ndim != 1:
        return None
    real = fold.trained.ids >= 0
    if (
        target
        and (
            spelled := call_matching.translate(
                source.column(target)[ids], source.column(target)[fold.trained.ids[real]], given[real]
            )
        )
        is not None
    ):
        return spelled
    labels = np.full(source.rows, np.nan)
    labels[fold.trained.ids[fold.trained.certain]] = given[fold.trained.certain]
    return labels[ids] if np.count_nonzero(~np.isnan(labels[ids])) >= 20 else None


def _repeats(source: Dataset, ids: Array) -> dict[str, Any]:
    def row_hashes(names: list[str]) -> Array:
        parts = (hash_rows(source.column(name)[ids, None]) * np.uint64(2 * at + 1) for at, name in enumerate(names))
        return sum(parts, np.zeros(len(ids), np.uint64))

    # The full check is slow, and most large tables have no repeats at all.
    if len(ids) > SAMPLE and len(sorted_set(row_hashes(source.names[1:9]))) > 0.99 * len(ids):
        return {}
    found = repeats(pd.DataFrame(source.matrix(ids), columns=source.names), source.of_kind("text", "prose"))
    positions, share, chance = found.first, found.share, found.chance
    if source.of_kind("prose"):
        # To the check above, a sentence is one value like any other. But people do not write the same one by chance.
        if not found.beyond_chance:
            _, firsts, inverse = np.unique(row_hashes(source.names), return_index=True, return_inverse=True)
            positions, share, chance = firsts[inverse], 1 - len(firsts) / len(ids), 0.0
    elif not found.beyond_chance:
        if share < _HEAVY_REPEATS:
            return {}
        rng = np.random.default_rng(0)
        shuffled = pd.DataFrame({name: rng.permutation(source.column(name)[ids]) for name in source.names})
        chance = repeats(shuffled, source.of_kind("text")).share
        if share < _TIMES_CHANCE * chance:
            return {}
    first = np.arange(source.rows)
    first[ids] = ids[positions]
    return {"first_copy": first, "repeat_share": share, "repeat_chance": chance} if share else {}


def _repeated_inputs(source: Dataset, fold: Fold) -> dict[str, Any]:
    """Two paths may lead to the same image, which shows only in what was loaded."""
    if not (fold.trained.is_loaded and fold.scored.is_loaded) or fold.trained.origin != fold.scored.origin:
        return {}
    ids = np.concatenate([fold.trained.ids, fold.scored.ids])
    hashes = np.concatenate([fold.trained.row_hashes, fold.scored.row_hashes])[ids >= 0]
    ids, first = ids[ids >= 0], np.arange(source.rows)
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    first[ids] = ids[firsts[inverse]]
    share = float(np.mean(first[ids] != ids))
    return {"first_copy": first, "repeat_share": share} if share else {}


def _shifts(source: Dataset, fold: Fold, names: list[str], skipped: list[str]) -> Iterator[Shift]:
    """Columns whose two sides differ by a Kolmogorov-Smirnov distance that is both large and significant."""
    if fold.scored.origin != fold.trained.origin:
        return
    ids = [np.unique(rows.ids[rows.sample(5000)]) for rows in (fold.trained, fold.scored)]
    for name in (name for name in names if name not in skipped):
        first, second = (pd.Series(source.column(name)[side]).dropna() for side in ids)
        if min(len(first), len(second)) < 20:
            continue
        # At one of these the gap is already near its largest, which spares most runs the import of SciPy.
        cuts = first.quantile(np.linspace(0, 1, 41)).to_numpy()
        gaps = [np.searchsorted(np.sort(side), cuts, "right") / len(side) for side in (first, second)]
        if np.abs(gaps[0] - gaps[1]).max() > _LEAST_SHIFT / 2:
            from scipy.stats import ks_2samp

            test = ks_2samp(first, second, method="asymp")
            if test.statistic > _LEAST_SHIFT and test.pvalue < _SHIFT_LEVEL / len(names):
                yield Shift(column=name, distance=float(test.statistic))
