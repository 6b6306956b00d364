"""Input that is too large, too deep or malformed is refused with a message, and awkward paths work."""

import contextlib
import copy
import json
import shlex

import pytest
from grd_magics.words import split
from helpers import OBJECTIVE, SOUND, logs, make_table, thaw, write_data, write_notebook
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter import GrdError, Study
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import load_notebook, percent_cells
from grd_jupyter.study.settings import read_settings
from grd_jupyter.task_plans.plan import parse_plan

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
CELL = {"cell_type": "code", "source": ["1"], "metadata": {"tags": ["a"]}, "outputs": [], "execution_count": None}
NOTEBOOK = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": {"language": "python"}}, "cells": [CELL]}
READERS = {
    "n.ipynb": lambda study: study.research(notebook="n.ipynb"),
    "n.py": lambda study: study.critic("n.py"),
    ".planning/OBJECTIVE.md": lambda study: study.research(code="1"),
    ".planning/config.yaml": lambda study: study.research(code="1"),
    "plan.yaml": lambda study: study.run_plan("plan.yaml"),
    "EVAL.md": lambda study: study.eval_run("EVAL.md"),
}


def refusal(study, name):
    with pytest.raises(GrdError) as refused:
        READERS[name](study)
    assert not (study.root / "experiments").exists() and len(str(refused.value)) < 400
    return str(refused.value)


def nested(levels):
    return json.dumps(NOTEBOOK).replace('"python"', '"python", "x": ' + "[" * levels + "]" * levels)


@pytest.mark.parametrize(("name", "megabytes"), list(zip(READERS, (200, 5, 1, 1, 2, 1), strict=True)))
def test_a_file_past_its_size_is_refused_unread(study, name, megabytes):
    with (study.root / name).open("wb") as file:
        file.truncate(megabytes * 1_000_000 + 1)
    assert f"larger than the limit of {megabytes} MB" in refusal(study, name)


def test_a_cell_has_the_limit_of_its_file(study):
    for verb, text in ((study.objective, OBJECTIVE + "x" * 1_000_000), (study.run_plan, "#" * 2_000_001)):
        with pytest.raises(GrdError, match="larger than the limit"):
            verb(text=text)
    assert (study.root / ".planning/OBJECTIVE.md").read_text() == OBJECTIVE


TOO_MUCH = {
    "cells": ("n.ipynb", lambda: json.dumps(NOTEBOOK | {"cells": [CELL] * 5001}), "5,001 cells"),
    "percent cells": ("n.py", lambda: "# %%\n1\n" * 500_000, "500,000 cells"),
    "code": ("n.ipynb", lambda: json.dumps(NOTEBOOK | {"cells": [CELL | {"source": "#" * 5_000_001}]}), "of 5 MB"),
    "levels": ("n.ipynb", lambda: nested(98), "100 levels"),
    "endless levels": ("n.ipynb", lambda: nested(1_000_000), "100 levels"),
    "lines": ("EVAL.md", lambda: "\n" * 20_001, "20,000 lines"),
    "checks": ("EVAL.md", lambda: "## Level 1\n" + "".join(f"### S{n}: a\n" for n in range(501)), "500 checks"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_many_or_too_deep(study, case):
    name, text, said = TOO_MUCH[case]
    (study.root / name).write_text(text())
    assert said in refusal(study, name)


def test_a_notebook_at_the_limits_is_read(tmp_path):
    path = tmp_path / "n.ipynb"
    for text, cells in ((nested(97), 1), (json.dumps(NOTEBOOK | {"cells": [CELL] * 5000}), 5000)):
        path.write_text(text)
        assert len(load_notebook(path).cells) == cells


def test_code_too_deep_for_python_is_a_failed_run(study):
    write_notebook(study.root / "n.ipynb", logs(0.9), "b = " + "-" * 20_000 + "1", parameters="a = 1")
    assert study.research(notebook="n.ipynb", parameters={"a": 2}).status == "failed"


YAML = {
    "31 levels": "[" * 31 + "]" * 31,
    "endless levels": "[" * 100_000,
    "aliases of aliases": "[&a0 [x, x], " + ", ".join(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12)) + "]",
    "aliases of long text": f"[&a {'x' * 100_000}, {'*a, ' * 200}]",
    "merges": "[&a0 {x: 1}, " + ", ".join(f"&a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}" for n in range(12)) + "]",
    "a cycle": "&a [*a]",
}


@pytest.mark.parametrize("name", [".planning/OBJECTIVE.md", ".planning/config.yaml", "plan.yaml"])
@pytest.mark.parametrize("case", YAML)
def test_yaml_is_bounded(study, name, case):
    (study.root / name).write_text(f"metrics: {YAML[case]}\n")
    assert "past the limit of 30 levels, 200,000 values" in refusal(study, name)


PLAN = "tasks:\n  - id: a\n    script: a.py\n    parameters: {rate: 0.5, at: 12:30, code: 010}\n"


@pytest.mark.parametrize(
    "text",
    [PLAN, PLAN.replace(" ", "\xa0"), f"```yaml\n{PLAN}```\n", f"description:\n{PLAN}    grid:\n"],
    ids=["plain", "no-break spaces", "fenced", "keys left empty"],
)
def test_a_pasted_plan_means_what_was_typed(text):
    (task,) = parse_plan(text, "plan.yaml").tasks
    assert (task.id, task.script, task.parameters) == ("a", "a.py", {"rate": 0.5, "at": "12:30", "code": "010"})


def test_curly_quotes_are_not_taken_for_part_of_a_value():
    with pytest.raises(GrdError, match="line 4: “l2” is in curly quotes"):
        parse_plan(PLAN.replace("0.5", "“l2”"), "plan.yaml")


TABLE = make_table(100)
SAVED = {
    "semicolons": (TABLE.to_csv(index=False, sep=";"), "separated by semicolons"),
    "title": ("Our data,,,,,\n" + TABLE.to_csv(index=False), "a title"),
    "totals": (TABLE.to_csv(index=False) + ",".join(map(str, TABLE.sum())), "a row of totals"),
    "thousands": (TABLE.assign(x1=(TABLE.x1 * 1e4).map("{:,.1f}".format)).to_csv(index=False), '"thousands": ","'),
    "minus sign": (TABLE.to_csv(index=False).replace("-", "−"), "as text in the column x0, such as '−"),
}


@pytest.mark.parametrize("case", SAVED)
def test_no_experiment_is_written_on_a_misread_table(study, case):
    text, cause = SAVED[case]
    (study.root / "data.csv").write_text(text, encoding="utf-8")
    with pytest.raises(GrdError, match=cause + ".* go into the objective"):
        study.research()


def test_a_column_that_is_declared_as_text_is_taken_as_text(study):
    TABLE.assign(x4=["5%", "10%"] * 50).to_csv(study.root / "data.csv", index=False)
    study.objective(text=OBJECTIVE.replace("label}", "label, read: {dtype: {x4: str}}}"))
    assert study.research().status == "complete"


def test_paths_with_spaces_braces_and_accents(study):
    folder = study.root / "mes {modèles} [1]"
    code = SOUND.replace('"data.csv"', "data_path")
    write_notebook(folder / "essai {n} à.ipynb", code)
    write_data(folder / "données {0} %s.csv")
    study.objective(text=OBJECTIVE.replace("data.csv", f"'{folder.name}/données {{0}} %s.csv'"))
    (folder / "plan {é}.yaml").write_text("tasks: [{id: été 1, notebook: 'essai {n} à.ipynb'}]", encoding="utf-8")
    run = study.research(notebook=folder / "essai {n} à.ipynb")
    assert run.verdict == "PROCEED" and "train_test_overlap" in run.passed and study.reproduce(run).reproduced
    assert study.run_plan(folder / "plan {é}.yaml").tasks[0]["metrics"] == run.metrics


_WORDS = st.sampled_from(["", "code", "markdown", "tags", "source", "claude", "models", "simple", "probes", "never"])
_LEAVES = st.none() | st.booleans() | st.integers(-1, 5) | st.floats() | _WORDS
VALUES = st.recursive(_LEAVES, lambda x: st.lists(x, max_size=3) | st.dictionaries(_WORDS, x, max_size=3), max_leaves=6)


def with_one_value_changed(document, data):
    document = holder = copy.deepcopy(document)
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3))):
            holder[key] = data.draw(VALUES)
            return document
        holder = holder[key]


