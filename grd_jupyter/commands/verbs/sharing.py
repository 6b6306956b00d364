"""Handing a result to a colleague."""

from grd_jupyter.commands.verbs.declaration import Argument, Verb

_RUN = Argument("run", "a run's name or number; the latest by default", "RUN")

VERBS = (
    Verb("reproduce", "Run a run's stored code again, and say whether each metric is the same.", "2", (_RUN,)),
    Verb(
        "report",
        "Write a run as one self-contained HTML file, without data rows.",
        "2 --output result.html",
        (_RUN, Argument("--output", "the file; report.html in the run's folder by default", "PATH")),
    ),
    Verb(
        "graduate",
        "Turn an approved notebook into a script, and prove that it gives the same metrics.",
        "2",
        (_RUN, Argument("--output", "the script; src/experiments/RUN.py by default", "PATH")),
    ),
)
