"""The fixed copy as a file. It differs from the original in the edited lines, and never takes a file's place."""

from __future__ import annotations

import codecs
import difflib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.execution.source import Source


def check_output(original: Path, output: Path) -> None:
    """Before any work is done."""
    if output.suffix.lower() != original.suffix.lower():
        raise GrdError(f"The copy of {original.name} is a {original.suffix} file too. Give --output such a name.")
    if output.exists() or output.is_symlink():
        raise GrdError(f"{output} exists, and `grd fix` never writes over a file. Give --output another name.")


def write(before: Source, after: Source, output: Path | None) -> Path:
    assert before.path
    raw = before.path.read_bytes()
    text = raw.decode("utf-8-sig")
    mended = (_notebook if before.path.suffix.lower() == ".ipynb" else _script)(text, before, after)
    content = codecs.BOM_UTF8 * raw.startswith(codecs.BOM_UTF8) + mended.encode(errors="backslashreplace")
    for path in [output] if output else _names_beside(before.path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            if not (path.is_file() and path.read_bytes() == content):  # else it is this copy, as after Run All
                continue
        return path
    raise GrdError(f"{output} has been made meanwhile. Give --output another name.")


def _names_beside(original: Path) -> Iterator[Path]:
    for number in itertools.count(1):
        yield original.with_name(f"{original.stem}.fixed{number if number > 1 else ''}{original.suffix}")


def _notebook(text: str, before: Source, after: Source) -> str:
    stored = json.loads(text)
    if stored["nbformat"] < 4:
        import nbformat

        stored = json.loads(nbformat.writes(nbformat.reads(text, 4)))
    cells = [
        cell for cell in stored["cells"] if "injected-parameters" not in (cell.get("metadata", {}).get("tags") or ())
    ]
    is_stale = False
    for cell, old, new in zip(cells, before.cells, after.cells, strict=True):
        if new.code != old.code:
            lines = new.code.split("\n")
            cell["source"], is_stale = [f"{line}\n" for line in lines[:-1]] + [lines[-1]] * bool(lines[-1]), True
        if is_stale and old.kind == "code":  # or the copy would show the old score under the fixed code
            cell["outputs"], cell["execution_count"] = [], None
    return json.dumps(stored, indent=1, ensure_ascii=False) + "\n"


def _script(text: str, before: Source, after: Source) -> str:
    """Line by line, since a cell's code may lack the comment signs that hide its magics in the file."""
    ending = "\r" if "\r\n" in text else ""
    lines = text.split("\n")
    for old, new in reversed(list(zip(before.cells, after.cells, strict=True))):
        start, written = (old.first_line or 1) - 1, new.code.split("\n")
        matcher = difflib.SequenceMatcher(None, old.code.split("\n"), written, autojunk=False)
        for kind, first, last, new_first, new_last in reversed(matcher.get_opcodes()):
            if kind != "equal":
                lines[start + first : start + last] = [line + ending for line in written[new_first:new_last]]
    return "\n".join(lines)


def diff(before: Source, after: Source, name: str) -> str:
    """A notebook's has a pair of headers for each cell that differs."""
    assert before.path
    pairs = [
        (f", cell {at}", old.code, new.code)
        for at, (old, new) in enumerate(zip(before.cells, after.cells, strict=True), 1)
    ]
    if before.path.suffix.lower() != ".ipynb":
        text = before.path.read_text(encoding="utf-8-sig")
        pairs = [("", text, _script(text, before, after))]
    return "\n".join(
        line
        for cell, old, new in pairs
        for line in difflib.unified_diff(
            old.splitlines(), new.splitlines(), before.path.name + cell, name + cell, n=2, lineterm=""
        )
    )
