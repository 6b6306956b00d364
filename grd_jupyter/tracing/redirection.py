"""In a confined run, a file that is written by its absolute path goes into the scratch folder instead.

This only spares such code a failure. What keeps the user's files safe is `confinement`.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def install(scratch: Path, allowed: Sequence[Path]) -> None:
    real_open, real_mkdir = io.open, os.mkdir

    def twin(given: Any) -> Path | None:
        path = Path(os.fsdecode(given)) if isinstance(given, str | os.PathLike) else Path()
        if not path.is_absolute() or any(path.is_relative_to(folder) for folder in (scratch, *allowed)):
            return None
        return scratch.joinpath("elsewhere", *Path(os.path.normpath(path)).parts[1:])

    @functools.wraps(real_open)
    def redirected_open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        copy = twin(file)
        if (
            copy
            and not copy.is_file()
            and set(mode) & set("wax+")
            and (copy.parent.is_dir() or Path(file).parent.is_dir())
        ):
            copy.parent.mkdir(parents=True, exist_ok=True)
            if "w" not in mode and Path(file).is_file():
                shutil.copyfile(file, copy)
            file = copy
        return real_open(copy if copy and copy.is_file() else file, mode, *args, **kwargs)

    @functools.wraps(real_mkdir)
    def redirected_mkdir(path: Any, *args: Any, **kwargs: Any) -> None:
        if (copy := twin(path)) and not Path(path).exists():
            return copy.mkdir(parents=True, exist_ok=True)
        return real_mkdir(path, *args, **kwargs)

    builtins.open = io.open = redirected_open
    os.mkdir = redirected_mkdir
    if shell := sys.modules.get("IPython.core.interactiveshell"):  # a cell's `open` is IPython's own wrapper
        vars(shell)["io_open"] = redirected_open
