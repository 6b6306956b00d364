"""Crashes, full disks, races and damaged files."""

import contextlib
import errno
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import contents, logs, thaw
from jupyter_client.manager import start_new_kernel

from grd_jupyter import GrdError, Study
from grd_jupyter.critic import evidence
from grd_jupyter.study.store import Store

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, rlimits or setpriv")
BASELINE, APPROVED, WAITING = "run_002_majority_class", "run_004_sound", "run_005_audit_leaky"


@pytest.fixture
def old(tmp_path):
    return Study(thaw(tmp_path / "étude {1}"))


def crashes(mode, study):
    with tempfile.TemporaryDirectory() as scratch:  # the killed leave theirs behind
        command = [sys.executable, Path(__file__).parents[1] / "crashes.py", mode, study.root]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": scratch})
    assert done.returncode == 0, done.stderr
    return done.stdout


def sound_runs(study):
    """The runs, after checking that each one is either whole or known to have been cut short."""
    status = Study(study.root).status()
    numbers = [folder.name.split("_")[1] for folder in (study.root / "experiments").glob("**/run_*")]
    assert len(numbers) == len(set(numbers)) and status.problems == []
    for run in status.runs:
        folder, shown = study.root / run["path"], study.decide(run=run["run"])
        assert json.loads((folder / "run.json").read_text())["name"] == shown.run and repr(shown)
        assert (run["status"], bool(run["verdict"])) in (("complete", True), ("interrupted", False)), run
        if run["verdict"]:
            assert json.loads((folder / "metrics.json").read_text())["accuracy"] == run["metrics"]["accuracy"]
            assert json.loads((folder / "critique.json").read_text())["verdict"] == run["verdict"]
            assert (folder / "metrics/SCORECARD.json").exists() and evidence.load(folder)
    return status.runs


@linux
def test_kill_9_at_100_moments(study):
    landed = json.loads(crashes("kill", study))
    assert sum(landed.values()) == 100 and len(landed) == 6, landed
    runs = sound_runs(study)
    dead = [run["run"] for run in runs if run["status"] == "interrupted"]
    assert 20 < len(dead) < len(runs) - 20
    assert all(study.critic(name).status == "interrupted" for name in dead[::4])
    assert study.research(code=logs(0.9)).verdict == "PROCEED"


@linux
def test_eight_processes_start_runs_at_once(study):
    crashes("race", study)
    racers = sound_runs(study)[2:]
    assert [run["run"] for run in racers] == [f"run_{number:03d}_racer" for number in range(3, 11)]
    assert sorted(run["metrics"]["accuracy"] for run in racers) == [0.8 + number / 100 for number in range(8)]
    assert len({run["iteration"] for run in racers}) == 8


