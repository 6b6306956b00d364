"""A program that forks workers from one warm process, so that what happens to them happens inside their work.

`crashes.py kill STUDY` kills 100 of them; `crashes.py race STUDY` lets eight start a run at the same instant.
"""

import collections
import contextlib
import itertools
import json
import os
import random
import signal
import sys
import time
import traceback
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
from helpers import SOUND, logs, write_notebook

from grd_jupyter import Study
from grd_jupyter.execution.kernel import pool
from grd_jupyter.loop import decisions, research
from grd_jupyter.runs import execute, finalize
from grd_jupyter.study.store import Store

STAGES = {
    "opening": (research, "create_run"),
    "executing": (execute, "execute"),
    "gathering": (execute, "conclude"),
    "judging": (finalize, "judge_run"),
    "deciding": (decisions, "decide"),
    "archiving": (Store, "move"),
}


def fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def warm_up(root):
    """Load every module and template, and leave no thread behind that a fork could catch holding a lock."""
    study = Study(root)
    write_notebook(study.root / "quick.ipynb", logs(0.9))
    (study.root / "sound.py").write_text(SOUND)
    for code in ({"notebook": "quick.ipynb"}, {"script": "sound.py"}):
        study.decide("reset" if study.research(**code).gate == "escalation" else "revise")
    while pool._templates:
        template = pool._templates.popitem()[1]
        template.close()
        while template.alive:
            time.sleep(0.01)
    with pool._lock:
        pass


class Victims:
    """They take turns at one process that has the libraries loaded: one each would take minutes."""

    def __init__(self, root):
        self.root, self.turns = root, itertools.count(1)
        with mock.patch("threading.Thread"):
            self.shared = pool._Template(pool._environment())._process

    def work(self, code, first_id, announce):
        for stage, (owner, name) in STAGES.items():
            real = getattr(owner, name)

            def announced(*args, stage=stage, real=real, **kwargs):
                announce(stage)
                return real(*args, **kwargs)

            setattr(owner, name, announced)
        replies = mock.MagicMock()
        replies.__enter__.return_value = (line for line in self.shared.stdout if json.loads(line)["id"] >= first_id)
        with mock.patch("subprocess.Popen", return_value=SimpleNamespace(stdin=self.shared.stdin, stdout=replies)):
            template = pool._Template({})
        template._ids = itertools.count(first_id)
        pool._template = lambda wanted: ("", template)
        study = Study(self.root)
        run = study.research(**code)
        study.decide("archive" if "archive" in run.choices else "revise", run=run, why="next")
        announce("done")

    def run(self, code, kill_in=None, after=0.0):
        """The time at which each stage that it reached began."""
        reading, writing = os.pipe()
        first_id = 100 * next(self.turns)
        pid = fork(lambda: self.work(code, first_id, lambda stage: os.write(writing, f"{stage}\n".encode())))
        os.close(writing)
        began = {}
        with os.fdopen(reading) as stages:
            for stage in map(str.strip, stages):
                if stage == kill_in and stage not in began:
                    time.sleep(after)
                    os.kill(pid, signal.SIGKILL)
                began.setdefault(stage, time.monotonic())
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) in (0, -signal.SIGKILL)
        for orphan in psutil.Process(self.shared.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                orphan.kill()
        return began


def kill(root):
    victims, rng, landed = Victims(root), random.Random(9), collections.Counter()
    (root / "quick.py").write_text(logs(0.5))
    write_notebook(root / "quick.ipynb", logs(0.5))
    codes = [{"script": "sound.py"}, {"notebook": "quick.ipynb"}, {"script": "quick.py"}]
    victims.run(codes[0])  # this one waits for the libraries
    lengths = [{a: began[b] - began[a] for a, b in itertools.pairwise(began)} for began in map(victims.run, codes)]
    while landed.total() < 100:
        which = rng.choices(range(3), weights=(1, 1, 3))[0]
        stage = rng.choice(list(STAGES))
        reached = list(victims.run(codes[which], stage, rng.uniform(0, lengths[which][stage])))
        if reached[-1] != "done":
            landed[reached[-1]] += 1
    print(json.dumps(landed))


def race(root):
    waiting, go = os.pipe()

    def work(number):
        os.read(waiting, 1)
        Study(root).research("racer", code=logs(0.8 + number / 100))

    pids = [fork(lambda number=number: work(number)) for number in range(8)]
    os.write(go, b"x" * 8)
    assert [os.waitpid(pid, 0)[1] for pid in pids] == [0] * 8


if __name__ == "__main__":
    warm_up(Path(sys.argv[2]))
    {"kill": kill, "race": race}[sys.argv[1]](Path(sys.argv[2]))
