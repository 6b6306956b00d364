"""Handing a result to a colleague."""

from __future__ import annotations

from typing import TYPE_CHECKING

from grd_jupyter.commands.methods.base import Base, PathLike, RunLike, verb

if TYPE_CHECKING:
    from grd_jupyter.commands.sharing import ReportResult, ReproductionResult


class Sharing(Base):
    @verb
    def reproduce(self, run: RunLike | None = None) -> ReproductionResult:
        """Run the stored code of `run`, by default the latest, again, and say whether each metric is the same."""
        from grd_jupyter.commands.sharing import ReproductionResult
        from grd_jupyter.runs.reproduce import repeat

        return ReproductionResult(self._store, repeat(self._store, self._name(run), self._control))

    @verb
    def report(self, run: RunLike | None = None, *, output: PathLike | None = None) -> ReportResult:
        """Write `run`, by default the latest, as one self-contained HTML file."""
        from grd_jupyter.commands.sharing import ReportResult
        from grd_jupyter.reports import dossier

        name = self._name(run)
        path = self._store.folder(name) / "report.html" if output is None else self._path(output)
        dossier.write(self._store, name, path)
        return ReportResult(self._store, name, path)

    @verb
    def graduate(self, run: RunLike | None = None, *, output: PathLike | None = None) -> ReproductionResult:
        """Turn the approved notebook of `run` into a script, if that gives the same metrics."""
        from grd_jupyter.commands.sharing import ReproductionResult
        from grd_jupyter.runs.graduate import graduate

        name = self._name(run)
        path = self.root / f"src/experiments/{name}.py" if output is None else self._path(output)
        return ReproductionResult(self._store, graduate(self._store, name, path, self._control), path)
