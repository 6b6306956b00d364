"""`scipy.sparse.hstack`, by which word counts are put beside other inputs. No value of its result is stored."""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.events import ColumnsJoined
from grd_jupyter.instrument.recorder import Arguments, Recorder

_WIDEST_STORED = 50
"""A sparse block of up to this many columns is stored whole, as in `csr_matrix(table[["length", "stars"]])`."""
_FEWEST_ROWS = 2
"""A loop may make the input of one row at a time."""


def _hstack(recorder: Recorder, original: Any, given: Arguments) -> Any:
    joined, blocks = given.pass_to(original), given.get(0, "blocks")
    is_a_table = joined.ndim == 2 and joined.shape[0] >= _FEWEST_ROWS
    if is_a_table and isinstance(blocks, list | tuple) and call_sites.is_called_by_user():
        with recorder.safely("hstack"):
            tables = [recorder.table(_as_stored(block)) for block in blocks if 0 not in getattr(block, "shape", ())]
            recorder.emit(ColumnsJoined(blocks=tables, output=recorder.table(joined)))
    return joined


def _as_stored(block: Any) -> Any:
    return block.toarray() if hasattr(block, "toarray") and block.shape[1] <= _WIDEST_STORED else block


ADAPTERS = [Adapter("scipy.sparse", [Handles("hstack", _hstack)])]
