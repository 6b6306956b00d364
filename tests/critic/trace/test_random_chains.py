"""Whatever chain of operations rows go through, their ids are right or marked as unsure, and never wrong.

Each chain is run twice: unwatched on a table with a `hidden` id, which gives the truth, and watched on the same
table without it.
"""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grd_jupyter.critic.trace.loading import load_trace
from grd_jupyter.critic.trace.overlap import shared
from grd_jupyter.execution.source import Cell, Source
from grd_jupyter.instrument import recording

ROWS = 400
CHAINS = 25
"""For each kind of table."""


def continuous(rng):
    return {name: rng.normal(size=ROWS).round(3) for name in "abcd"}


def few_valued(rng):
    return {name: rng.integers(0, values, ROWS) for name, values in zip("abcd", (12, 5, 9, 3), strict=True)}


def binary(rng):
    return {name: rng.integers(0, 2, ROWS) for name in "abcd"}


def periodic(rng):
    row = np.arange(ROWS)
    return {"a": row % 24, "b": row % 7, "c": row // 24, "d": rng.normal(size=ROWS).round(1)}


def ordered(rng):
    return few_valued(rng) | {"a": np.sort(rng.normal(size=ROWS).round(2)), "b": np.arange(ROWS)}


def long_tailed(rng):
    tail = rng.lognormal(2, 2, ROWS).round(2)
    return few_valued(rng) | {"a": tail, "b": rng.integers(20, 81, ROWS), "c": rng.lognormal(4, 0.2, ROWS).round()}


KINDS = {kind.__name__: kind for kind in (continuous, few_valued, binary, periodic, ordered, long_tailed)}

START = """\
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import train_test_split
def inputs(t): return [name for name in t if name not in ("y", "hidden")]
def first(t): return t[inputs(t)[0]]
def numeric(t): return [name for name in inputs(t) if name != "kind"]
t = pd.read_csv(path)
"""
STEPS = {
    "filter": "t = t[first(t) >= first(t).quantile(0.2)]",
    "sort": "t = t.sort_values(inputs(t)[-1], kind='stable')",
    "sort by label": "t = t.sort_values('y', kind='stable')",
    "shuffle": "t = t.sample(frac=1, random_state=1)",
    "sample": "t = t.sample(frac=0.8, random_state=2)",
    "bootstrap": "t = t.sample(frac=1, replace=True, random_state=3)",
    "reset_index": "t = t.reset_index(drop=True)",
    "oversample": "t = pd.concat([t, t[t.y == 1]])",
    "concat": "t = pd.concat([t.iloc[len(t) // 2 :], t.iloc[: len(t) // 2]], ignore_index=True)",
    "dropna": "t = t.dropna()",
    "fillna": "t = t.fillna(0)",
    "standardise": "t = t.assign(**{c: (t[c] - t[c].mean()) / t[c].std() for c in numeric(t)})",
    "min-max": "t = t.assign(**{c: (t[c] - t[c].min()) / (t[c].max() - t[c].min()) for c in numeric(t)})",
    "round": "t = t.round(1)",
    "one-hot": "t = pd.get_dummies(t, dtype=int)",
    "select": "t = t.drop(columns=numeric(t)[:-2][:2])",
    "merge": "t = t.merge(pd.DataFrame({'kind': list('rqp'), 'rate': [3.5, 1.5, 2.5]})) if 'kind' in t else t",
    "slice": "t = t.iloc[24:]",
    "stride": "t = t.iloc[::2]",
    "reverse": "t = t.iloc[::-1]",
}
FORMS = {
    "frame": "X, y = t[inputs(t)], t.y",
    "values": "X, y = t[inputs(t)].values, t.y.values",
    "numeric values": "X, y = t[numeric(t)].values, t.y.values",
}
CUT = "def cut(v): return {}\n(X_fit, X_scored), (y_fit, y_scored) = cut(X), cut(y)"
SPLITS = {
    "train_test_split": "def cut(v): return train_test_split(v, random_state=0)\n"
    "X_fit, X_scored, y_fit, y_scored = train_test_split(X, y, random_state=0)",
    "slices": CUT.format("v[: len(v) * 3 // 4], v[len(v) * 3 // 4 :]"),
    "overlapping slices": CUT.format("v[: len(v) * 3 // 4], v[len(v) // 2 :]"),
    "mask": "held = np.random.default_rng(4).random(len(t)) < 0.3\n" + CUT.format("v[~held], v[held]"),
}
END = "DummyClassifier().fit(X_fit, y_fit).score(X_scored, y_scored)"


@dataclass(frozen=True)
class Chain:
    kind: str
    seed: int
    steps: tuple[str, ...]
    form: str
    split: str

    @classmethod
    def drawn(cls, kind, seed):
        rng = random.Random(f"{kind} {seed}")
        steps = tuple(rng.sample(list(STEPS), rng.randint(1, 4)))
        return cls(kind, seed, steps, rng.choice(list(FORMS)), rng.choice(list(SPLITS)))

    def table(self):
        rng = np.random.default_rng(self.seed)
        table = pd.DataFrame(KINDS[self.kind](rng))
        table["d"] = table.d.mask(rng.random(ROWS) < 0.05)
        table["kind"] = rng.choice(list("pqr"), ROWS)
        table["y"] = (table.a.rank(pct=True) + rng.normal(0, 0.3, ROWS) > 0.5).astype(int)
        return table

    def code(self):
        return "\n".join([START, *(STEPS[step] for step in self.steps), FORMS[self.form], SPLITS[self.split], END])


def run(chain):
    """The trace of a chain, and the true ids of the rows that it fitted and scored."""
    code = chain.code()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        program = compile(code, str(folder / "train.py"), "exec")
        chain.table().to_csv(folder / "data.csv", index=False)
        chain.table().assign(hidden=np.arange(ROWS)).to_csv(folder / "truth.csv", index=False)
        unwatched = {"path": folder / "truth.csv"}
        exec(program, unwatched)
        shell = SimpleNamespace(user_ns={"path": folder / "data.csv"}, transform_cell=str)
        with recording.live(name, shell, code):
            exec(program, shell.user_ns)
        trace = load_trace(folder, Source((Cell(code),), folder, is_script=True), {}).trace
    return trace, *unwatched["cut"](unwatched["t"].hidden.to_numpy())


def share_that_is_sure(chain):
    """Fails if any id is wrong."""
    trace, fitted_ids, scored_ids = run(chain)
    assert not trace.faults, chain
    fitted, scored = trace.tables[trace.fits[-1].rows], trace.tables[trace.predictions[-1].rows]
    shares = []
    for rows, truth in ((fitted, fitted_ids), (scored, scored_ids)):
        from_file = not trace.origins[rows.origin].in_memory
        sure = rows.certain & from_file
        wrong = int((rows.ids != truth)[sure].sum())
        assert wrong == 0, f"{wrong} of {sure.sum()} sure ids are wrong in {chain}"
        shares.append(sure.mean())
    counted, real = shared(trace, scored, fitted).count, int(np.isin(scored_ids, fitted_ids).sum())
    # A surplus of lookalikes proves that rows were copied, but not which: how many crossed the split is an estimate.
    is_estimate = real > 0 and scored.sure is not None and scored.basis == fitted.basis
    assert counted <= real or is_estimate, f"{counted} rows are said to overlap, and {real} do, in {chain}"
    return np.mean(shares)


# Rows of four binary columns can be told apart only by an index or their order, which many a chain destroys.
@pytest.mark.parametrize(
    "kind, least_sure",
    [
        ("continuous", 0.8),
        ("few_valued", 0.6),
        ("binary", 0.3),
        ("periodic", 0.7),
        ("ordered", 0.7),
        ("long_tailed", 0.7),
    ],
)
def test_rows_are_matched_rightly_or_marked_as_unsure(kind, least_sure):
    shares = []

    @settings(derandomize=True, max_examples=CHAINS, deadline=None, database=None, phases=[Phase.generate])
    @given(st.integers(0, 10_000).map(lambda seed: Chain.drawn(kind, seed)))
    def check(chain):
        shares.append(share_that_is_sure(chain))

    check()
    assert np.mean(shares) >= least_sure


TRAPS = {
    "an overwritten column that fits its old self": Chain(
        "periodic", 243, ("min-max", "round", "concat"), "frame", "train_test_split"
    ),
    "lookalikes in two tables made in memory": Chain(
        "few_valued", 1, ("standardise", "filter", "sort"), "numeric values", "overlapping slices"
    ),
    "a grid that was rescaled": Chain(
        "periodic", 9, ("filter", "standardise", "sort"), "numeric values", "overlapping slices"
    ),
    "a counter that was rescaled": Chain("ordered", 16, ("oversample", "min-max"), "numeric values", "mask"),
    "rescaled values that are all found by chance": Chain(
        "long_tailed", 145, ("standardise", "filter"), "numeric values", "mask"
    ),
    "a sorted column after a new index": Chain("ordered", 48, ("filter", "merge"), "frame", "mask"),
    "a periodic and a sorted column after a new index": Chain(
        "periodic", 58, ("slice", "merge"), "numeric values", "train_test_split"
    ),
    "unnamed columns that fit the wrong ones": Chain(
        "few_valued", 222, ("reset_index", "select", "sort"), "values", "overlapping slices"
    ),
    "a wrong key that gives two rows one id": Chain(
        "binary", 31, ("reset_index", "select", "shuffle"), "values", "train_test_split"
    ),
    "a filled value that gives two rows one id": Chain(
        "binary", 188, ("fillna", "shuffle", "select", "merge"), "frame", "mask"
    ),
    "a filled value that another row has": Chain("periodic", 179, ("stride", "fillna"), "values", "overlapping slices"),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_a_rare_trap_gives_no_wrong_match(trap):
    share_that_is_sure(TRAPS[trap])


def test_a_long_tail_that_was_rescaled_is_matched_row_for_row():
    assert share_that_is_sure(Chain("long_tailed", 3, ("min-max",), "numeric values", "mask")) == 1
