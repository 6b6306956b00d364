"""The fits of models, transformers and samplers, and what each builds on."""

from __future__ import annotations

from collections.abc import Callable

from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.model import (
    Fit,
    Rows,
    Search,
)
from grd_jupyter.critic.trace.reader import RawTable, RawTrace
from grd_jupyter.critic.trace.tables import ModelTables
from grd_jupyter.instrument import events
from grd_jupyter.study.records import Site


class FitBuilder:
    def __init__(
        self,
        raw: RawTrace,
        fits: list[tuple[Fit, RawTable]],
        tables: ModelTables,
        locate: Callable[..., Site],
        note_fault: Callable[[str], None],
    ) -> None:
        """Adds to `fits`, each with the table that it was given."""
        self._raw, self._fits, self._tables = raw, fits, tables
        self._locate, self._note_fault = locate, note_fault
        self._fit_at: dict[str | None, int] = {}

    def __len__(self) -> int:
        return len(self._fits)

    def rows_of(self, at: int) -> Rows:
        return self._tables.rows[self._fits[at][0].rows]

    def behind(self, event: events.Predicted) -> int | None:
        if event.fit in self._fit_at:
            return self._fit_at[event.fit]
        return self._original_of(event.settings_hash)  # a copy of a fitted model, such as a reloaded pickle

    def on_fit(self, event: events.Fitted) -> None:
        continues = self._earlier_fits(event.continues)
        continued = [self._fits[at][0] for at in continues]
        rows = self._tables.place_of(event.table)
        if steps := self._earlier_fits(event.frozen_steps):
            rows = self._tables.with_more_steps(rows, steps)
        fit = Fit(
            key=event.call.key,
            name=event.name,
            site=self._locate(event.call.stack),
            rows=rows,
            continues=continues,
            target=self._raw.array(event.target),
            settings_hash=event.settings_hash,
            learns=event.learns,
            uses_target=event.uses_target,
            runs_own_code=event.runs_own_code,
            used=event.used,
            watched=tuple(map(self._tables.place_of, event.watched)),
            earlier=tuple(dict.fromkeys(rows for each in continued for rows in (*each.earlier, each.rows))),
            search=self._search(event.search) if event.search else None,
            out_of_bag=event.out_of_bag,
            training=event.training,
        )
        self._fit_at[fit.key] = len(self._fits)
        self._fits.append((fit, self._raw.tables[event.table]))

    def _search(self, result: events.SearchResult) -> Search:
        return Search(**{**vars(result), "fold_scores": self._raw.array(result.fold_scores)})

    def _earlier_fits(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """By their keys or, for copies of fitted models, by their settings hashes."""
        found = []
        for name in names:
            at = self._fit_at[name] if name in self._fit_at else self._original_of(name)
            if at is None:
                self._note_fault("a model builds on another whose training was not observed")
            else:
                found.append(at)
        return tuple(found)

    def _original_of(self, settings_hash: str | None) -> int | None:
        fits = [each for each, _ in self._fits]
        alike = [at for at, each in enumerate(fits) if settings_hash in each.settings_hashes]
        return call_matching.original_of(alike, fits)

    def on_step(self, event: events.Transformed | events.Resampled) -> None:
        given, output = self._raw.tables[event.table], self._raw.tables[event.output]
        if isinstance(event, events.Transformed) and len(given) != len(output):
            return
        ids = self._tables.identify(given)
        self._tables.lineage.steps_of(given, ids)
        if isinstance(event, events.Resampled):
            at = self._fit_at[event.fit]
            self._fits[at] = self._fits[at][0].model_copy(update={"is_sampler": True, "uses_target": False}), given
            ids = ids.take(match(output.row_hashes, given.row_hashes)[0])
        if given.content != output.content:
            self._tables.add_output(self._fit_at.get(event.fit), given, output, ids)
