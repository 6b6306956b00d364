"""Findings for a CI system: SARIF 2.1.0, and GitHub's workflow commands."""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from grd_jupyter.reports.file_outcome import Annotation, FileOutcome
from grd_jupyter.study.records import Site
from grd_jupyter.version import __version__

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_CELL_TYPE = re.compile(r'( *)"cell_type":')


def sarif(outcomes: Sequence[FileOutcome]) -> str:
    results = [_result(outcome, each) for outcome in outcomes for each in outcome.annotations]
    codes = sorted({result["ruleId"] for result in results})
    rules = [{"id": code, "shortDescription": {"text": code.replace("_", " ").capitalize()}} for code in codes]
    run = {
        "tool": {"driver": {"name": "grd_jupyter", "version": __version__, "rules": rules}},
        "artifacts": [{"location": {"uri": quote(outcome.file)}} for outcome in outcomes],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(outcome: FileOutcome, annotation: Annotation) -> dict[str, Any]:
    file, line = _place(outcome, annotation.site)
    where = {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line}}
    text = re.sub(r"([\[\]])(?=.*\]\()", r"\\\1", _text(annotation))  # in SARIF, [text](target) is a link
    return {
        "ruleId": annotation.code,
        "level": annotation.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": where}],
    }


def github(outcomes: Sequence[FileOutcome]) -> str:
    lines = []
    for outcome in outcomes:
        for each in outcome.annotations:
            file, line = _place(outcome, each.site)
            command = "notice" if each.level == "note" else each.level
            name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
            lines.append(f"::{command} file={name},line={line},title={each.code}::{_escaped(_text(each))}")
    return "\n".join(lines)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _text(annotation: Annotation) -> str:
    site = annotation.site
    return f"In {site}: {annotation.text}" if site and site.within_cell else annotation.text


def _place(outcome: FileOutcome, site: Site | None) -> tuple[str, int]:
    """The file, and the line of its text, which is where a review shows the annotation."""
    file, path = outcome.file, outcome.path
    if site is None:
        return file, 1
    if site.file:
        file, path = posixpath.normpath(posixpath.join(posixpath.dirname(file), site.file)), path.parent / site.file
    return file, _line_in_json(path, site) if site.within_cell else site.line or 1


def _line_in_json(notebook: Path, site: Site) -> int:
    """Jupyter stores each line of a cell on a line of its own, after the key "source"."""
    with contextlib.suppress(OSError, IndexError):
        lines = notebook.read_text(encoding="utf-8", errors="replace").split("\n")
        indent = [match[1] for match in map(_CELL_TYPE.match, lines) if match][0]  # noqa: RUF015
        sources = [number for number, line in enumerate(lines, 1) if line.startswith(f'{indent}"source":')]
        number = sources[(site.cell or 1) - 1]
        return number + (site.line or 1) if lines[number - 1].rstrip().endswith("[") else number
    return 1
