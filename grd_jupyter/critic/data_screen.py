"""The Explorer's checks, on the rows and columns of the data that reached a model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.evidence import DataScreen, Shift
from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.datasets import LABELS_COLUMN, Dataset, determines, equals, is_informative
from grd_jupyter.critic.trace.model import Rows
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.execution.source import Source as Code
from grd_jupyter.explorer import leakage
from grd_jupyter.explorer.repeats import repeats
from grd_jupyter.explorer.structure import likely_groups, likely_times
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions, sorted_set
from grd_jupyter.study.records import Site

SAMPLE = 20_000
_MAX_UNNAMED = 80
_MAX_SHAPES = 20


@dataclass
class _Inputs:
    """What a model's input is made of."""

    features: dict[str, bool] = field(default_factory=dict)
    """The data's columns behind it, each with whether that is certain."""
    untraced: list[str] = field(default_factory=list)

    def add(self, other: _Inputs) -> None:
        for name, certain in other.features.items():
            self.features[name] = certain or self.features.get(name, False)
        self.untraced += other.untraced


def gather(context: Context, builder: TraceBuilder, code: Code) -> Iterator[DataScreen]:
    trace = context.trace
    by_origin: dict[int, list[Fold]] = {}
    for claim in context.claims:
        folds = context.folds(claim)
        if claim.fit is not None:  # its own folds were not seen, but its rows and columns were
            fit = trace.fits[claim.fit]
            folds = [Fold(-1, fit, trace.tables[fit.rows], trace.tables[fit.rows], fit.rows)]
        for fold in folds:
            by_origin.setdefault(fold.trained.origin, []).append(fold)
    for origin, folds in list(by_origin.items())[:4]:
        yield _screen_dataset(context, builder, code, origin, folds)


def target_of(context: Context, source: Dataset, fold: Fold) -> str | None:
    """The declared target if the labels follow from it, else the column from which they do."""
    labels, declared = fold.fit.target, context.run.columns.target
    if labels is None or labels.ndim != 1:
        return None
    positions = _sample(fold.trained, 500)
    if (
        declared in source.kinds
        and determines(source.matrix(fold.trained.ids[positions], [declared]), labels[positions])[0]
    ):
        return declared
    return call_matching.target_column(source, fold.trained, labels)


def _sample(rows: Rows, size: int) -> Array:
    real = np.flatnonzero(rows.ids >= 0)
    return np.asarray(real[sample_positions(len(real), size)])


def _screen_dataset(context: Context, builder: TraceBuilder, code: Code, origin: int, folds: list[Fold]) -> DataScreen:
    source, declared, last = builder.datasets[origin], context.run.columns, folds[-1]
    target = target_of(context, source, last)
    shapes = {
        (table.width, *(table.names or ()), fold.fit.used): fold
        for fold in folds
        for table in [builder.raw.tables[fold.trained.table]]
    }
    inputs = _Inputs()
    for fold in list(shapes.values())[-_MAX_SHAPES:]:
        inputs.add(_features(context, builder, source, fold, target))
    if len(shapes) > _MAX_SHAPES:
        inputs.untraced.append("the inputs of earlier models")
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

    suspects, labels = [], _labels(context, source, last, target, chosen)
    if labels is not None and features:
        known = ~np.isnan(labels)
        regression = context.trace.predictions[last.prediction].classes is None if last.prediction >= 0 else True
        regression = regression and len(np.unique(labels[known])) > 10
        suspects = leakage.screen(
            frame.loc[known, features],
            pd.Series(labels, index=frame.index)[known],
            regression=regression,
            categorical=text,
            times=times,
        )

    groups = [] if declared.group or source.in_memory else likely_groups(frame.drop(columns=prose), target, text)[:2]
    orders = [] if declared.time or source.in_memory else likely_times(frame, times)[:2]
    ranked = [name for name in (declared.group, declared.time, *groups, *orders) if name in source.kinds]
    flagged = [*(column for suspect in suspects for column in suspect.columns), *declared.exclude_features]
    return DataScreen(
        origin=origin,
        target=target,
        target_is_raw=bool(target and labels is not None and equals(source.matrix(chosen, [target]), labels)[0]),
        target_used_at=_line_before(code, last.fit.site, [r"groupby|\.corr|pivot_table|crosstab|rolling|ewm|shift\(-"]),
        named=not all(name.startswith("column ") or name == LABELS_COLUMN for name in source.names),
        columns=tuple(source.names),
        features=tuple(features),
        doubtful_features=tuple(name for name in features if not inputs.features[name]),
        untraced_inputs=tuple(dict.fromkeys(inputs.untraced)),
        suspects=tuple(suspects),
        screened=labels is not None and bool(features),
        ranks={name: _ranks(source.column(name)) for name in ranked},
        likely_groups=tuple(groups),
        likely_times=tuple(orders),
        shifts=tuple(_shifts(source, last, [*features[:100], *filter(None, [target])], [*text, *times, *ranked])),
        mentions={
            name: _mention(code, name, last.fit.site) for name in [*flagged, *[target] * (target in features)] if name
        },
        **_repeats(source, ids),
    )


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


def _features(context: Context, builder: TraceBuilder, source: Dataset, fold: Fold, target: str | None) -> _Inputs:
    """The data's columns of which some column of the model's input is a function."""
    table = builder.raw.tables[fold.trained.table]
    found = _explained(source, table, fold.trained, fold.fit.used, target)
    if fold.fit.used is None:
        for at, given in builder.lineage.inputs.get(table.key, []):  # from the last step back
            step = None if at is None else context.trace.fits[at]
            rows = next((rows for rows in context.trace.tables if rows.table == given.key), None)
            if rows is not None and rows.origin == fold.trained.origin:
                earlier = _explained(source, given, rows, step.used if step else None, target)
                if len(found.features) < min(table.width, given.width) and table.names is None:
                    found.add(earlier)
                if table.names is None:  # what the step made is as well known as what it was given
                    found.untraced = earlier.untraced
            if step and step.used is not None:
                break
    if fold.fit.runs_own_code:
        found.features = dict.fromkeys(found.features, False)
    return found


