"""One module for each finding code.

A module's docstring is the code's page in the docs. Its ``check(case)`` yields findings, yields none if the run
passes, or raises `Unchecked` with a reason.
"""

CODES = (
    "execution_failed",
    "missing_metric",
    "below_threshold",
)
"""In the order in which findings of one severity are shown: causes before their symptoms."""

DATA_CODES = ("target_leak", "id_feature", "duplicate_rows")
