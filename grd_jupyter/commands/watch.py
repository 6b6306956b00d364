"""The `watch` verb."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import option, verb
from grd_jupyter.commands.results import Key, Result
from grd_jupyter.errors import GrdError, choices

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study

_STATES = ("on", "off")


@dataclass(frozen=True)
class WatchOptions:
    """The arguments of `watch`."""

    state: str = option("state", "whether to watch; on by default", "STATE", choices=_STATES)


class WatchResult(Result):
    watching = Key[bool]()
    unseen = Key[list[str]]()

    _template = "watch"

    def __init__(self, watching: bool, unseen: list[str]) -> None:
        self._watching, self._unseen = watching, unseen

    def to_json(self) -> dict[str, Any]:
        return {"watching": self._watching, "unseen": self._unseen}

    def _values(self) -> dict[str, Any]:
        from grd_jupyter.wording import listed

        if not self._watching:
            return {"message": "This kernel is not watched."}
        message = "Watching this kernel. Work as usual, and run `%grd_critic` for a verdict on the latest scores."
        if self._unseen:
            message += (
                f" The watch did not see how {listed(self._unseen)} came about. A score that rests on those passes at "
                "LOW at best, until their cells are run again."
            )
        return {"message": message}


@verb(
    WatchOptions,
    summary="Watch this IPython kernel. While that is on, a bare `%grd_critic` judges what has run in it.",
    example="off",
)
def watch(self: Study, state: str = "on") -> WatchResult:
    """Start or stop watching the cells that run in this IPython kernel.

    Returns
    -------
    WatchResult
        Whether the kernel is watched, and the variables that were made before it was.

    Examples
    --------
    >>> Study().watch("off").watching  # doctest: +SKIP
    """
    from grd_jupyter.experiment import inside_run
    from grd_jupyter.watch import following
    from grd_jupyter.watch.hints import Hints

    if state not in _STATES:
        raise GrdError(f"The watch cannot be {state!r}. {choices(str(state), _STATES)}")
    if state == "off" or inside_run():  # a run is watched already
        following.stop()
        return WatchResult(False, [])
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        raise GrdError("Only an IPython kernel can be watched. Use `%grd_watch` there, or `grd critic FILE` here.")
    return WatchResult(True, sorted(following.start(shell, Hints().after_score).variables.unseen))
