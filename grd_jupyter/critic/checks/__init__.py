"""One module for each finding code.

A module's docstring is the code's page in the docs. Its ``check(case)`` yields findings, yields none if the run
passes, or raises `Unchecked` with a reason.
"""

CODES = (
    "execution_failed",
    "target_leak",
    "id_feature",
    "duplicate_rows",
    "train_test_overlap",
    "preprocessing_leak",
    "group_leak",
    "temporal_leak",
    "selection_on_test",
    "metric_mismatch",
    "excluded_feature",
    "protocol_mismatch",
    "unseeded",
    "sanity_failed",
    "missing_metric",
    "no_skill",
    "below_threshold",
    "within_noise",
    "overfitting",
    "distribution_shift",
)
"""In the order in which findings of one severity are shown: causes before their symptoms."""

DATA_CODES = ("target_leak", "id_feature", "duplicate_rows")
