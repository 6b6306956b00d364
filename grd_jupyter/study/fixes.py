"""fix.json: the fixed copy of a run's file, and the scores that it gave."""

from __future__ import annotations

from grd_jupyter.study.files import Record, Value, read_record, write_record
from grd_jupyter.study.records import Confidence, Finding, Severity, Site, Verdict
from grd_jupyter.study.store import Store

_FILE = "fix.json"


class Left(Value):
    """A finding that was not repaired. Its line is in the copy if one was written."""

    code: str
    severity: Severity
    message: str
    site: Site | None = None
    reason: str

    @classmethod
    def of(cls, finding: Finding, reason: str) -> Left:
        return cls(
            code=finding.code, severity=finding.severity, message=finding.message, site=finding.site, reason=reason
        )


class BeforeAndAfter(Value):
    """Those that one finding is about, as the original and the copy report them."""

    code: str
    before: dict[str, float]
    after: dict[str, float]


class Fix(Record):
    """It is stored only if a copy was written."""

    run: str
    path: str | None = None
    diff: str = ""
    changes: tuple[str, ...] = ()
    scores: tuple[BeforeAndAfter, ...] = ()
    verdict: Verdict | None = None
    """The copy's, as are the confidence and the summary."""
    confidence: Confidence | None = None
    summary: str = ""
    left: tuple[Left, ...] = ()

    def correcting(self, finding: Finding) -> Finding:
        """The finding, with the copy's score as its corrected one."""
        for scores in self.scores:
            if (scores.code, scores.before) == (finding.code, finding.reported) and scores.after:
                return finding.model_copy(update={"corrected": scores.after, "corrected_by": f"in {self.path}"})
        return finding


def save(store: Store, fix: Fix) -> None:
    write_record(store.folder(fix.run) / _FILE, fix)


def load(store: Store, name: str) -> Fix | None:
    path = store.folder(name) / _FILE
    return read_record(path, Fix) if path.exists() else None
