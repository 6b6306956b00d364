"""Running the experiment again on changed input, in a scratch copy."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.evidence import Evidence
from grd_jupyter.critic.probes.read_order import reader_with_another_order
from grd_jupyter.critic.scores.by_hand import with_scores_by_hand
from grd_jupyter.critic.scores.claims import Claim, accuracy_of_report, mean_of, recomputations
from grd_jupyter.critic.screens.inputs import earlier_forms, values_in_form
from grd_jupyter.critic.trace import loading
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.datasets import PRESENCE, Dataset
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.model import Fit, Prediction, Rows
from grd_jupyter.execution.environment import hardware
from grd_jupyter.execution.runner import Control, Execution, Job, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.events import Fitted, Refitted
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.settings import Probes

_SPARE_SECONDS = 120
"""Beyond four times the run's own, so that a busy machine does not cut a probe short."""
_INTERRUPTED = "the checks that re-run the code were interrupted"
_MOST_COMPARED = 12
_SIDE_BY_SIDE_BYTES = 500_000_000
"""A run that held more memory is repeated once at a time."""
_SERIAL_SECONDS = 15
"""In a run shorter than this, starting joblib's workers costs more than they save."""
_LENGTHY_SHARE = 0.25
"""Of `probe_seconds`. An audit may need four re-runs, and a search in each would make a minute's run take five."""
_FEWEST_LAST_ROWS = 20
_NEARLY_ALL_KEPT = 0.9
_LEAST_MOVED = 0.3
"""Of the changed rows. The dummy of one class stays as it is where two other classes were exchanged."""


class Inconclusive(Exception):
    """A probe that tells nothing, with the reason."""


@dataclass(frozen=True)
class Variant:
    """One re-run."""

    changes: Changes = field(default_factory=Changes)
    other_seeds: bool = False
    """For Python's and NumPy's global generators."""
    files: dict[Path, Path] = field(default_factory=dict)
    """Files that take the place of others in the mirror."""
    stops_at_the_model: bool = False
    """Only the models' inputs are of interest, so a slow model is loaded and not trained, whatever it is given."""
    trains: bool = False
    """A slow model that is given the same data is trained again, unless its seeds leave nothing to chance."""
    more_seconds: float = 0.0


@dataclass(frozen=True)
class ModelInput:
    """A scored table in its last form with names, or else in its first."""

    rows: Rows
    names: list[str]
    values: Array | None


@dataclass(frozen=True)
class Probing:
    """Whether and how the experiment may be run again."""

    job: Job | None
    control: Control
    mode: Probes = "auto"
    seconds: float = 60
    overlay: Mapping[Path, Path | None] | None = None
    obstacle: str = "one cell alone cannot be run again; use `%grd_watch`, or audit the saved notebook"
    """Why there is no job."""
    never_train: bool = False
    """No slow model is trained again, whatever that leaves unchecked."""


@dataclass(frozen=True)
class Rerun:
    context: Context
    failure: str
    inputs: dict[str, ModelInput] = field(default_factory=dict)
    """By the key of the prediction."""
    refits: list[tuple[dict[str, Array], Array | None]] = field(default_factory=list)
    """Each fold's outputs and classes."""
    printed: str = ""

    def require(self) -> Context:
        if self.failure:
            raise Inconclusive(self.failure)
        return self.context

    def prediction(self, like: Prediction) -> Prediction:
        found = next((call for call in self.require().trace.predictions if call.key == like.key), None)
        if found is None:
            raise Inconclusive("the code took another path when it was run again")
        return found

    def fit(self, like: Fit) -> Fit | None:
        return next((fit for fit in self.require().trace.fits if fit.key == like.key), None)

    def labels(self, like: Fit) -> Array | None:
        """Those that the same fit was given this time."""
        fit = self.fit(like)
        return fit.target if fit else None

    def value(self, original: Context, claim: Claim) -> float:
        """What became of a claim's number."""
        context, value = self.require(), None
        if claim.logged:
            value = context.run.metrics.get(claim.name)
        elif claim.fit is not None:
            fits = [fit for fit in context.trace.fits if fit.key == original.trace.fits[claim.fit].key]
            value = next((fit.search.value if fit.search else fit.out_of_bag for fit in fits), None)
        else:
            keys = {original.trace.scores[at].key for at in claim.scores}
            scores = tuple(at for at, score in enumerate(context.trace.scores) if score.key in keys)
            value = mean_of(context.evaluations, scores)
            if value is None and scores:
                value = accuracy_of_report(context.evaluations, scores)
            keys = {original.trace.predictions[at].key for at in claim.predictions}
            calls = tuple(at for at, call in enumerate(context.trace.predictions) if call.key in keys)
            if value is None and calls and claim.metric:
                value = next(iter(recomputations(context.evaluations, calls, claim.metric)), None)
        if value is None:
            raise Inconclusive(f"{claim.name} was not reported when the code was run again")
        return value


