"""The `reproduce` verb."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    RUN,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import RunLike
    from grd_jupyter.runs.reproduce import Reproduction
    from grd_jupyter.study.records import Run
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class ReproduceOptions:
    """The arguments of `reproduce`."""

    run: RunLike | None = shared(RUN)


@verb(ReproduceOptions, summary="Run a run's stored code again, and say whether each metric is the same.", example="2")
def reproduce(self: Study, run: RunLike | None = None) -> ReproductionResult:
    """Run the stored code of `run`, by default the latest, again, and say whether each metric is the same.

    Returns
    -------
    ReproductionResult
        Each metric then and now, and what has changed in between.

    Examples
    --------
    >>> Study().reproduce(2).reproduced  # doctest: +SKIP
    """
    from grd_jupyter.runs.reproduce import repeat

    workspace = self._workspace
    options = workspace.resolve(ReproduceOptions, locals())
    return ReproductionResult(
        workspace.store, repeat(workspace.store, workspace.run_name(options.run), workspace.control)
    )


def _hardware(run: Run) -> dict[str, str]:
    described = run.environment.hardware.model_dump(exclude={"memory_bytes"}) if run.environment else {}
    return {name: ", ".join(value) or "none" if name == "gpus" else str(value) for name, value in described.items()}


class ReproductionResult(Result):
    run = Key[str]()
    path = Key[str]()
    original = Key[str]()
    status = Key[str]()
    message = Key[str]()
    reproduced = Key[bool]()
    metrics = Key[dict[str, Json]]()
    differences = Key[dict[str, list[Json]]]()
    script = Key[str | None]()

    _template = "reproduction"

    def __init__(self, store: Store, repetition: Reproduction, script: Path | None = None) -> None:
        from grd_jupyter.evaluator.differences import ChangedValue, changes, packages
        from grd_jupyter.execution.snapshot import edited_modules
        from grd_jupyter.study import data_refs

        self._store, self._repetition, self._script = store, repetition, script
        self.exit_status = int(not repetition.reproduced)
        original, run = repetition.original, repetition.run
        edited = edited_modules(store, original) if script else []
        edited += [] if repetition.code_intact else [f"code/{original.snapshot} or its modules"]
        self._differences = {
            "data": [
                ChangedValue(name=then.path, first=then.sha256, second=now.sha256)
                for then, now in zip(original.data, run.data, strict=True)
                if then.sha256 != now.sha256
            ],
            "settings": [
                ChangedValue(name=ref.path, first="as it was read", second="changed")
                for ref in original.settings
                if ref.path in data_refs.changed(store, original)
            ],
            "code": [ChangedValue(name=name, first="as it ran", second="changed") for name in edited],
            "packages": list(changes(packages(original), packages(run))),
            "hardware": list(changes(_hardware(original), _hardware(run))),
        }

    def to_json(self) -> dict[str, Any]:
        from grd_jupyter.study.files import relative

        repetition, root = self._repetition, self._store.root
        script = {"script": relative(self._script, root) if repetition.reproduced else None} if self._script else {}
        return {
            "run": repetition.run.name,
            "path": relative(self._store.folder(repetition.run.name), root),
            "original": repetition.original.name,
            "status": repetition.run.status,
            "reproduced": repetition.reproduced,
            "message": self._message(),
            "metrics": {
                pair.name: {"original": pair.original, "again": pair.again, "same": pair.same}
                for pair in repetition.metrics
            },
            "differences": {
                part: [each.model_dump() for each in its] for part, its in self._differences.items() if its
            },
            **script,
        }

    def _message(self) -> str:
        original = self._store.state().runs[self._repetition.original.name]
        if codes := original.blockers_besides("shortfall", "no_result"):
            return (
                f"{self._outcome()} {original.name} is blocked by {', '.join(codes)}, which repeating it does not fix."
            )
        return self._outcome()

    def _outcome(self) -> str:
        from grd_jupyter.study.files import relative

        repetition, differing = self._repetition, [part for part, its in self._differences.items() if its]
        if failure := repetition.run.failure:
            return f"It did not finish this time: {failure.message}"
        if repetition.reproduced:
            subject = f"{relative(self._script, self._store.root)} gives" if self._script else "It gives"
            return f"{subject} the same metrics" + (f", with other {' and '.join(differing)}." if differing else ".")
        if differing:
            lead = "The metrics are the same, but not all else is" if repetition.same_metrics else "The metrics differ"
            return f"{lead}. What has changed: {', '.join(differing)}."
        return (
            "The metrics differ, although the data, code, packages and hardware are the same. "
            "Look for unseeded randomness, or a file that was not recorded."
        )

    def _values(self) -> dict[str, Any]:
        from grd_jupyter.reports.links import link

        answer = self.to_json()
        good, bad = ("GRADUATED", "NOT GRADUATED") if self._script else ("REPRODUCED", "NOT REPRODUCED")
        files = [self._store.root / answer["script"]] if answer.get("script") else []
        files += [self._store.root / answer["path"] / name for name in ("README.md", "logs/training.log")]
        links = {file.name: link(file) for file in files}
        return {"answer": answer, "word": good if answer["reproduced"] else bad, "links": links}
