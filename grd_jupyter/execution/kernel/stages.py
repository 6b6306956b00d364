"""Inside a kernel that runs several files in order: giving each a fresh start."""

from __future__ import annotations

import gc
import importlib
import json
import os
import random
import sys
from pathlib import Path
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.instrument.call_sites import is_users


def forget_variables(shell: Any) -> None:
    """That also closes the files that the code left open."""
    for name in set(shell.user_ns) - set(shell.user_ns_hidden):
        del shell.user_ns[name]
    gc.collect()


def set_parameters(parameters: dict[str, str]) -> None:
    """Those that `grd_jupyter.parameters` gives. The file keeps its time, by which the trace tells what is new."""
    file = Path(os.environ[experiment.CHANNEL], "settings.json")
    before = file.stat()
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"parameters": parameters}), encoding="utf-8")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


class Stages:
    def __init__(self, shell: Any, seed: int) -> None:
        self._shell, self._seed = shell, seed
        self._names, self._modules = dict(shell.user_ns), set(sys.modules)
        self._path, self._environment = list(sys.path), dict(os.environ)

    def begin(self, file: Path, *, is_script: bool) -> None:
        forget_variables(self._shell)
        self._shell.user_ns.update(self._names)
        self._forget_local_modules()
        os.chdir(file.parent)
        for name in os.environ.keys() - self._environment.keys():
            del os.environ[name]
        os.environ.update(self._environment, PWD=str(Path.cwd()))
        sys.path[:], sys.argv = self._path, [file.name]
        if is_script:
            self._shell.user_ns["__file__"] = str(Path.cwd() / file.name)
            sys.path.insert(0, str(Path.cwd()))
        random.seed(self._seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(self._seed)

    def _forget_local_modules(self) -> None:
        """Two folders may each have a `helpers.py`."""
        for name in sys.modules.keys() - self._modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and Path(file).is_absolute() and is_users(file):
                experiment.report("modules", files=[file])
                del sys.modules[name]
        importlib.invalidate_caches()
