"""Install the package as a user would, outside the checkout, and run its main job: `make test-install`.

An argument names another Python to install into.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "ANTHROPIC_"))}
DATA = """\
from sklearn.datasets import load_breast_cancer
cancer = load_breast_cancer(as_frame=True)
table = cancer.data.assign(malignant=1 - cancer.target)
table.to_csv("data.csv", index=False)
table.to_parquet("data.parquet")
table.to_excel("data.xlsx", index=False)
"""
NOTEBOOK = """\
# %%
import pandas as pd
import scrapbook
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate, StratifiedKFold
X = pd.read_csv("data.csv")
y = X.pop("malignant")
model = RandomForestClassifier(30, max_depth=4, random_state=0)
# %%
"""
SOUND = """\
scores = cross_validate(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), scoring="accuracy")
scrapbook.glue("accuracy", list(scores["test_score"]))
"""
LEAKY = 'scrapbook.glue("accuracy", model.fit(X, y).score(X[::4], y[::4]))\n'


def run(*command, folder=CHECKOUT, status=0):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == status, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def uv(*words):
    run(sys.executable, "-m", "uv", "--no-python-downloads", *words)


def check_contents(wheel):
    tracked = run("git", "ls-files", "grd_jupyter", "magics", "widgets").splitlines()
    wanted = {name.removeprefix("magics/").removeprefix("widgets/") for name in tracked}
    wanted |= {f"{package}/py.typed" for package in ("grd_jupyter", "grd_magics", "grd_widgets")}
    with zipfile.ZipFile(wheel) as archive:
        assert not (missing := wanted - set(archive.namelist())), f"The wheel lacks {sorted(missing)}."


def main_job(programs, study):
    def grd(*words, status=0):
        return json.loads(run(programs / "grd", *words, "--json", folder=study, status=status))

    (study / ".planning").mkdir(parents=True)
    run(programs / "python", "-c", DATA, folder=study)
    for name, cell in {"leaky": LEAKY, "sound": SOUND}.items():
        (study / f"{name}.py").write_text(NOTEBOOK + cell, encoding="utf-8")
    run(programs / "jupytext", "--to=ipynb", "leaky.py", "sound.py", folder=study)

    audit = grd("critic", "leaky.ipynb", status=1)
    assert [found["code"] for found in audit["findings"] if found["severity"] == "blocker"] == ["train_test_overlap"]
    for name in ("data.parquet", "data.xlsx"):
        grd("explore", name, "--target", "malignant")
    grd("objective", "Shape predicts it", "--data", "data.csv", "--target", "malignant", "--metric", "accuracy>0.9")
    grd("research", "--baseline", "majority_class")
    result = grd("research", "forest", "--notebook", "sound.ipynb")
    assert (result["verdict"], result["gate"]) == ("PROCEED", "review"), result
    grd("decide", "approve", "--run", result["run"], "--why", "well above the baseline")
    assert grd("reproduce", result["run"])["reproduced"] is True
    grd("report", result["run"], "--output", "report.html")
    assert "well above the baseline" in (study / "report.html").read_text(encoding="utf-8")
    magics = "%load_ext grd_jupyter\n%grd_status"
    assert "forest" in run(programs / "ipython", f"--ipython-dir={study}", "-c", magics, folder=study)


def main(python=sys.executable):
    with tempfile.TemporaryDirectory(prefix="grd-install-") as name:
        uv("build", "--out-dir", name)
        (wheel,) = Path(name).glob("*.whl")
        check_contents(wheel)
        head = run("git", "rev-parse", "HEAD").strip()
        ways = {
            # Requirements that only the wheel names would count as indirect, and come at their newest.
            "wheel, oldest versions": [wheel, "--resolution=lowest-direct", "-r", "pyproject.toml"],
            "git URL, newest versions": [f"git+{CHECKOUT.as_uri()}@{head}"],
        }
        for way, requirements in ways.items():
            environment = Path(name, way, "venv")
            uv("venv", "--python", python, environment)
            uv("pip", "install", "--python", environment, "--compile-bytecode", *requirements)
            main_job(environment / ("Scripts" if os.name == "nt" else "bin"), Path(name, way, "study"))
            print(f"{way}: passed", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
