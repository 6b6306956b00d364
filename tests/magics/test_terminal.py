"""The loop, typed at the prompt of terminal IPython."""

import os
import sys

import pytest
from helpers import SOUND

pexpect = pytest.importorskip("pexpect", reason="IPython brings it wherever there are pseudo-terminals")


def test_a_run_is_judged_and_approved_at_the_prompt(study, tmp_path):
    (study.root / "train.py").write_text(SOUND)
    environment = os.environ | {"IPYTHONDIR": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    options = {"cwd": study.root, "env": environment, "encoding": "utf-8", "timeout": 120}
    with pexpect.spawn(sys.executable, ["-m", "IPython", "--colors=nocolor"], **options) as terminal:

        def enter(line, number):
            terminal.send(f"{line}\r")
            terminal.expect_exact(f"In [{number + 1}]")
            return terminal.before

        terminal.expect_exact("In [1]")
        enter("%load_ext grd_jupyter", 1)
        shown = enter("%grd_research --script train.py", 2)
        assert shown.count("PROCEED (MEDIUM confidence)") == 1 and "%grd_decide approve --run 1" in shown
        assert not any(stray in shown for stray in ("Box(", "<div", "Traceback")), shown
        enter("%grd_decide approve --run 1", 3)
    assert [decision.choice for decision in study._workspace.store.state().decisions] == ["approve"]
