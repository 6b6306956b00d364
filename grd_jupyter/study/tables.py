"""Reading a data file: one pandas call, chosen by the file's ending."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError

_READERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".csv": ("read_csv", {}),
    ".txt": ("read_csv", {}),
    ".tsv": ("read_csv", {"sep": "\t"}),
    ".parquet": ("read_parquet", {}),
    ".xlsx": ("read_excel", {}),
    ".jsonl": ("read_json", {"lines": True}),
    ".ndjson": ("read_json", {"lines": True}),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def reader(path: Path, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name of the pandas function that reads `path`, and its arguments."""
    suffix = (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    if suffix not in _READERS:
        raise GrdError(f"{path.name} is not a kind of table that can be read. Save it as one of {', '.join(_READERS)}.")
    name, defaults = _READERS[suffix]
    return name, defaults | options


def read_table(path: Path, options: dict[str, Any]) -> Any:
    import pandas as pd

    name, arguments = reader(path, options)
    try:
        return getattr(pd, name)(path, **arguments)
    except Exception as error:  # each of pandas' readers has errors of its own
        cause = str(error).strip().split("\n")[0]
        raise GrdError(
            f"Cannot read {path.name}: {cause}. Correct the file, or give pandas.{name} the options that it needs "
            "under `data: {read: ...}` in the objective."
        ) from error
