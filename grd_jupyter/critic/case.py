"""What a check is given, and how it declines."""

from __future__ import annotations

from dataclasses import dataclass

from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Run


class Unchecked(Exception):
    """Raised by a check that cannot be made, with the reason."""


@dataclass(frozen=True)
class Case:
    run: Run

    def require_complete(self) -> None:
        if self.run.status != "complete":
            raise Unchecked("the run did not finish")

    def require_objective(self) -> Objective:
        self.require_complete()
        if self.run.objective is None:
            raise Unchecked("no objective applies")
        return self.run.objective
