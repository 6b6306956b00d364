"""Running code under the trace, in place or in a mirror, and reading what it did."""

from __future__ import annotations

import contextlib
import functools
import linecache
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from grd_jupyter.critic.assembly import Assembly
from grd_jupyter.critic.raw import RawTrace
from grd_jupyter.execution import mirror
from grd_jupyter.execution.runner import Job
from grd_jupyter.execution.scraps import read_reports
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Site
from grd_jupyter.study.secrets import Redactor

ABSOLUTE_PATH = re.compile(r"""["'](/[\w.]|~[/\\]|[A-Za-z]:[/\\])|Path\.home\(""")


def assemble(channel: Path, source: Source, cells: Mapping[int, int]) -> Assembly:
    """`cells` gives the source's cell index for each execution count."""
    script = source.folder / (source.path.name if source.path else "train.py") if source.is_script else None

    @functools.cache
    def locate(stack: tuple[tuple[int | str, int], ...]) -> Site:
        for place, line in stack:
            if isinstance(place, int):
                if place in cells:
                    return source.site(cells[place], line)
            elif (file := mirror.original_of(Path(place), channel)) == script:
                return source.site(0, line)
            elif file.is_file():
                linecache.checkcache(str(file))
                return Site(
                    file=relative(file, source.folder),
                    line=line,
                    code=Redactor()(linecache.getline(str(file), line).strip()),
                )
        return Site()

    raw = RawTrace(channel)
    for event in raw.events:
        if event.get("path"):
            event["path"] = str(mirror.original_of(Path(event["path"]), channel))
    effects = tuple(report["what"] for report in read_reports(channel) if report["kind"] == "effect")
    return Assembly(raw, lambda stack: locate(tuple(map(tuple, stack))), effects)


def mirrored(job: Job, overlay: Mapping[Path, Path] | None = None) -> Job:
    """The same job, confined to a mirror of its folder. `overlay` puts other files in the place of some."""
    folder = mirror.build(job.source.folder, job.channel)
    for original, replacement in (overlay or {}).items():
        with contextlib.suppress(FileNotFoundError):
            mirror.put(replacement, mirror.place_of(original, job.channel), job.channel)
    parameters = dict(job.parameters)
    if job.run_folder and "output_dir" in parameters:  # a relative path would end in the mirror
        parameters["output_dir"] = repr(str(job.run_folder / "outputs"))
    # The trace is on whatever the settings say, since it is what copies a linked file before a write.
    watch = {**job.watch, "trace": True, "scratch": str(job.channel)}
    watch["redirect"] = bool(ABSOLUTE_PATH.search(job.source.code))
    return replace(job, folder=folder, parameters=parameters, watch=watch)
