"""Time plans of 100 and 1,000 empty tasks, each a real run, and the scheduling alone of far more."""

import json
import tempfile
import time
from pathlib import Path

from grd_jupyter import Study
from grd_jupyter.task_plans.board import Board


def layers(count):
    """Ten tasks wide, each needing two of the layer before."""
    return {f"t{at}": [f"t{at - 10}", f"t{at - 9 - at % 10}"] if at >= 20 else [] for at in range(count)}


def schedule(count):
    began, board = time.perf_counter(), Board(layers(count))
    while task := board.take():
        board.finish(task, "DONE")
    return time.perf_counter() - began


def run(count):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "empty.py").write_text("pass\n")
        tasks = [{"id": task, "script": "empty.py", "needs": needs} for task, needs in layers(count).items()]
        began = time.perf_counter()
        assert Study(folder).run_plan(text=json.dumps({"tasks": tasks}), jobs=2).exit_status == 0
        return time.perf_counter() - began


if __name__ == "__main__":
    run(2)
    for name, work, counts in (("scheduling", schedule, (1000, 10_000)), ("whole plan", run, (100, 1000))):
        for count in counts:
            seconds = work(count)
            print(f"{name}, {count:,} tasks: {seconds:.3f} s, {1000 * seconds / count:.3f} ms a task", flush=True)
