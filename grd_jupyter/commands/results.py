"""What the verbs return: each has a JSON form, a card, a plain-text twin and an exit status."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

if TYPE_CHECKING:
    from concurrent.futures import Future

    from grd_jupyter.study.records import Finding, Site
    from grd_jupyter.study.store import Store


Json = dict[str, Any]
T = TypeVar("T")

NEEDS_A_PERSON = 3
"""The exit status at a gate, and of a PROCEED at LOW confidence."""


class Key(Generic[T]):
    """An attribute of a result that reads the key of the same name from its `to_json`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...

    @overload
    def __get__(self, result: Result, owner: type) -> T: ...

    def __get__(self, result: Result | None, owner: type) -> Any:
        if result is None:
            return self
        fields = result.to_json()
        if self._name not in fields:  # such as `script`, which only the result of `graduate` has
            raise AttributeError(f"This result has no {self._name!r}. It has: {', '.join(fields)}.")
        return fields[self._name]


class Result:
    """A subclass declares each key of its `to_json` as a `Key`, which makes it a typed attribute."""

    exit_status = 0
    _template: str

    @property
    def remarks(self) -> str:
        """For a person to read, where the plain text is meant for a program."""
        return ""

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    def _values(self) -> dict[str, Any]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from grd_jupyter.reports.render import render

        return render(f"{self._template}.html.j2", **self._values())

    def __repr__(self) -> str:
        from grd_jupyter.reports.render import render

        return render(f"{self._template}.txt.j2", **self._values()).rstrip()


def site_json(site: Site | None) -> dict[str, Any]:
    return {key: getattr(site, key, None) for key in ("cell", "line", "file", "execution_count")}


def _finding_json(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(mode="json", exclude={"site", "stated_category"}) | site_json(finding.site)


class RunResult(Result):
    run = Key[str]()
    path = Key[str]()
    status = Key[str]()
    summary = Key[str]()
    gate_reason = Key[str]()
    iteration = Key[int | None]()
    metrics = Key[dict[str, float]]()
    verdict = Key[str | None]()
    confidence = Key[str | None]()
    gate = Key[str | None]()
    decision = Key[str | None]()
    refuted = Key[bool]()
    inconclusive = Key[bool]()
    columns_used = Key[dict[str, float | None]]()
    added = Key[Json | None]()
    choices = Key[list[str]]()
    passed = Key[list[str]]()
    not_applicable = Key[list[str]]()
    notes = Key[list[str]]()
    findings = Key[list[Json]]()
    passed_over = Key[list[Json]]()
    not_checked = Key[list[Json]]()
    plans = Key[list[Json]]()
    review = Key[Json | None]()
    tokens = Key[int | None]()

    _template = "run"

    def __init__(self, store: Store, name: str, work: Future[None] | None = None, *, reused: bool = False) -> None:
        from grd_jupyter.reports.views import RunView

        self._store, self.work = store, work
        self.view = replace(RunView.load(store, name), reused=reused)

    def wait(self) -> RunResult:
        """Wait for a run that is going on in the background, and bring this result up to date."""
        from grd_jupyter.reports.views import RunView

        if self.work:
            self.work.result()
        while self._store.state().runs[self.view.run.name].status == "running":
            time.sleep(0.1)
        self.view = RunView.load(self._store, self.view.run.name)
        return self

    @property
    def exit_status(self) -> int:  # type: ignore[override]
        entry = self.view.entry
        if entry.verdict is None:
            return NEEDS_A_PERSON if entry.gate else int(entry.status == "interrupted")
        if entry.verdict != "PROCEED":
            return 1
        return NEEDS_A_PERSON if entry.gate in ("low_confidence", "escalation") else 0

    def to_json(self) -> dict[str, Any]:
        view = self.view
        entry, critique = view.entry, view.critique
        return {
            "run": entry.name,
            "path": view.path,
            "status": entry.status,
            "iteration": entry.iteration,
            "metrics": entry.metrics,
            "verdict": entry.verdict,
            "confidence": entry.confidence,
            "summary": critique.summary if critique else "",
            "gate": entry.gate,
            "gate_reason": entry.gate_reason if entry.gate else "",
            "refuted": entry.refuted,
            "inconclusive": bool(entry.inconclusive),
            "columns_used": dict(critique.columns) if critique else {},
            "added": view.added.difference.model_dump(mode="json") if view.added else None,
            "choices": list(view.choices),
            "decision": view.decisions[-1].choice if view.decisions else None,
            "findings": [_finding_json(finding) for finding in view.findings],
            "passed": list(critique.passed) if critique else [],
            "not_checked": [item.model_dump() for item in critique.not_checked] if critique else [],
            "not_applicable": list(critique.not_applicable) if critique else [],
            "passed_over": [
                {"message": error.message, "cost": error.cost, **site_json(error.site)}
                for error in view.run.passed_over
            ],
            "notes": list(view.notes),
            "review": view.review.model_dump(mode="json", exclude={"format"}) if view.review else None,
            "tokens": view.tokens,
            "plans": view.tiers.plans_json(),
        }

    def _values(self) -> dict[str, Any]:
        return {"view": self.view}


class DryRunResult(Result):
    dry_run = Key[bool]()
    request = Key[Json]()

    _template = "dry_run"

    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request

    def to_json(self) -> dict[str, Any]:
        return {"dry_run": True, "request": self._request}

    def _values(self) -> dict[str, Any]:
        return {"request": self._request}
