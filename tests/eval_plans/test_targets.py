import pytest

from grd_jupyter.eval_plans.document import Check
from grd_jupyter.eval_plans.targets import judge


def status(expected, output="", code=0, tier="proxy", **more):
    return judge(Check(id="P1", tier=tier, name="", line=1, expected=expected, **more), code, output).status


@pytest.mark.parametrize(
    ("target", "met", "missed"),
    [
        (">= 0.8", "0.8", "0.79"),
        ("> 0", "0.1", "0"),
        ("rmse ≤ 3", "r2: 9\nrmse: 2.5", "r2: 0.1\nrmse: 3.5"),
        ("<50 ms", "0.04 s", "0.06 s"),
        ("< 1 GB", "900 MB", "1,100 MB"),
        ("at least 12", "12", "11"),
        ("12+", "13", "11"),
        ("zero errors", "0 errors", "10 errors"),
        ("≥ 80%", "0.85", "0.75"),
        ("≥ 99.9%", "99.95", "99.5"),
        ("0.8 ± 0.02", "0.82", "0.83"),
        ("between 0 and 1", "1e-3", "nan"),
        ("f1 >= 0.8 and seconds < 5", "f1=0.9 seconds=4", "f1=0.9 seconds=6"),
        ("`OK`", "\x1b[32mOK\x1b[0m", "BROKEN"),
        ("no output", "\n", "warning"),
    ],
)
def test_a_target_respects_its_direction(target, met, missed):
    assert (status(target, met), status(target, missed)) == ("MET", "MISSED")


@pytest.mark.parametrize(
    ("target", "output"),
    [
        ("All tests pass", "All tests pass"),
        ("0.8", "0.9"),
        ("6/6 servers", "6/6 servers"),
        (">= 0.8 (on the large split)", "0.9"),
        ("`converged`", "not converged"),
        (">= 0.8", "f1: 0.9\nauc: 0.5"),
        ("f1 >= 0.8", "f1: 0.9\nf1: 0.7"),
        ("< 5%", "0.5"),
        ("< 5 s", "3 MB"),
        ("seconds ≤ 60 and megabytes ≤ 9", "seconds: 1\nThe run ended before its memory could be sampled."),
        ("", "1"),
    ],
)
def test_what_is_not_certain_needs_review(target, output):
    assert status(target, output) == "NEEDS_REVIEW"


def test_the_exit_status_counts():
    assert [status("exit 0", code=code, tier="sanity") for code in (0, 1, 127, -9, None)] == [
        *("PASS", "FAIL"),
        *["ERROR"] * 3,
    ]
    assert status("exit 1", code=1, tier="sanity") == "PASS"
    assert status(">= 1", "2", code=1) == "ERROR"
    assert status("no output", code=1, command="grep TODO a.py") == "MET"
    assert status("no output", code=1, command="cd gone && grep TODO a.py") == "NEEDS_REVIEW"
    assert status("exit 0", further_commands=("ls",)) == "NEEDS_REVIEW"
