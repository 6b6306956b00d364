"""What the verbs return: each has a JSON form, a card, a plain-text twin and an exit status."""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from grd_jupyter.reports.render import render
from grd_jupyter.reports.study_view import StudyView
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Finding
from grd_jupyter.study.state import Entry
from grd_jupyter.study.store import Store


class Result:
    """The keys of `to_json` are also attributes."""

    exit_status = 0
    _template: str

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    def _values(self) -> dict[str, Any]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        fields = {} if name.startswith("_") else self.to_json()
        if name not in fields:
            raise AttributeError(f"This result has no {name!r}. It has: {', '.join(fields)}.")
        return fields[name]

    def _repr_html_(self) -> str:
        return render(f"{self._template}.html.j2", **self._values())

    def __repr__(self) -> str:
        return render(f"{self._template}.txt.j2", **self._values()).rstrip()


def _finding_json(finding: Finding) -> dict[str, Any]:
    place = {key: getattr(finding.site, key, None) for key in ("cell", "line", "file")}
    return finding.model_dump(mode="json", exclude={"site", "picture", "stated_category"}) | place


class RunResult(Result):
    _template = "run"

    def __init__(self, store: Store, name: str, work: Future[None] | None = None) -> None:
        self._store, self._work = store, work
        self._view = RunView.load(store, name)

    def wait(self) -> RunResult:
        """Wait for a run that is going on in the background, and bring this result up to date."""
        if self._work:
            self._work.result()
        while self._store.state().runs[self._view.run.name].status == "running":
            time.sleep(0.1)
        self._view = RunView.load(self._store, self._view.run.name)
        return self

    @property
    def exit_status(self) -> int:  # type: ignore[override]
        entry = self._view.entry
        if entry.verdict is None:
            return 3 if entry.gate else int(entry.status == "interrupted")
        if entry.verdict != "PROCEED":
            return 1
        return 3 if entry.gate in ("low_confidence", "escalation") else 0

    def to_json(self) -> dict[str, Any]:
        view = self._view
        entry, critique = view.entry, view.critique
        return {
            "run": entry.name,
            "path": view.path,
            "status": entry.status,
            "iteration": entry.iteration,
            "metrics": entry.metrics,
            "verdict": entry.verdict,
            "confidence": entry.confidence,
            "gate": entry.gate,
            "gate_reason": entry.gate_reason if entry.gate else "",
            "refuted": entry.refuted,
            "choices": list(view.choices),
            "decision": view.decisions[-1].choice if view.decisions else None,
            "findings": [_finding_json(finding) for finding in view.findings],
            "passed": list(critique.passed) if critique else [],
            "not_checked": [item.model_dump() for item in critique.not_checked] if critique else [],
            "not_applicable": list(critique.not_applicable) if critique else [],
            "notes": list(view.notes),
            "review": view.review.model_dump(mode="json", exclude={"format"}) if view.review else None,
            "tokens": view.tokens,
            "plans": view.tiers.plans_json(),
        }

    def _values(self) -> dict[str, Any]:
        return {"view": self._view}


class DecisionResult(RunResult):
    """A run just after a decision on it. Recording a decision succeeds whatever the verdict was."""

    exit_status = 0


class ObjectiveResult(Result):
    _template = "objective"

    def __init__(self, objective: Objective, notes: Sequence[str], next_step: str) -> None:
        self._objective, self._notes, self._next_step = objective, list(notes), next_step

    def to_json(self) -> dict[str, Any]:
        return self._objective.model_dump(mode="json") | {"notes": self._notes}

    def _values(self) -> dict[str, Any]:
        objective, data = self._objective, self._objective.data
        weighted = len(objective.metrics) > 1
        roles = [f"{role} {getattr(data, role)}" for role in ("target", "group", "time") if getattr(data, role)]
        facts = {
            "Succeeds if": " and ".join(
                f"{metric.name} {metric.goal}" + f" (weight {objective.weights[metric.name]:.2g})" * weighted
                for metric in objective.metrics
            ),
            "Refuted if": "; ".join(
                [
                    *map(str, objective.falsification),
                    *(f"{text} (not evaluated)" for text in objective.criteria_in_prose),
                ]
            ),
            "Evaluation": f"{objective.evaluation}, seed {objective.evaluation.random_state}",
            "Data": ", ".join(filter(None, [data.path, *roles])),
            "Excluded": ", ".join(data.exclude_features),
            "Baselines": ", ".join(
                baseline.name + " (primary)" * (at == 0) + (f" {baseline.expected:g}" if baseline.literature else "")
                for at, baseline in enumerate(objective.baselines)
            ),
        }
        shown = [(label, text) for label, text in facts.items() if text]
        return {"objective": objective, "facts": shown, "notes": self._notes, "next_step": self._next_step}


class StatusResult(Result):
    _template = "status"

    def __init__(self, store: Store) -> None:
        self._store, self._view = store, StudyView.load(store)

    def to_json(self) -> dict[str, Any]:
        view = self._view
        keys = (
            "kind",
            "status",
            "iteration",
            "metrics",
            "verdict",
            "confidence",
            "gate",
            "decision",
            "superseded",
            "archived",
        )
        return {
            "hypothesis": view.objective.hypothesis if view.objective else None,
            "status": view.status,
            "iteration": view.iteration,
            "limit": view.limit,
            "runs": [
                {"run": name, "path": self._path(entry)} | {key: getattr(entry, key) for key in keys}
                for name, entry in view.state.runs.items()
            ],
            "plans": view.tiers.plans_json(),
            "waiting": [{"run": each.name, "plan": each.plan, "gate": each.gate} for each in view.tiers.waiting],
            "deferred": view.tiers.deferred_json(),
            "problems": view.problems,
        }

    def _path(self, entry: Entry) -> str:
        moved = entry.archived and self._store.folder(entry.name).parent == self._store.archive
        return f"experiments/{'archive/' * moved}{entry.name}"

    def _values(self) -> dict[str, Any]:
        return {"view": self._view}


class DryRunResult(Result):
    _template = "dry_run"

    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request

    def to_json(self) -> dict[str, Any]:
        return {"dry_run": True, "request": self._request}

    def _values(self) -> dict[str, Any]:
        return {"request": self._request}
