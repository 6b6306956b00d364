"""`Study`: the verbs as Python methods."""

from grd_jupyter.commands.methods.benchmark import Benchmark
from grd_jupyter.commands.methods.eval_plan import EvalPlan
from grd_jupyter.commands.methods.eval_run import EvalRun
from grd_jupyter.commands.methods.loop import Loop
from grd_jupyter.commands.methods.run_plan import RunPlan
from grd_jupyter.commands.methods.sharing import Sharing


class Study(Loop, Sharing, EvalPlan, EvalRun, Benchmark, RunPlan):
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