def test_an_archive_that_was_cut_short_is_finished_by_asking_again(old, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "move", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        old.decide("archive", run=WAITING, why="old")
    assert (old.root / old.status().runs[4]["path"]).is_dir()
    assert old.decide("archive", run=WAITING, why="old").path == f"experiments/archive/{WAITING}"


def test_two_kernels_answer_one_gate(old):
    def answer(choice, client):
        code = f"%grd_decide {choice} --run 5 --why mine"
        return client.execute_interactive(code, output_hook=lambda _: None, timeout=300)["content"]

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        clients = []
        for _ in range(2):
            manager, client = start_new_kernel(cwd=str(old.root))
            stack.callback(manager.shutdown_kernel, now=True)
            stack.callback(client.stop_channels)
            client.execute("%load_ext grd_jupyter\nimport grd_jupyter.loop.decisions\n%grd_decide --run 5")
            clients.append(client)
        with Store(old.root).locked():  # both have seen the gate open before either can answer
            for client in clients:
                client.execute_interactive("pass", timeout=300)
            asked = [pool.submit(answer, *pair) for pair in zip(("archive", "revise"), clients, strict=True)]
        replies = dict(zip(("archive", "revise"), (each.result() for each in asked), strict=True))
    (choice,) = [each.choice for each in Store(old.root).state().decisions if each.run == WAITING]
    assert replies.pop(choice)["status"] == "ok"
    assert f"chose {choice}" in replies.popitem()[1]["evalue"]


@contextlib.contextmanager
def disk_full(root, room):
    """The study's disk takes `room` more files, folders or appends, and then none."""
    writes, real_open, real_mkdir = itertools.count(), Path.open, Path.mkdir

    def spend(path):
        if path.is_relative_to(root) and next(writes) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    def opened(path, mode="r", *args, **kwargs):
        if mode[0] != "r":
            spend(path)
        return real_open(path, mode, *args, **kwargs)

    def made(path, *args, **kwargs):
        if not path.exists():
            spend(path)
        return real_mkdir(path, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", opened)
        patch.setattr(Path, "mkdir", made)
        yield


def test_the_disk_fills_at_each_write_in_turn(study):
    for room in itertools.count():
        try:
            with disk_full(study.root, room):
                study.decide("archive", run=study.research(code=logs(0.5)), why="low")
        except GrdError as refusal:
            assert "No space left on device" in str(refusal) and "Free some space" in str(refusal)
            assert "running" not in [run["status"] for run in Study(study.root).status().runs], room
        else:
            break
    assert room > 25 and sound_runs(study)[-1]["archived"]
    assert not Store(study.root).state().running and not list(study.root.rglob("*.tmp"))


@linux
def test_a_journal_line_that_only_half_fits_is_taken_back(old):
    import resource

    journal = old.root / ".planning/journal.jsonl"
    before, limits = journal.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    old.decide("revise", run=3)  # answered before, so this only loads what deciding needs
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 40, limits[1]))
    try:
        with pytest.raises(GrdError, match="too large"):
            old.decide("revise", run=WAITING)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert journal.read_bytes() == before
    assert old.decide("revise", run=WAITING).decision == "revise" and old.status().problems == []


READ_ONLY = """
import json
from grd_jupyter import GrdError, Study
study, said = Study(), []
for call in ("status()", "compare(2, 4)", "decide(run=5)", "report(4, output='../r.html')", "critic('leaky.ipynb')",
             "research(code='1')", "decide('revise', run=5)", "evaluate(4)", "reproduce(4)", "run_plan('plan.yaml')"):
    try:
        said.append(repr(eval("study." + call)) and "done")
    except GrdError as refusal:
        said.append(str(refusal))
print(json.dumps(said))
"""