class Reruns:
    def __init__(
        self, root: Path, context: Context, original: TraceBuilder, execution: Execution, probing: Probing
    ) -> None:
        assert probing.job
        self._root, self._context, self._job, self._control = root, context, probing.job, probing.control
        # A re-run starts from the files as they were before the run, or a cache that it wrote would blind a probe.
        self._overlay: dict[Path, Path | None] = {**dict.fromkeys(execution.created), **(probing.overlay or {})}
        self.printed, self.seconds, self.code = execution.printed, probing.seconds, probing.job.source.code
        self._fits = {event.call.key: event for event in original.raw.events if isinstance(event, Fitted)}
        self.never_train = probing.never_train
        self.is_slow = (
            probing.mode != "always"
            and (probing.never_train or execution.cpu_seconds > probing.seconds)
            and any(event.is_saved for event in self._fits.values())
        )
        last_folds = [folds[-1] for claim in context.claims if (folds := context.folds(claim))]
        self._compared = {context.trace.predictions[fold.prediction].key for fold in last_folds[-_MOST_COMPARED:]}
        for claim in context.distinct_inputs():
            folds = [context.folds(claim)[-1], last_full_fold(context, claim)]
            self._compared |= {context.trace.predictions[fold.prediction].key for fold in folds}
        self._models = sorted({fold.fit.key for claim in context.claims for fold in context.folds(claim)})
        # A search whose own best score is judged must compare its candidates again to give that score.
        judged = {claim.fit for claim in context.claims}
        searches = [fit.key for at, fit in enumerate(context.trace.fits) if fit.search and at not in judged]
        is_lengthy = probing.mode != "always" and execution.cpu_seconds > _LENGTHY_SHARE * probing.seconds
        self._kept_searches = searches if self.is_slow or is_lengthy else []
        self.original, self.datasets, self.mode = original, original.datasets, probing.mode
        self._names = itertools.count()
        self.count = 0
        self.without_later_events: Changes | None = None
        """Where inputs use events after the moment of prediction: the change that closes the leak."""

    @property
    def data_file(self) -> Path | None:
        run = self._context.run
        return (self._root / run.data[0].path).resolve() if run.data else None

    def fit_seconds(self, fit: Fit) -> float:
        return self._fits[fit.key].seconds

    def input_in_both(self, fold: Fold, rerun: Rerun, name: str) -> tuple[Array, Array] | None:
        """Its value for each scored row in the run, and in the re-run. None if those were not kept."""
        before = _model_input(self.original, fold.scored)
        after = rerun.inputs[self._context.trace.predictions[fold.prediction].key]
        if before.values is None or after.values is None or name not in before.names:
            return None
        places = np.arange(len(after.rows))
        if not same_rows(before.rows, after.rows):
            places = match(before.rows.ids, after.rows.ids)[0]
        return before.values[:, before.names.index(name)], after.values[places, after.names.index(name)]

    def moved_inputs(self, fold: Fold, rerun: Rerun, needed: Array | None = None) -> dict[str, Array]:
        """For each of the model's inputs, the scored rows in which the re-run gave it another value.

        If only some rows are `needed`, it is enough that nearly all of those are scored again.
        """
        before = _model_input(self.original, fold.scored)
        after = rerun.inputs.get(rerun.prediction(self._context.trace.predictions[fold.prediction]).key)
        places = None if after is None else _places_in(after.rows, before.rows, needed)
        if after is None or places is None:
            raise Inconclusive("which rows the code uses changed with the data")
        is_kept = places >= 0
        # A sort may exchange two rows of equal time, and one of the runs may give each the other's id.
        pairings = [places, np.arange(len(places))] if len(after.rows) == len(places) else [places]
        if before.values is None or after.values is None or before.names != after.names:
            differing = [before.rows.row_hashes != after.rows.row_hashes[each] for each in pairings]
            return {"an input": is_kept & np.all(differing, axis=0)}
        return {
            name: is_kept & np.all([moved(old, new[each]) for each in pairings], axis=0)
            for name, old, new in zip(before.names, before.values.T, after.values.T, strict=True)
        }

    def has_other_columns(self, fold: Fold, rerun: Rerun) -> bool:
        """Whether the re-run gave the model other columns or another order of them, and left the shared ones alone."""
        before = _model_input(self.original, fold.scored)
        after = rerun.inputs.get(self._context.trace.predictions[fold.prediction].key)
        if after is None or before.values is None or after.values is None or before.names == after.names:
            return False
        old = dict(zip(before.names, before.values.T, strict=True))
        new = dict(zip(after.names, after.values.T, strict=True))
        return not any(moved(old[name], new[name]).any() for name in old.keys() & new.keys())

    def new_file(self, suffix: str) -> Path:
        return self._job.channel / f"change_{next(self._names)}{suffix}"

    def store(self, array: Array) -> str:
        path = self.new_file(".npy")
        np.save(path, array)
        return str(path)

    def pins(self) -> dict[str, Any]:
        """Keeps every split as it was, although a stratified one would move with the labels."""
        splits = self._context.trace.splits
        return {
            split.key: [(self.store(train), self.store(test)) for train, test in split.folds]
            for split in splits
            if "Stratified" in split.name or len(split.folds) == 1
        }

    def reordering(self, source: Dataset, columns: Iterable[str], order: Array) -> dict[str, Any]:
        """Has the readers give row `order[i]`'s value to row `i`, in these columns."""
        changes: dict[str, list[Any]] = {}
        for part in source.parts:
            own = order[part.start : part.start + part.rows] - part.start
            if not np.array_equal(own, np.arange(part.rows)):
                path = self.store(own)
                for reader, position in (each for column in columns for each in part.readers.get(column, ())):
                    changes.setdefault(reader, []).append((position, path))
        if not changes or source.in_memory:
            raise Inconclusive("we could not see how the data was loaded; read it with pandas or NumPy in this code")
        return changes

    def shuffling(self, source: Dataset, column: str, seed: int) -> dict[str, Any]:
        """Has the readers return this column in a random order."""
        table = source.stored_in(column)[0]
        if column == PRESENCE:
            raise Inconclusive(f"the labels say which rows {table.name} lists, and so cannot be shuffled")
        return self.reordering(table, [column], shuffled(table, seed))

    def taking(self, source: Dataset, rows: Array) -> dict[str, str]:
        """Has the readers return these rows only."""
        changes: dict[str, str] = {}
        for part in source.parts:
            path = self.store(rows[(rows >= part.start) & (rows < part.start + part.rows)] - part.start)
            changes |= {reader: path for calls in part.readers.values() for reader, _ in calls}
        return changes

    def run(self, changes: Sequence[Variant], label: str) -> list[Rerun]:
        if not changes:
            return []
        self.count += len(changes)
        caller = threading.current_thread()
        quiet = Control(cancelled=self._control.cancelled)

        def one(change: Variant) -> Rerun:
            return self._run(change, label, self._control if threading.current_thread() is caller else quiet)

        with ThreadPoolExecutor(max(1, min(4, hardware().cores) - 1)) as pool:
            try:
                if (self._context.run.peak_memory_bytes or 0) > _SIDE_BY_SIDE_BYTES:
                    self.original.raw.release()
                    return [one(change) for change in changes]
                later = [pool.submit(one, change) for change in changes[1:]]
                done = [one(changes[0])]
                # The caller's thread shows the progress, and takes on what the pool has not yet begun.
                rest = [
                    one(change) if each.cancel() else each
                    for each, change in reversed(list(zip(later, changes[1:], strict=True)))
                ]
                return done + [each if isinstance(each, Rerun) else each.result() for each in reversed(rest)]
            except KeyboardInterrupt:
                self._control.cancelled.set()
                return [Rerun(self._context, _INTERRUPTED)] * len(changes)

    def _completed(self, variant: Variant) -> Changes:
        is_quick = (self._context.run.seconds or 0) < _SERIAL_SECONDS
        return replace(
            variant.changes,
            serial=is_quick or bool(variant.changes.refit_calls),
            replay_from="" if variant.trains and self.mode == "always" else str(self._job.channel),
            trains_unseeded=variant.trains,
            keep_winners=self._kept_searches,
            never_train=self.never_train,
            stop_at=self._models if variant.stops_at_the_model else [],
        )

    def _run(self, change: Variant, label: str, control: Control) -> Rerun:
        run = self._context.run
        if control.cancelled.is_set():
            return Rerun(self._context, _INTERRUPTED)
        with scratch_folder() as channel:
            parameters = dict(self._job.parameters)
            if "output_dir" in parameters:
                (channel / "outputs").mkdir()
                parameters["output_dir"] = repr(str(channel / "outputs"))
            job = replace(
                self._job,
                channel=channel,
                parameters=parameters,
                seed=(run.seed + change.other_seeds) % 2**32,
                label=f"{run.name}: {label}",
                run_folder=None,
                checkpoints=None,
                timeout=_SPARE_SECONDS + 4 * (run.seconds or 0) + change.more_seconds,
                watch={
                    **self._job.watch,
                    "save_fits": False,
                    "changes": asdict(self._completed(change)),
                },
            )
            replacements = {**self._overlay, **change.files}
            execution = execute(job.mirrored(replacements, needs_confinement=self.mode != "always"), control)
            builder = loading.load_trace(channel, job.source, execution.cells)
            trace = with_scores_by_hand(builder.trace, builder.datasets, execution.printed, execution.metrics.values)
            raw = builder.raw
            compared = [call for call in trace.predictions if call.key in self._compared]
            inputs = {call.key: _model_input(builder, trace.tables[call.rows]) for call in compared}
            refits = [
                ({name: raw.array(output) for name, output in event.outputs.items()}, raw.array(event.classes))
                for event in raw.events
                if isinstance(event, Refitted)
            ]
            expects_same_data = not change.files  # another file may well have the labels in another order
            unordered = expects_same_data and reader_with_another_order(self.original.raw, raw, change.changes)
        if job.replay and change.changes == Changes():  # a live kernel's output is not all seen, so it is no control
            self.printed = execution.printed
        failure = f"the code {trace.effects[0]}" if trace.effects else ""
        if execution.mirror_limits and not failure:
            failure = f"in the scratch copy of your files where it ran again, {execution.mirror_limits[0]}"
        if execution.status == "interrupted":
            failure = _INTERRUPTED
        if execution.failure and not failure:
            failure = f"the code failed when it was run again ({execution.failure.message.splitlines()[0][:120]})"
        if unordered and not failure:
            failure = f"{unordered} gave the rows in another order when it ran again; fix the order, as with ORDER BY"
        again = run.model_copy(update={"metrics": execution.metrics.values})
        return Rerun(Context(again, Evidence(trace=trace)), failure, inputs, refits, execution.printed)


