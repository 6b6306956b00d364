"""The same group is on both sides of the split.

## What it detects

Values of the objective's `group` column that occur in both the training and the test rows, whatever splitter the code
used. With no group declared, we try unused columns that could name one, the start of a row id (`P07` in `P07_take3` or
`P07L_2`), and the path of each row's file. The column may be in another table, if a key picks one value of it for each
row.

It is then a blocker if the [score drops](../critic.md#stricter-splits) when each group is kept on one side. A smaller
or less certain drop is a warning, and the confidence is LOW. So is a drop on large groups of uneven size that do not
settle the label, such as districts or brands, since new rows mostly come from the same ones.

A group that is scored only on its later rows, as a shop is in a forecast, is a warning too, and no finding if you name
the time. It is still a blocker if the class is mostly the group's own, as a diagnosis is.

The pieces into which `explode` cuts one row, such as the sentences of a transcript, are a group too.

Where no column names the group, its rows may still agree exactly in three or more measurements, such as a patient's
height, weight and cholesterol. Or the only input is a short text that repeats, such as a merchant's name. If the model
loses 0.25 of skill with such rows kept together, that is a warning, at LOW.

## Why it matters

A model that has met a patient, a customer or a machine before can recognise them, which it cannot do with new ones.

## Bad

With this in the objective:

```yaml
data: {path: visits.csv, target: label, group: patient}
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
train, test = next(GroupShuffleSplit(test_size=0.25, random_state=0).split(X, y, table["patient"]))
model = LogisticRegression().fit(X.iloc[train], y.iloc[train])
log_metric("accuracy", model.score(X.iloc[test], y.iloc[test]))
```

## Blind spots

A blocker needs the group column to be in a file that the code reads, and most rows to be recognisable by their values.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grd_jupyter.critic import leaks, relatives
from grd_jupyter.critic.context import Context, Fold, NotApplicable, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.stricter_split import StricterSplit
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.screens.groups import OF_A_PATH
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.results import Relatives, RelativesKind
from grd_jupyter.explorer.skill import EncodedTarget
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.instrument.table_storage import code_for_prefixes
from grd_jupyter.study.records import Finding, Severity
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_BLOCKING_SHARE = 0.01
_LARGE_GROUP_ROWS = 50
_UNEVEN_SIZES = 1 / 3
"""Standard deviation over mean. A study that records each person equally long stays below it."""
_OWN_LABEL_SKILL = 0.6
"""With this skill from the group alone, the label is mostly the group's. A postcode says less of a house's price."""
_IN_FOLDS = "cross_val_score(model, X, y, groups={groups}, cv=GroupKFold(5))"
_HOLDOUT = """\
train, test = next(GroupShuffleSplit(test_size=0.25, random_state=42).split(X, groups={groups}))
X_train, X_test, y_train, y_test = X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]"""


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    if pieces := _pieces_of_one_row(context):
        yield pieces
        return
    if declared := context.run.columns.group:
        yield from _declared(context, declared)
        return
    suspected = [each for each in _unintended(context, "entities") if relatives.may_inflate_the_score(context, each)]
    blocking = [each for each in suspected if _blocks(context, each)]
    for each in (blocking or suspected)[:1]:
        name, fold = _name_of(each.column, each.is_start_of_an_id), context.fold_of(each.prediction)
        message = f"{each.count:,} of {len(fold.scored):,} test rows have the same {name} as a training row."
        known = "the files" if each.column in OF_A_PATH else f"values of {name}"
        question = f"Will the model only ever be used for {known} that it was trained on?"
        finding = _finding(
            context, fold, each.column, message, "warning", id_ending=each.id_ending if each.is_start_of_an_id else None
        )
        finding = finding.model_copy(update={"question": question})
        for measured in relatives.judged(context, each, finding, f"with each {name} on one side"):
            yield measured if blocking else measured.model_copy(update={"severity": "warning"})
        if not blocking:
            raise Unchecked(
                f"the same {name} is in training and test rows, which may lift the score; {_way_on(context, each)}"
            )
    if not suspected:
        yield from _twins(context)
    if not context.relatives("entities"):
        notes = list(_suggested(context))
        if not notes:
            relatives.require_search(context)
            raise NotApplicable("no group column is named, and none was found")
        yield from notes


def _unintended(context: Context, kind: RelativesKind) -> list[Relatives]:
    """To name the time is to say that the model predicts later rows, for which the known groups are the point."""
    return [
        each for each in context.relatives(kind) if not (context.run.columns.time and _is_a_forecast(context, each))
    ]


def _way_on(context: Context, groups: Relatives) -> str:
    if _is_a_forecast(context, groups):
        return "split by it, or name the time with `--time` if the model is to forecast for known ones"
    return "split by it"


def _twins(context: Context) -> Iterator[Finding]:
    """No blocker: a district's houses share its figures too, and a merchant's name comes again in real use."""
    if any(relatives.inflate_the_score(context, each) for each in context.relatives("repeats") if each.column):
        return  # near repeats agree in their measurements too, and are `duplicate_rows`'s finding
    for each in _unintended(context, "twins"):
        if relatives.inflate_the_score(context, each) is False:
            continue
        name, fold = each.column, context.fold_of(each.prediction)
        message = f"{each.count:,} of {len(fold.scored):,} test rows have exactly the {name} of a training row."
        if each.agreeing:
            message += f" Such rows mostly agree in {listed(each.agreeing)} too, as those of one person or place would."
        finding = _finding(context, fold, name, message, "warning")
        measured = next(relatives.judged(context, each, finding, f"with each {name} on one side"))
        yield measured.model_copy(update={"severity": "warning"})
        raise Unchecked(f"the score drops for new values of {name}; {_way_on(context, each)}")


def _pieces_of_one_row(context: Context) -> Finding | None:
    """Such as the sentences of one transcript."""
    for claim in reversed(context.claims):
        for fold in context.folds(claim)[-1:]:
            if line := leaks.cutting_line(context, fold):
                return Finding(
                    code="group_leak",
                    severity="blocker",
                    message="Each row of the data is cut into several pieces, which the split separates: "
                    f"{context.evaluations.seen(fold.prediction).count:,} of {len(fold.scored):,} test rows come "
                    "from the same row as a training row.",
                    fix=f"Move the cutting on {line.site} after the split, and do it for each side.",
                    site=line.site,
                    reported=context.reported(claim),
                )
    return None


def _blocks(context: Context, groups: Relatives) -> bool:
    is_excused = _are_categories(context, groups) or _is_a_forecast(context, groups)
    return bool(relatives.inflate_the_score(context, groups)) and not is_excused


def _is_a_forecast(context: Context, groups: Relatives) -> bool:
    """As of each shop's later sales. A group's own class, such as a diagnosis, leaves nothing to forecast."""
    pool = Pool.of(context, context.fold_of(groups.prediction))
    return groups.are_scored_later and pool is not None and (pool.is_regression or not _have_own_labels(groups, pool))


def _are_categories(context: Context, groups: Relatives) -> bool:
    """Districts or brands are large and uneven, and new rows mostly come from the same ones.

    People and devices have a few rows each, or about equally many, or a label of their own such as a diagnosis.
    """
    pool = Pool.of(context, context.fold_of(groups.prediction))
    sizes = np.unique(groups.groups[groups.groups >= 0], return_counts=True)[1]
    if pool is None or sizes.mean() < _LARGE_GROUP_ROWS or sizes.std() < _UNEVEN_SIZES * sizes.mean():
        return False
    return not _have_own_labels(groups, pool)


def _have_own_labels(groups: Relatives, pool: Pool) -> bool:
    kept = groups.groups >= 0
    labels, codes = pool.labels[kept], np.unique(groups.groups[kept], return_inverse=True)[1]
    outcome = EncodedTarget.of_numbers(labels) if pool.is_regression else EncodedTarget.of_classes(labels)
    return 1 - outcome.error(codes) >= _OWN_LABEL_SKILL


def _suggested(context: Context) -> Iterator[Finding]:
    """A column that the model is given may be a category, such as a shop, which new rows will share. So only a note."""
    screens = context.evidence.screens if context.evidence else ()
    suspects = {name for screen in screens for suspect in screen.suspects for name in suspect.columns}
    given = [
        name
        for screen in screens
        for name in screen.likely_groups
        if name in set(screen.features) - suspects and _comes_in_blocks(screen.ranks[name])
    ]
    for column in given[:1]:
        with contextlib.suppress(Unchecked):
            for finding in itertools.islice(_declared(context, column), 1):
                fix = "If the model is meant for new ones, name it: --group, or `group:` in the objective."
                message = f"{column} looks like a group column. {finding.message}"
                yield finding.model_copy(update={"severity": "note", "message": message, "fix": fix, "snippet": ""})


def _comes_in_blocks(ranks: Array) -> bool:
    """As one patient's visits do in a file, and equal values of a measurement do not."""
    return bool(np.count_nonzero(np.diff(ranks)) < len(np.unique(ranks)))


