"""`critic --each`, its formats, the pre-commit hook and the GitHub Action."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import nbformat
import pytest
import yaml
from helpers import LOAD, SOUND, contents, grd, write_data, write_notebook

from grd_jupyter import GrdError, Study

ROOT = Path(__file__).parents[2]
FIT = "model = LogisticRegression().fit(X, y)"
SWALLOWED = "try:\n    raise ValueError('no data')\nexcept ValueError:\n    pass"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / ".planning").mkdir()
    (tmp_path / ".planning/config.yaml").write_text("probes: never\n")
    write_data(tmp_path / "notebooks/data.csv")
    return tmp_path


def write_leaky(path):
    write_notebook(path, LOAD, f"# train\n{FIT}\nprint(model.score(X_test, y_test))")
    nbformat.write(nbformat.read(path, 4), path)  # laid out as Jupyter does


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    write_leaky(root / "notebooks/a, leaky.ipynb")
    write_data(root / "notebooks/data.csv")
    write_notebook(root / "notebooks/deeper/silent.ipynb", SWALLOWED)
    write_notebook(root / "notebooks/.ipynb_checkpoints/old.ipynb", "1 / 0")
    (root / "notebooks/broken.ipynb").write_text("{")
    (root / "notebooks/helper.py").write_text("SIZE = 1")
    (root / "notebooks/sound.py").write_text("import helper\n" + SOUND)
    return root, grd(root, "critic", "--each", "notebooks", "--format", "sarif", "--probes", "never")


def test_each_file_gets_a_progress_line_and_the_worst_sets_the_exit_status(mixed):
    _, done = mixed
    assert done.returncode == 1
    assert "[1/4] notebooks/a, leaky.ipynb" in done.stderr and "[4/4] notebooks/sound.py" in done.stderr
    assert "4 files: 1 passed, 1 blocked, 1 could not be read, 1 not fully checked." in done.stderr


def test_sarif_points_at_the_line_of_the_file(mixed):
    root, done = mixed
    errors = [each for each in json.loads(done.stdout)["runs"][0]["results"] if each["level"] == "error"]
    assert [each["ruleId"] for each in errors] == ["train_test_overlap", "not_audited", "low_confidence"]
    place = errors[0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "notebooks/a%2C%20leaky.ipynb"
    assert FIT in (root / "notebooks/a, leaky.ipynb").read_text().splitlines()[place["region"]["startLine"] - 1]


def test_sarif_follows_its_schema(mixed):
    if not (schema := os.environ.get("SARIF_SCHEMA")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("SARIF_SCHEMA must name the schema's file: see .ci/run.")
    jsonschema.validate(json.loads(mixed[1].stdout), json.loads(Path(schema).read_bytes()))


def test_a_stored_run_gives_annotations_too(mixed):
    result = Study(mixed[0]).critic(1, format="github")
    assert repr(result).startswith("::error file=notebooks/a%2C leaky.ipynb,line=")
    assert "1 blocked" in result._repr_html_() and result.files[0]["verdict"] == "REVISE_METHOD"


def test_low_fails_until_a_person_accepts_that_file_as_it_is(project):
    def check():
        return Study(project).critic("notebooks", each=True, discard=True)

    write_notebook(project / "notebooks/silent.ipynb", SWALLOWED)
    assert (first := check()).exit_status == 3
    assert "`grd critic notebooks/silent.ipynb`, then `grd decide approve --why" in repr(first)
    Study(project).critic("notebooks/silent.ipynb")
    Study(project).decide("approve", why="it only draws")
    shutil.rmtree(project / "experiments")  # only .planning/ is committed
    assert (check().exit_status, check().files[0]["accepted"]) == (0, True)
    write_notebook(project / "notebooks/silent.ipynb", SWALLOWED, "x = 1")
    assert check().exit_status == 3


def test_nothing_to_audit_is_no_pass(project):
    with pytest.raises(GrdError, match="no notebook or script"):
        Study(project).critic("notebooks", each=True)
    assert Study(project).critic(["missing.ipynb"], each=True).exit_status == 2


def test_the_hook_fails_on_a_leak_and_changes_no_file(project):
    write_leaky(project / "notebooks/a.ipynb")
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    before = contents(project)
    done = grd(project, *shlex.split(hook["entry"])[1:], "notebooks/a.ipynb")
    assert done.returncode == 1 and "train_test_overlap" in done.stdout and contents(project) == before


def test_the_action_s_step_annotates_and_fails(project):
    write_leaky(project / "notebooks/a b.ipynb")
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PATHS": "notebooks/a b.ipynb\n", "SARIF_FILE": ""}
    done = subprocess.run(["bash", "-e", "-c", step], cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("::error file=notebooks/a b.ipynb,")


@pytest.mark.parametrize(
    ("file", "schema"), [("action.yml", "github-actions"), (".github/workflows/tests.yml", "github-workflows")]
)
def test_github_s_files_follow_their_schemas(file, schema):
    subprocess.run([sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, ROOT / file], check=True)
