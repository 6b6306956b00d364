"""What the templates are given: a run, gathered from the record."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from grd_jupyter.reports import captions
from grd_jupyter.reports.links import link
from grd_jupyter.reports.render import number
from grd_jupyter.reports.tiers import Tiers
from grd_jupyter.reports.trail import Trail, history
from grd_jupyter.study import fixes
from grd_jupyter.study.exchanges import Review, tokens_used
from grd_jupyter.study.files import read_record, relative
from grd_jupyter.study.fixes import Fix
from grd_jupyter.study.records import Critique, Decision, Finding, Run
from grd_jupyter.study.scorecard import ADDED_VALUE, AddedValue, Difference, Interval, Scorecard
from grd_jupyter.study.state import CHOICES, NEEDS_REASON, Entry, State
from grd_jupyter.study.store import Store
from grd_jupyter.study.systems import quoted

UP_FRONT = 3
SHARING = {
    "reproduce": "checks that the result repeats",
    "report": "writes a page to share",
    "graduate": "turns it into a script",
}
_LONGEST_ERROR = 140
_CONFIDENCE_IN = {
    "PROCEED": "that the score was measured fairly",
    "REVISE_METHOD": "that the method needs revising",
    "REVISE_DATA": "that the data is at fault",
    "REFUTED": "that the test was fair",
}
_FILES = (
    "README.md",
    "output.ipynb",
    "CRITIC_LOG.md",
    "logs/training.log",
    "metrics/SCORECARD.json",
    "HUMAN_DECISION.md",
)


@dataclass(frozen=True)
class MetricRow:
    name: str
    value: float | None
    goal: str = ""
    met: bool | None = None
    interval: Interval | None = None
    against: Difference | None = None
    corrected: float | None = None

    @property
    def shown(self) -> str:
        """The value, with all its digits where rounding would make a miss look like the threshold itself."""
        short = number(self.value)
        if self.met is False and self.value is not None and short == number(float(self.goal.split()[-1])):
            return f"{self.value:.10g}"
        return short


@dataclass(frozen=True)
class RunView:
    entry: Entry
    run: Run
    critique: Critique | None
    scorecard: Scorecard | None
    decisions: list[Decision]
    folder: Path
    path: str
    limit: int
    history: list[Entry]
    review: Review | None
    tokens: int | None
    diff: str
    tiers: Tiers
    fix: Fix | None
    added: AddedValue | None
    reused: bool = False
    """It is shown in the place of a new run."""

    @classmethod
    def load(cls, store: Store, name: str, state: State | None = None) -> RunView:
        state = state or store.state()
        entry, folder = state.runs[name], store.folder(name)
        scorecard, review, diff = (
            folder / "metrics/SCORECARD.json",
            folder / "review.json",
            folder / "code/changes.diff",
        )
        return cls(
            entry=entry,
            run=store.run(name),
            critique=store.critique(name) if entry.verdict else None,
            scorecard=read_record(scorecard, Scorecard) if entry.verdict and scorecard.exists() else None,
            decisions=[decision for decision in state.decisions if decision.run == name],
            folder=folder,
            path=relative(folder, store.root),
            limit=state.limits.get(entry.hypothesis, store.settings().iteration_limit),
            history=history(state, entry),
            review=read_record(review, Review) if entry.verdict and review.exists() else None,
            tokens=tokens_used(folder),
            diff=diff.read_text(encoding="utf-8", errors="replace").rstrip("\n") if diff.exists() else "",
            tiers=Tiers(state, state.evaluated(entry)),
            fix=fixes.load(store, name),
            added=read_record(folder / ADDED_VALUE, AddedValue) if (folder / ADDED_VALUE).exists() else None,
        )

    @property
    def lead(self) -> str:
        return captions.lead(self.entry, self.critique)

    @property
    def confidence_in(self) -> str:
        return _CONFIDENCE_IN.get(self.entry.label, "")

    @property
    def trail(self) -> Trail:
        return Trail(self.history, self.run.objective.primary if self.run.objective else None)

    @property
    def earlier(self) -> list[Entry]:
        return [entry for entry in self.history if entry.name != self.entry.name]

    @property
    def place(self) -> str:
        if self.entry.status == "interrupted":
            return self.run.kind
        iteration = self.entry.iteration or 0
        return f"iteration {iteration}" + (f" of {self.limit}" if iteration <= self.limit else "")

    @property
    def escalated(self) -> bool:
        gates = {self.entry.gate, *(decision.gate for decision in self.decisions)}
        return "escalation" in gates and bool(self.history)

    @property
    def evidence(self) -> list[tuple[str, str]]:
        return captions.evidence(self.entry, self.trail)

    @property
    def facts(self) -> list[tuple[str, str]]:
        used = [] if self.tokens is None else [("Claude", f"{self.tokens:,} tokens; every request is kept in claude/.")]
        return [*self.columns, *self._other_baselines, *captions.facts(self.entry, self.run, self.folder), *used]

    @property
    def columns(self) -> list[tuple[str, str]]:
        return captions.columns(self.critique, self.added)

    @property
    def _other_baselines(self) -> list[tuple[str, str]]:
        others = [each for each in self.scorecard.baselines[1:] if each.differences] if self.scorecard else []
        scores = [
            f"{each.name} ({each.differences[0].metric} {number(each.differences[0].reference)})" for each in others
        ]
        return [("Other baselines", f"{', '.join(scores)}.")] if scores else []

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.critique.findings if self.critique else ()

    @property
    def up_front(self) -> list[Finding]:
        if self.entry.refuted:  # its blockers are the answer, not faults to fix
            return [finding for finding in self.findings if finding.severity == "warning"][:UP_FRONT]
        return [finding for finding in self.findings if finding.severity != "note" or finding.overridden][:UP_FRONT]

    @property
    def folded(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.up_front]

    @property
    def unchecked(self) -> dict[str, list[str]]:
        """The checks that apply and could not be made, by reason."""
        return self._without_result(applicable=True)

    @property
    def not_applicable(self) -> dict[str, list[str]]:
        return self._without_result(applicable=False)

    def _without_result(self, *, applicable: bool) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for item in self.critique.not_checked if self.critique else ():
            if self.critique and (item.code not in self.critique.not_applicable) == applicable:
                grouped.setdefault(item.reason, []).append(item.code)
        return grouped

    @property
    def tally(self) -> str:
        assert self.critique
        passed, idle = len(self.critique.passed), len(self.critique.not_applicable)
        parts = [f"{passed} {'check' if passed == 1 else 'checks'} passed"]
        if unchecked := len(self.critique.not_checked) - idle:
            parts.append(f"{unchecked} not checked")
        if idle:
            parts.append(f"{idle} did not apply")
        return ", ".join(parts)

    @property
    def notes(self) -> tuple[str, ...]:
        reused = ["Nothing has changed since this run, so it was not run again. --again runs it anyway."] * self.reused
        return (*reused, *self.run.notes, *(self.critique.notes if self.critique else ()))

    @property
    def passed_over(self) -> list[str]:
        """The errors after which an audit went on. Most that say a name is not defined only follow from another."""
        errors = sorted(self.run.passed_over, key=lambda error: error.message.startswith("NameError"))
        return [f"{error.site}: {shorten(error.message.splitlines()[0], _LONGEST_ERROR)}" for error in errors]

    @property
    def baseline(self) -> str | None:
        return self.scorecard.baselines[0].name if self.scorecard and self.scorecard.baselines else None

    @property
    def metrics(self) -> list[MetricRow]:
        values, corrected = dict(self.entry.metrics), {}
        for finding in (each for each in reversed(self.findings) if not each.overridden):
            for name, value in (finding.corrected or {}).items():
                corrected[name] = value
                # The code may print several accuracies. The one that was corrected belongs beside the correction.
                if name in values and finding.reported:
                    values[name] = finding.reported.get(name, values[name])
        rows = {name: MetricRow(name, value, corrected=corrected.get(name)) for name, value in values.items()}
        if not self.scorecard:
            return list(rows.values())[:12]
        against = {each.metric: each for baseline in self.scorecard.baselines[:1] for each in baseline.differences}
        held = self.run.kind != "baseline"
        goals = {metric.name: metric.goal for metric in self.run.objective.metrics} if self.run.objective else {}
        asked = [
            MetricRow(
                name,
                score.mean,
                goals.get(name, "") if held else "",
                score.result == "PASS" if held else None,
                score.interval,
                against.get(name),
                corrected.get(name),
            )
            for name, score in self.scorecard.metrics.items()
        ]
        return asked + [row for name, row in rows.items() if name not in self.scorecard.metrics][:6]

    @property
    def links(self) -> dict[str, str]:
        code = [f"code/{self.run.snapshot}"] if self.run.recipe or "generated_code" in self.run.gates else []
        present = [name for name in (*code, *_FILES) if (self.folder / name).exists()]
        return {Path(name).name: link(self.folder / name) for name in present}

    @property
    def choices(self) -> tuple[str, ...]:
        offered = CHOICES[self.entry.gate] if self.entry.gate else ()
        return tuple(choice for choice in offered if choice != "override" or self.entry.has_result)

    @property
    def suggested(self) -> str:
        return "archive" if self.entry.refuted and "archive" in self.choices else self.choices[0]

    def override_command(self, finding: Finding) -> str:
        name = f"{finding.code}:{','.join(finding.columns)}" if finding.columns else finding.code
        return f'grd decide override --run {self.entry.number} --finding {quoted(name)} --why "..."'

    def _with_its_flags(self, choice: str) -> str:
        if choice == "override" and len(self.entry.blockers) > 1:
            return "override (with --finding CODE and --why)"
        return f"{choice} (with --why)" if choice in NEEDS_REASON else choice

    @property
    def manual_command(self) -> str:
        if self.run.is_script:
            return quoted("python", f"{self.path}/code/launch.py")
        return quoted(
            "papermill", f"{self.path}/code/prepared.ipynb", f"{self.path}/output.ipynb", "--cwd", self.run.folder
        )

    @property
    def can_be_fixed(self) -> bool:
        """It has a blocker in its own file, of a kind for which `fix` has repairs."""
        blockers = [each for each in self.findings if each.severity == "blocker" and not each.opinion]
        own = [each for each in blockers if not (each.site and each.site.file)]
        is_file = self.run.source is not None and not self.run.mends and not self.entry.archived
        return is_file and any(each.category in ("data", "score") for each in own)

    @property
    def repair_offer(self) -> str:
        if self.fix:
            return f"A fixed copy is in {self.fix.path}."
        return f"`grd fix {self.entry.number}` tries to fix a copy for you, and checks it." if self.can_be_fixed else ""

    @property
    def ways_to_share(self) -> list[str]:
        """The verbs of `SHARING` that apply. Only an approved result has any."""
        entry, run = self.entry, self.run
        if entry.decision != "approve" or entry.verdict != "PROCEED" or entry.archived:
            return []
        if run.kind == "audit" and not run.source:  # cells that relied on their kernel cannot be run again
            return ["report"]
        return ["reproduce", "report"] if run.is_script or entry.graduated else list(SHARING)

    @property
    def next_step(self) -> str:
        return f"{self.repair_offer} {self._next_in_the_loop}".strip()

    @property
    def _next_in_the_loop(self) -> str:
        entry = self.entry
        if entry.gate:
            first, others = self.suggested, [choice for choice in self.choices if choice != self.suggested]
            rest = ", ".join(map(self._with_its_flags, others))
            if first == "archive":
                return f'Keep the answer: `grd decide archive --run {entry.number} --why "..."`. Other choices: {rest}.'
            return f"Decide: `grd decide {first} --run {entry.number}`. Other choices: {rest}."
        if entry.status == "pending":
            return (
                f"On the other machine, in a copy of the study, run `{self.manual_command}`. "
                f"Copy the run's folder back, then `grd research --collect {entry.number}`."
            )
        if entry.status == "running":
            return "It is running. `grd status` shows when it has finished."
        if entry.decision == "reformulate":
            return "State a new hypothesis in the objective, then run again."
        if entry.decision == "reset":
            return "The count of iterations starts afresh with the next `grd research`."
        if entry.archived and entry.refuted:
            return "The result is kept in experiments/archive/ARCHIVE_SUMMARY.md."
        if entry.archived:
            return f"`grd research --from-archive {entry.number}` brings it back."
        if self.ways_to_share:
            return " ".join(f"`grd {verb} {entry.number}` {SHARING[verb]}." for verb in self.ways_to_share)
        if entry.kind == "ablation":
            return f"It belongs to an evaluation: `grd decide --run {entry.check.split(':')[0]}` shows that."
        if entry.repeats:
            return f"It repeats {entry.repeats}, which has the verdict."
        if entry.kind == "task":
            return f"It belongs to a plan: see .planning/plans/{entry.task.split(':')[0]}/REPORT.md."
        if entry.kind == "baseline":
            return (
                "Run your experiment: `grd research --notebook PATH`."
                if entry.verdict == "PROCEED"
                else "Fix the baseline and run it again."
            )
        if entry.kind == "audit":
            return "Fix the code and audit it again."
        if self.run.recipe:
            return "Go on with `grd research --continue`."
        return "Edit the experiment, then `grd research --continue`."
