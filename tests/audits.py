"""Auditing a few lines of code on the helpers' data."""

from helpers import LOAD

METRICS = "from sklearn.metrics import accuracy_score, r2_score, roc_auc_score\n"


def audit(study, code, start=LOAD, probes="auto"):
    """The confidence of a PROCEED, or else each blocker's code and line, with whether it has a corrected score."""
    (study.root / ".planning/OBJECTIVE.md").unlink(missing_ok=True)
    (study.root / ".planning/config.yaml").write_text(f"probes: {probes}\n")
    lines = (start + METRICS + code).splitlines()
    (study.root / "analysis.py").write_text("\n".join(lines))
    result = study.critic("analysis.py")
    print(result)
    blockers = [finding for finding in result.findings if finding["severity"] == "blocker"]
    found = [(each["code"], lines[each["line"] - 1].strip(), bool(each["corrected"])) for each in blockers]
    return found or result.confidence


def is_unchanged_by_the_trace(study, code):
    watched = study.research(code=code).metrics
    (study.root / ".planning/config.yaml").write_text("trace: false\n")
    return bool(watched) and watched == study.research(code=code).metrics
