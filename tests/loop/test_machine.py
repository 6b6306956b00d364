"""No order of commands, clicks and restarts loses a run or passes a gate.

The store, the journal and the routing are real. Only the experiment and its verdict are drawn, so that a step is quick.
"""

import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from helpers import OBJECTIVE
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from grd_jupyter import GrdError
from grd_jupyter.execution.source import Cell, Source
from grd_jupyter.loop import decisions, resume
from grd_jupyter.runs import finalize
from grd_jupyter.runs.create import Request, create_run
from grd_jupyter.study.records import Critique, Finding
from grd_jupyter.study.state import CHOICES
from grd_jupyter.study.store import Store

OUTCOMES = [
    ("PROCEED", "HIGH", None),
    ("PROCEED", "LOW", None),
    ("REVISE_METHOD", "HIGH", "below_threshold"),
    ("REVISE_METHOD", "HIGH", "train_test_overlap"),
    ("REVISE_DATA", "HIGH", "target_leak"),
    ("ESCALATE", "LOW", None),
]
ALL_CHOICES = sorted({choice for choices in CHOICES.values() for choice in choices})
PICK = st.integers(0, 3)


class Loop(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.store = Store(self.root)
        self.store.save_objective(OBJECTIVE.replace("data: {path: data.csv, target: label}\n", ""))
        self.critiques, self.names, self.gates, self.journal, self.decisions = {}, [], {}, b"", 0
        self.patch = mock.patch.object(finalize, "judge", self.judge)
        self.patch.start()

    def teardown(self):
        self.patch.stop()
        shutil.rmtree(self.root)

    def judge(self, case, overrides):
        if case.run.name in overrides:
            return Critique(verdict="PROCEED", confidence="MEDIUM", summary="")
        verdict, confidence, code = self.critiques[case.run.name]
        findings = [Finding(code=code, severity="blocker", message="", fix="")] if code else []
        return Critique(verdict=verdict, confidence=confidence, summary="", findings=findings)

    def finish(self, name):
        run = self.store.run(name).model_copy(update={"status": "complete", "metrics": {"accuracy": 0.8}})
        self.store.save_run(run)
        finalize.judge_run(self.store, run)

    def recent(self, pick):
        return self.names[-1 - pick % len(self.names)]

    @rule(
        code=st.integers(0, 6),
        outcome=st.sampled_from(OUTCOMES),
        gates=st.sampled_from([(), (), (), ("long_run",), ("generated_code", "long_run")]),
    )
    def research(self, code, outcome, gates):
        source, objective = Source((Cell(f"x = {code}"),), self.root), self.store.objective()
        request = Request(
            source, description="try", kind="experiment", objective=objective, columns=objective.data, gates=gates
        )
        name = create_run(self.store, request).name
        self.names.append(name)
        self.critiques[name] = outcome
        if not gates:
            self.finish(name)

    @precondition(lambda self: self.names)
    @rule(pick=PICK, choice=st.integers(0, 4), why=st.sampled_from(["", "because"]))
    def double_click(self, pick, choice, why):
        name = self.recent(pick)
        if gate := self.store.state().runs[name].gate:
            for _ in range(2):
                self.answer(name, CHOICES[gate][choice % len(CHOICES[gate])], why, gate=gate)

    @precondition(lambda self: self.names)
    @rule(pick=PICK, choice=st.sampled_from(ALL_CHOICES), automatic=st.booleans())
    def command(self, pick, choice, automatic):
        self.answer(self.recent(pick), choice, "because", automatic=automatic)

    def answer(self, name, choice, why, **how):
        before = self.store.state()
        try:
            if decisions.decide(self.store, name, choice, why, **how):
                self.finish(name)
        except GrdError:
            assert self.store.state() == before

    @precondition(lambda self: self.names)
    @rule(pick=PICK)
    def judge_again(self, pick):
        name = self.recent(pick)
        if self.store.state().runs[name].status == "pending":
            with pytest.raises(GrdError):
                finalize.judge_again(self.store, name)
        elif self.store.state().runs[name].verdict:
            finalize.judge_again(self.store, name)

    @precondition(lambda self: self.names)
    @rule(pick=PICK)
    def restore(self, pick):
        resume.restore(self.store, self.recent(pick))

    @rule()
    def restart(self):
        before, self.store = self.store.state(), Store(self.root)
        assert self.store.state() == before

    @invariant()
    def no_run_is_lost(self):
        state = self.store.state()
        assert list(state.runs) == self.names and not state.problems
        for name, entry in state.runs.items():
            assert self.store.run(name).name == name
            assert (self.store.folder(name).parent.name == "archive") == entry.archived
        journal = self.root / ".planning/journal.jsonl"
        now = journal.read_bytes() if journal.exists() else b""
        assert now.startswith(self.journal)
        self.journal = now

    @invariant()
    def no_gate_is_passed(self):
        state = self.store.state()
        new, self.decisions = state.decisions[self.decisions :], len(state.decisions)
        assert len(new) <= 1
        for decision in new:
            assert decision.gate == self.gates[decision.run] and decision.choice in CHOICES[decision.gate]
            assert not decision.automatic or (decision.gate, decision.choice) == ("revision", "revise")
            assert decision.why or decision.choice not in ("archive", "override")
        answered = {name for decision in new for name in (decision.run, *decision.archived)}
        for name, entry in state.runs.items():
            assert name in answered or self.gates.get(name, entry.gate) == entry.gate
            own = [decision for decision in state.decisions if decision.run == name]
            if entry.verdict:
                approved = {decision.gate for decision in own if decision.choice == "approve"}
                assert set(self.store.run(name).gates) <= approved
                assert entry.gate or entry.archived or entry.superseded or entry.decision
            if entry.standing == "approved":
                assert entry.verdict == "PROCEED" and own[-1].gate in ("review", "low_confidence")
            if entry.gate == "revision":
                # The count starts afresh after a PROCEED, which may have been archived since.
                passed = [other.iteration for other in state.runs.values() if other.verdict == "PROCEED"]
                assert entry.iteration - max(passed, default=0) < state.limits.get(entry.hypothesis, 5)
        self.gates = {name: entry.gate for name, entry in state.runs.items()}


TestLoop = Loop.TestCase
TestLoop.settings = settings(
    max_examples=25, stateful_step_count=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
