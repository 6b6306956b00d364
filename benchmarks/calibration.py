"""Are the Evaluator's 95% intervals and its verdicts of "better" as reliable as they claim?

    python benchmarks/calibration.py [--trials N] [--seed N] [NAME ...]

Exits with 1 if an interval covers less than 93% of the time, or equal models are called different more than 6%.
"""

from __future__ import annotations

import argparse
import sys
import zlib

import numpy as np
from simulations import FEATURES, LEFT, RIGHT, SIMULATIONS, Simulation

from grd_jupyter.evaluator.comparison import difference
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.study.objective import Metric

LEAST_COVERAGE, MOST_FALSE_ALARMS = 0.93, 0.06
FRESH_POOL = 500_000


def calibrate(simulation: Simulation, trials: int, seed: int) -> np.ndarray:
    """Coverage, width, and how often equal models are called different and a better one better."""
    rng = np.random.default_rng([seed, zlib.crc32(simulation.name.encode())])
    known = KNOWN[simulation.metric]
    goal = Metric(name=known.name, threshold=0, comparison="greater_than" if known.higher_is_better else "less_than")
    pool = simulation.population.draw(rng, FRESH_POOL, independent=True)

    def trial():
        table = simulation.population.draw(rng, simulation.rows)
        splits = simulation.split(rng, table)

        def run(columns):
            fits = [simulation.fit(table, train, columns) for train, _ in splits]
            return fits, Sample.of_folds(known, [fit(table, test) for fit, (_, test) in zip(fits, splits, strict=True)])

        (fits, left), (_, right), (_, both) = run(LEFT), run(RIGHT), run(np.arange(FEATURES))
        starts = rng.integers(FRESH_POOL - simulation.fresh_rows, size=len(fits))
        fresh = [fit(pool, slice(at, at + simulation.fresh_rows)) for fit, at in zip(fits, starts, strict=True)]
        truth = np.mean([compute(known, fold) for fold in fresh])
        ends = left.interval()
        return (
            ends.lower <= truth <= ends.upper,
            ends.upper - ends.lower,
            difference(goal, left, right).conclusion != "inconclusive",
            difference(goal, left, both).conclusion == "better",
        )

    return np.mean([trial() for _ in range(trials)], axis=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="the simulations to run; all by default")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    by_name = {simulation.name: simulation for simulation in SIMULATIONS}
    if unknown := set(options.names) - set(by_name):
        parser.error(f"there is no simulation {unknown.pop()!r}; choose from: {'; '.join(by_name)}")

    print("| Simulation | Metric | Rows | Coverage | Mean width | Equal, called different | Better, called better |")
    print("|---|---|--:|--:|--:|--:|--:|")
    missed = False
    for simulation in (by_name[name] for name in options.names or by_name):
        coverage, width, false_alarms, power = calibrate(simulation, options.trials, options.seed)
        missed |= coverage < LEAST_COVERAGE or false_alarms > MOST_FALSE_ALARMS
        print(
            f"| {simulation.name} | {simulation.metric} | {simulation.rows} | {coverage:.1%} | {width:.3f} "
            f"| {false_alarms:.1%} | {power:.0%} |",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
