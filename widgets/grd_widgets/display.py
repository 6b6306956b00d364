"""Calling a verb in a notebook, and showing its progress, its card and its buttons."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.results import Result
from grd_jupyter.commands.status import StatusResult
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import as_magics, render
from grd_widgets.interrupts import Interrupted, stop_quietly

if TYPE_CHECKING:
    from grd_widgets.panels import Panel


def show(shell: Any, study: Study, call: Callable[[Study], Result]) -> Result:
    """Call a verb and display its result, which is returned without being displayed a second time."""
    if not hasattr(shell, "kernel"):  # terminal IPython has neither updates nor widgets
        result = call(study)
        print(as_magics(repr(result)))
        return _shown_once(shell, result)

    from grd_widgets.browser import Browser
    from grd_widgets.controls import Controls, update_other_cards
    from grd_widgets.panels import CellPanel

    panel, workspace = CellPanel(), workspace_of(study)
    workspace.control.on_progress = _progress_or_card(study, panel)
    try:
        result = call(study)
    except KeyboardInterrupt:
        if workspace.control.so_far:
            Controls(study, panel).present(workspace.control.so_far)
        else:
            panel.show(error=Interrupted())
            panel.offer_nothing()
        stop_quietly(shell)
    except BaseException:
        if panel.is_shown:
            panel.show()
            panel.offer_nothing()
        raise
    if isinstance(result, StatusResult) and result.view.state.runs:
        Browser(study, panel).show(result)
    else:
        Controls(study, panel).present(result)
    update_other_cards(study)
    return _shown_once(shell, result)


def _progress_or_card(study: Study, panel: Panel) -> Callable[[Progress], None]:
    """Work that has a result to show before its end shows that, over a button that stays put while it changes."""
    import ipywidgets

    from grd_widgets.panels import bundle_of, progress_in

    show_progress = progress_in(panel)

    def show_either(progress: Progress) -> None:
        if (so_far := workspace_of(study).control.so_far) is None:
            return show_progress(progress)
        panel.put(bundle_of(so_far), is_progress=True)
        if not panel.has_controls:
            panel.offer(ipywidgets.HTML(render("cancel.html.j2")), instead="Interrupt the kernel to cancel.")

    return show_either


def _shown_once(shell: Any, result: Result) -> Result:
    """Silence the result as the value of this cell, and only of this one."""

    def restore(_: object) -> None:
        shell.events.unregister("post_run_cell", restore)
        vars(result).pop("_ipython_display_", None)

    vars(result)["_ipython_display_"] = lambda: None
    shell.events.register("post_run_cell", restore)
    return result
