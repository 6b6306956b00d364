"""What every method needs: the study's store, paths, and the handling of faults."""

from __future__ import annotations

import errno
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from grd_jupyter.commands.results import DryRunResult, RunResult
from grd_jupyter.errors import DryRun, GrdError
from grd_jupyter.execution.runner import Control
from grd_jupyter.study.store import Store, find_root

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude

PathLike = str | os.PathLike[str]
RunLike = str | int | RunResult
P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Base")

_ADVICE = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EROFS: "Work in a copy that can be written to",
}


def verb(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Turn a fault of the file system into a refusal, and pass on an interrupt once its run is on record."""

    @functools.wraps(method)
    def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        self._control = Control(self._control.on_progress)
        try:
            result = method(self, *args, **kwargs)
        except DryRun as stopped:
            return cast(R, DryRunResult(stopped.request))
        except OSError as error:
            advice = _ADVICE.get(error.errno or 0, "Check the path and its permissions")
            raise GrdError(
                f"{error.strerror or error}: {error.filename or self.root}. "
                f"{advice}, then try again; earlier runs are intact."
            ) from error
        if self._control.cancelled.is_set():
            raise KeyboardInterrupt
        return result

    return call


class Base:
    def __init__(self, path: PathLike | None = None) -> None:
        self._base = Path(path or ".").expanduser().resolve()
        self.root = find_root(self._base)
        self._store = Store(self.root)
        self._control = Control()
        self._outlives_caller = False

    def __repr__(self) -> str:
        return f"Study({str(self.root)!r})"

    def _path(self, given: PathLike) -> Path:
        path = Path(os.path.normpath(self._base / Path(given).expanduser()))
        return path.parent.resolve() / path.name

    def _name(self, run: RunLike | None) -> str:
        return self._store.state().find(run).name

    def _claude(self, asked: bool | None, dry_run: bool = False) -> Claude | None:
        """A key in the environment is never enough to turn it on."""
        settings = self._store.settings().claude
        if not (dry_run or (settings.enabled if asked is None else asked)):
            return None
        from grd_jupyter.claude.client import Claude

        return Claude(settings, dry_run=dry_run)

    def _table(self, given: Any) -> Any:
        return self._path(given) if isinstance(given, str | os.PathLike) else given
