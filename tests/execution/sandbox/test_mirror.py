"""In each kind of mirror, code sees what it would see in place, and the user's files stay as they are."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import LOAD, SOUND, codes, eventually, write_notebook

from grd_jupyter.execution.runner import Control, Job, execute
from grd_jupyter.execution.sandbox import copies, landlock, mirror
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Cell, Source

PRELUDE = "import glob, os, shutil, sqlite3, subprocess, sys\nfrom pathlib import Path\nREAL = Path({real!r})\n"
TOO_LARGE = copies.AHEAD.largest_file + 1


def run(folder, code, *, in_mirror=True):
    """What the code printed, how it ended, and the bytes that its scratch folder took."""
    source = Source((Cell(PRELUDE.format(real=str(folder.parent)) + code),), folder)
    with scratch_folder() as channel:
        job = Job(source, channel, {}, 0, folder)
        done = execute(job.mirrored() if in_mirror else job, Control())
        files = [Path(parent, name) for parent, _, names in os.walk(channel) for name in names]
        return done, sum(file.lstat().st_size for file in files)


def printed(folder, code, **options):
    done, _ = run(folder, code, **options)
    assert (done.failure, done.mirror_limits) == (None, ()), done.printed
    return done.printed.strip()


def state(folder):
    """Everything about the files that a person could notice."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        found[path] = (status.st_mode, status.st_mtime_ns, path.read_bytes() if path.is_file() else None)
    return found


@pytest.fixture(params=["overlay", "copies", "copies, unconfined"])
def kind(request, monkeypatch, tmp_path):
    monkeypatch.setattr(mirror, "USE_OVERLAY", request.param == "overlay")
    monkeypatch.setattr(mirror, "USE_LANDLOCK", request.param != "copies, unconfined")
    if request.param == "overlay" and printed(tmp_path, "print(Path.cwd())") != str(tmp_path):
        pytest.skip("this system offers no overlay")
    return request.param


