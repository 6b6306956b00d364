"""Several files, audited as one chain."""

import json

import numpy as np
import pytest
from helpers import SOUND, codes, contents, grd, make_table, write_data, write_notebook

from grd_jupyter import GrdError, Study
from grd_jupyter.execution.sandbox import mirror

ENCODE = 'table["rate"] = table.groupby("zip")["label"].transform("mean")'


def test_a_leak_in_the_first_stage_is_found_on_its_line(tmp_path):
    make_table().assign(zip=np.random.default_rng(1).integers(0, 300, 600)).to_csv(tmp_path / "raw.csv", index=False)
    write_notebook(
        tmp_path / "prep/clean.ipynb",
        'import pandas as pd\ntable = pd.read_csv("../raw.csv")',
        f'# encode\n{ENCODE}\ntable.drop(columns="zip").to_csv("../data.csv", index=False)',
    )
    write_notebook(tmp_path / "train.ipynb", SOUND)
    result = json.loads(grd(tmp_path, "critic", "prep/clean.ipynb", "train.ipynb", "--json").stdout)
    finding = result["findings"][0]
    assert finding["severity"] == "blocker"
    assert (finding["file"], finding["cell"], finding["line"]) == ("prep/clean.ipynb", 2, 2)
    assert not (tmp_path / "data.csv").exists()
    study = Study(tmp_path)
    assert study.critic(1).findings == result["findings"]
    assert study.reproduce(1).reproduced


@pytest.mark.parametrize("overlay", [True, False])
def test_each_stage_starts_afresh_in_its_own_folder(tmp_path, monkeypatch, overlay):
    monkeypatch.setattr(mirror, "USE_OVERLAY", overlay)
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"NAME = {name!r}\n")
    write_data(tmp_path / "first/raw.csv")
    (tmp_path / "first/prep.py").write_text(
        "import shutil, sys, helper\nassert helper.NAME == 'first' and __file__.endswith('prep.py')\n"
        "shutil.copy('raw.csv', '../second/data.csv')\nleft_over = 1\nsys.exit(0)\nassert False\n"
    )
    check = "import helper\nassert helper.NAME == 'second' and not {'left_over', '__file__'} & set(globals())"
    write_notebook(tmp_path / "second/train.ipynb", check, SOUND)
    before = contents(tmp_path / "second")
    run = Study(tmp_path).critic(["first/prep.py", "second/train.ipynb"], probes="never")
    assert (run.verdict, codes(run), run.passed_over) == ("PROCEED", [], [])
    assert contents(tmp_path / "second") == before


def test_a_plan_probes_its_own_chain(tmp_path):
    make_table().assign(zip=np.random.default_rng(1).integers(0, 300, 600)).to_csv(tmp_path / "raw.csv", index=False)
    (tmp_path / "prep.py").write_text(
        'import pandas as pd, grd_jupyter\ntable = pd.read_csv("raw.csv")\n'
        f'{ENCODE}\ntable.drop(columns="zip").to_csv(grd_jupyter.parameters()["output_dir"] + "/t.csv", index=False)'
    )
    (tmp_path / "move.py").write_text(
        'import shutil, grd_jupyter\nshutil.copy(grd_jupyter.parameters()["needs"]["prep"] + "/t.csv", "data.csv")'
    )
    write_notebook(tmp_path / "train.ipynb", "assert depth == 2", SOUND, parameters="depth = 1")
    tasks = [
        {"id": "prep", "script": "prep.py"},
        {"id": "move", "script": "move.py", "needs": ["prep"]},
        {"id": "train", "notebook": "train.ipynb", "needs": ["move"], "parameters": {"depth": 2}},
    ]
    study = Study(tmp_path)
    assert study.run_plan(text=json.dumps({"tasks": tasks})).tasks[-1]["status"] == "BLOCKED"
    run = study.critic(3)
    assert (run.findings[0]["file"], run.findings[0]["line"]) == ("prep.py", 3)
    assert "It was checked together with prep, move." in run.notes


def test_a_run_is_no_stage(study):
    with pytest.raises(GrdError, match="Name files only"):
        study.critic(["1", "train.ipynb"])
