"""The environment's secrets reach no file that we write, however a run lets them out."""

import pytest
from helpers import OBJECTIVE, SOUND, contents, logs, write_notebook

from grd_jupyter import GrdError
from grd_jupyter.study.secrets import Redactor

# Each holds MARK, which no way of escaping or shortening the rest would change.
MARK = "madeup4test"
TOKEN = f"{MARK}-" + "long" * 20
SECRETS = {
    "SERVICE_TOKEN": TOKEN,
    "DB_PASSWORD": f"{MARK}\\'\"<é&>",
    "SIGNING_KEY": f"-----BEGIN-----\n{MARK}AAAAAAAAAAAAAAAA\n{MARK}BBBBBBBBBBBBBBBB\n-----END-----\n",
    "DATABASE_URL": f"postgres://me:{MARK}pw@db.invalid/sales",
}
READ = f"import os, sys, logging, grd_jupyter\nvalues = [os.environ[name] for name in {list(SECRETS)}]\n"
LETS_OUT = """\
for value in values:
    print(value, repr(value))
    print(value, file=sys.stderr)
    logging.warning(value)
    os.write(1, value.encode())
    grd_jupyter.log_metric(value, 1)
"""
SHOWS = """\
import html, scrapbook
from IPython.display import HTML, display
for number, value in enumerate(values):
    scrapbook.glue(f"text{number}", value)
    scrapbook.glue(f"table{number}", {value: 2})
    display(value, HTML(html.escape(value)))
values
"""


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


def leaks(study):
    """The files, other than the user's own, that have a secret in their text or their name."""
    ours = {path: data for path, data in contents(study.root).items() if path.parent != study.root}
    assert len(ours) > 10
    return [str(path.relative_to(study.root)) for path, data in ours.items() if MARK.encode() in data + bytes(path)]


@pytest.mark.parametrize("ending", ["pass", "raise ValueError(values)"])
def test_what_a_run_prints_shows_glues_logs_or_raises(study, ending):
    cells = [READ, SOUND + f"token = {TOKEN!r}", LETS_OUT]
    write_notebook(study.root / "n.ipynb", *cells, SHOWS, ending)
    (study.root / "s.py").write_text("\n".join([*cells, ending]))
    results = [study.research(notebook="n.ipynb"), study.research(script="s.py"), study.critic("s.py")]
    status = "complete" if ending == "pass" else "failed"
    assert [result.status for result in results] == [status, status, "complete"]  # an audit passes over that error
    for result in results:
        assert result.metrics["[$SERVICE_TOKEN]"] == 1 and MARK not in repr(result)
        study.report(result)
    study.research(notebook="n.ipynb", manual=True)
    assert leaks(study) == []


IN_PIECES = """\
import os, pathlib, time, grd_jupyter
log = pathlib.Path(grd_jupyter.parameters()["output_dir"]).parent / "logs/training.log"
os.write(1, os.environ["SERVICE_TOKEN"][:20].encode())
while not log.read_text():
    time.sleep(0.02)
os.write(1, os.environ["SERVICE_TOKEN"][20:].encode())
"""


def test_a_secret_that_a_buffer_cuts_in_two(study):
    (study.root / "s.py").write_text(IN_PIECES)
    assert study.research(script="s.py", timeout=120).status == "complete" and leaks(study) == []


def test_what_a_person_types_and_hands_on(study):
    run = study.research(f"with {TOKEN}", code=SOUND + f"print({TOKEN!r})")
    study.decide("approve", why=f"checked with {TOKEN}")
    assert "[$SERVICE_TOKEN]" in (study.root / study.graduate(run).script).read_text()
    assert "checked with [$SERVICE_TOKEN]" in (study.root / study.report(run).path).read_text(encoding="utf-8")
    (study.root / "01-EVAL.md").write_text(
        f"## Level 1\n### S1: Logs in with {TOKEN}\n- **Command:** `echo {TOKEN}`\n- **Expected:** prints {TOKEN}\n"
        f"## Level 3\n### D1: {TOKEN}\n- **Validates at:** {TOKEN}\n- **Fallback:** {TOKEN}\n"
    )
    waiting = study.eval_run("01-EVAL.md")
    study.decide("approve", run=waiting.run, why=TOKEN)
    assert leaks(study) == []


def test_what_the_points_of_a_sweep_let_out(study):
    code = READ + LETS_OUT + logs(0.9) + "assert grd_jupyter.parameters(depth=1)['depth'] == 1, values"
    (study.root / "s.py").write_text(code)
    result = study.run_plan(text="retries: 0\ntasks: [{id: a, script: s.py, grid: {depth: [1, 2]}}]", jobs=1)
    assert [run["status"] for run in study.status().runs] == ["complete", "failed"] and MARK not in repr(result)
    assert leaks(study) == []


@pytest.mark.parametrize("task", ["parameters: {token: %s}", "grid: {token: [a, %s]}", "inputs: %s"])
def test_a_plan_that_holds_one_is_refused(study, task):
    with pytest.raises(GrdError, match=r"line 2: this holds a secret, the value of \$SERVICE_TOKEN") as refusal:
        study.run_plan(text=f"tasks:\n- {{id: a, script: s.py, {task % TOKEN}}}")
    assert MARK not in str(refusal.value) and not (study.root / ".planning/plans").exists()


def test_an_objective_that_holds_one_is_refused(study):
    with pytest.raises(GrdError, match="line 5: this holds a secret"):
        study.objective(text=OBJECTIVE.replace("label}", f"label, read: {{storage_options: {{key: {TOKEN}}}}}}}"))


def test_the_name_of_a_column_is_no_secret(monkeypatch):
    monkeypatch.setenv("PRIMARY_KEY", "customer_id")
    assert Redactor()("group: customer_id") == "group: customer_id"
