"""The files that are rendered from the record and never read back."""

from __future__ import annotations

import contextlib

import yaml

from grd_jupyter.errors import UnreadableRecord
from grd_jupyter.execution.parameters import plain_value
from grd_jupyter.reports.archive import archived
from grd_jupyter.reports.render import render
from grd_jupyter.reports.study_view import StudyView
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.files import write_section, write_text
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


def refresh(store: Store, *names: str) -> None:
    """Render STATE.md, ARCHIVE_SUMMARY.md and the Markdown files of the named runs."""
    with store.locked():
        state = store.state()
        # A run that died with its kernel could not say so itself.
        died = {name: state.runs[name] for name in state.running if state.runs[name].status == "interrupted"}
        if died:
            endings = {name: {"status": entry.status, "seconds": entry.seconds} for name, entry in died.items()}
            store.record({"type": "stopped", "runs": endings})
        for name in {*names, *died}:
            with contextlib.suppress(UnreadableRecord):  # said when that run is opened; it must not stop the others
                view = RunView.load(store, name, state)
                write_text(view.folder / "README.md", render("README.md.j2", view=view))
                if view.escalated and (chart := view.trail.chart):
                    write_text(view.folder / "metrics/trend.svg", render("trend.html.j2", chart=chart))
                if view.critique:
                    write_text(view.folder / "CRITIC_LOG.md", render("CRITIC_LOG.md.j2", view=view))
                if view.decisions:
                    write_text(view.folder / "HUMAN_DECISION.md", render("HUMAN_DECISION.md.j2", view=view))
        if items := archived(state):
            write_text(store.archive / "ARCHIVE_SUMMARY.md", render("ARCHIVE_SUMMARY.md.j2", items=items))
        write_section(store.planning / "STATE.md", "state", render("STATE.md.j2", view=StudyView.load(store, state)))


def write_config(store: Store, run: Run) -> None:
    config = {
        "experiment": {"name": run.description, "iteration": run.iteration, "random_state": run.seed},
        "experiment_type": "script" if run.is_script else "notebook",
        "source": run.source,
        "parameters": {name: plain_value(code) for name, code in run.parameters.items()},
        "execution": {"working_directory": run.folder, "timeout_seconds": run.timeout_seconds},
    }
    if run.objective:
        config |= run.objective.model_dump(
            mode="json", include={"metrics", "evaluation", "data"}, exclude_defaults=True
        )
    write_text(store.folder(run.name) / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
