"""The fallbacks for systems without links, process groups or bash, reached by taking those away here."""

import sys
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest
from helpers import LOAD, codes, eventually, write_notebook

from grd_jupyter.critic.trace import reader
from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import shell
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.sandbox import copies, mirror
from grd_jupyter.study import files, systems

WINDOWS = SimpleNamespace(platform="win32", executable=sys.executable)


@pytest.fixture
def no_links(monkeypatch):
    def refuse(*_, **__):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)


def test_an_audit_needs_neither_links_nor_forks_nor_mapped_files(study, no_links, monkeypatch):
    monkeypatch.setattr(pool, "CAN_FORK", False)
    monkeypatch.setattr(mirror, "USE_OVERLAY", False)
    monkeypatch.setattr(reader, "sys", WINDOWS)
    (study.root / "raw").mkdir()
    (study.root / "raw/table.csv").write_bytes((study.root / "data.csv").read_bytes())
    leaky = "log_metric('accuracy', LogisticRegression().fit(X, y).score(X_test, y_test))"
    path = write_notebook(study.root / "notebooks/leaky.ipynb", LOAD.replace("data.csv", "../raw/table.csv"), leaky)
    assert codes(study.critic(str(path))) == ["train_test_overlap"]


@pytest.mark.parametrize(
    ("path", "scratch"),
    [
        (PurePosixPath("/home/data.csv"), PurePosixPath("/tmp/grd")),
        (PureWindowsPath(r"D:\work\data.csv"), PureWindowsPath(r"C:\Temp\grd")),
        (PureWindowsPath(r"\\server\share\data.csv"), PureWindowsPath(r"C:\Temp\grd")),
    ],
)
def test_a_mirrored_file_is_traced_to_its_own_drive(path, scratch):
    assert copies.original_of(copies.place_of(path, scratch), scratch) == path
    for other in (path, scratch, scratch / "model.csv"):
        assert copies.original_of(other, scratch) == other


def command(text, folder, control):
    return shell.run(text, root=folder, log_path=folder / "S1.log", timeout=120, label="eval_001:S1", control=control)


def test_a_missing_bash_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GrdError, match="bash, which is not on PATH"):
        command("true", tmp_path, Control())


def test_a_command_and_its_children_are_stopped_without_process_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "sys", WINDOWS)
    monkeypatch.setattr(shell, "APART", {})
    children = []

    def cancel_once_started(progress):
        if progress.last_line:
            children.append(psutil.Process(int(progress.last_line)))
            control.cancelled.set()

    control = Control(cancel_once_started)
    with pytest.raises(KeyboardInterrupt):
        command("python -c 'import os, time; print(os.getpid()); time.sleep(600)'; true", tmp_path, control)
    eventually(lambda: not children[0].is_running() or children[0].status() == psutil.STATUS_ZOMBIE, 30)


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "sys", WINDOWS)
    refusals, replace = [PermissionError(), PermissionError()], Path.replace

    def held_open(partial, path):
        if refusals:
            raise refusals.pop()
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", held_open)
    files.write_text(tmp_path / "run.json", "whole")
    assert (tmp_path / "run.json").read_text() == "whole"


@pytest.mark.parametrize(
    ("platform", "command"), [("linux", "grd critic 'my notebook.ipynb'"), ("win32", 'grd critic "my notebook.ipynb"')]
)
def test_a_printed_command_is_quoted_for_the_system_s_shell(monkeypatch, platform, command):
    monkeypatch.setattr(systems, "sys", SimpleNamespace(platform=platform))
    assert systems.quoted("grd", "critic", "my notebook.ipynb") == command
