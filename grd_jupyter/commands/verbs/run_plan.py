"""Running a plan of experiments."""

from grd_jupyter.commands.verbs.declaration import CLAUDE, Argument, Verb

VERBS = (
    Verb(
        "run_plan",
        "Run a plan of tasks and sweeps, here or on a Dask cluster. As a cell magic, the cell is the plan.",
        "plan.yaml --jobs 4 --resume",
        (
            Argument("plan", "a YAML file with a list of tasks", "FILE"),
            Argument("--jobs", "how many runs may go at once; by default, one for each free core", "N", "count"),
            Argument("--scheduler", "a Dask scheduler's address, or {client}", "ADDRESS"),
            Argument("--resume", "repeat nothing that has finished and whose inputs are unchanged"),
            Argument("--yes", "approve long runs, and generated code, without being asked"),
            Argument("--skip-baseline", "run although the primary baseline is missing; this is recorded"),
            Argument("--claude", "let Claude write the tasks that are prompts"),
            *CLAUDE[1:],
        ),
        cell="text",
    ),
)
