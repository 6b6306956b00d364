"""One module for each finding code.

A module's docstring is the code's page in the docs. Its ``check(context)`` yields findings, yields none if the run
passes, or raises `NotApplicable` or `Unchecked` with a reason.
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

NEEDED_FOR_HIGH = {
    "execution_failed": "whether the whole experiment ran as you wrote it",
    "train_test_overlap": "whether test rows were in the fit",
    "preprocessing_leak": "whether your own feature code uses the test labels",
    "target_leak": "whether an input gives the answer away",
    "id_feature": "whether an identifier carries the signal",
    "duplicate_rows": "whether repeated rows are on both sides of the split",
    "group_leak": "whether a group is on both sides of the split",
    "temporal_leak": "whether the model saw the future",
    "selection_on_test": "whether the model was chosen on the test rows",
    "excluded_feature": "whether an excluded column was used",
}
"""The checks without which a PROCEED is LOW, each with the question that it answers."""

DATA_CODES = ("target_leak", "id_feature", "duplicate_rows")
