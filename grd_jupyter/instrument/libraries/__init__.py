"""A module for each library, whose `ADAPTERS` turn that library's calls into events. None imports its library."""

from __future__ import annotations

import importlib
import pkgutil

from grd_jupyter.instrument.adapter import Adapter


def adapters() -> list[Adapter]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return [adapter for module in modules for adapter in module.ADAPTERS]
