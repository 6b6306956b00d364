"""Score the Critic on cases.yaml, and exit with 1 if it does worse than its floor.

The cases are model-written and model-labelled, by authors who had not seen the Critic's code.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import yaml

from grd_jupyter import Study

HERE = Path(__file__).parent
PROCESSES = 2

MISS = "misses"
"""A flawed case without the right blocker and verdict."""
FALSE_ASSURANCE = "false assurances"
"""A miss that got PROCEED at HIGH or MEDIUM."""
FALSE_ALARM = "false alarms"
"""A sound case that did not get PROCEED."""
SOUND_AT_LOW = "sound at LOW"

FLOORS = {MISS: 1, FALSE_ASSURANCE: 0, FALSE_ALARM: 0, SOUND_AT_LOW: 12}
"""The most of each that all the cases together may have. Lower one when the Critic improves."""


def mistakes(case, verdict, confidence, blockers):
    """The counts that this answer to the case adds to; none if it is right."""
    if not case["blockers"]:
        if verdict != "PROCEED":
            return [FALSE_ALARM]
        return [SOUND_AT_LOW] if confidence == "LOW" else []
    if verdict == "PROCEED" and confidence != "LOW":
        return [MISS, FALSE_ASSURANCE]
    caught = verdict in case["verdicts"] and set(blockers) & set(case["blockers"])
    return [] if caught else [MISS]


def run_case(folder, case):
    """The verdict, the confidence, the blockers' codes and the card's first sentence."""
    root = Path(tempfile.mkdtemp(dir=folder))
    (root / "data").symlink_to(Path(folder, "data"))
    (root / "experiment.py").write_text(case["code"], encoding="utf-8")
    study = Study(root)
    study.objective(text=case["objective"])
    run = study.research(notebook="experiment.py")
    blockers = {finding["code"] for finding in run.findings if finding["severity"] == "blocker"}
    return run.verdict, run.confidence, sorted(blockers), repr(run).splitlines()[1]


def score(cases):
    """The counts of each set of cases. Each wrong answer is printed as it comes."""
    sets = defaultdict(Counter)
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(PROCESSES, spawn) as pool:
        subprocess.run([sys.executable, HERE / "make_data.py", Path(folder, "data")], check=True)
        answers = pool.map(partial(run_case, folder), cases)
        for case, (verdict, confidence, blockers, summary) in zip(cases, answers, strict=True):
            wrong = mistakes(case, verdict, confidence, blockers)
            sets[case["name"].split("/")[0]].update(["flawed" if case["blockers"] else "sound", *wrong])
            if wrong:
                got = f"{verdict} {confidence} with {', '.join(blockers) or 'no blocker'}"
                expected = " or ".join(case["blockers"]) or "PROCEED above LOW"
                print(f"{case['name']} ({', '.join(wrong)}): got {got}, expected {expected}\n  {summary}", flush=True)
    return sets


def describe(counts):
    return ", ".join(f"{name} {counts[name]}" for name in ("flawed", "sound", *FLOORS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="TEXT", help="run only the cases with this in their names")
    parser.add_argument("--cases", type=Path, default=HERE / "cases.yaml", help="another file of cases")
    options = parser.parse_args()
    cases = yaml.safe_load(options.cases.read_text(encoding="utf-8"))
    for text in options.only:
        if not any(text in case["name"] for case in cases):
            parser.error(f"no case has {text!r} in its name")
    if options.only:
        cases = [case for case in cases if any(text in case["name"] for text in options.only)]

    sets = score(cases)
    for name, counts in sets.items():
        print(f"set {name}: {describe(counts)}")
    total = sum(sets.values(), Counter())
    print(f"all: {describe(total)}")
    broken = [name for name, most in FLOORS.items() if total[name] > most]
    for name in broken:
        print(f"FAILED: {total[name]} {name}, and the floor allows {FLOORS[name]}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
