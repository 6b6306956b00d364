"""What the templates are given of evaluation plans: each tier in a line, and the deferred items."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from grd_jupyter.study.plans import CheckEntry, Deferred, PlanEvaluation, is_due
from grd_jupyter.study.state import State


@dataclass(frozen=True)
class Tiers:
    state: State
    evaluations: list[PlanEvaluation]

    def validation(self, proxy: CheckEntry) -> str:
        statuses = {
            self.state.deferred[key].status if key in self.state.deferred else "PENDING" for key in proxy.confirmed_by
        }
        if "FAILED" in statuses:
            return "unvalidated: its deferred check failed"
        return "validated" if statuses == {"VALIDATED"} and proxy.status == "MET" else "unvalidated"

    def standing(self, item: Deferred) -> str:
        return "DUE" if item.status == "PENDING" and is_due(item.validates_at, self.state.phase) else item.status

    def lines(self, evaluation: PlanEvaluation) -> list[tuple[str, str]]:
        def of(tier: str) -> list[CheckEntry]:
            return [check for check in evaluation.checks if check.tier == tier]

        passed = sum(check.status == "PASS" for check in of("sanity"))
        others = [f"{check.id} {check.status}" for check in of("sanity") if check.status != "PASS"]
        own = [item for item in self.state.deferred.values() if item.plan == evaluation.plan]
        lines = {
            "Sanity": [f"{passed} of {len(of('sanity'))} passed", *others] if of("sanity") else [],
            "Proxy": [f"{check.id} {check.status} ({self.validation(check)})" for check in of("proxy")],
            "Deferred": [f"{item.id} {self.standing(item)}" for item in own],
        }
        if of("ablation"):
            lines["Ablations"] = [f"{check.id} {check.status}" for check in of("ablation")]
        return [(label, ", ".join(parts) or "none") for label, parts in lines.items()]

    @property
    def waiting(self) -> list[PlanEvaluation]:
        return [evaluation for evaluation in self.state.evaluations.values() if evaluation.gate]

    @property
    def tally(self) -> str:
        counts = Counter(self.standing(item).lower() for item in self.state.deferred.values())
        return ", ".join(f"{counts[word]} {word}" for word in ("failed", "due", "pending", "validated") if counts[word])

    def check_json(self, check: CheckEntry) -> dict[str, Any]:
        validated = {"validated": self.validation(check) == "validated"} if check.tier == "proxy" else {}
        return check.model_dump(mode="json", exclude={"settles", "confirmed_by"}) | validated

    def plans_json(self) -> list[dict[str, Any]]:
        return [
            {"plan": each.plan, "evaluation": each.name, "checks": [self.check_json(check) for check in each.checks]}
            for each in self.evaluations
        ]

    def deferred_json(self) -> list[dict[str, Any]]:
        return [item.model_dump() | {"due": self.standing(item) == "DUE"} for item in self.state.deferred.values()]
