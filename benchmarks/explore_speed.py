"""How long `explore` takes on a large CSV file, against `pandas.read_csv` alone.

python benchmarks/explore_speed.py [ROWS]

The table has 50 columns: an identifier, a date, 30 measurements (5 with gaps), 10 counts, 6 categories, a leak and
the target. Each figure is the processor time of one call in this process; the time of `explore` includes its reading.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from grd_jupyter import Study


def make_table(rows):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2020-01-01", periods=1000).strftime("%Y-%m-%d")
    columns = {"id": np.arange(rows), "day": dates[np.arange(rows) * 1000 // rows]}
    columns |= {f"x{at}": rng.normal(size=rows).round(4) for at in range(30)}
    columns |= {f"n{at}": rng.poisson(3 + 10 * at, rows) for at in range(10)}
    columns |= {f"c{at}": rng.choice([f"level {n}" for n in range(3 + 8 * at)], rows) for at in range(6)}
    label = columns["x0"] + columns["x1"] + rng.normal(size=rows) > 0
    for at in range(25, 30):
        columns[f"x{at}"][rng.random(rows) < 0.1] = np.nan
    return pd.DataFrame(columns | {"leak": label ^ (rng.random(rows) < 0.02), "label": label.astype(int)})


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        (Path(folder) / ".planning").mkdir()
        make_table(rows).to_csv(path, index=False)
        reading = timed(lambda: pd.read_csv(path))[0]
        exploring, result = timed(lambda: Study(folder).explore(path, target="label"))
        print(f"{rows:,} rows, {len(result.columns)} columns, {path.stat().st_size / 1e6:.0f} MB")
    print(f"read_csv {reading:.1f} s, explore {exploring:.1f} s: {exploring / reading:.1f} times")
    print("leaking columns:", result.leaking_columns)


if __name__ == "__main__":
    main()