@linux
def test_a_read_only_study_can_be_read_and_refuses_the_rest(old):
    as_owner = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []  # root ignores permissions
    before = contents(old.root)
    subprocess.run(["chmod", "-R", "a-w", old.root], check=True)
    try:
        done = subprocess.run([*as_owner, sys.executable, "-c", READ_ONLY], cwd=old.root, capture_output=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", old.root], check=True)
    assert done.returncode == 0, done.stderr
    said = json.loads(done.stdout)
    assert said[:4] == ["done"] * 4
    assert all(message.startswith("Permission denied: ") and "permissions" in message for message in said[4:]), said
    assert contents(old.root) == before


DAMAGES = {
    "cut": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "garbage": lambda data: random.Random(0).randbytes(300),
    "conflict": lambda data: b"<<<<<<< HEAD\n" + data + b"\n=======\n" + data + b"\n>>>>>>> other\n",
}
FILES = [
    path.relative_to(run).as_posix()
    for run in [Path(__file__).parent / "frozen/study/experiments" / APPROVED]
    for path in sorted(run.rglob("*"))
    if path.is_file()
]


def refusal_of(call, *arguments, **options):
    """The message, or None if the verb works and its result can be shown in every form."""
    try:
        result = call(*arguments, **options)
    except GrdError as refusal:
        return str(refusal)
    assert repr(result) and result._repr_html_() and json.dumps(result.to_json())


@pytest.mark.parametrize("file", [*FILES, "code/changes.diff"])
def test_a_damaged_file_costs_only_its_run(tmp_path, file):
    for at, (kind, damage) in enumerate(DAMAGES.items()):
        study = Study(thaw(tmp_path / kind))
        path = study.root / "experiments" / APPROVED / file
        path.write_bytes(damage(path.read_bytes() if path.exists() else b""))
        costly = at == len(file) % len(DAMAGES)  # what executes code meets one kind of damage for each file
        said = [refusal_of(study.compare, 2, 4), refusal_of(study.decide, "approve", run=4)]
        said += [refusal_of(verb, 4) for verb in (study.report, study.evaluate, study.critic)]
        if costly or file == "code/input.ipynb":
            said.append(refusal_of(study.reproduce, 4))
        assert all(APPROVED in each and "damaged" in each and "\n" not in each for each in filter(None, said)), said
        if file in ("run.json", "critique.json", "evidence.json", "code/input.ipynb", "metrics/SCORECARD.json"):
            assert any(said), kind
        assert len(study.status().runs) >= 8 and study.decide("revise", run=WAITING).decision == "revise"
        if costly:
            assert study.research(code=logs(0.9)).verdict == "PROCEED"


def test_a_damaged_run_does_not_stop_a_new_baseline(old):
    (old.root / "experiments" / APPROVED / "run.json").write_text("")
    assert old.research(baseline="majority_class").status == "complete"


@pytest.mark.parametrize(("file", "text"), [("run.json", ""), ("evidence.npz", ""), ("run.json", '{"format": 3}')])
def test_a_baseline_that_cannot_be_read_is_named_on_the_next_run(old, file, text):
    (old.root / "experiments" / BASELINE / file).write_text(text)
    result = old.research(code=logs(0.9))
    assert result.verdict == "PROCEED" and f"the record of {BASELINE} cannot be read" in " ".join(result.notes)


def test_each_line_of_the_journal_is_damaged_in_turn(old):
    journal = old.root / ".planning/journal.jsonl"
    lines, whole = journal.read_bytes().splitlines(keepends=True), old.status().runs
    for at, line in enumerate(lines):
        journal.write_bytes(b"".join([*lines[:at], line[:30] + b"\n", *lines[at + 1 :]]))
        study = Study(old.root)
        status = study.status()
        assert f"line {at + 1}, is damaged" in status.problems[0] and status._repr_html_()
        assert {run["run"] for run in whole if run not in status.runs} <= json.loads(line).get("runs", {}).keys()
        for run in status.runs:
            assert refusal_of(study.decide, run=run["run"]) is None
        assert refusal_of(study.critic, 2 if BASELINE.encode() not in line else 4) is None


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_journal_is_reported_and_no_number_is_used_again(old, kind):
    journal = old.root / ".planning/journal.jsonl"
    journal.write_bytes(DAMAGES[kind](journal.read_bytes()))
    assert "journal.jsonl" in old.status().problems[0]
    for verb in (old.critic, old.evaluate, old.report):
        refusal_of(verb, 4)
    assert old.research(code=logs(0.9), skip_baseline=True).run == "run_009_experiment"


@pytest.mark.parametrize("file", ["run.json", "critique.json", "evidence.json", "metrics/SCORECARD.json"])
def test_a_record_of_a_newer_format_is_refused_untouched(old, file):
    path = old.root / "experiments" / WAITING / file
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3, "novelty": 1}))
    before = contents(old.root)
    said = [refusal_of(old.critic, 5, group="x4"), refusal_of(old.evaluate, 5)]
    said.append(refusal_of(old.decide, "override", run=5, why="fine"))
    assert all("has format 3" in str(each) and "Upgrade" in each for each in said), said
    assert contents(old.root) == before
    assert old.evaluate(4).overall_result == "PASS"


def test_a_run_whose_folder_is_gone_keeps_its_number(old):
    shutil.rmtree(old.root / "experiments/run_008_tune_depth_3")
    assert "run.json is missing" in refusal_of(old.critic, 8)
    assert old.research(code=logs(0.9)).run == "run_009_experiment"
