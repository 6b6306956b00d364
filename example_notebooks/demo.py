"""The steps of 01_first_verdict.ipynb from Python, in a temporary folder: `make demo`."""

import shutil
import sys
import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer

from grd_jupyter import Study

OBJECTIVE = """\
---
metrics:
  - {name: roc_auc, threshold: 0.95, comparison: greater_than}
evaluation: {strategy: stratified-k-fold, k_folds: 5}
data: {path: breast_cancer.csv, target: malignant}
falsification:
  - {metric: roc_auc, comparison: less_than, threshold: 0.7}
---
# Hypothesis: The shape of cell nuclei tells malignant from benign tumours

## Baselines

- majority_class
"""


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="grd-demo-") as name:
        folder = Path(name)
        (folder / ".planning").mkdir()  # makes this folder the study, whatever lies above it
        cancer = load_breast_cancer(as_frame=True)
        cancer.data.assign(malignant=1 - cancer.target).to_csv(folder / "breast_cancer.csv", index=False)
        shutil.copy(Path(__file__).with_name("train.ipynb"), folder)
        study = Study(folder)

        print("$ grd objective")
        print(study.objective(text=OBJECTIVE))
        print("\n$ grd research --baseline majority_class", flush=True)
        print(study.research(baseline="majority_class"))
        print("\n$ grd research forest --notebook train.ipynb -p max_depth=4", flush=True)
        run = study.research("forest", notebook="train.ipynb", parameters={"max_depth": 4})
        print(run)
    print("\nThat study was temporary. `make lab` opens the same steps in JupyterLab, with cards and buttons.")
    return 0 if run.verdict == "PROCEED" else 1


if __name__ == "__main__":
    sys.exit(main())