@pytest.fixture
def folder(tmp_path):
    """The notebook's folder, in a project whose name has a space."""
    root = tmp_path / "my project"
    for name in ("notebooks/a.csv", "notebooks/b.csv", "data/old.csv", "data/deep/er/c.csv", "store/linked.csv"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{Path(name).stem}\n1\n")
    (root / "notebooks/link").symlink_to(root / "store")
    (root / "notebooks/alias.csv").symlink_to("../data/old.csv")
    (root / "src").mkdir()
    (root / "src/helper.py").write_text("VALUE = 7\n")
    with (root / "notebooks/large.bin").open("wb") as file:
        file.write(b"head")
        file.truncate(TOO_LARGE)
    return root / "notebooks"


CHANGES = {
    "by both paths": "(REAL / 'notebooks/a.csv').write_text('x'); print(open('a.csv').read())\n"
    "Path('b.csv').write_text('y'); print((REAL / 'notebooks/b.csv').read_text())",
    "through links": "open('link/linked.csv', 'a').write('x'); print((REAL / 'store/linked.csv').read_text())\n"
    "!echo y > alias.csv\nprint(open('../data/old.csv').read())",
    "by a resolved path": "Path('../data').resolve().joinpath('new.csv').write_text('x')\n"
    "print(sorted(os.listdir(REAL / 'data')))",
    "by shell lines": "!cp b.csv a.csv; rm -f ../data/*.csv; chmod 600 b.csv; touch large.bin\n"
    "print(open('a.csv').read(), sorted(os.listdir('../data')), oct(os.stat('b.csv').st_mode))",
    "by a shell line with absolute paths": '!cp "{REAL}/notebooks/b.csv" "{REAL}/data/old.csv"\n'
    "subprocess.run(['rm', '-r', REAL / 'data/deep'], check=True)\n"
    "print(open('../data/old.csv').read(), os.listdir('../data'))",
    "by a bash cell": "get_ipython().run_cell_magic('bash', '', f'echo x > \"{REAL}/data/old.csv\"')\n"
    "print(open('../data/old.csv').read())",
    "by native libraries": "import pandas as pd, pyarrow, pyarrow.csv\ntable = pd.DataFrame({'x': [5]})\n"
    "table.to_parquet('a.csv'); pyarrow.csv.write_csv(pyarrow.table(table), REAL / 'data/old.csv')\n"
    "print(pd.read_parquet(REAL / 'notebooks/a.csv').x[0], pyarrow.csv.read_csv('../data/old.csv').num_columns)",
    "by C": "import ctypes; c = ctypes.CDLL(None); c.write(c.open(b'a.csv', os.O_WRONLY | os.O_APPEND), b'x', 1)\n"
    "print(open('a.csv').read())",
    "by removing": "os.remove('large.bin'); shutil.rmtree(REAL / 'data'); os.mkdir('../data')\n"
    "print(os.path.exists('large.bin'), sorted(os.listdir()), list(Path('../data').rglob('*')))",
    "by moving": "os.rename('large.bin', '../data/old.csv'); shutil.move('../store', 'here')\n"
    "print(os.path.getsize(REAL / 'data/old.csv'), os.listdir('here'), sorted(os.listdir('..')))",
    "by appending to a large file": "open('large.bin', 'ab').write(b'x'); print(os.path.getsize('large.bin'))",
    "in a compressed file": "import bz2\nwith bz2.open(REAL / 'data/old.csv', 'wt') as f: f.write('x')\n"
    "print(bz2.open('../data/old.csv').read())",
    "in workers": "import joblib\njobs = [joblib.delayed(Path.write_text)(REAL / 'data/old.csv', 'x')] * 2\n"
    "joblib.Parallel(2)(jobs); print(open('../data/old.csv').read())",
    "not at all": "sys.path.append(str(Path.cwd().parent / 'src')); import helper\n"
    "print(helper.VALUE, open('large.bin', 'rb').read(4), sorted(map(str, Path('..').rglob('*.csv'))))\n"
    "print(sorted(glob.glob('../data/**/*.csv', recursive=True)), [names for _, _, names in os.walk('../data')])",
}


@pytest.mark.parametrize("how", CHANGES)
def test_files_are_changed(kind, folder, how):
    before = state(folder.parent)
    mirrored = printed(folder, CHANGES[how])
    assert state(folder.parent) == before
    assert mirrored and mirrored == printed(folder, CHANGES[how], in_mirror=False)


def test_no_file_of_a_large_folder_is_lost(kind, folder):
    count = copies.AHEAD.files + 500
    for number in range(count):
        (folder.parent / f"part{number}.txt").touch()
        (folder / f"scan{number}.png").touch()
    code = "print(len(glob.glob('../part*')), len(list(Path().rglob('*.png'))))\nn = !ls | grep -c png\nprint(n[0])"
    assert printed(folder, code).split() == [str(count)] * 3


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_large_database_is_copied_only_when_it_is_written_to(kind, folder, journal):
    size = 25_000_000
    database = sqlite3.connect(folder / "shop.db")
    database.executescript(f"pragma journal_mode={journal}; create table t(x); insert into t values (zeroblob({size}))")
    database.close()
    before = state(folder.parent)
    count = "print(pd.read_sql('select one(count(*)) as n from t', reader).n[0])\n"
    reads = "import pandas as pd\nreader = sqlite3.connect('shop.db')\nreader.create_function('one', 1, int)\n" + count
    done, used = run(folder, reads)
    assert done.printed.strip() == "1" and used < size / 5
    writer = "writer = sqlite3.connect(REAL / 'notebooks/shop.db')\n"
    writer += "for _ in writer.execute('select 1 from t'): writer.execute('insert into t values (2)')\n"
    writer += "writer.commit()\n"
    assert printed(folder, reads + writer + count).split() == ["1", "2"]
    assert state(folder.parent) == before


def test_the_kernel_stops_native_code_that_names_an_absolute_path(kind, folder):
    if kind == "copies, unconfined" or (kind == "copies" and not landlock.is_available()):
        pytest.skip("docs/limits.md says that nothing does here")
    before = state(folder.parent)
    run(folder, "import ctypes; ctypes.CDLL(None).truncate(bytes(REAL / 'data/old.csv'), 0)")
    assert state(folder.parent) == before


@pytest.fixture
def without_overlay(monkeypatch):
    monkeypatch.setattr(mirror, "USE_OVERLAY", False)


@pytest.mark.skipif(not landlock.is_available(), reason="needs Linux's Landlock")
def test_after_a_refused_write_the_old_data_is_not_judged(study, without_overlay):
    (study.root / "refresh.sh").write_text(f"cp /dev/null '{study.root}/data.csv'")
    leaky = LOAD + "print(LogisticRegression().fit(X, y).score(X_test, y_test))"
    run = study.critic(write_notebook(study.root / "a.ipynb", "!bash refresh.sh", leaky))
    assert (run.verdict, run.confidence, run.findings, run.passed) == ("PROCEED", "LOW", [], [])
    lead = repr(run).splitlines()[1]
    assert "was refused" in lead and "grd research" in lead


def test_a_file_that_native_code_misses_is_not_blamed_on_the_user(study, without_overlay):
    with (study.root / "large.bin").open("wb") as file:
        file.truncate(TOO_LARGE)
    code = "import ctypes\nif ctypes.CDLL(None).open(b'large.bin', 0) < 0: raise OSError('cannot open large.bin')"
    run = study.critic(write_notebook(study.root / "a.ipynb", code))
    assert (codes(run), run.confidence) == (["execution_failed"], "LOW")
    assert "large.bin is too large" in run.findings[0]["fix"] and "grd research" in run.findings[0]["fix"]


def test_where_nothing_confines_native_code_an_absolute_path_is_not_probed(study, without_overlay, monkeypatch):
    monkeypatch.setattr(mirror, "USE_LANDLOCK", False)
    code = SOUND.replace('"data.csv"', repr(str(study.root / "data.csv")))
    careful = study.research(code=code, probes="auto")
    assert careful.confidence == "LOW" and "--probes always" in repr(careful).splitlines()[1]
    assert study.research(code=code, probes="always").confidence == "HIGH"


def test_an_audit_in_a_tree_of_copies_is_probed_and_names_the_real_file(study, without_overlay):
    leak = "X = X.assign(rate=y.groupby(X.x3).transform('mean'))\n"
    leak += "print(LogisticRegression().fit(X.loc[X_train.index], y_train).score(X.loc[X_test.index], y_test))"
    run = study.critic(write_notebook(study.root / "a.ipynb", LOAD, leak), probes="auto")
    assert codes(run) == ["preprocessing_leak"] and "Observed: data.csv, 600 rows" in run.notes[0]


def test_a_download_cache_can_be_started(kind, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    code = "cache = Path.home() / 'scikit_learn_data'; cache.mkdir(); (cache / 'a').write_text('x'); print('made')"
    assert printed(folder, code) == "made"


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own has too long a path to be used
        yield Path(folder)


@pytest.mark.parametrize("survivor", ["its template", "the next audit"])
def test_what_a_killed_audit_leaves_is_removed(scratch, study, survivor):
    (study.root / "slow.py").write_text("import os, time\nprint(os.getppid(), flush=True)\ntime.sleep(600)")
    (study.root / "quick.py").write_text("print(1)")

    def audit(name):
        command = [sys.executable, "-m", "grd_jupyter", "critic", name]
        return subprocess.Popen(command, cwd=study.root, env=os.environ | {"TMPDIR": str(scratch)})

    killed = audit("slow.py")
    template = int(eventually(lambda: "".join(log.read_text() for log in study.root.glob("*/*/logs/training.log"))))
    if survivor == "the next audit":
        os.kill(template, signal.SIGSTOP)
    killed.kill()
    killed.wait()
    if survivor == "the next audit":
        assert list(scratch.glob("grd-*"))
        audit("quick.py").wait()
        assert not list(scratch.glob("grd-*"))
        os.kill(template, signal.SIGCONT)
    eventually(lambda: not list(scratch.glob("grd-*")), 30)
