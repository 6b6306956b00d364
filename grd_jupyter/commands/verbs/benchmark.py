"""The benchmark corpus."""

from grd_jupyter.commands.verbs.declaration import Argument, Verb

VERBS = (
    Verb(
        "benchmark",
        "Keep a corpus of papers, and score their implementations. Its files are in .planning/benchmark/.",
        "add focal-loss-2017 --notebook focal.ipynb --tag novel-loss",
        (
            Argument("action", "what to do", "ACTION", choices=("add", "list", "run", "report"), required=True),
            Argument("entry", "an entry's id; list, run and report take every entry by default", "ID"),
            Argument("--title", "add: the paper's title", "TEXT"),
            Argument("--source", "add: where the paper is, such as its address", "TEXT"),
            Argument("--notebook", "add: the implementation, as an .ipynb file or a .py file with # %% cells", "PATH"),
            Argument("--script", "add: the implementation, as a Python script", "PATH"),
            Argument("--loss", "add: the logged metric that should fall and level off; loss by default", "NAME"),
            Argument(
                "--category",
                "directly-integrable, novelty-coverage, requires-external-models or out-of-scope; "
                "add takes it from the tags by default, and the other actions filter by it",
                "NAME",
            ),
            Argument("--tag", "a tag to add, or one that the entries must have", "TAG", "repeated", "tags"),
            Argument("--recent", "only this many entries, the newest", "N", "count"),
            Argument("--rubric", "run, report: other weights and multipliers, as JSON or YAML", "FILE"),
            Argument("--semantic", "run: the semantic scores, as JSON, YAML or `name: value` lines", "FILE"),
            Argument("--timeout", "run: stop each entry's code after this long", "SECONDS", "seconds"),
            Argument("--claude", "run: ask Claude for the semantic scores, which sends it the entry and its code"),
            Argument("--dry-run", "run: show what would be sent to Claude, and do nothing else"),
        ),
    ),
)
