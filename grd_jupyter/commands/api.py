"""`Study`: the verbs as Python methods."""

from grd_jupyter.commands.benchmark import benchmark
from grd_jupyter.commands.compare import compare
from grd_jupyter.commands.critic import critic
from grd_jupyter.commands.decide import decide
from grd_jupyter.commands.eval_plan import eval_plan
from grd_jupyter.commands.eval_run import eval_run
from grd_jupyter.commands.evaluate import evaluate
from grd_jupyter.commands.explore import explore
from grd_jupyter.commands.fix import fix
from grd_jupyter.commands.graduate import graduate
from grd_jupyter.commands.objective import objective
from grd_jupyter.commands.report import report
from grd_jupyter.commands.reproduce import reproduce
from grd_jupyter.commands.research import research
from grd_jupyter.commands.run_plan import run_plan
from grd_jupyter.commands.status import status
from grd_jupyter.commands.watch import watch
from grd_jupyter.commands.workspace import PathLike, Workspace


class Study:
    """A folder of experiments.

    Parameters
    ----------
    path : path, optional
        Where to start from; the working directory by default. The study is the nearest folder upward that holds
        ``.planning/``, or else this one. Relative paths given to the methods count from here.

    Every method raises `GrdError` when it refuses. ``grd VERB --help`` describes each argument.

    Examples
    --------
    >>> run = Study().research("forest", notebook="train.ipynb", parameters={"max_depth": 4})  # doctest: +SKIP
    >>> run.verdict, run.metrics  # doctest: +SKIP
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self._workspace = Workspace(path)
        self.root = self._workspace.root

    def __repr__(self) -> str:
        return f"Study({str(self.root)!r})"

    # A line here makes a verb a method, a command and a magic. `grd --help` lists them in this order.
    explore = explore
    objective = objective
    research = research
    critic = critic
    fix = fix
    watch = watch
    evaluate = evaluate
    compare = compare
    decide = decide
    status = status
    reproduce = reproduce
    report = report
    graduate = graduate
    eval_plan = eval_plan
    eval_run = eval_run
    benchmark = benchmark
    run_plan = run_plan


def workspace_of(study: Study) -> Workspace:
    """For the widgets and the `grd` program, which show progress and stop work."""
    return study._workspace
