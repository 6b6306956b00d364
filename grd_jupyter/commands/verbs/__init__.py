"""Each verb's arguments, declared once. Nothing heavy is imported here: `grd --help` and `%load_ext` need it."""

from grd_jupyter.commands.verbs import benchmark, eval_plan, eval_run, loop, run_plan, sharing
from grd_jupyter.commands.verbs.declaration import Argument, Verb

__all__ = ["VERBS", "Argument", "Verb"]

VERBS = {
    verb.name: verb for module in (loop, sharing, eval_plan, eval_run, benchmark, run_plan) for verb in module.VERBS
}
