"""What a probe is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.runner import Rerun, Reruns, Variant


class Probe(ABC):
    """Asked to `plan` again after each `read`, until it plans nothing. Either may raise `Inconclusive`."""

    name: ClassVar[str]
    """The field of `ProbeResults` that takes its result."""
    after: ClassVar[tuple[type[Probe], ...]] = ()
    """The probes whose results it needs in order to plan."""

    def __init__(self, reruns: Reruns) -> None:
        self.reruns = reruns
        self.reads = 0
        """How often it has read re-runs so far."""

    @abstractmethod
    def plan(self, context: Context) -> Sequence[Variant]:
        """The re-runs that it wants next."""

    @abstractmethod
    def read(
        self, context: Context, done: Sequence[Rerun]
    ) -> BaseModel | dict[str, bool] | tuple[BaseModel, ...] | None:
        """Its result so far."""
