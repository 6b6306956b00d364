"""Score the Critic on cases.yaml: `python benchmarks/critic/score.py [TEXT]...` runs the cases so named.

The cases are model-written and model-labelled, by authors who had not seen the Critic's code.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from grd_jupyter import Study

HERE = Path(__file__).parent


def grade(case, run):
    blockers = {finding["code"] for finding in run.findings if finding["severity"] == "blocker"}
    if not case["blockers"]:
        return "sound, blocked" if run.verdict != "PROCEED" else "sound, LOW" if run.confidence == "LOW" else "sound"
    return "caught" if blockers & set(case["blockers"]) and run.verdict in case["verdicts"] else "missed"


def main(*only):
    totals = {}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, HERE / "make_data.py", Path(folder, "data")], check=True)
        for case in yaml.safe_load((HERE / "cases.yaml").read_text(encoding="utf-8")):
            if not only or any(text in case["name"] for text in only):
                root = Path(tempfile.mkdtemp(dir=folder))
                (root / "data").symlink_to(Path(folder, "data"))
                (root / "experiment.py").write_text(case["code"], encoding="utf-8")
                study = Study(root)
                study.objective(text=case["objective"])
                outcome = grade(case, study.research(notebook="experiment.py"))
                totals.setdefault(case["name"].split("/")[0], Counter())[outcome] += 1
                if outcome not in ("caught", "sound"):
                    print(f"{case['name']}: {outcome}", flush=True)
    for name, counts in totals.items():
        print(f"set {name}: {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
