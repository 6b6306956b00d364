"""The values that a study stores: Run, Critique and Decision."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from grd_jupyter.study.files import Record, Value
from grd_jupyter.study.objective import Data, Objective
from grd_jupyter.study.settings import Probes

Status = Literal["running", "pending", "complete", "failed", "timed_out", "interrupted"]
Kind = Literal["experiment", "baseline", "audit", "ablation", "task", "reproduction"]
Verdict = Literal["PROCEED", "REVISE_METHOD", "REVISE_DATA", "ESCALATE"]
Confidence = Literal["HIGH", "MEDIUM", "LOW"]
Severity = Literal["blocker", "warning", "note"]
Category = Literal["no_result", "data", "score", "sanity", "protocol", "shortfall", "caution"]
"""What a finding is about: the run gave no result; the data gives the answer away; the score cannot be believed; a
sanity check failed; it was obtained in another way than promised; it is sound but too low; or it needs care."""
Cost = Literal["nothing", "lost_score", "changed_score"]
"""What an error that an audit passed over may have done: nothing to any score; kept a model from being trained or
scored; or changed what went into one that was."""
Gate = Literal["review", "low_confidence", "revision", "escalation", "long_run", "generated_code", "run_commands"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Site(Value):
    """A line of the experiment. It counts within the file for a .py, and within the cell for an .ipynb."""

    cell: int | None = None
    line: int | None = None
    file: str | None = None
    """Set for a line in an imported local module, or in one of several stages. It counts from the run's folder."""
    code: str = ""
    within_cell: bool = False
    execution_count: int | None = None
    """The number that Jupyter shows beside the cell. `cell` is its position, and counts Markdown cells too."""
    cell_start: str = ""
    """The cell's first line."""

    def __str__(self) -> str:
        return self._name("")

    @property
    def in_full(self) -> str:
        """With the start of its cell, by which the cell can be found whatever its number is by now."""
        is_needed = self.cell_start and self.within_cell and not self.code.startswith(self.cell_start.rstrip("."))
        return self._name(f' ("{self.cell_start}")' if is_needed else "")

    def _name(self, start: str) -> str:
        parts = [self.file]
        if self.cell and (self.within_cell or not self.line):
            parts.append(
                f"cell [{self.execution_count}]{start}" if self.execution_count else f"cell {self.cell}{start}"
            )
        return ", ".join(filter(None, [*parts, f"line {self.line}" if self.line else None])) or "an unknown line"


class Failure(Value):
    message: str
    site: Site | None = None
    missing: str | None = None
    """The file that the code could not find."""
    mirror_limit: str = ""
    """How the mirror in which it ran differed from the real files, which may be the cause."""


class PassedOver(Failure):
    """An error after which an audit went on."""

    cost: Cost

    def as_failure(self) -> Failure:
        return Failure(message=self.message, site=self.site, missing=self.missing)


class DataRef(Record):
    path: str
    sha256: str
    size_bytes: int
    lf_sha256: str | None = None
    """Of text with CRLF line endings: the hash that it would have with LF."""


class Hardware(Value):
    system: str
    cpu: str
    architecture: str
    cores: int
    memory_bytes: int
    gpus: tuple[str, ...] = ()


class Environment(Value):
    python: str
    packages: dict[str, str]
    git_commit: str | None
    git_dirty: bool | None
    hardware: Hardware


class Estimate(Value):
    seconds: float | None = None
    confidence: Confidence | None = None
    basis: str = "no earlier run of this code, and no declared model size"
    at_least: bool = False


class Recipe(Value):
    """The choices behind code that we wrote. A revision changes these, and the code is written anew."""

    model: str
    tried: tuple[str, ...] = ()
    """The model families that were given up before this one."""
    dropped: tuple[str, ...] = ()
    without_repeats: bool = False
    group: str | None = None
    time: str | None = None


class SanityResult(Value):
    plan: str
    id: str
    name: str
    status: str


class Mending(Value):
    """What an audit of Claude's repair is for."""

    run: str
    output: str | None = None
    """Where the copy goes, if not beside the original."""


