"""How often does `--auto` wrongly refute or support a hypothesis? `python benchmarks/hypotheses.py [STUDIES]`

Each study has two columns that the hypothesis names, and a third that predicts the label whatever those do. The answer
is known: the best possible ROC AUC of the named columns is 0.5 for a null, and above 0.8 otherwise, against a
threshold of 0.7. Exits with 1 if over 2% are wrongly refuted, or over 2% wrongly supported.
"""

import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from grd_jupyter import Study

EFFECTS = {
    "linear": lambda a, b: a + b,
    "bent": lambda a, b: 3 * (np.abs(a) - 0.8),
    "interacting": lambda a, b: 3 * a * b,
    "null": lambda a, b: 0 * a,
}
FEWEST_ROWS, MOST_ROWS = 200, 5000
MOST_WRONG = 0.02


def answer(seed: int) -> tuple[str, str]:
    rng, kind = np.random.default_rng(seed), list(EFFECTS)[seed % len(EFFECTS)]
    rows = round(np.exp(rng.uniform(np.log(FEWEST_ROWS), np.log(MOST_ROWS))))
    heat, speed, wear, noise = rng.normal(size=(4, rows))
    defect = (EFFECTS[kind](heat, speed) + 0.7 * wear + 0.7 * noise > 0).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame({"heat": heat, "speed": speed, "wear": wear, "defect": defect})
        table.round(3).to_csv(Path(folder, "data.csv"), index=False)
        study = Study(folder)
        study.objective("Heat and speed predict defects", data="data.csv", target="defect", metrics=["roc_auc>0.7"])
        run = study.research(auto=True, skip_baseline=True, probes="never")
        return kind, "refuted" if run.refuted else "supported" if run.verdict == "PROCEED" else "inconclusive"


def main(studies: int) -> int:
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(2) as pool:
        counts = Counter(pool.map(answer, range(studies)))
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind}, {outcome}: {count}")
    refuted = sum(counts[kind, "refuted"] for kind in EFFECTS if kind != "null")
    print(f"wrongly refuted: {refuted}; wrongly supported: {counts['null', 'supported']}")
    return int(max(refuted, counts["null", "supported"]) > MOST_WRONG * studies)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
