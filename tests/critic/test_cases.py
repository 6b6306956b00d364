"""Cases from the benchmark that each stand for a kind of fault in the Critic."""

import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks/critic/score.py"


def test_scores_computed_by_hand_and_rows_that_only_look_alike():
    names = "lucky_partition", "matrix_unpacked", "survey_rate_table", "shifted_digits"
    done = subprocess.run([sys.executable, BENCHMARK, *names], capture_output=True, text=True, check=True)
    assert done.stdout.count("'caught': 2") == 1 and "blocked" not in done.stdout, done.stdout
