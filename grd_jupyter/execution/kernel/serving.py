"""What both kinds of template do with a request."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import sys


def load(modules: list[str]) -> None:
    before = len(sys.modules)
    for name in modules:
        # A name may be a class, not a module. An import that is really broken fails again in the run, at its line.
        if name not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if len(sys.modules) > before:
        gc.freeze()  # keeps the collector from touching, and so copying, these pages in every fork


def reply(descriptor: int, **fields: int) -> None:
    with contextlib.suppress(OSError):
        os.write(descriptor, json.dumps(fields).encode() + b"\n")
