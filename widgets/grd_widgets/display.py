"""Calling a verb in a notebook, and showing its progress, its card and its buttons."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.results import Result, RunResult
from grd_jupyter.commands.status import StatusResult
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import as_magics, render
from grd_widgets.slots import NOTHING, Interrupted, Slot, progress_in


def _progress_or_card(study: Study, card: Slot, below: Slot) -> Callable[[Progress], None]:
    """Work that has a result to show before its end shows that, over a button that stays put while it changes."""
    show_progress = progress_in(card)

    def show_either(progress: Progress) -> None:
        if workspace_of(study).control.so_far is None:
            return show_progress(progress)
        card.put_card(workspace_of(study).control.so_far)
        if not below.used:
            below.put({"text/html": render("cancel.html.j2"), "text/plain": "Interrupt the kernel to cancel."})

    return show_either


def show(shell: Any, study: Study, call: Callable[[Study], Result]) -> Result:
    """Call a verb and display its result, which is returned without being displayed a second time."""
    if not hasattr(shell, "kernel"):  # terminal IPython has neither updates nor widgets
        result = call(study)
        print(as_magics(repr(result)))
        return _shown_once(shell, result)

    from grd_widgets.browser import Browser
    from grd_widgets.controls import Controls

    card, below = Slot(), Slot()
    workspace_of(study).control.on_progress = _progress_or_card(study, card, below)
    try:
        result = call(study)
    except KeyboardInterrupt:
        interrupted = Interrupted("The work was interrupted. Any run that had started is kept: see `grd status`.")
        if workspace_of(study).control.so_far:
            card.put_card(workspace_of(study).control.so_far)
        else:
            card.put_error(interrupted)
        raise interrupted from None
    except BaseException:
        if card.used:
            card.put(NOTHING)
        raise
    finally:
        if below.used:
            below.put(NOTHING)
    if isinstance(result, StatusResult) and result.view.state.runs:
        Browser(study, card).show(result)
        return _shown_once(shell, result)
    card.put_card(result)
    controls = Controls(study, card, below)
    if isinstance(result, RunResult) and result.work:
        controls.while_running(result)
    else:
        controls.offer(result)
    return _shown_once(shell, result)


def _shown_once(shell: Any, result: Result) -> Result:
    """Silence the result as the value of this cell, and only of this one."""

    def restore(_: object) -> None:
        shell.events.unregister("post_run_cell", restore)
        vars(result).pop("_ipython_display_", None)

    vars(result)["_ipython_display_"] = lambda: None
    shell.events.register("post_run_cell", restore)
    return result