class Run(Record):
    """run.json: what ran, on what, and how it ended. Paths are relative to the study."""

    name: str
    kind: Kind
    description: str
    status: Status
    iteration: int | None
    source: str | None
    """The user's file; None for a cell or a built-in baseline."""
    folder: str
    """The working directory."""
    snapshot: str
    """The main file's name under code/."""
    is_script: bool = False
    modules: dict[str, str] = Field(default_factory=dict)
    """Imported local modules: the name under code/, and the original's path."""
    code_sha256: str
    asked: str = ""
    """A digest of the objective and the columns that it was started with. An audit may turn out to use fewer."""
    parameters: dict[str, str] = Field(default_factory=dict)
    """Each value as the Python expression that was injected."""
    given: tuple[str, ...] = ()
    """The names of the parameters that a person gave."""
    recipe: Recipe | None = None
    continues: str | None = None
    mends: Mending | None = None
    task: str = ""
    """The task of a plan that it carries out, as `plan_NNN:ID`."""
    best_of: int = 0
    """The number of points in the sweep that it won."""
    gates: tuple[Gate, ...] = ()
    """Those that stood before it could start."""
    background: bool = False
    probes: Probes | None = None
    claude: bool = False
    seed: int
    objective: Objective | None = None
    columns: Data = Field(default_factory=Data)
    """The data description that the Critic judges by: the objective's, or an audit's flags."""
    as_of: str | None = None
    """The moment of prediction: a date, or the column that holds it."""
    data: tuple[DataRef, ...] = ()
    settings: tuple[DataRef, ...] = ()
    """The files of settings that it read, such as YAML. Runs that differ in these are still on the same data."""
    baseline: str | None = None
    baseline_validation_skipped: bool = False
    notes: tuple[str, ...] = ()
    environment: Environment | None = None
    estimate: Estimate = Field(default_factory=Estimate)
    timeout_seconds: float | None = None
    started_at: str
    finished_at: str | None = None
    seconds: float | None = None
    peak_memory_bytes: int | None = None
    metrics: dict[str, int | float] = Field(default_factory=dict)
    per_fold: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    unusable_metrics: dict[str, str] = Field(default_factory=dict)
    """Metrics that were reported but are not finite numbers, with what they were."""
    failure: Failure | None = None
    passed_over: tuple[PassedOver, ...] = ()
    watched: bool = False
    """It is an audit of what had run in a live kernel."""
    unseen: tuple[str, ...] = ()
    """What its scores rest on and the trace does not show. Each is a reason for LOW."""
    sanity: tuple[SanityResult, ...] = ()
    """How the evaluation plans' sanity checks stood when it was last judged."""

    @property
    def could_not_be_audited(self) -> bool:
        return self.kind == "audit" and self.source is not None and self.status in ("failed", "timed_out")


def category_in_first_release(code: str) -> Category:
    """Its records state none. Later codes state theirs, so this table never grows."""
    codes: dict[Category, tuple[str, ...]] = {
        "no_result": ("execution_failed", "missing_metric"),
        "data": ("target_leak", "id_feature", "duplicate_rows"),
        "sanity": ("sanity_failed",),
        "protocol": ("unseeded", "protocol_mismatch"),
        "shortfall": ("below_threshold", "no_skill"),
        "caution": ("within_noise", "overfitting", "distribution_shift"),
    }
    return next((category for category, its in codes.items() if code in its), "score")


class Finding(Value):
    code: str
    severity: Severity
    message: str
    fix: str
    snippet: str = ""
    """Code to paste."""
    site: Site | None = None
    columns: tuple[str, ...] = ()
    question: str = ""
    """What only the user knows; `override` is their yes."""
    reported: dict[str, float] | None = None
    corrected: dict[str, float] | None = None
    corrected_by: str = ""
    overridden: str = ""
    """Who set this blocker aside, and why."""
    opinion: bool = False
    """A model's opinion, and not something that was observed."""
    stated_category: Category | None = None

    @property
    def category(self) -> Category:
        return self.stated_category or category_in_first_release(self.code)


class NotChecked(Value):
    code: str
    reason: str


class Critique(Record):
    verdict: Verdict
    confidence: Confidence
    summary: str
    findings: tuple[Finding, ...] = ()
    passed: tuple[str, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    not_applicable: tuple[str, ...] = ()
    """The codes in `not_checked` for which there was nothing to check."""
    observed: dict[str, float] = Field(default_factory=dict)
    """The scores that were judged, for an audit of code that logs no metric."""
    columns: dict[str, float | None] = Field(default_factory=dict)
    """Those that the model was given, each with the skill that it has alone, where that was measured."""
    left_out: str = ""
    """How many of the data's rows reached neither a fit nor a score, as a clause."""
    notes: tuple[str, ...] = ()
    judged_at: str = Field(default_factory=now)

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "blocker")


class Decision(Value):
    run: str
    gate: Gate
    choice: str
    why: str = ""
    by: str
    automatic: bool = False
    at: str = Field(default_factory=now)
    overrides: tuple[str, ...] = ()
    """Keys of the findings that this decision sets aside."""
    findings: tuple[str, ...] = ()
    """The blockers that an override named. With none, it accepts the whole run."""
    archived: tuple[str, ...] = ()
    """The runs that it moved to the archive."""
