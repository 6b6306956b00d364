"""What a `Study` wraps: its store, the folder that paths count from, and the hold on work in progress."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from grd_jupyter.commands.declaration import arguments_of
from grd_jupyter.commands.results import RunResult

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude


PathLike = str | os.PathLike[str]
RunLike = str | int | RunResult
OptionsT = TypeVar("OptionsT")


class Workspace:
    """Shared by the verbs, the widgets and the `grd` program. It is no part of the public surface."""

    def __init__(self, path: PathLike | None = None) -> None:
        from grd_jupyter.execution.runner import Control
        from grd_jupyter.study.store import Store, find_root

        self.folder = Path(path or ".").expanduser().resolve()
        self.root = find_root(self.folder)
        self.store = Store(self.root)
        self.control = Control()
        self.detach = False
        """Whether a background run gets a process of its own, because this one is about to end."""
        self.reuses_runs = False
        """Whether a run that would only repeat a stored one gives way to that, as in a magic."""

    def begin_call(self) -> None:
        """Forget the cancellation and the partial result of the previous call."""
        from grd_jupyter.execution.runner import Control

        self.control = Control(self.control.on_progress)

    def resolve(self, options: type[OptionsT], keywords: Mapping[str, Any]) -> OptionsT:
        """Make a verb's options from its method's keywords, with absolute paths and full run names."""
        resolvers: dict[str, Any] = {"path": self.path, "table": self.table, "run": self.run_name}
        values = {}
        for argument in arguments_of(options):
            value = keywords[argument.name]
            if argument.resolve and value is not None:
                value = resolvers[argument.resolve](value)
            values[argument.name] = value
        return options(**values)

    def path(self, given: PathLike) -> Path:
        path = Path(os.path.normpath(self.folder / Path(given).expanduser()))
        return path.parent.resolve() / path.name

    def table(self, given: Any) -> Any:
        """The path of a data file, or a DataFrame as it is."""
        return self.path(given) if isinstance(given, str | os.PathLike) else given

    def run_name(self, run: RunLike | None) -> str:
        """The full name of `run`; None stands for the latest."""
        return self.store.state().find(run).name

    def claude(self, asked: bool | None, dry_run: bool = False) -> Claude | None:
        """A key in the environment is never enough to turn it on."""
        settings = self.store.settings().claude
        if not (dry_run or (settings.enabled if asked is None else asked)):
            return None
        from grd_jupyter.claude.client import Claude

        return Claude(settings, dry_run=dry_run)
