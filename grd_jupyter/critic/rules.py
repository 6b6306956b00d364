"""What the Critic knows of a finding code. Each module of `checks` has one `RULE`."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from grd_jupyter.critic import checks
from grd_jupyter.study.records import Category, Finding

if TYPE_CHECKING:
    from grd_jupyter.critic.context import Context
    from grd_jupyter.critic.probes.corrections import Leak
    from grd_jupyter.critic.probes.probe import Probe
    from grd_jupyter.critic.probes.results import Correction
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


@dataclass(frozen=True)
class Rule:
    code: str
    check: Callable[[Context], Iterator[Finding]]
    """It yields findings, yields none if the run passes, or raises `NotApplicable` or `Unchecked` with a reason."""
    category: Category
    """What its blockers mean for the verdict and the loop; see `study.records.Category`."""
    rank: int
    """Findings of one severity are shown in this order: causes before their symptoms. They go in tens."""
    needed_for_high: str = ""
    """The question that it answers, as "whether ...", if a PROCEED is LOW while that is open."""
    needs_every_model: bool = False
    """It judges the models that were observed, and cannot pass while a score comes from another."""
    is_shown_early: bool = False
    """Later code cannot make up for its blockers, so a slow audit shows them while it still runs."""
    doubt_in_an_audit: str = ""
    """What its warning shows, as a clause, if that makes a PROCEED LOW where there is no objective."""
    probes: tuple[type[Probe], ...] = ()
    """Those whose results it reads."""
    correct: Callable[[Leak], Correction] | None = None
    """Obtains the score without the mistake."""
    repair: Callable[[Mistake], Iterator[Edit]] | None = None
    """Proposes edits to the user's code, the best first. It imports `repairs` itself, since libcst is slow to load."""
    repairs_warnings: Literal["never", "without_blockers", "always"] = "never"
    """A larger edit is made for a warning only where the run has nothing graver."""


@functools.cache
def rules() -> dict[str, Rule]:
    modules = [importlib.import_module(f"{checks.__name__}.{it.name}") for it in pkgutil.iter_modules(checks.__path__)]
    return {rule.code: rule for rule in sorted((module.RULE for module in modules), key=lambda rule: rule.rank)}
