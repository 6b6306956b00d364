"""Audit the public notebooks of `notebooks.tsv`, and count what is caught.

Clone each repository at its commit into FOLDER/OWNER/NAME first. This runs other people's code, so read it before.

    python benchmarks/public/score.py FOLDER [--set round1] [--linter PROGRAM]

With --linter, the path of `waldean` or `ml-leakproof`, that program is scored with its default settings instead.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LIMIT_SECONDS = 300
FLAGGING_STATUSES = {"waldean": (1, 2), "ml-leakproof": (1,)}


def audit(folder: Path, notebook: dict) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        shutil.copytree(folder / notebook["repo"], copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        path = copy / notebook["path"]
        command = [sys.executable, "-m", "grd_jupyter", "critic", str(path), "--json"]
        try:
            done = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=LIMIT_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            return {"timed_out": True}
        return json.loads(done.stdout or "{}")


def outcome(notebook: dict, answer: dict) -> str:
    blockers = {each["code"] for each in answer.get("findings", []) if each["severity"] == "blocker"}
    if notebook["sound"] == "no" and blockers & set(notebook["blockers"].split(",")):
        return "caught"
    if answer.get("timed_out"):
        return f"no verdict in {LIMIT_SECONDS} s"
    if "verdict" not in answer or "execution_failed" in blockers:
        return "did not run"
    if answer["verdict"] != "PROCEED":
        return "blocked" if notebook["sound"] == "yes" else "blocked for another reason"
    if answer["confidence"] == "LOW":
        return "passed at LOW"
    return "passed" if notebook["sound"] == "yes" else "falsely assured"


def outcome_of_linter(program: Path, folder: Path, notebook: dict) -> str:
    """Whatever fails its check counts, although it may not be the labelled mistake."""
    command = [program, "check", folder / notebook["repo"] / notebook["path"]]
    status = subprocess.run(command, capture_output=True, timeout=LIMIT_SECONDS, check=False).returncode
    return "passed" if status == 0 else "flagged" if status in FLAGGING_STATUSES[program.stem] else "not read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", default="", help="only the notebooks of this set")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--linter", type=Path)
    arguments = parser.parse_args()

    def judge(notebook: dict) -> str:
        if arguments.linter:
            return outcome_of_linter(arguments.linter, arguments.folder, notebook)
        return outcome(notebook, audit(arguments.folder, notebook))

    with Path(__file__).with_name("notebooks.tsv").open(encoding="utf-8") as file:
        notebooks = [row for row in csv.DictReader(file, delimiter="\t") if arguments.set in ("", row["set"])]
    counts = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for notebook, ending in zip(notebooks, pool.map(judge, notebooks), strict=True):
            result = "sound" if notebook["sound"] == "yes" else "flawed", ending
            counts[result] += 1
            print(*result, notebook["repo"], notebook["path"], sep="\t", flush=True)
    for (label, result), count in sorted(counts.items()):
        print(f"{label}, {result}: {count}")


if __name__ == "__main__":
    main()
