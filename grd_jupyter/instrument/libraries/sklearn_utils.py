"""`sklearn.utils.resample`, by which rows are upsampled by hand."""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.events import RowsRepeated
from grd_jupyter.instrument.recorder import Arguments, Recorder


def _resample(recorder: Recorder, original: Any, given: Arguments) -> Any:
    if given.kwargs.get("replace", True) and call_sites.is_called_by_user():
        recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="resample"))
    return given.pass_to(original)


ADAPTERS = [Adapter("sklearn.utils", [Handles("resample", _resample)])]
