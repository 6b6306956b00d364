"""What a cell shows when its work is stopped, or fails."""

from __future__ import annotations

from typing import Any, NoReturn

from grd_jupyter.errors import GrdError
from grd_jupyter.reports.render import as_magics


class Interrupted(KeyboardInterrupt):
    def __init__(self) -> None:
        super().__init__("The work was interrupted. Any run that had started is kept: see `grd status`.")


def explain(error: BaseException) -> str:
    expected = isinstance(error, GrdError | Interrupted)
    return as_magics(str(error)) if expected else f"{type(error).__name__}: {error}"


def stop_quietly(shell: Any) -> NoReturn:
    """End the cell, and Run All, as any interrupt does. The card has said it all, so no red error follows."""
    before = shell.custom_exceptions, shell.CustomTB

    def restore(_: object) -> None:
        shell.events.unregister("post_run_cell", restore)
        shell.custom_exceptions, shell.CustomTB = before

    shell.set_custom_exc((Interrupted,), lambda *_, **__: None)
    shell.events.register("post_run_cell", restore)
    raise Interrupted from None
