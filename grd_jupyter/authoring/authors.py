"""Who writes an experiment, and its revisions, when the user brings no code."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from grd_jupyter.authoring import revisions, starter
from grd_jupyter.errors import GrdError, UnreadableRecord
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import Source, load_notebook, load_script
from grd_jupyter.study.files import relative, write_text
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Gate, Recipe, Run
from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class Draft:
    source: Source
    description: str
    recipe: Recipe | None = None
    gates: tuple[Gate, ...] = ()
    notes: tuple[str, ...] = ()
    diff: str = ""
    exchanges: tuple[Path, ...] = ()


class Author(Protocol):
    def write(self) -> Draft: ...

    def revise(self, run: Run) -> Draft | None:
        """The next try after a judged run, or None if there is nothing that this author can do."""


@dataclass(frozen=True)
class Templates:
    """Writes from a recipe, and so revises only its own code."""

    store: Store
    objective: Objective

    def write(self) -> Draft:
        recipe = starter.first_recipe(self.store, self.objective)
        return self.draft(recipe, recipe.model)

    def revise(self, run: Run) -> Draft | None:
        critique = self.store.critique(run.name)
        revised = revisions.revise(self.objective, run.recipe, critique) if run.recipe and critique else None
        return self.draft(*revised) if revised else None

    def baseline(self, name: str) -> Draft:
        """On the rows and columns of the latest experiment that was written here."""
        return self.draft(starter.baseline_recipe(name, self._latest_recipe()), name)

    def _latest_recipe(self) -> Recipe:
        for entry in reversed(self.store.state().loop(self.objective.hypothesis)):
            with contextlib.suppress(UnreadableRecord):
                if recipe := self.store.run(entry.name).recipe:
                    return recipe
        return starter.first_recipe(self.store, self.objective)

    def draft(self, recipe: Recipe, description: str) -> Draft:
        return Draft(starter.write_experiment(self.store.root, self.objective, recipe), description, recipe)

    def save(self, path: Path) -> Draft:
        """Write the latest recipe into a file of the user's own. A file that is there is theirs already."""
        if path.suffix.lower() not in (".ipynb", ".py"):
            raise GrdError(f"--write makes a notebook or a script. Give a name like train.ipynb, not {path.name}.")
        script = path.suffix.lower() == ".py"
        load = load_script if script else load_notebook
        if path.exists():
            return Draft(load(path), path.stem, notes=(f"{path.name} exists, so it was run as it is.",))
        data = self.objective.data
        from_there = data.path and relative(self.store.root / data.path, path.parent)
        objective = self.objective.model_copy(update={"data": data.model_copy(update={"path": from_there})})
        path.parent.mkdir(parents=True, exist_ok=True)
        source = starter.write_experiment(path.parent, objective, self._latest_recipe(), script=script)
        write_text(path, snapshot.text(source))
        return Draft(load(path), path.stem, notes=(f"{path.name} was written for you, and is yours to edit.",))
