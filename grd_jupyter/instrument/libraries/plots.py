"""Plots. Nobody sees those of a probe, and in many a notebook they take longer than the models."""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument import patching, recorder
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.recorder import Arguments, Recorder


def _one_pair(active: Recorder, original: Any, given: Arguments) -> Any:
    """A real grid of one panel, since the code may go on to give it a title."""
    if not active.is_probe:
        return given.pass_to(original)
    return original(given.get(0, "data").select_dtypes("number").iloc[:, :1], diag_kind=None)


def _lay_out(active: Recorder, original: Any, given: Arguments) -> None:
    if not active.is_probe:
        given.pass_to(original)


def _show_nothing(backend: Any) -> None:
    if recorder.current and recorder.current.is_probe:
        patching.replace(backend, "display", lambda *_, **__: None)


ADAPTERS = [
    Adapter("seaborn", [Handles("pairplot", _one_pair)]),
    Adapter("matplotlib.figure", [Handles("Figure.tight_layout", _lay_out)]),
    Adapter("matplotlib_inline.backend_inline", set_up=_show_nothing),
]
