"""What differs between two runs: code, parameters, data and packages."""

from __future__ import annotations

import difflib
import json
from collections.abc import Mapping

from grd_jupyter.errors import DamagedRecord
from grd_jupyter.execution import parameters, snapshot
from grd_jupyter.study.files import Value
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

_OWN_TO_EACH_RUN = ("output_dir",)
_MAIN = ""


class ChangedValue(Value):
    """None stands for a run that does not have it."""

    name: str
    first: str | None
    second: str | None


class CodeChange(Value):
    file: str
    diff: str
    """Unified, without the file header."""


class Differences(Value):
    code: tuple[CodeChange, ...]
    parameters: tuple[ChangedValue, ...]
    data: tuple[ChangedValue, ...]
    """Each file's SHA-256."""
    packages: tuple[ChangedValue, ...]
    """With Python itself."""
    not_compared: tuple[str, ...] = ()
    """The parts for which one of the runs has no record."""

    @property
    def same(self) -> list[str]:
        parts = ("code", "parameters", "data", "packages")
        return [part for part in parts if not getattr(self, part) and part not in self.not_compared]

    def __bool__(self) -> bool:
        return bool(self.code or self.parameters or self.data or self.packages)


def differences(store: Store, first: Run, second: Run) -> Differences:
    """Of a notebook only the code cells count."""
    code = [
        CodeChange(file=change.name or second.source or second.snapshot, diff=_diff(change))
        for change in changes(_code(store, first), _code(store, second))
    ]
    ours, theirs = packages(first), packages(second)
    data = [{ref.path: ref.sha256 for ref in run.data} for run in (first, second)]
    recorded = {"data": all(data), "packages": bool(ours and theirs)}
    return Differences(
        code=tuple(code),
        parameters=changes(_parameters(store, first, second), _parameters(store, second, first)),
        data=changes(*data) if recorded["data"] and set(data[0].values()) != set(data[1].values()) else (),
        packages=changes(ours, theirs) if recorded["packages"] else (),
        not_compared=tuple(part for part, known in recorded.items() if not known),
    )


def changes(first: Mapping[str, str], second: Mapping[str, str]) -> tuple[ChangedValue, ...]:
    return tuple(
        ChangedValue(name=name, first=first.get(name), second=second.get(name))
        for name in sorted({*first, *second})
        if first.get(name) != second.get(name)
    )


def _parameters(store: Store, run: Run, other: Run) -> dict[str, str]:
    """With the code's own default for each that only the other run was given, and each file of settings."""
    defaults = parameters.defaults(snapshot.load(store, run)) if set(other.given) - set(run.given) else {}
    given = {name: value for name, value in run.parameters.items() if name not in _OWN_TO_EACH_RUN}
    unchanged = {name: defaults[name] for name in other.given if name in defaults}
    return unchanged | given | {"random_seed": str(run.seed)} | {ref.path: ref.sha256[:12] for ref in run.settings}


def packages(run: Run) -> dict[str, str]:
    return run.environment.packages | {"python": run.environment.python} if run.environment else {}


def _code(store: Store, run: Run) -> dict[str, str]:
    folder = store.folder(run.name) / "code"
    try:
        main = (folder / run.snapshot).read_text(encoding="utf-8")
        if not run.is_script:
            cells = [cell for cell in json.loads(main)["cells"] if cell["cell_type"] == "code"]
            main = "\n\n".join("".join(cell["source"]).rstrip() for cell in cells)
        modules = {name: (folder / name).read_text(encoding="utf-8", errors="replace") for name in run.modules}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRecord(
            f"The copy of the code in {folder} is missing or damaged. Restore it from version control."
        ) from error
    return {name: text.rstrip() for name, text in {_MAIN: main, **modules}.items()}


def _diff(change: ChangedValue) -> str:
    lines = difflib.unified_diff(
        (change.first or "").splitlines(), (change.second or "").splitlines(), n=1, lineterm=""
    )
    return "\n".join(list(lines)[2:])
