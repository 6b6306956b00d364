"""Trying the Rules' repairs, one finding after another, until a copy has no blocker."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from grd_jupyter.critic import faults
from grd_jupyter.critic.repairs.mistake import Mistake, NoRepair
from grd_jupyter.critic.repairs.program import Program
from grd_jupyter.critic.repairs.survey import Survey
from grd_jupyter.critic.rules import rules
from grd_jupyter.execution.source import Source
from grd_jupyter.fixing import verification
from grd_jupyter.fixing.trials import Audited, Rejected, Trials
from grd_jupyter.study.fixes import Left
from grd_jupyter.study.records import Finding

MOST_TRIALS = 10
"""Each is a whole audit."""
_UNKNOWN = "no repair fits the way in which this code is written"


@dataclass(frozen=True)
class Mended:
    copy: Audited
    findings: tuple[Finding, ...] = ()
    """Those that were repaired, in that order."""
    changes: tuple[str, ...] = ()


class RepairSearch:
    def __init__(self, original: Audited, trials: Trials) -> None:
        self._original, self._trials = original, trials
        self._tried = {original.source.code}
        self._reasons: dict[str, str] = {}
        """For each code, why its best repair failed."""
        self._furthest = Mended(original)
        self._programs: dict[str, Program] = {}
        self._surveys: dict[str, Survey] = {}

    def run(self) -> Mended | None:
        """None unless every blocker is gone. A warning is repaired where that works."""
        mended = self._without_blockers(Mended(self._original))
        if mended is None:
            return None
        given_up: set[str] = set()
        while warnings := [each for each in self._warnings(mended.copy) if each.code not in given_up]:
            if better := next((each for each in self._repaired(mended, warnings[0]) if self._is_done(each)), None):
                mended = better
            else:
                given_up.add(warnings[0].code)
        self._furthest = mended
        return mended if mended.changes else None

    @property
    def left(self) -> tuple[Left, ...]:
        """What stands in the way, after all that could be repaired."""
        copy = self._furthest.copy
        return tuple(map(self._left, copy.blockers or self._warnings(copy)))

    def _warnings(self, audited: Audited) -> list[Finding]:
        """Those that are to be repaired."""
        codes = {code for code, rule in rules().items() if rule.repairs_warnings == "always"}
        if not self._original.blockers:
            own = {each.code for each in self._original.critique.findings}
            codes |= {code for code, rule in rules().items() if rule.repairs_warnings != "never" and code in own}
        return [
            each
            for each in audited.critique.findings
            if each.severity == "warning" and each.site and each.code in codes
        ]

    def _left(self, finding: Finding) -> Left:
        reason = self._reasons.get(finding.code, _UNKNOWN)
        repaired = " and ".join(dict.fromkeys(each.code for each in self._furthest.findings))
        if repaired and finding.severity == "blocker":  # that copy is not written, so its lines would mean nothing
            reason += f". This is what remains after a repair of {repaired}"
            own = (
                each for each in self._original.blockers if (each.code, each.columns) == (finding.code, finding.columns)
            )
            finding = next(own, finding.model_copy(update={"site": None}))
        return Left.of(finding, f"{reason[0].upper()}{reason[1:]}.")

    def _without_blockers(self, so_far: Mended) -> Mended | None:
        if not so_far.copy.blockers:
            return so_far if self._is_done(so_far) else None
        if len(so_far.changes) > len(self._furthest.changes):
            self._furthest = so_far
        for finding in so_far.copy.blockers:
            for further in self._repaired(so_far, finding):
                if done := self._without_blockers(further):
                    return done
        return None

    def _is_done(self, mended: Mended) -> bool:
        try:
            verification.require_checked(self._original, mended.copy, {each.code for each in mended.findings})
        except Rejected as objection:
            self._reasons[mended.findings[-1].code] = f"a repair was tried, but {objection}"
            return False
        return not mended.copy.blockers

    def _repaired(self, so_far: Mended, finding: Finding) -> Iterator[Mended]:
        """Each copy that runs and is without this finding."""
        for source, description in self._proposals(so_far.copy, finding):
            if source.code in self._tried:
                continue
            if len(self._tried) > MOST_TRIALS:
                self._reasons.setdefault(finding.code, f"{MOST_TRIALS} repairs were tried before its turn came")
                return
            self._tried.add(source.code)
            try:
                copy = self._trials.audit(source)
                verification.require_the_same_evaluation(self._original, copy)
                verification.require_gone(finding, so_far.copy, copy)
            except Rejected as objection:
                self._reasons.setdefault(finding.code, f"a repair was tried, but {objection}")
                continue
            yield Mended(copy, (*so_far.findings, finding), (*so_far.changes, description))

    def _proposals(self, audited: Audited, finding: Finding) -> Iterator[tuple[Source, str]]:
        repair = rules()[finding.code].repair if finding.code in rules() else None
        if repair is None:
            self._reasons[finding.code] = f"there is no automatic repair for {finding.code}"
            return
        code = audited.source.code
        if code not in self._programs:
            self._programs[code] = Program(audited.source)
        mistake = Mistake(finding, audited.context, self._programs[code], functools.partial(self._survey, audited))
        with faults.contained(lambda fault: self._reasons.setdefault(finding.code, f"the repair failed ({fault})")):
            try:
                for edit in repair(mistake):
                    yield edit.source(), edit.description
            except NoRepair as reason:
                self._reasons.setdefault(finding.code, str(reason))

    def _survey(self, audited: Audited) -> Survey:
        code = audited.source.code
        if code not in self._surveys:
            columns = sorted({name for finding in audited.critique.findings for name in finding.columns})
            self._surveys[code] = self._trials.survey(self._programs[code], columns)
        return self._surveys[code]
