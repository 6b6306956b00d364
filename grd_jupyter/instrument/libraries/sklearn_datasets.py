"""The data sets that scikit-learn loads, fetches and makes."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from grd_jupyter.instrument.adapter import Adapter, Handles, Hook, record_read
from grd_jupyter.instrument.recorder import Arguments, Recorder, within


def _hooks(datasets: Any) -> Iterator[Hook]:
    for name in datasets.__all__:
        if name.startswith(("load_", "fetch_", "make_")):
            yield Handles(name, functools.partial(_load, name))


def _load(name: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        result = given.pass_to(original)
    if isinstance(result, tuple) and len(result) >= 2:  # return_X_y=True
        X, y, *rest = result
        return record_read(recorder, name, X), record_read(recorder, name, y, names=["target"]), *rest
    if isinstance(result, dict) and "data" in result and "target" in result:
        result["data"] = record_read(recorder, name, result["data"], names=result.get("feature_names"))
        result["target"] = record_read(recorder, name, result["target"], names=["target"])
        if result.get("frame") is not None:
            result["frame"] = record_read(recorder, name, result["frame"])
    return result


ADAPTERS = [Adapter("sklearn.datasets", _hooks)]
