"""The magics, in a real kernel."""

import os
import subprocess
import sys
import threading

import psutil
import pytest
from grd_magics.words import split
from helpers import OBJECTIVE, eventually, logs, write_notebook
from jupyter_client.manager import start_new_kernel
from kernels import Kernel

from grd_jupyter import GrdError
from grd_jupyter.commands.parsing import parse
from grd_jupyter.commands.verbs import VERBS

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    manager, client = start_new_kernel(cwd=str(tmp_path_factory.mktemp("kernel")))
    kernel = Kernel(manager, client)
    kernel("%load_ext grd_jupyter")
    kernel.loaded = kernel.value("list(__import__('sys').modules)")
    yield kernel
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def kernel(started, study):
    started(f"import os; os.chdir({str(study.root)!r})")
    return started


def test_loading_is_light(started):
    assert not {"pandas", "sklearn", "scipy", "papermill", "nbformat", "ipywidgets"} & set(started.loaded)


def test_the_run_browser_is_light():
    code = "import sys, grd_widgets.browser; assert not {'pandas', 'sklearn', 'scipy', 'papermill'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("verb", VERBS)
def test_each_magic_has_help_with_an_example(started, verb):
    assert f"%grd_{verb}" in started(f"%grd_{verb}?").reply["payload"][0]["data"]["text/plain"].split("example:")[1]


def test_the_objective_cell_is_the_file(kernel, study):
    text = OBJECTIVE.replace("the label", "$cost and {label}")
    (card,) = kernel(f"%%grd_objective\n{text}").shown
    assert "$cost and {label}" in card["text/html"]
    assert (study.root / ".planning/OBJECTIVE.md").read_text() == text
    refused = kernel("%%grd_objective\n" + text.replace("holdout", "hold"), "error")
    assert refused.printed.startswith("UsageError: OBJECTIVE.md, line 4:") and not refused.shown


def test_progress_becomes_one_card_with_buttons_in_a_second_output(kernel):
    outcome = kernel("%%grd_research slow\nimport time; time.sleep(1)\n" + logs(0.9))
    card, buttons = outcome.shown
    assert any("<progress" in update and "cell 1 of 1" in update for update in outcome.updates)
    assert card.keys() == {"text/html", "text/plain"} and "PROCEED" in card["text/html"]
    assert "`%grd_decide approve --run 1`" in card["text/plain"]
    assert WIDGET in buttons and outcome.printed == ""


def test_a_magic_returns_its_result_which_can_be_shown_later(kernel, study):
    write_notebook(study.root / "a.ipynb", logs(0.9))
    assert len(kernel("run = %grd_research --notebook a.ipynb").shown) == 2
    assert kernel.value("run.metrics") == {"accuracy": 0.9}
    assert "PROCEED" in kernel("run").shown[0]["text/html"]
    assert "Decided: approve" in kernel("%grd_decide approve --run {run}").shown[0]["text/html"]


def test_only_a_whole_word_is_a_variable_and_it_arrives_as_the_object(kernel, study):
    write_notebook(study.root / "my dir/a.ipynb", "print(repr((a, b, c, d)))", parameters="a = b = c = d = 0")
    kernel("import pathlib; path = pathlib.Path('my dir/a.ipynb'); cost = 9; size = (1, '2')")
    kernel(
        r"""run = %grd_research "saves $cost" --notebook {path} -p a=$size -p b=C:\new -p c=[1, 'x y'] -p d="'7'" """
    )
    assert kernel.value("run.run") == "run_001_saves_cost"
    log = study.root / "experiments/run_001_saves_cost/logs/training.log"
    assert log.read_text() == repr(((1, "2"), r"C:\new", [1, "x y"], "7")) + "\n"
    assert "gone is not defined" in kernel("%grd_research --notebook {gone}", "error").printed


def test_deciding_needs_the_run_and_can_be_run_again(kernel, study):
    kernel("%%grd_research\n" + logs(0.9))
    assert "needs --run" in kernel("%grd_decide approve", "error").printed
    assert WIDGET in kernel("%grd_decide").shown[1]
    for _ in range(2):
        card, _ = kernel("%grd_decide approve --run 1").shown
        assert card["text/plain"].count("Decided: approve") == 1 and "`%grd_reproduce 1`" in card["text/plain"]


def test_a_refusal_names_the_magic_that_mends_it(kernel, study):
    study.objective(text=OBJECTIVE + "## Baselines\n- majority_class\n")
    assert "`%grd_research --baseline majority_class`" in kernel("%%grd_research\npass", "error").printed


def test_inside_a_run_the_magics_do_nothing_and_say_so(kernel, study):
    write_notebook(study.root / "a.ipynb", "%load_ext grd_jupyter", "%grd_research --notebook a.ipynb", logs(0.9))
    kernel("%grd_research --notebook a.ipynb")
    (run,) = study.status().runs
    assert run["status"] == "complete"
    assert "does nothing inside a run" in (study.root / run["path"] / "logs/training.log").read_text()


def test_interrupting_the_kernel_stops_the_run_and_its_child(kernel, study):
    code = (
        "import pathlib, subprocess\nchild = subprocess.Popen(['sleep', '600'])\n"
        "pathlib.Path('pid').write_text(str(child.pid))\npathlib.Path('started').touch()\nchild.wait()"
    )
    children = []

    def interrupt():
        eventually((study.root / "started").exists)
        children.append(psutil.Process(int((study.root / "pid").read_text())))
        kernel.manager.interrupt_kernel()

    threading.Thread(target=interrupt, daemon=True).start()
    outcome = kernel(f"%%grd_research\n{code}", "error")
    assert "interrupted" in outcome.shown[0]["text/plain"]
    assert len(outcome.reply["traceback"]) <= 1
    eventually(lambda: not children[0].is_running() or children[0].status() == psutil.STATUS_ZOMBIE)
    assert [(run["status"], run["gate"]) for run in study.status().runs] == [("interrupted", None)]
    assert "PROCEED" in kernel("%%grd_research\n" + logs(0.9)).shown[0]["text/plain"]


def test_terminal_ipython_gets_the_plain_text_once(study, tmp_path):
    command = [sys.executable, "-m", "IPython", "--ext=grd_jupyter", "-c", "%grd_status"]
    environment = os.environ | {"IPYTHONDIR": str(tmp_path / "ipython")}
    done = subprocess.run(command, cwd=study.root, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.count("Hypothesis: The measurements predict the label") == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r'--notebook "C:\my dir\new.ipynb"', ["--notebook", r"C:\my dir\new.ipynb"]),
        ("it's “two words”  # a comment", ["it's", "two words"]),
        ("-p size=(1, 2) -p grid={'a': [1, ')']}", ["-p", "size=(1, 2)", "-p", "grid={'a': [1, ')']}"]),
        ("-p colour=#fff --why ''", ["-p", "colour=#fff", "--why", ""]),
    ],
)
def test_a_line_is_split_into_words(line, words):
    assert split(line) == words


@pytest.mark.parametrize("given", ["--read sep", "--read sep=, --read sep=;"])
def test_a_mistake_in_a_pair_names_its_own_flag(given):
    with pytest.raises(GrdError, match=r"^--read sep "):
        parse(VERBS["explore"], ["data.csv", *given.split()])


@pytest.mark.parametrize("line", ['--why "open', "-p a=(1, 2"])
def test_an_unclosed_word_is_refused(line):
    with pytest.raises(GrdError, match="never closed"):
        split(line)
