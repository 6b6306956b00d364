"""A plan as a person writes it. Whatever is wrong with its text is refused here, with the line."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections import Counter
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.study.files import check_size
from grd_jupyter.study.objective import Number, Typed
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.settings import Difficulty
from grd_jupyter.study.typed_yaml import TypedYaml

LIMIT_MB = 2
MAX_TASKS, MAX_POINTS, MAX_RUNS = 10_000, 10_000, 100_000
_EXAMPLE = "tasks:\n  - {id: prepare, script: prepare.py}\n  - {id: train, notebook: train.ipynb, needs: [prepare]}"


def _as_list(given: object) -> list[Any]:
    if given is None:
        return []
    return given if isinstance(given, list) else [given]


T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]


class PlanTask(Typed):
    id: Annotated[str, Field(min_length=1, max_length=100)]
    script: str | None = None
    notebook: str | None = None
    prompt: str | None = None
    baseline: str | None = None
    difficulty: Difficulty = "complex"
    needs: Several[str] = ()
    inputs: Several[str] = ()
    outputs: Several[str] = ()
    parameters: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    rank_by: str | None = None
    best: Literal["highest", "lowest"] | None = None
    timeout_seconds: Positive | None = None
    memory_gb: Positive | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> PlanTask:
        given = [name for name in ("script", "notebook", "prompt") if getattr(self, name)]
        if len(given) > 1 or not (given or self.baseline):
            has = " and ".join(given) or "nothing to run"
            raise ValueError(f"task {self.id!r} has {has}. Give it one of script, notebook, prompt or baseline.")
        if self.prompt and (self.grid or self.parameters or self.baseline):
            raise ValueError(f"task {self.id!r} is a prompt, so it takes no grid, parameters or baseline. Remove that.")
        if self.baseline and self.grid:
            raise ValueError(f"task {self.id!r} is a baseline, which is one run. Remove its grid.")
        if (self.rank_by or self.best) and not self.grid:
            raise ValueError(f"task {self.id!r} has no grid to rank. Add one, or remove rank_by and best.")
        for name, values in self.grid.items():
            if not values:
                raise ValueError(f"the grid of task {self.id!r} has no values for {name}. List some.")
            if name in self.parameters:
                raise ValueError(f"task {self.id!r} has {name} in both grid and parameters. Keep one.")
            if repeated := [text for text, count in Counter(map(repr, values)).items() if count > 1]:
                raise ValueError(f"the grid of task {self.id!r} lists {name} = {repeated[0]} twice. Keep one.")
        if self.size > MAX_POINTS:
            count = f"{self.size:,}" if self.size < 10**15 else "far too many"
            raise ValueError(
                f"the grid of task {self.id!r} has {count} points, past the limit of {MAX_POINTS:,}. List fewer values."
            )
        return self

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def points(self) -> list[dict[str, Any]]:
        """A task without a grid has one point, which is empty."""
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]


class BudgetShares(Typed):
    tasks: Annotated[Share, Field(gt=0)] = 0.5
    monitoring: Annotated[Share, Field(gt=0)] = 0.05
    retries: Share = 0.1

    @model_validator(mode="after")
    def _fit(self) -> BudgetShares:
        if (total := self.tasks + self.monitoring + self.retries) > 1 + 1e-9:
            raise ValueError(f"the shares add up to {total:.0%} of the budget. Lower one.")
        return self


class TaskPlan(Typed):
    description: str = ""
    budget_seconds: Positive | None = None
    shares: BudgetShares = Field(default_factory=BudgetShares)
    retries: Annotated[int, Field(ge=0, le=2)] = 2
    stall_seconds: Positive = 120
    tasks: Annotated[tuple[PlanTask, ...], Field(min_length=1, max_length=MAX_TASKS)]

    @property
    def size(self) -> int:
        return sum(task.size for task in self.tasks)

    def after(self, first: str, later: set[str]) -> TaskPlan:
        """The plan in which the `later` tasks also need `first`, apart from any that `first` itself waits on."""
        needs, before, waiting = {task.id: task.needs for task in self.tasks}, set(), [first]
        while waiting:
            if (task := waiting.pop()) not in before:
                before.add(task)
                waiting += needs[task]
        needs |= {task: tuple(dict.fromkeys([*needs[task], first])) for task in later - before}
        tasks = tuple(task.model_copy(update={"needs": needs[task.id]}) for task in self.tasks)
        return self.model_copy(update={"tasks": tasks})


def _filled_in(given: Any) -> Any:
    """A key with nothing after it counts as left out."""
    return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


def parse_plan(text: str, name: str) -> TaskPlan:
    check_size(text, name, LIMIT_MB)
    Redactor().refuse(text, name)
    document = TypedYaml(text.removeprefix("\ufeff"), name)
    if not isinstance(document.data, dict) or not isinstance(document.data.get("tasks", []), list) or not document.data:
        raise GrdError(f"{name} has no list of tasks. A plan looks like this:\n\n{_EXAMPLE}")
    fields = _filled_in(document.data)
    plan = document.validate(TaskPlan, fields | {"tasks": list(map(_filled_in, fields.get("tasks", [])))})
    places: dict[str, int] = {}
    for at, task in enumerate(plan.tasks):
        if places.setdefault(task.id, at) != at:
            raise document.mistake(("tasks", at, "id"), f"two tasks have the id {task.id!r}. Rename one.")
    for at, task in enumerate(plan.tasks):
        for need in task.needs:
            if need not in places:
                message = f"task {task.id!r} needs {need!r}, and no task has that id. {choices(need, places)}"
                raise document.mistake(("tasks", at, "needs"), message)
    try:
        graphlib.TopologicalSorter({task.id: task.needs for task in plan.tasks}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        shown = " needs ".join(cycle if len(cycle) < 12 else [*cycle[:5], "...", *cycle[-5:]])
        message = f"the tasks form a cycle, so none of them can start: {shown}. Remove one of these needs."
        raise document.mistake(("tasks", places[cycle[0]], "needs"), message) from error
    if plan.size > MAX_RUNS:
        raise GrdError(f"{name} makes {plan.size:,} runs, past the limit of {MAX_RUNS:,}. Split it.")
    return plan
