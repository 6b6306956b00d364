"""NumPy's readers."""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles, Reads, path_of, record_read
from grd_jupyter.instrument.recorder import Arguments, Recorder


def _from_archive(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """An .npz file is read one array at a time."""
    array, path = given.pass_to(original), path_of(given.args[0].fid)
    if path is None or call_sites.is_installed(path):
        return array
    return record_read(recorder, "load", array, path=path)


ADAPTERS = [
    Adapter(
        "numpy",
        [
            *(Reads(name, path=(0, "fname", "file")) for name in ("loadtxt", "genfromtxt", "load")),
            Handles("lib.npyio.NpzFile.__getitem__", _from_archive),
        ],
    )
]
