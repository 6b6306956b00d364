"""Reading a data file: one pandas call, chosen by the file's ending."""

from __future__ import annotations

import ast
import json
import re
import shlex
import warnings
from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.study.systems import quoted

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
    if name == "read_csv" and options.get("skipfooter"):
        defaults = defaults | {"engine": "python"}  # pandas would choose it anyway, with a warning
    return name, defaults | options


def read_table(path: Path, options: dict[str, Any]) -> Any:
    import pandas as pd

    if not path.exists():
        raise GrdError(f"{path} does not exist. Check the path.")
    name, arguments = reader(path, options)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = getattr(pd, name)(path, **arguments)
    except UnicodeDecodeError as error:
        raise GrdError(
            f"{path.name} is not {options.get('encoding', 'UTF-8')} text. Save it as UTF-8, or name its encoding, "
            f"as in {advice(encoding='cp1252')}."
        ) from error
    except Exception as error:  # each of pandas' readers has errors of its own
        cause = str(error).strip().split("\n")[0].rstrip(".")
        raise GrdError(
            f"Cannot read {path.name}: {cause}. Correct the file, or give pandas.{name} the options that it needs, "
            "with `--read NAME=VALUE` or under `data: {read: ...}` in the objective."
        ) from error
    if not isinstance(table, pd.DataFrame):
        raise GrdError(f"With the options {options}, pandas.{name} does not give one table. Change them.")
    return table


def advice(**options: Any) -> str:
    """Reader options as they are typed on a command line.

    >>> print(advice(sep=";", skiprows=2))
    `--read 'sep=;' --read skiprows=2`
    """
    return "`" + " ".join(f"--read {quoted(f'{name}={_literal(value)}')}" for name, value in options.items()) + "`"


def for_the_objective(message: str) -> str:
    """A message whose advice is for `research`, which takes the reader's options from the objective.

    >>> print(for_the_objective(f"Add {advice(sep=';', skiprows=2)}."))
    Add `"sep": ";", "skiprows": 2`. Such options go into the objective, inside `data: {read: {...}}`.
    """

    def as_yaml(match: re.Match[str]) -> str:
        options = {}
        for name, _, text in (word.partition("=") for word in shlex.split(match[1])[1::2]):
            try:
                options[name] = ast.literal_eval(text)
            except (ValueError, SyntaxError):
                options[name] = text
        return f"`{json.dumps(options, ensure_ascii=False)[1:-1]}`"

    message = message.replace("with `--read NAME=VALUE` or ", "")
    rewritten = re.sub(r"`(--read [^`]+)`", as_yaml, message)
    return (
        message
        if rewritten == message
        else rewritten + " Such options go into the objective, inside `data: {read: {...}}`."
    )


def _literal(value: Any, *, bare: bool = True) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, bare=False) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{_literal(key, bare=False)}: {_literal(item, bare=False)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if not isinstance(value, str):
        return repr(value)
    if bare and value.isprintable() and value.strip(" '\""):
        return value
    return '"' + value.encode("unicode_escape").decode().replace('"', r"\x22").replace("'", r"\x27") + '"'
