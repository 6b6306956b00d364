"""How many of the mistakes that the Critic catches does `grd fix` fix?

    python benchmarks/fixes.py --cases FOLDER [--cases FOLDER]
    python benchmarks/fixes.py --public FOLDER [--set round8]

A folder of cases has `cases/NAME/expected.json`, and the code either as `experiment.py` with an OBJECTIVE.md, or as the
files that expected.json names under `audit`, with a `make_data.py`. For the public notebooks, see public/score.py.

A case counts as fixed only if its score is then nearer the honest one than the reported one.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from grd_jupyter import Study

LEFT_OUT = ("deep", "stages")


def mend(study: Study, run, blockers: list[str]):
    """The fix, or None if the mistake was not caught."""
    if not any(each["severity"] == "blocker" and each["code"] in blockers for each in run.findings):
        return None
    source = study.root / run.view.run.source
    original = source.read_bytes()
    fix = study.fix(run)
    assert source.read_bytes() == original
    return fix


def outcome(fix) -> tuple[str, str]:
    if fix is None:
        return "not caught", ""
    if fix.fixed:
        return "fixed", f"{fix.confidence}\t{' '.join(fix.changes)}"
    return "left", "; ".join(f"{each['code']}: {each['reason']}" for each in fix.left) or fix.message


def score_case(case: Path) -> tuple[str, str, str]:
    expected = json.loads((case / "expected.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(case, Path(folder, "study"), ignore=shutil.ignore_patterns("expected*", "repaired*"))
        study = Study(root)
        if "audit" in expected:
            subprocess.run([sys.executable, "make_data.py"], cwd=root, check=True, capture_output=True)
            file, *flags = expected["audit"]
            options = {flag[2:].replace("-", "_"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
            run = study.critic(file, **options)
        else:
            (root / ".planning").mkdir()
            (root / "OBJECTIVE.md").rename(root / ".planning/OBJECTIVE.md")
            shutil.copytree(case.parents[1] / "data", root / "data")
            run = study.research("case", notebook="experiment.py")
        fix = mend(study, run, expected["blockers"])
        result, detail = outcome(fix)
        if result == "fixed" and not is_nearer_honest(fix, expected):
            result, detail = "fixed, but no nearer the honest score", f"{fix.before} -> {fix.after}"
        return result, case.name, detail


def is_nearer_honest(fix, expected: dict) -> bool:
    reported, honest = expected["reported"], expected.get("honest", expected.get("corrected"))
    if not isinstance(reported, dict):  # it is that of the metric which it equals
        name = min(fix.before, key=lambda name: abs(fix.before[name] - reported))
        reported, honest = {name: reported}, {name: honest}
    after = fix.after
    return all(
        name in after and abs(after[name] - honest[name]) < abs(after[name] - reported[name]) for name in reported
    )


def score_notebook(folder: Path, notebook: dict) -> tuple[str, str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(folder / notebook["repo"], Path(scratch, "copy"), ignore=shutil.ignore_patterns(".git"))
        study = Study(root)
        result, detail = outcome(mend(study, study.critic(notebook["path"]), notebook["blockers"].split(",")))
        return result, f"{notebook['repo']} {notebook['path']}", detail


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path, action="append", default=[])
    parser.add_argument("--public", type=Path)
    parser.add_argument("--set", action="append", default=[], help="only the public notebooks of this set")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", MPLBACKEND="Agg")
    with ProcessPoolExecutor(arguments.jobs) as pool:
        jobs = []
        for case in sorted(case for folder in arguments.cases for case in (folder.resolve() / "cases").iterdir()):
            expected = json.loads((case / "expected.json").read_text())
            if not expected["sound"] and expected.get("area") not in LEFT_OUT:
                jobs.append(pool.submit(score_case, case))
        with (Path(__file__).parent / "public/notebooks.tsv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t") if arguments.public else ():
                if row["sound"] == "no" and row["set"] in (arguments.set or [row["set"]]):
                    jobs.append(pool.submit(score_notebook, arguments.public, row))
        counts = Counter()
        for job in jobs:
            counts[job.result()[0]] += 1
            print(*job.result(), sep="\t", flush=True)
    for result, count in sorted(counts.items()):
        print(f"{result}: {count}")


if __name__ == "__main__":
    main()
