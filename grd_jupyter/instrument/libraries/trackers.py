"""Experiment trackers. A probe's numbers are made up, so they must never reach the user's record."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from grd_jupyter.instrument import patching, recorder
from grd_jupyter.instrument.adapter import Adapter


def _probes_folder() -> Path | None:
    active = recorder.current
    return Path(active.settings["channel"]) if active and active.is_probe else None


def _divert_mlflow(mlflow: Any) -> None:
    if folder := _probes_folder():
        address = (folder / "mlruns").as_uri()
        os.environ.update(MLFLOW_TRACKING_URI=address, MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
        for name in ("MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_ID", "MLFLOW_RUN_ID"):
            os.environ.pop(name, None)
        for name in ("set_tracking_uri", "set_registry_uri"):
            patching.replace(mlflow, name, lambda *_, **__: None)


ADAPTERS = [Adapter("mlflow", set_up=_divert_mlflow)]