def _explained(
    source: Dataset, table: RawTable, rows: Rows, used: tuple[int, ...] | None, target: str | None
) -> _Inputs:
    positions, sample = table.sample(500)
    real = rows.ids[positions] >= 0
    columns, sample, names = source.matrix(rows.ids[positions][real]), sample[real], source.names
    found, tried = _Inputs(), 0
    if not sample.shape[1]:
        found.untraced.append("a sparse or very wide matrix")
    for at in range(sample.shape[1]) if used is None or not sample.shape[1] else used:
        values, name = sample[:, at], table.name(at) or ""
        stems = [column for column in names if name == column or name.startswith(f"{column}_")]
        if stems:
            own = columns[:, [names.index(stem := max(stems, key=len))]]
            # A name is not enough: the column may have been shifted in time, or overwritten.
            if equals(own, values)[0] or determines(own, values)[0] or (name == stem and rows.sure is not None):
                if name == stem or stem != target:
                    found.features[stem] = True
                continue
        if not is_informative(values):
            continue
        same = np.flatnonzero(equals(columns, values))
        if len(same):
            found.features[names[min(same, key=lambda each: names[each] == target)]] = True
            continue
        tried += 1
        explaining = np.flatnonzero(determines(columns, values)) if tried <= _MAX_UNNAMED else ()
        causes = [each for each in explaining if names[each] not in (target, LABELS_COLUMN)]
        simplest = min(causes, key=lambda each: len(np.unique(columns[:, each])), default=None)
        if simplest is not None and (len(np.unique(values)) > 2 or len(np.unique(columns[:, simplest])) <= 100):
            found.add(_Inputs({names[simplest]: len(causes) == 1}))
        else:
            found.untraced.append(name or f"input {at}")
    return found


def _repeats(source: Dataset, ids: Array) -> dict[str, Any]:
    def row_hashes(names: list[str]) -> Array:
        parts = (hash_rows(source.column(name)[ids, None]) * np.uint64(2 * at + 1) for at, name in enumerate(names))
        return sum(parts, np.zeros(len(ids), np.uint64))

    # The full check is slow, and most large tables have no repeats at all.
    if len(ids) > SAMPLE and len(sorted_set(row_hashes(source.names[1:9]))) > 0.99 * len(ids):
        return {}
    found = repeats(pd.DataFrame(source.matrix(ids), columns=source.names), source.of_kind("text", "prose"))
    positions, share, chance = found.first, found.share, found.chance
    if not found.beyond_chance:
        # To the check above, a sentence is one value like any other. But people do not write the same one by chance.
        prose = source.of_kind("prose")
        if not prose or len(np.unique(row_hashes(prose))) < 0.5 * len(ids):
            return {}
        _, firsts, inverse = np.unique(row_hashes(source.names), return_index=True, return_inverse=True)
        positions, share, chance = firsts[inverse], 1 - len(firsts) / len(ids), 0.0
    first = np.arange(source.rows)
    first[ids] = ids[positions]
    return {"first_copy": first, "repeat_share": share, "repeat_chance": chance} if share else {}


def _ranks(column: Array) -> Array:
    return np.where(np.isnan(column), -1, np.unique(column, return_inverse=True)[1]).astype(np.int32)


def _shifts(source: Dataset, fold: Fold, names: list[str], skipped: list[str]) -> Iterator[Shift]:
    """Columns whose two sides differ by a Kolmogorov-Smirnov distance that is both large and significant."""
    if fold.scored.origin != fold.trained.origin:
        return
    ids = [np.unique(rows.ids[_sample(rows, 5000)]) for rows in (fold.trained, fold.scored)]
    for name in names:
        first, second = (np.sort(values[~np.isnan(values)]) for values in (source.column(name)[side] for side in ids))
        if name not in skipped and min(len(first), len(second)) >= 20:
            points = np.concatenate([first, second])
            gaps = np.searchsorted(first, points, "right") / len(first) - np.searchsorted(
                second, points, "right"
            ) / len(second)
            distance = float(np.abs(gaps).max())
            critical = np.sqrt(np.log(2 * len(names) / 1e-3) / 2 * (1 / len(first) + 1 / len(second)))
            if distance > max(0.25, critical):
                yield Shift(column=name, distance=distance)


def _mention(code: Code, column: str, fit: Site) -> Site:
    """The last line before the fit that names the column, or else that picks columns."""
    picks = r"^\w+ *=.*(\.drop\(|select_dtypes|\.columns|\.iloc\[:,|\[:, *:)"
    return _line_before(code, fit, [rf"""["']{re.escape(column)}["']""", picks]) or fit


def _line_before(code: Code, fit: Site, patterns: list[str]) -> Site | None:
    """Only ever used to point at a line: no finding rests on how the code is spelled."""
    lines = []
    for at, cell in enumerate(code.cells):
        for number, text in enumerate(cell.code.split("\n") if cell.kind == "code" else (), 1):
            beyond = (at + 1, number + (cell.first_line or 1) - 1) > (fit.cell or 1, fit.line or 0)
            if not (beyond or text.lstrip().startswith(("#", "print"))):
                lines.append((at, number, text.strip()))
    found = ((at, number) for pattern in patterns for at, number, text in reversed(lines) if re.search(pattern, text))
    return next((code.site(*place) for place in found), None)