def last_full_fold(context: Context, claim: Claim) -> Fold:
    """A walk forward may end with a few rows, after which there is nothing left to change."""
    folds = context.folds(claim)
    sizes = [len(fold.scored) for fold in folds]
    at = len(folds) - 1
    while at > 0 and (sizes[at] < sizes[at - 1] / 2 or sum(sizes[at:]) < _FEWEST_LAST_ROWS):
        at -= 1
    return folds[at]


def _model_input(builder: TraceBuilder, rows: Rows) -> ModelInput:
    forms = [table for table in earlier_forms(builder, rows) if len(table.kept) == table.width and table.values]
    if not forms:
        return ModelInput(rows, [], None)
    table = next((table for table in forms if table.names), forms[-1])
    if (values := values_in_form(builder, rows, table)) is None:
        return ModelInput(rows, [], None)
    values = values.copy()  # the raw trace of a re-run is deleted
    return ModelInput(rows, [table.input_name(at) for at in range(table.width)], values)


def same_rows(before: Rows, after: Rows) -> bool:
    if len(before) != len(after):
        return False
    certain = before.certain & after.certain
    return np.array_equal(before.ids[certain], after.ids[certain])


def _places_in(after: Rows, before: Rows, needed: Array | None) -> Array | None:
    """Where each row is in the re-run, or -1. A `dropna` after a join keeps other late rows once those are changed."""
    if same_rows(before, after):
        return np.arange(len(before))
    if needed is None or before.origin != after.origin or not (before.certain.all() and after.certain.all()):
        return None
    places, counts = match(before.ids, after.ids)
    places[counts != 1] = -1
    return places if len(needed) and np.mean(places[needed] >= 0) >= _NEARLY_ALL_KEPT else None


