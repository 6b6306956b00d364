"""The methods of the research loop."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.methods.base import Base, PathLike, RunLike, verb
from grd_jupyter.commands.results import DecisionResult, ObjectiveResult, RunResult, StatusResult
from grd_jupyter.errors import GrdError
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data
from grd_jupyter.study.settings import Probes

if TYPE_CHECKING:
    from grd_jupyter.commands.eval_running import EvaluationResult
    from grd_jupyter.commands.evaluation import ComparisonResult, ScorecardResult
    from grd_jupyter.commands.explore import ExploreResult


class Loop(Base):
    @verb
    def explore(
        self,
        data: Any,
        *,
        target: str | None = None,
        test: Any = None,
        group: str | None = None,
        time: str | None = None,
        concerns: str | None = None,
        read: Mapping[str, Any] | None = None,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> ExploreResult:
        """Profile `data` and look for leaks, repeats and drift. It and `test` are each a path or a DataFrame."""
        from grd_jupyter.commands.explore import explore

        return explore(
            self._store,
            self._table(data),
            target=target,
            test=self._table(test),
            group=group,
            time=time,
            concerns=None if concerns is None else str(concerns),
            read=None if read is None else dict(read),
            claude=self._claude(claude, dry_run),
        )

    @verb
    def objective(
        self,
        hypothesis: str | None = None,
        *,
        text: str | None = None,
        data: PathLike | None = None,
        target: str | None = None,
        metrics: Sequence[str] = (),
        group: str | None = None,
        time: str | None = None,
        read: Mapping[str, Any] | None = None,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> ObjectiveResult:
        """Show the objective, after replacing it with `text`, or with a draft for `hypothesis`, if one is given."""
        from grd_jupyter.commands import objectives

        if not metrics and all(given is None for given in (hypothesis, data, target, group, time, read)):
            if dry_run:
                raise GrdError("Only a draft asks Claude, so a dry run has nothing to show. Give a hypothesis.")
            return objectives.show(self._store, text)
        if text is not None:
            raise GrdError("An objective is either written out or drafted from a hypothesis. Give one of the two.")
        from grd_jupyter.commands.drafting import draft

        return draft(
            self._store,
            hypothesis,
            data=self._table(data),
            target=target,
            metrics=metrics,
            group=group,
            time=time,
            read=None if read is None else dict(read),
            claude=self._claude(claude, dry_run),
        )

    @verb
    def research(
        self,
        description: str | None = None,
        *,
        notebook: PathLike | None = None,
        script: PathLike | None = None,
        code: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        baseline: str | None = None,
        skip_baseline: bool = False,
        write: PathLike | None = None,
        resume: bool = False,
        iteration: int | None = None,
        limit: int | None = None,
        from_archive: RunLike | None = None,
        timeout: float | None = None,
        auto: bool = False,
        yes: bool = False,
        background: bool = False,
        manual: bool = False,
        collect: RunLike | None = None,
        probes: Probes | None = None,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> RunResult:
        """Run a notebook, a script or a string of `code` as an experiment, and judge it. With none, write one."""
        from grd_jupyter.commands import research

        options = research.Options(
            description=description,
            notebook=None if notebook is None else self._path(notebook),
            script=None if script is None else self._path(script),
            code=code,
            folder=self._base,
            parameters=dict(parameters or {}),
            baseline=baseline,
            skip_baseline=skip_baseline,
            write=None if write is None else self._path(write),
            resume=resume,
            iteration=iteration,
            limit=limit,
            from_archive=None if from_archive is None else self._name(from_archive),
            timeout=timeout,
            auto=auto,
            yes=yes,
            background=background,
            detach=self._outlives_caller,
            manual=manual,
            collect=None if collect is None else self._name(collect),
            probes=probes,
            claude=self._claude(claude, dry_run),
        )
        return research.research(self._store, options, self._control)

    @verb
    def critic(
        self,
        subject: RunLike | PathLike | None = None,
        *,
        code: str | None = None,
        data: PathLike | None = None,
        target: str | None = None,
        group: str | None = None,
        time: str | None = None,
        probes: Probes | None = None,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> RunResult:
        """Audit a file in a scratch mirror, or `code` in this IPython kernel; or judge a run again."""
        from grd_jupyter.runs import audit, finalize

        path = None if data is None else relative(self._path(data), self.root)
        columns = Data(path=path, target=target, group=group, time=time)
        reviewer = self._claude(claude, dry_run)
        if code is not None:
            if subject is not None:
                raise GrdError("A cell and a file cannot be audited together. Give one of them.")
            shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
            name = audit.audit_cell(self._store, code, self._base, columns, shell, reviewer)
        elif isinstance(subject, str | os.PathLike) and Path(subject).suffix:
            name = audit.audit_file(self._store, self._path(subject), columns, self._control, probes, reviewer)
        else:
            name = self._name(os.fspath(subject) if isinstance(subject, os.PathLike) else subject)
            finalize.judge_again(self._store, name, columns, reviewer)
        return RunResult(self._store, name)

    @verb
    def evaluate(self, run: RunLike | None = None) -> ScorecardResult:
        """Score `run`, by default the latest, against its thresholds and the baselines that exist now."""
        from grd_jupyter.commands import evaluation

        return evaluation.evaluate(self._store, self._name(run))

    @verb
    def compare(self, first: RunLike, second: RunLike) -> ComparisonResult:
        """Say whether `second` is better than `first`, and what differs between them."""
        from grd_jupyter.commands import evaluation

        return evaluation.compare(self._store, self._name(first), self._name(second))

    @verb
    def decide(
        self,
        choice: str | None = None,
        *,
        run: RunLike | None = None,
        why: str = "",
        findings: Sequence[str] | None = None,
    ) -> RunResult | EvaluationResult:
        """Answer the open gate of a run or an evaluation, by default the latest. With no `choice`, only show it.

        An override lifts the blockers that `findings` names, each as `CODE` or `CODE:COLUMN`; without it, all.
        """
        from grd_jupyter.commands import eval_running
        from grd_jupyter.eval_plans import gate

        state = self._store.state()
        if findings is not None:
            findings = [findings] if isinstance(findings, str) else [str(finding) for finding in findings]
        if evaluation := gate.meant(state, run):
            if findings is not None:
                raise GrdError(f"{evaluation.name} is an evaluation, and has no findings. Name a run with --run.")
            return eval_running.decide(self._store, evaluation.name, choice, str(why), self._control)
        waiting = state.open_gates
        if run is None and not waiting:
            raise GrdError("No gate is open, so there is nothing to decide. See `grd status`.")
        name = waiting[-1].name if run is None else self._name(run)
        if choice is None and findings is None:
            return RunResult(self._store, name)
        if run is None and name != self._name(None):
            raise GrdError(f"The latest run has no open gate. To decide on {name}, pass --run {waiting[-1].number}.")
        from grd_jupyter.loop import decisions

        source = decisions.decide(self._store, name, (choice or "").lower(), str(why), findings=findings)
        if source is None:
            return DecisionResult(self._store, name)
        from grd_jupyter.commands.research import start

        return RunResult(
            self._store, name, start(self._store, name, source, self._control, detach=self._outlives_caller)
        )

    @verb
    def status(self) -> StatusResult:
        """The state of the study, and every run."""
        from grd_jupyter.eval_plans import deferred

        with contextlib.suppress(OSError):  # a study that cannot be written to is shown as it was last recorded
            deferred.catch_up(self._store)
        return StatusResult(self._store)
