"""From a raw trace to a `Trace`: identify the rows, and link fits, predictions and scores."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grd_jupyter.critic import faults
from grd_jupyter.critic.trace import call_matching, datasets
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.model import Assignment, Fit, Origin, Prediction, Raised, Rows, Score, Split, Trace
from grd_jupyter.critic.trace.reader import Event, RawTable, RawTrace
from grd_jupyter.critic.trace.row_matching import RowIds, RowMatcher
from grd_jupyter.instrument.hashing import Array, digest
from grd_jupyter.study.records import Site

Locate = Callable[[list[Any]], Site]
"""Turns a raw stack into the line that a person would look at."""


class TraceBuilder:
    """Holds the raw columns too, so it lives only as long as the scratch folder."""

    def __init__(self, raw: RawTrace, locate: Locate, effects: tuple[str, ...] = ()) -> None:
        self.raw, self._locate = raw, locate
        self.sources: list[datasets.Dataset] = []
        self.inputs: dict[str, list[tuple[int | None, RawTable]]] = {}
        """For each table, the steps that made it, each with its own input."""
        self._matcher = RowMatcher(self.sources)
        self._hints = _label_hints(raw)
        self._tables: dict[Any, int] = {}
        self._rows: list[Rows] = []
        self._fits: list[Fit] = []
        self._fit_at: dict[str, int] = {}
        self._predictions: list[Prediction] = []
        self._unscored_from = 0
        self._scores: list[Score] = []
        self._splits: dict[str, Split] = {}
        self._assignments: list[Assignment] = []
        self._outputs: list[tuple[int | None, RawTable, RawTable, RowIds]] = []
        self._labels: list[tuple[RowIds, Array]] = []
        self._raised: list[Raised] = []
        self._faults: dict[str, None] = {}
        for event in raw.events:
            self._interpret(event)
        self.trace = Trace(
            origins=tuple(
                Origin(name=s.name, rows=s.rows, paths=tuple(p.path for p in s.parts if p.path), in_memory=s.in_memory)
                for s in self.sources
            ),
            tables=tuple(self._rows),
            fits=tuple(self._fits),
            predictions=tuple(map(self._with_truth, self._predictions)),
            scores=tuple(self._scores),
            splits=tuple(self._splits.values()),
            assignments=tuple(self._assignments),
            untraced=tuple(dict.fromkeys(event["name"] for event in raw.events if event["kind"] == "untraced")),
            raised=tuple(self._raised),
            faults=tuple(self._faults),
            effects=effects,
        )

    def _identify(self, key: str) -> RowIds:
        return self._matcher.resolve(self.raw.tables[key], self.raw.array(self._hints.get(key)))

    def _table(self, key: str) -> int:
        if key not in self._tables:
            table, identity = self.raw.tables[key], self._identify(key)
            steps = tuple(dict.fromkeys(fit for fit, _ in self._makers(table, identity) if fit is not None))
            self._add_rows(key, identity, table.row_hashes, steps, key)
        return self._tables[key]

    def _add_rows(
        self, key: Any, identity: RowIds, row_hashes: Array, steps: tuple[int, ...] = (), table: str = ""
    ) -> int:
        if key not in self._tables:
            self._tables[key] = len(self._rows)
            fields = {name: getattr(identity, name) for name in ("origin", "ids", "sure", "basis")}
            names = self.raw.tables[table].names if table else None
            fields["width"] = self.raw.tables[table].width if table else 0
            self._rows.append(
                Rows(**fields, row_hashes=row_hashes, steps=steps, table=table, names=tuple(names or ())[:500])
            )
        return self._tables[key]

    def _makers(self, table: RawTable, identity: RowIds) -> list[tuple[int | None, RawTable]]:
        """The steps whose output is in `table`, wholly or as some of its columns, and those before them."""
        if table.key not in self.inputs:
            found: list[tuple[int | None, RawTable]] = []
            direct = [made for made in self._outputs if made[2].content == table.content][-1:]
            if not direct and identity.parent is not None:
                found += self.inputs.get(identity.parent.key, [])
            if not direct and not found:
                for made in reversed(self._outputs[-24:]):
                    if call_matching.feeds(made[1], made[2], made[3], table, identity):
                        direct.append(made)
                        if made[2].width == table.width:
                            break
            for fit, given, _, _ in direct:
                found += [(fit, given), *self.inputs.get(given.key, [])]
            self.inputs[table.key] = found + list(self._selectors_of(table, {fit for fit, _ in found}))
        return self.inputs[table.key]

    def _selectors_of(self, table: RawTable, known: set[int | None]) -> Iterator[tuple[int, RawTable]]:
        """A selector whose choice of columns the code applied itself."""
        for at, fit in reversed(list(enumerate(self._fits))[-24:]):
            given = self.raw.tables[self._rows[fit.rows].table]
            picks = fit.used and fit.uses_target and given.names and len(fit.used) < given.width
            if picks and {(given.names or [])[column] for column in fit.used or ()} == set(table.names or ()):
                if not any(step is not None and self._fits[step].used == fit.used for step in known):
                    yield at, given
                return

    def _interpret(self, event: Event) -> None:
        def on_fault(fault: str) -> None:
            self._faults[f"a {event['kind']} call could not be interpreted ({fault})"] = None

        with faults.contained(on_fault):
            getattr(self, f"_on_{event['kind']}", lambda _: None)(event)

    def _on_fault(self, event: Event) -> None:
        if event["message"] not in self._faults and "traceback" in event:
            faults.log(event["traceback"])
        self._faults[event["message"]] = None

    def _on_raised(self, event: Event) -> None:
        self._raised.append(Raised(name=event["name"], error=event["error"], site=self._locate(event["stack"])))

    def _on_source(self, event: Event) -> None:
        table = self.raw.tables[event["table"]]
        datasets.add_read(self.sources, table, event["key"], event["name"], event["path"], event["names"])

    def _on_anchor(self, event: Event) -> None:
        self._matcher.anchor(self.raw.tables[event["table"]])

    def _on_together(self, event: Event, sides: list[Array] | None = None) -> int:
        """Tables whose rows correspond, one to one."""
        tables = [self.raw.tables[key] for key in event["tables"]]
        widest = max(tables, key=lambda table: table.width)
        if widest.width == 1:  # a placeholder or a list of positions says less than the labels beside it
            widest = max(
                tables, key=lambda table: (table.index is not None, len(np.unique(table.row_hashes[:2000])) > 1)
            )
        identity = self._identify(widest.key)
        for table in tables:
            self._makers(table, identity if table is widest else replace(identity, parent=None))
            if (
                table.width == 1
                and table.kept
                and not any(known is identity for known, _ in self._labels[-4:] if not sides)
            ):
                self._labels.append((identity, np.asarray(table.column(0))))
        self._matcher.know_split(tables, identity, sides or [])
        return self._table(widest.key)

    def _on_split(self, event: Event) -> None:
        sides = [self.raw.array(event["train"]), self.raw.array(event["test"])]
        whole, earlier = self._on_together(event, sides), self._splits.get(event["key"])
        folds = (*(earlier.folds if earlier else ()), (sides[0], sides[1]))
        site = self._locate(event["stack"])
        self._splits[event["key"]] = Split(key=event["key"], name=event["name"], site=site, whole=whole, folds=folds)

    def _on_fit(self, event: Event) -> None:
        before = self._fits[self._fit_at[event["continues"]]] if event.get("continues") in self._fit_at else None
        fields = {
            name: event[name]
            for name in (
                "key",
                "name",
                "settings_hash",
                "learns",
                "uses_target",
                "runs_own_code",
                "used",
                "search",
                "out_of_bag",
            )
            if name in event
        }
        fit = Fit(
            **fields,
            site=self._locate(event["stack"]),
            rows=self._table(event["table"]),
            target=self.raw.array(event["target"]),
            watched=tuple(map(self._table, event["watched"])),
            earlier=tuple(dict.fromkeys([*before.earlier, before.rows])) if before else (),
        )
        self._fit_at[fit.key] = len(self._fits)
        self._fits.append(fit)

    def _on_transform(self, event: Event) -> None:
        given, output = self.raw.tables[event["table"]], self.raw.tables[event["output"]]
        if len(given) == len(output):
            self._made(event, given, output, self._identify(given.key))

    def _on_resample(self, event: Event) -> None:
        given, output = self.raw.tables[event["table"]], self.raw.tables[event["output"]]
        at = self._fit_at[event["fit"]]
        self._fits[at] = self._fits[at].model_copy(update={"is_sampler": True, "uses_target": False})
        self._made(event, given, output, self._identify(given.key).take(match(output.row_hashes, given.row_hashes)[0]))

    def _made(self, event: Event, given: RawTable, output: RawTable, identity: RowIds) -> None:
        self._makers(given, self._identify(given.key))
        if given.content != output.content:
            identity = replace(identity, parent=None)
            self._outputs.append((self._fit_at.get(event["fit"]), given, output, identity))
            self._matcher.know(output, identity)
            self.inputs.pop(output.key, None)
            self._tables.pop(output.key, None)
            self._makers(output, identity)

    def _on_predict(self, event: Event) -> None:
        fit, rows = self._fit_at.get(event["fit"]), self._table(event["table"])
        if fit is None:  # a copy of a fitted model, such as a reloaded pickle
            alike = [
                at
                for at, other in enumerate(self._fits)
                if event["settings_hash"] in (other.settings_hash, other.search and other.search.winner)
            ]
            fit = call_matching.original_of(alike, self._fits)
        output = {event["method"]: self.raw.array(event["output"])}
        for at in range(len(self._predictions) - 1, max(-1, len(self._predictions) - 30), -1):
            earlier = self._predictions[at]
            if fit is not None and (earlier.fit, earlier.rows) == (fit, rows):
                known = earlier.outputs.get(event["method"])
                if known is None or np.array_equal(known, output[event["method"]]):
                    self._predictions[at] = earlier.model_copy(update={"outputs": earlier.outputs | output})
                    return
        self._predictions.append(
            Prediction(
                **self._where(event), fit=fit, rows=rows, outputs=output, classes=self.raw.array(event["classes"])
            )
        )

    def _where(self, event: Event) -> dict[str, Any]:
        place = hashlib.sha256(ascii(event["stack"]).encode()).hexdigest()[:16]  # a record holds no absolute path
        return {"key": event["key"], "site": self._locate(event["stack"]), "place": place, "scope": event["scope"]}

    def _on_score(self, event: Event) -> None:
        truth, given = self.raw.array(event["truth"]), self.raw.array(event.get("given"))
        swapped, rows = False, None
        if given is None:
            table = self._table(event["table"])
            latest = [at for at, each in enumerate(self._predictions) if each.rows == table]
            same_task = [
                at for at in latest if self._predictions[at].key.rsplit("/", 1)[0] == event["key"].rsplit("/", 1)[0]
            ]
            linked = tuple((same_task or latest)[-1:])
        else:
            side = self._matcher.by_labels(truth)
            linked, swapped = call_matching.link(self._predictions, self._rows, truth, given, side, self._unscored_from)
            if swapped:
                truth, given = given, truth
            if not linked and side:
                rows = self._add_rows(digest(side.ids), side, side.ids.astype(np.uint64))
        self._unscored_from = len(self._predictions)
        options = {name: event[name] for name in ("name", "value", "average", "positive", "weighted") if name in event}
        if options["value"] is not None and not np.isfinite(options["value"]):
            options["value"] = None
        self._scores.append(
            Score(
                **self._where(event),
                **options,
                predictions=linked,
                truth=truth,
                given=given,
                rows=rows,
                swapped=swapped,
            )
        )

    def _on_assign(self, event: Event) -> None:
        site = self._locate(event["stack"])
        self._assignments.append(Assignment(key=event["key"], column=event["column"], mark=event["mark"], site=site))

    def _with_truth(self, prediction: Prediction) -> Prediction:
        """The labels of the predicted rows, as the model's own fit spells them, for scores computed by hand."""
        fit = None if prediction.fit is None else self._fits[prediction.fit]
        if fit is None or fit.target is None or fit.target.ndim != 1:
            return prediction
        trained, scored = self._rows[fit.rows], self._rows[prediction.rows]
        if trained.origin != scored.origin or (scored.ids < 0).any():
            return prediction
        source = self.sources[scored.origin]
        candidates = []
        for identity, labels in self._labels[:2] + self._labels[-4:]:
            if identity.origin == scored.origin and (scored.sure is None or identity.basis == scored.basis):
                candidates.append(np.full(source.rows + 1, np.nan))  # the last place takes the rows of no origin
                candidates[-1][identity.ids] = labels
        if scored.sure is None and (name := call_matching.target_column(source, trained, fit.target)):
            candidates.append(source.column(name))
        for column in candidates:
            real = trained.ids >= 0
            truth = call_matching.translate(column[scored.ids], column[trained.ids[real]], fit.target[real])
            if truth is not None:
                return prediction.model_copy(update={"truth": truth})
        return prediction


def _label_hints(raw: RawTrace) -> dict[str, Any]:
    """The labels that seem to go with each table. They are only ever used to test a guess."""
    hints: dict[str, Any] = {}
    predicted: dict[int, str] = {}
    for event in raw.events:
        if event["kind"] in ("split", "together"):
            tables = [raw.tables[key] for key in event["tables"]]
            narrow = [table for table in tables[1:] if table.width == 1 and table.kept]
            for table in tables if narrow else ():
                hints.setdefault(table.key, [*narrow[0].values[:3], [len(table)]])
        elif event["kind"] == "fit" and event["target"]:
            hints.setdefault(event["table"], event["target"])
        elif event["kind"] == "predict":
            predicted[len(raw.tables[event["table"]])] = event["table"]
        elif event["kind"] == "score" and (key := event.get("table") or predicted.get(event["truth"][3][0])):
            hints.setdefault(key, event["truth"])
    for event in reversed(raw.events):
        if event["kind"] == "transform" and event["output"] in hints:
            hints.setdefault(event["table"], hints[event["output"]])
    return hints
