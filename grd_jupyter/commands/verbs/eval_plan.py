"""Writing and checking evaluation plans."""

from grd_jupyter.commands.verbs.declaration import CLAUDE, Argument, Verb

VERBS = (
    Verb(
        "eval_plan",
        "Write a phase's evaluation plan, or check one. Writes .planning/phases/NN-name/NN-EVAL.md.",
        "03-features",
        (
            Argument("phase", "a number, a name, or NN-name", "PHASE"),
            Argument("--check", "name each rule that this plan breaks, and write nothing", "FILE"),
            Argument("--commit", "commit the plan, and nothing else, to git"),
            Argument("--claude", "also ask Claude, which sends it the notes and a description of the data"),
            *CLAUDE[1:],
        ),
    ),
)