def _declared(context: Context, column: str) -> Iterator[Finding]:
    for claim, folds in context.observed():
        sides = [context.ranks(fold, column) for fold in folds]
        crossing = [scored[np.isin(scored, trained)] for trained, scored in sides]
        count, total = sum(map(len, crossing)), sum(len(scored) for _, scored in sides)
        if count and not context.evaluations.in_sample(claim.predictions):
            message = (
                f"{count:,} of {total:,} test rows share their {column} with training rows; "
                f"{len(np.unique(np.concatenate(crossing))):,} values of {column} are on both sides."
            )
            severity: Severity = "blocker" if count >= _BLOCKING_SHARE * total else "warning"
            finding = _finding(context, folds[0], column, message, severity)
            yield finding.model_copy(update={"reported": context.reported(claim)})


def _name_of(column: str, by_prefix: bool) -> str:
    return f"{column} prefix" if by_prefix else column


def _finding(
    context: Context, fold: Fold, column: str, message: str, severity: Severity, *, id_ending: int | None = None
) -> Finding:
    groups = f"table[{column!r}]"
    if id_ending is not None:
        groups = code_for_prefixes(groups, id_ending)
    split, site = context.split_of(fold.scored), context.split_site(fold)
    snippet = _IN_FOLDS if split and len(split.folds) > 1 else _HOLDOUT
    if column in OF_A_PATH:
        reading = f"table = pd.concat(pd.read_csv(path).assign(group={OF_A_PATH[column]}) for path in paths)"
        snippet = reading + "\n" + snippet.format(groups="table['group']")
    else:
        snippet = snippet.format(groups=groups)
    return Finding(
        code="group_leak",
        severity=severity,
        message=message,
        fix=f"Replace the split on {site} with one by {_name_of(column, id_ending is not None)}. Take the groups "
        "from the same rows, in the same order, as X.",
        snippet=snippet,
        site=site,
        columns=(column,),
    )


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import groups
    from grd_jupyter.critic.repairs.mistake import NoRepair

    if not mistake.finding.columns:
        raise NoRepair(
            "your own code cuts the rows into pieces; move it after the split, and give it each side in turn"
        )
    if mistake.finding.columns[0] in OF_A_PATH:
        raise NoRepair("the data has no column for a row's file; note that as you read the files, and split by it")
    yield from groups.by_column(mistake, mistake.finding.columns[0])


RULE = Rule(
    "group_leak",
    check,
    category="score",
    rank=70,
    needed_for_high="whether a group is on both sides of the split",
    needs_every_model=True,
    is_shown_early=True,
    probes=(StricterSplit,),
    correct=corrections.by_group,
    repair=repair,
)