def typed(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=15).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return thaw(tmp_path_factory.mktemp("limits") / "study")


@SEEDED
@given(st.data())
def test_any_notebook_is_refused_or_becomes_a_valid_one(folder, data):
    import nbformat

    (folder / "n.ipynb").write_text(json.dumps(with_one_value_changed(NOTEBOOK, data)))
    with contextlib.suppress(GrdError):
        nbformat.validate(json.loads(snapshot.text(load_notebook(folder / "n.ipynb"))))


@SEEDED
@given(typed("\n", "\n# %%", " [markdown]", " tags=", '["a"]', "3", "\nx = 1", '\n"""', "# ---\n", "# jupyter:", "{"))
def test_any_percent_file_is_read_or_refused(text):
    with contextlib.suppress(GrdError):
        assert all(1 <= cell.first_line <= text.count("\n") + 2 for cell in percent_cells(text))


@SEEDED
@given(st.lists(st.lists(st.sampled_from(["x = 1", "y = 2", "# note", "f(x)"]), min_size=1, max_size=3), min_size=1))
def test_a_percent_file_s_cells_are_found_on_their_lines(cells):
    text = "".join("# %%\n" + "\n".join(cell) + "\n\n" for cell in cells)
    starts = [number + 1 for number, line in enumerate(text.split("\n"), 1) if line == "# %%"]
    assert [(cell.code.split("\n"), cell.first_line) for cell in percent_cells(text)] == list(
        zip(cells, starts, strict=True)
    )


@SEEDED
@given(
    VALUES.map(json.dumps)
    | typed("trace: ", "claude: ", "\n", "  ", "!!bool ", "!!int ", "!!timestamp ", "&a ", "*a", "? ", "[", "<<: ")
)
def test_any_configuration_is_read_or_refused(folder, text):
    (folder / "c.yaml").write_text(text, encoding="utf-8")
    try:
        assert read_settings(folder / "c.yaml").iteration_limit == 5
    except GrdError as refused:
        assert str(refused).startswith("c.yaml")


@SEEDED
@given(st.lists(st.text(st.characters(exclude_characters="'#“"), max_size=6)), typed("'", '"', "=", "(", "]", " ", "#"))
def test_quoted_words_come_back_and_any_line_is_split_or_refused(words, line):
    assert split(shlex.join(words)) == words
    with contextlib.suppress(GrdError):
        assert sum(map(len, split(line))) <= len(line)


@pytest.fixture(scope="module")
def events(folder):
    return [json.loads(line) for line in (folder / ".planning/journal.jsonl").read_text().splitlines()]


@SEEDED
@given(st.data())
def test_a_journal_with_any_value_changed_still_opens(folder, events, data):
    lines = map(json.dumps, with_one_value_changed(events, data))
    (folder / ".planning/journal.jsonl").write_text("\n".join(lines) + "\n")
    try:
        status = Study(folder).status()
    except GrdError as refused:
        assert "Upgrade" in str(refused)
    else:
        assert len(status.runs) >= 7 and repr(status) and status._repr_html_()
        json.dumps(status.to_json(), allow_nan=False)
