"""Which findings a person has set aside, and for how long that holds."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

from grd_jupyter.critic.checks import DATA_CODES
from grd_jupyter.study.records import Finding, Run


def override_keys(run: Run, finding: Finding) -> list[str]:
    """What an override of this finding is tied to: the data for a finding about columns, else the code as well."""
    data = sorted(ref.sha256 for ref in run.data)
    code = None if finding.code in DATA_CODES and data else [run.code_sha256, run.parameters.get("data_path")]
    if finding.code in ("below_threshold", "no_skill"):  # these are about one result, not about a method
        code = [run.code_sha256, json.dumps(run.metrics, sort_keys=True)]
    subjects = [json.dumps([finding.code, column, data, code]) for column in finding.columns or [None]]
    return [hashlib.sha256(subject.encode()).hexdigest()[:16] for subject in subjects]


def override_of(run: Run, finding: Finding, overrides: Mapping[str, str]) -> str:
    """Who set this finding aside and why; empty if nobody did."""
    keys = override_keys(run, finding)
    return overrides[keys[0]] if all(key in overrides for key in keys) else ""
