"""One run as a single HTML file, for someone who has neither the study nor this package."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.reports.render import render
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.files import write_text
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

_MARK = '<meta name="generator" content="grd_jupyter">'
_MAIN_PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost", "lightgbm", "torch", "tensorflow", "jax")


def write(store: Store, name: str, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise GrdError(f"A report is one HTML file, which {path.name} is not. Give --output a name like result.html.")
    state = store.state()
    view = RunView.load(store, name, state)
    if not view.critique:
        raise GrdError(f"{name} has no verdict to report ({view.entry.standing}). `grd status` lists the other runs.")
    if path.exists() and _MARK.encode() not in path.read_bytes()[:300]:
        raise GrdError(f"{path} exists and is not a report, so it was left alone. Give another name with --output.")
    steps = view.history[-30:] or [view.entry]
    names, installed = {step.name for step in steps}, view.run.environment.packages if view.run.environment else {}
    text = render(
        "report.html.j2",
        view=view,
        steps=steps,
        decisions=[decision for decision in state.decisions if decision.run in names],
        repeats=[entry for entry in state.runs.values() if entry.repeats == name and entry.reproduced is not None][-5:],
        packages={package: installed[package] for package in _MAIN_PACKAGES if package in installed},
    )
    write_text(path, Redactor()(text))
