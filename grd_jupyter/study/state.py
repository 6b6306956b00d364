"""The study's state, which is nothing but its journal folded up."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pydantic import Field

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.study.files import Value
from grd_jupyter.study.journal import Event
from grd_jupyter.study.plans import Deferred, PlanEntry, PlanEvaluation, phase_number
from grd_jupyter.study.records import (
    Category,
    Confidence,
    Decision,
    Gate,
    Kind,
    SanityResult,
    Status,
    Verdict,
    category_in_first_release,
)

CHOICES: dict[Gate, tuple[str, ...]] = {
    "review": ("approve", "revise", "archive"),
    "low_confidence": ("approve", "revise", "investigate"),
    "revision": ("revise", "override", "archive"),
    "escalation": ("continue", "override", "archive", "reset", "reformulate"),
    "long_run": ("approve", "cancel"),
    "generated_code": ("approve", "cancel"),
    "run_commands": ("approve", "cancel"),
}
BEFORE_THE_RUN: tuple[Gate, ...] = ("generated_code", "long_run")
EXTRA_ITERATIONS = 5
NEEDS_REASON = ("archive", "override")


class Owner(Value):
    """The process that is working on a run."""

    host: str
    pid: int
    created: float


class Entry(Value):
    """What the journal knows of a run: enough to list and route it without opening its folder."""

    name: str
    kind: Kind
    status: Status
    started_at: str = ""
    hypothesis: str = ""
    iteration: int | None = None
    fingerprint: str = ""
    """Of the code, data and parameters."""
    code: str = ""
    """A digest of the code alone."""
    size: dict[str, float] = Field(default_factory=dict)
    """The model size that it declared."""
    parameters: dict[str, str] | None = None
    """Its own defaults and those that a person gave, as Python expressions. None in the first release's journals."""
    resumed: bool = False
    source: str | None = None
    baseline: str | None = None
    baseline_skipped: bool = False
    check: str = ""
    """The check of an evaluation that started it, as `eval_NNN:ID`."""
    task: str = ""
    task_key: str = ""
    """Equal for the runs of a plan's task that do the same work."""
    swept: bool = False
    """It is a point of a sweep, and has not won."""
    protocol: str = ""
    """A digest of the data and the evaluation: results compare only where it is equal."""
    goals: dict[str, str] = Field(default_factory=dict)
    owner: Owner | None = None
    seconds: float | None = None
    metrics: dict[str, int | float] = Field(default_factory=dict)
    score: float | None = None
    """The composite score; higher is better."""
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The 95% interval of each metric that has one."""
    untried: tuple[str, ...] | None = None
    """For code that we wrote: the model families that are still to come."""
    scored_rows: str | None = None
    """A digest of the rows on which it was evaluated."""
    verdict: Verdict | None = None
    confidence: Confidence | None = None
    blockers: tuple[str, ...] = ()
    blocker_categories: dict[str, Category] = Field(default_factory=dict)
    gate: Gate | None = None
    gate_reason: str = ""
    gates_ahead: tuple[Gate, ...] = ()
    """Those that follow the open one before the run may start."""
    refuted: bool = False
    """It met a falsification criterion, and nothing is wrong with it."""
    inconclusive: str = ""
    """Why it does not refute the hypothesis, although its score meets a criterion."""
    overtaken: bool = False
    """Its file has been run again. Its gate can still be answered, but nobody is waiting for that."""
    checkout: str = ""
    """A digest of the machine and the folder that it was made in."""
    decision: str | None = None
    repeats: str = ""
    """The run that it reproduces."""
    reproduced: bool | None = None
    graduated: str = ""
    """The script that it has become."""
    superseded: bool = False
    archived: bool = False

    @property
    def number(self) -> int:
        return int(self.name.split("_")[1])

    @property
    def believable(self) -> bool:
        """Nothing was found wrong with the score, though it may be too low."""
        return self.verdict not in (None, "ESCALATE") and not self.blockers_besides("shortfall")

    @property
    def has_result(self) -> bool:
        return len(self.blockers_besides("no_result")) == len(self.blockers)

    def blockers_besides(self, *categories: Category) -> list[str]:
        stated = self.blocker_categories
        return [code for code in self.blockers if stated.get(code, category_in_first_release(code)) not in categories]

    @property
    def shown_verdict(self) -> str | None:
        """None where the stored one would mislead: a baseline is only a yardstick, and a stopped run did no wrong."""
        if self.status == "interrupted" or (self.kind == "baseline" and self.verdict == "PROCEED"):
            return None
        return "REFUTED" if self.refuted else self.verdict

    @property
    def label(self) -> str:
        """What heads its card."""
        if self.shown_verdict:
            return self.shown_verdict
        if self.kind == "baseline" and self.status == "complete":
            return "baseline"
        if self.gate and self.status == "pending":
            return "waiting"
        return "cancelled" if self.decision == "cancel" else self.status

    @property
    def standing(self) -> str:
        """Where the run stands, in a few words."""
        if self.gate:
            return "run again later" if self.overtaken else f"waiting: {self.gate}"
        if self.decision == "cancel" or (self.archived and self.refuted):
            return "refuted" if self.refuted else "cancelled"
        if self.reproduced is not None:
            return "reproduced" if self.reproduced else "not reproduced"
        if self.archived or self.superseded:
            return "archived" if self.archived else "superseded"
        return "approved" if self.decision == "approve" and self.verdict else self.status


class DataRevision(Value):
    run: str
    concerns: str
    result: str
    critical: str = ""


V = TypeVar("V", bound=Value)


def _merge(values: dict[str, V], kind: type[V], changes: Event) -> None:
    for key, changed in changes.items():
        if changed is None:
            values.pop(key, None)
        else:
            values[key] = kind.model_validate({**(vars(values[key]) if key in values else {}), **changed})


@dataclass
class State:
    runs: dict[str, Entry] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    data_revisions: list[DataRevision] = field(default_factory=list)
    limits: dict[str, int] = field(default_factory=dict)
    """The iteration limit of each hypothesis for which a person has set one."""
    plans: dict[str, PlanEntry] = field(default_factory=dict)
    evaluations: dict[str, PlanEvaluation] = field(default_factory=dict)
    deferred: dict[str, Deferred] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    """The runs of which the journal has no end."""

    def apply(self, event: Event) -> None:
        """Raises ValueError, TypeError or KeyError for an event that makes no sense."""
        if stored := event.get("decision"):
            decision = Decision.model_validate(stored)
            # A damaged line may have taken some of the runs that it names.
            known = [name for name in decision.archived if name in self.runs and decision.run in self.runs]
            self.decisions.append(decision.model_copy(update={"archived": tuple(known)}))
        if revision := event.get("data_revision"):
            self.data_revisions.append(DataRevision.model_validate(revision))
        for hypothesis, limit in event.get("limits", {}).items():
            if limit is None:
                self.limits.pop(hypothesis, None)
            else:
                self.limits[hypothesis] = int(limit)
        # Known runs come first, so that one whose start was lost does not take their changes with it.
        for name, changes in sorted(event.get("runs", {}).items(), key=lambda item: item[0] not in self.runs):
            if not re.fullmatch(r"run_\d+_[\w-]+", name):
                raise ValueError(name)
            earlier = vars(self.runs[name]) if name in self.runs else {"name": name}
            self.runs[name] = Entry.model_validate({**earlier, **changes})
            (self.running.add if self.runs[name].status == "running" else self.running.discard)(name)
        if "runs" not in event:
            if not all(re.fullmatch(r"eval_\d+", name) for name in event.get("evaluations", {})):
                raise ValueError(event["evaluations"])
            _merge(self.plans, PlanEntry, event.get("plans", {}))
            _merge(self.evaluations, PlanEvaluation, event.get("evaluations", {}))
            _merge(self.deferred, Deferred, event.get("deferred", {}))

    def copy(self) -> State:
        return replace(self, **{name: value.copy() for name, value in vars(self).items()})

    def find(self, run: object) -> Entry:
        """The run with this name or number; if None, the latest that is no reproduction and no loser of a sweep."""
        if not self.runs:
            raise GrdError("This study has no runs yet. Start one with `grd research` or `grd critic FILE`.")
        if run is None:
            return max(reversed(self.runs.values()), key=lambda entry: not (entry.repeats or entry.swept))
        typed = re.split(r"[/\\]", str(getattr(run, "run", run)).rstrip("/\\"))[-1]
        if typed in self.runs:
            return self.runs[typed]
        number = re.fullmatch(r"(?:run_)?([0-9]+)", typed)
        found = [entry for entry in self.runs.values() if number and entry.number == int(number[1])]
        if len(found) > 1:
            names = " and ".join(entry.name for entry in found)
            raise GrdError(f"{names} have the same number, as after a merge. Give the whole name.")
        if found:
            return found[0]
        raise GrdError(f"There is no run {typed!r}. {choices(typed, reversed(self.runs))}")

    def loop(self, hypothesis: str) -> list[Entry]:
        """The experiments that count towards a hypothesis, oldest first."""
        return [
            entry
            for entry in self.runs.values()
            if entry.kind == "experiment" and entry.hypothesis == hypothesis and not entry.archived
        ]

    @property
    def phase(self) -> tuple[int, ...]:
        """The latest phase that has an evaluation plan."""
        return max((phase_number(plan.phase) for plan in self.plans.values()), default=())

    def evaluated(self, entry: Entry | None = None) -> list[PlanEvaluation]:
        """The latest complete evaluation of each plan that still exists; with `entry`, those that bear on that run."""
        latest = {each.plan: each for each in self.evaluations.values() if each.status == "complete"}
        return [
            each
            for each in latest.values()
            if each.plan in self.plans
            and (entry is None or (entry.kind == "experiment" and each.hypothesis in ("", entry.hypothesis)))
        ]

    def sanity(self, entry: Entry) -> tuple[SanityResult, ...]:
        """A failure stands while a later result of that check waits for review, so Run All cannot lift it."""
        decided = {
            (each.plan, check.id): check.status
            for each in self.evaluations.values()
            for check in each.checks
            if each.status == "complete" and check.status != "NEEDS_REVIEW"
        }
        failed = {key for key, status in decided.items() if status == "FAIL"}
        return tuple(
            SanityResult(
                plan=each.plan,
                id=check.id,
                name=check.name,
                status="FAIL" if (each.plan, check.id) in failed else check.status,
            )
            for each in self.evaluated(entry)
            for check in each.checks
            if check.tier == "sanity"
        )

    @property
    def open_gates(self) -> list[Entry]:
        return [entry for entry in self.runs.values() if entry.gate and not entry.overtaken]
