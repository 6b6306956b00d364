"""Run a notebook as a reproducible experiment, and learn whether its result can be believed.

In Jupyter, ``%load_ext grd_jupyter``. In Python, `Study`. Inside an experiment, `log_metric`, `parameters` and
`checkpoint`. Only the names in ``__all__`` are public.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from grd_jupyter.errors import GrdError
from grd_jupyter.experiment import checkpoint, log_metric, parameters
from grd_jupyter.version import __version__ as __version__

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study

__all__ = ["GrdError", "Study", "checkpoint", "load_ipython_extension", "log_metric", "parameters"]


def __getattr__(name: str) -> Any:
    # Every experiment imports this package, and most need none of what Study loads.
    if name == "Study":
        import importlib

        return importlib.import_module("grd_jupyter.commands.api").Study
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """Register the ``%grd_*`` magics. IPython calls this for ``%load_ext grd_jupyter``."""
    from grd_magics import register

    register(shell)
