"""Inside a run's process: which of the user's files the code reads, and which one it could not find."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grd_jupyter import experiment
from grd_jupyter.execution.sandbox.copies import original_of
from grd_jupyter.instrument.call_sites import is_installed

MAX_FILES = 200
IMPORTS = "imports"
"""A file in the scratch folder, which grows by a byte with each module that the run loads."""
_MOST_HASHED_BYTES = 20_000_000
_WRITING = os.O_WRONLY | os.O_RDWR
_CODE = (".py", ".pyc", ".so", ".pyd", ".ipynb")
_seen: dict[bool, set[str]] = {True: set(), False: set()}


def follow(roots: list[str], channel: str) -> None:
    """Report each file under `roots` the first time that it is read, and the first time that it is written."""
    prefixes = [os.path.join(root, "") for root in roots]  # noqa: PTH118
    apart = (channel, *(prefix for prefix in (sys.prefix, sys.base_prefix) if prefix.startswith(tuple(prefixes))))

    imports = Path(channel, IMPORTS)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "import":
            with contextlib.suppress(OSError), imports.open("ab") as file:
                file.write(b".")
        elif event == "sqlite3.connect" and isinstance(args[0], str | os.PathLike):
            _note_database(re.sub(r"^file:(//)?|\?.*", "", unquote(os.fsdecode(args[0]))))
        elif event == "open" and isinstance(args[0], str | os.PathLike):
            path, writing = _users_path(args[0], channel), bool(args[2] & _WRITING)
            seen, inner = _seen[writing], next((path[len(root) :] for root in prefixes if path.startswith(root)), "")
            if not inner or path in seen or len(seen) >= MAX_FILES:
                return
            if _is_data(inner) and not path.startswith(apart) and not is_installed(path):
                seen.add(path)
                is_new, content = writing and not Path(path).exists(), None if writing else _content(args[0])
                experiment.report("opened", path=path, writing=writing, is_new=is_new, content=content)

    if roots:
        sys.addaudithook(audit)


def _note_database(path: str) -> None:
    """Its engine opens it natively, where no audit hook sees that. MLflow's own database is a log, and no data."""
    if Path(path).name != "mlflow.db":
        with contextlib.suppress(OSError):
            Path(path).open("rb").close()


def _content(path: Any) -> tuple[str, int] | None:
    """The SHA-256 and the size, since another program may replace the file before the run has ended."""
    with contextlib.suppress(OSError):
        file = Path(os.fsdecode(path))
        if file.is_file() and (size := file.stat().st_size) <= _MOST_HASHED_BYTES:
            with file.open("rb") as opened:
                return hashlib.file_digest(opened, "sha256").hexdigest(), size
    return None


def _users_path(given: Any, channel: str) -> str:
    return str(original_of(Path(os.path.abspath(os.fsdecode(given))), Path(channel)))  # noqa: PTH100


def _is_data(inner: str) -> bool:
    ours = (part.startswith(".") or part == "__pycache__" for part in Path(inner).parts)
    return not inner.endswith(_CODE) and not any(ours)


def report_error(error: BaseException, **place: int | None) -> None:
    experiment.report("error", **describe_error(error), **place)


def describe_error(error: BaseException) -> dict[str, str | None]:
    """With the file that the code wanted to read, as the code named it, if that is what went wrong."""
    name = error.filename if isinstance(error, FileNotFoundError) else None
    channel = os.environ.get(experiment.CHANNEL, "")
    wanted = isinstance(name, str | os.PathLike) and _users_path(name, channel) not in _seen[True]
    missing = os.fsdecode(name) if name and wanted else None
    return {"message": f"{type(error).__name__}: {error}", "missing": missing}
