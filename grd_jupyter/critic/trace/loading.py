"""Reading what a run did, with its lines and files named as the user knows them."""

from __future__ import annotations

import functools
import linecache
from collections.abc import Mapping
from pathlib import Path

from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.reader import RawTrace
from grd_jupyter.execution.sandbox.copies import original_of
from grd_jupyter.execution.scraps import read_reports
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Site
from grd_jupyter.study.secrets import Redactor


def load_trace(channel: Path, source: Source, cells: Mapping[int, int]) -> TraceBuilder:
    """`cells` gives the source's cell index for each execution count."""
    script = source.folder / (source.path.name if source.path else "train.py") if source.is_script else None

    @functools.cache
    def locate(stack: tuple[tuple[int | str, int], ...]) -> Site:
        for place, line in stack:
            if isinstance(place, int):
                if place in cells:
                    return source.site(cells[place], line)
            elif (file := original_of(Path(place), channel)) == script:
                return source.site(0, line)
            elif file.is_file():
                linecache.checkcache(str(file))
                return Site(
                    file=relative(file, source.folder),
                    line=line,
                    code=Redactor()(linecache.getline(str(file), line).strip()),
                )
        return Site()

    effects = tuple(report["what"] for report in read_reports(channel) if report["kind"] == "effect")
    return TraceBuilder(RawTrace(channel), locate, lambda path: str(original_of(Path(path), channel)), effects)
