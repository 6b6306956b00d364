"""Lasting settings, from .planning/config.yaml."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from grd_jupyter.study.files import read_text
from grd_jupyter.study.objective import Typed
from grd_jupyter.study.typed_yaml import TypedYaml

Probes = Literal["auto", "always", "never"]


class Settings(Typed):
    trace: bool = True
    probes: Probes = "auto"
    probe_seconds: Annotated[float, Field(gt=0)] = 60
    """`auto` probes no run that took longer than this."""
    iteration_limit: Annotated[int, Field(ge=1)] = 5
    data_revision_limit: Annotated[int, Field(ge=1)] = 2
    long_run_seconds: Annotated[float, Field(gt=0)] = 600


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    document = TypedYaml(read_text(path, limit_mb=1), path.name)
    return document.validate(Settings, document.data or {})
