"""The verbs of the research loop."""

from grd_jupyter.commands.verbs.declaration import CLAUDE, COLUMNS, PROBES, READ, Argument, Verb

VERBS = (
    Verb(
        "explore",
        "Profile a table and look for leaks, repeats and drift. Writes .planning/DATA_REPORT.md.",
        "data.csv --target churn",
        (
            Argument("data", "a CSV, TSV, Parquet, Excel or JSON Lines file, or {df}", "PATH", required=True),
            *COLUMNS,
            Argument("--test", "test data, to compare for overlap and drift", "PATH"),
            Argument("--concerns", "what to look at again; the answer is appended as a revision", "TEXT"),
            READ,
            *CLAUDE,
        ),
    ),
    Verb(
        "objective",
        "Show the objective, or draft one from a hypothesis and data. As a cell magic, the cell is the file.",
        '"Usage predicts churn" --data data.csv --target churn --metric "roc_auc>0.8"',
        (
            Argument("hypothesis", "what you expect to show, to draft an objective for", "HYPOTHESIS"),
            Argument("--data", "the data file", "PATH"),
            *COLUMNS,
            Argument("--metric", 'what counts as success, such as "rmse<5"', "GOAL", "repeated", "metrics"),
            READ,
            *CLAUDE,
        ),
        cell="text",
    ),
    Verb(
        "research",
        "Run an experiment into a new run directory, and judge it. With no code, write one. "
        "As a cell magic, the cell is the experiment.",
        "forest --notebook train.ipynb -p max_depth=4",
        (
            Argument("description", "a few words that name the run", "DESCRIPTION"),
            Argument("--notebook", "an .ipynb file, or a .py file with # %% cells", "PATH"),
            Argument("--script", "a Python script", "PATH"),
            Argument("-p", "a parameter: a Python literal, or else text", "NAME=VALUE", "parameters", "parameters"),
            Argument(
                "--baseline",
                "run as this baseline; built in: majority_class, random_classifier, mean, linear",
                "NAME",
            ),
            Argument("--skip-baseline", "run although the primary baseline is missing; this is recorded"),
            Argument("--write", "write the experiment into this new .ipynb or .py file, and run that", "PATH"),
            Argument("--continue", "go on from the latest run: its code, parameters and checkpoint", keyword="resume"),
            Argument("--iteration", "count the run as this iteration", "N", "count"),
            Argument("--limit", "escalate after this many iterations without a PROCEED", "N", "count"),
            Argument("--from-archive", "bring a run back from the archive, and go on from it", "RUN"),
            Argument("--auto", "run missing baselines, then revise and run again until PROCEED or an escalation"),
            Argument("--yes", "approve a long run, or generated code, without being asked"),
            Argument("--timeout", "stop the run after this long", "SECONDS", "seconds"),
            Argument("--background", "return at once, and go on running"),
            Argument("--manual", "only prepare the run, to be carried out on another machine"),
            Argument("--collect", "take in the results of a --manual run", "RUN"),
            PROBES,
            *CLAUDE,
        ),
        cell="code",
    ),
    Verb(
        "critic",
        "Audit any notebook or script, or judge a run again. As a cell magic, watch the cell in this kernel.",
        "analysis.ipynb --group patient_id",
        (
            Argument("subject", "a file to audit, or a run's name or number; the latest run by default", "RUN|FILE"),
            Argument("--data", "the data file, to be recorded by its hash", "PATH"),
            *COLUMNS,
            PROBES,
            *CLAUDE,
        ),
        cell="code",
    ),
    Verb(
        "evaluate",
        "Show a run's scorecard: each metric with its interval, against its threshold and the baselines.",
        "2",
        (Argument("run", "a run's name or number; the latest by default", "RUN"),),
    ),
    Verb(
        "compare",
        "Say whether the second run is better than the first, and what differs between them.",
        "1 2",
        (
            Argument("first", "the name or number of the run to compare against", "RUN", required=True),
            Argument("second", "the name or number of the run in question", "RUN", required=True),
        ),
    ),
    Verb(
        "decide",
        "Answer a run's open gate, or with no choice show the gate again.",
        'approve --run 2 --why "beats the baseline"',
        (
            Argument("choice", "one of the gate's choices", "CHOICE"),
            Argument("--run", "the run's name or number", "RUN"),
            Argument("--why", "your reason; archive and override need one", "TEXT"),
            Argument(
                "--finding",
                "override only this blocker, given as CODE or CODE:COLUMN; without it, all are lifted",
                "CODE",
                "repeated",
                "findings",
            ),
        ),
    ),
    Verb("status", "Show the state of the study, and every run.", ""),
)
