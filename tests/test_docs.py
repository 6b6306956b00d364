"""The manual's commands run, and its links and generated pages are current."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import LOAD, TWO_MISTAKES, grd, logs, write_data, write_notebook

import grd_jupyter
from grd_jupyter.commands.parsing import parse
from grd_jupyter.commands.verbs import VERBS
from grd_jupyter.study.objective_file import parse_objective
from grd_jupyter.study.settings import Settings, read_settings
from grd_jupyter.task_plans.plan import parse_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def shell(folder, script):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-e", "-c", script]
    return subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_the_tutorial_and_the_python_page(tmp_path):
    printed = ""
    for block in blocks("docs/tutorial.md", "sh"):
        done = shell(tmp_path, block)
        assert done.returncode == ("# exit status 1" in block), done.stdout + done.stderr
        printed += done.stdout
    assert "[blocker] train_test_overlap" in printed and "GRADUATED" in printed and "\nroc_auc: 0." in printed
    subprocess.run([sys.executable, "-c", *blocks("docs/python.md", "python")], cwd=tmp_path, check=True)
    assert grd_jupyter.Study(tmp_path).status().runs[-1]["decision"] == "approve"


def test_the_readme_in_ipython(tmp_path):
    example = ROOT / "example_notebooks/02_caught_leak"
    (tmp_path / "analysis.ipynb").write_bytes((example / "analysis.ipynb").read_bytes())
    cells = json.loads((example / "02_caught_leak.ipynb").read_text(encoding="utf-8"))["cells"]
    (data,) = (code for cell in cells if "to_csv" in (code := "".join(cell["source"])))
    (tmp_path / "readme.ipy").write_text("\n".join([data, *blocks("README.md", "ipython")]))
    done = shell(tmp_path, "IPYTHONDIR=.ipython python -m IPython readme.ipy")
    verdicts = [run["verdict"] for run in grd_jupyter.Study(tmp_path).status().runs]
    assert (verdicts[0], verdicts[-1]) == ("REVISE_METHOD", "PROCEED"), done.stdout + done.stderr


def test_the_pull_request_check_fails_until_each_file_is_accepted(tmp_path):
    (check, accept), folder = blocks("docs/pull-requests.md", "sh"), tmp_path / "notebooks"
    write_notebook(folder / "report.ipynb", logs(0.9))
    assert shell(tmp_path, check).returncode == 3
    assert [shell(tmp_path, line).returncode for line in accept.splitlines()] == [3, 0]
    write_notebook(folder / "z.ipynb", LOAD + "print(LogisticRegression().fit(X, y).score(X_test, y_test))")
    write_data(folder / "data.csv")
    assert shell(tmp_path, check).returncode == 1
    assert grd(tmp_path, "decide", "override", "--why", "meant").returncode == 0
    assert shell(tmp_path, check).returncode == 0


def test_the_workflow_and_the_hook_name_what_we_ship():
    workflow, hooks = map(yaml.safe_load, blocks("docs/pull-requests.md", "yaml"))
    inputs = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    assert workflow["jobs"]["critic"]["steps"][-1]["with"].keys() <= inputs.keys()
    assert hooks["repos"][0]["hooks"][0]["id"] == yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]["id"]


def test_an_agent_audits_and_fixes_by_its_page(tmp_path):
    write_notebook(tmp_path / "analysis.ipynb", TWO_MISTAKES)
    write_data(tmp_path / "data.csv")
    audit, fix = (shell(tmp_path, block) for block in blocks("docs/agents.md", "sh"))
    assert (audit.returncode, fix.returncode) == (1, 0)
    found, fixed = json.loads(audit.stdout), json.loads(fix.stdout)
    assert fixed["fixed"] and fixed["after"]["accuracy"] < fixed["before"]["accuracy"] == found["metrics"]["accuracy"]
    named = set(re.findall(r"`([a-z_]+)`", (ROOT / "docs/agents.md").read_text(encoding="utf-8")))
    assert named - {"error", "blocker"} <= {*found, *found["findings"][0], *fixed}


def test_the_sample_files_are_valid(tmp_path):
    assert parse_objective(*blocks("docs/objective.md", "markdown")).baselines[1].expected == 0.78
    assert parse_plan(*blocks("docs/plans.md", "yaml"), "plan.yaml").size == 4
    (tmp_path / "config.yaml").write_text(*blocks("docs/files.md", "yaml"))
    assert read_settings(tmp_path / "config.yaml") == Settings()
    assert set(yaml.safe_load(*blocks("docs/files.md", "yaml"))) == set(Settings.model_fields)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_link_on_a_page_exists(page):
    text = page.read_text(encoding="utf-8")
    for name, rest in re.findall(r"(?:^|`)(?:grd |%%?grd_)([a-z_]+)([^`\n]*)", text, re.M):
        words = [word for word in shlex.split(re.sub(r"\[RUN\]|  # .*", "", rest)) if word != "--json"]
        flags = {argument.flag for argument in VERBS[name].arguments}
        assert {word for word in words if word.startswith("-")} <= flags
        if words and not re.search(r"\b[A-Z]{2,}\b", rest) and not words[-1].startswith("--"):
            parse(VERBS[name], words)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_public_surface_is_listed():
    made = runpy.run_path(str(ROOT / "docs/make_commands.py"))
    assert made["PAGE"].read_text(encoding="utf-8") == made["page"]()
    listed = re.findall(r"^\| `(\w+)", (ROOT / "docs/python.md").read_text(encoding="utf-8").split("##")[0], re.M)
    assert sorted(listed[1:]) == sorted(grd_jupyter.__all__)
