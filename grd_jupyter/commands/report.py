"""The `report` verb."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    RUN,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import Key, Result

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, RunLike
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class ReportOptions:
    """The arguments of `report`."""

    run: RunLike | None = shared(RUN)
    output: Path | None = option(
        "--output", "the file; report.html in the run's folder by default", "PATH", resolve="path"
    )


@verb(
    ReportOptions,
    summary="Write a run as one self-contained HTML file, without data rows.",
    example="2 --output result.html",
)
def report(self: Study, run: RunLike | None = None, *, output: PathLike | None = None) -> ReportResult:
    """Write `run`, by default the latest, as one self-contained HTML file.

    Returns
    -------
    ReportResult
        The run, and the path of the file.

    Examples
    --------
    >>> Study().report(2, output="result.html").path  # doctest: +SKIP
    """
    from grd_jupyter.reports import dossier

    workspace = self._workspace
    options = workspace.resolve(ReportOptions, locals())
    name = workspace.run_name(options.run)
    path = options.output or workspace.store.folder(name) / "report.html"
    dossier.write(workspace.store, name, path)
    return ReportResult(workspace.store, name, path)


class ReportResult(Result):
    run = Key[str]()
    path = Key[str]()

    _template = "written"

    def __init__(self, store: Store, name: str, path: Path) -> None:
        from grd_jupyter.study.files import relative

        self._name, self._file, self._path = name, path, relative(path, store.root)

    def to_json(self) -> dict[str, Any]:
        return {"run": self._name, "path": self._path}

    def _values(self) -> dict[str, Any]:
        from grd_jupyter.reports.links import link

        return {**self.to_json(), "link": link(self._file), "bytes": self._file.stat().st_size}
