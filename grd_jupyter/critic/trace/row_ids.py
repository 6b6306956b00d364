"""Which rows of a dataset a table holds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, sorted_set


@dataclass(frozen=True)
class RowIds:
    """The first four fields are those of `model.Rows`."""

    origin: int
    ids: Array
    sure: Array | None = None
    basis: int = 0
    parent: RawTable | None = None
    """The table whose rows these are, with the same columns."""

    @property
    def is_one_to_one(self) -> bool:
        return self.sure is None and len(sorted_set(self.ids)) == len(self.ids)

    @property
    def sure_share(self) -> float:
        return 1.0 if self.sure is None else float(self.sure.mean())

    def take(self, positions: Array) -> RowIds:
        """A position of -1 gives a row of no origin."""
        sure = None if self.sure is None else self.sure[positions]
        return replace(self, ids=np.where(positions >= 0, self.ids[positions], -1), sure=sure)
