"""Running evaluation plans."""

from grd_jupyter.commands.verbs.declaration import Argument, Verb

VERBS: tuple[Verb, ...] = (
    Verb(
        "eval_run",
        "Run the checks of an evaluation plan, and fill in its results. New commands wait for your approval.",
        ".planning/phases/01-model/01-EVAL.md",
        (
            Argument(
                "plan",
                "an EVAL.md or its phase; with --pass or --fail, also an evaluation's name",
                "FILE",
                required=True,
            ),
            Argument("--yes", "approve the commands without being asked"),
            Argument("--dry-run", "list the checks and commands, and run nothing"),
            Argument("--timeout", "the time limit of each command; 600 by default", "SECONDS", "seconds"),
            Argument("--deferred", "make all of the plan's deferred checks, due or not"),
            Argument("--pass", "record that a check which needs review passes", "ID", "repeated", "passed"),
            Argument("--fail", "record that a check which needs review fails", "ID", "repeated", "failed"),
            Argument("--why", "your reason for --pass or --fail", "TEXT"),
        ),
    ),
)