def moved(before: Array, after: Array) -> Array:
    """For each row, whether it differs by more than rounding."""
    if before.shape != after.shape:
        return np.ones(len(before), bool)
    scale = float(np.nanmax(np.abs(before), initial=0))
    differs = ~np.isclose(before, after, rtol=1e-5, atol=1e-7 * scale, equal_nan=True)
    return np.asarray(differs.reshape(len(before), -1).any(axis=1))


def moved_in_just(moved_rows: Array, changed: Array) -> bool:
    """Whether the rows that moved are the changed ones, and no others."""
    return bool(moved_rows[changed].mean() >= _LEAST_MOVED and not moved_rows[~changed].any())


def moved_outputs(before: Prediction, after: Prediction) -> Array:
    changed = np.zeros(len(next(iter(before.outputs.values()))), bool)
    for method in before.outputs.keys() & after.outputs.keys():
        changed |= moved(before.outputs[method], after.outputs[method])
    return changed


def together(reorderings: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Several results of `Reruns.reordering` as one."""
    merged: dict[str, list[Any]] = {}
    for reordering in reorderings:
        for reader, columns in reordering.items():
            merged.setdefault(reader, []).extend(columns)
    return merged


def is_named_in(code: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", code))


def shuffled(source: Dataset, seed: int) -> Array:
    """A random order of the rows, within each file."""
    rng = np.random.default_rng([seed, 0x5EED])  # unlike any generator that the experiment itself may make
    return np.concatenate([part.start + rng.permutation(part.rows) for part in source.parts])


def exchanged(source: Dataset, column: str, ids: Array) -> Array:
    """An order of all rows in which these have unlike values, each from its own file.

    Exchanging, and not replacing, keeps counts and means.
    """
    values, order = source.column(column), np.arange(source.rows)
    for part in source.parts:
        own = ids[(ids >= part.start) & (ids < part.start + part.rows)]
        ranked = own[np.lexsort((np.random.default_rng(0).random(len(own)), values[own]))]
        order[ranked] = np.roll(ranked, len(ranked) // 2)
    return order
