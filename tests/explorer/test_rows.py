import numpy as np
import pandas as pd
import pytest
from helpers import make_table

from grd_jupyter.explorer.repeats import repeats
from grd_jupyter.explorer.structure import likely_groups, likely_times


def test_copies_are_found_under_new_row_numbers():
    table = make_table(200)
    found = repeats(pd.concat([table, table.head(50)]).assign(n=range(250)))
    assert found.first.tolist() == [*range(200), *range(50)]
    assert (found.share, found.chance, found.beyond_chance) == (0.2, 0, True)


def test_a_text_identifier_is_ignored_when_its_codes_are_declared():
    table = pd.concat([make_table(100)] * 2).assign(code=np.random.default_rng(1).random(200))
    assert (repeats(table).share, repeats(table, ["code"]).share) == (0, 0.5)


def test_missing_values_and_both_zeros_are_equal():
    table = pd.DataFrame({"a": [0.0, -0.0, np.nan, -np.nan], "b": [1, 1, 2, 2]})
    assert repeats(table).first.tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize("shape", ["independent", "correlated", "one-hot", "sparse"])
def test_few_values_explain_their_own_repeats(shape, rows):
    rng = np.random.default_rng(0)
    table = {
        "independent": lambda: pd.DataFrame(rng.integers(3, size=(rows, 6))),
        "correlated": lambda: pd.DataFrame(rng.normal(size=(rows, 1)) + rng.normal(scale=0.4, size=(rows, 20)) > 0),
        "one-hot": lambda: pd.get_dummies(pd.DataFrame(rng.integers(8, size=(rows, 3))).astype(str)),
        "sparse": lambda: pd.DataFrame(rng.poisson(0.1, size=(rows, 15))),
    }[shape]()
    found = repeats(table)
    assert found.share > 0.1
    assert not found.beyond_chance


def test_a_large_table_is_counted_in_full():
    table = make_table(110_000)
    found = repeats(pd.concat([table, table.head(10_000)]))
    assert (found.share, found.beyond_chance) == (pytest.approx(1 / 12), True)


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    animal, week = np.divmod(np.arange(600), 10)
    return pd.DataFrame(
        {
            "animal": animal + 100,
            "week": week,
            "start": rng.integers(20, 45, 60)[animal],
            "region": rng.choice([f"r{n}" for n in range(30)], 600),
            "weight": 8 * week + rng.normal(scale=5, size=60)[animal] + rng.normal(size=600),
        }
    )


def test_an_entity_is_found_under_a_trend_in_any_order(panel):
    assert likely_groups(panel, "weight") == ["animal"]
    assert likely_groups(panel.sample(frac=1, random_state=0), "weight") == ["animal"]


def test_categories_and_measurements_are_no_entities():
    rng = np.random.default_rng(0)
    age, state = rng.integers(18, 80, 2000), rng.integers(40, size=2000)
    target = age / 10 + rng.normal(scale=0.5, size=40)[state] + rng.normal(size=2000)
    table = pd.DataFrame({"age": age, "band": age // 10, "adult": age > 21, "state": state.astype(str), "y": target})
    assert likely_groups(table, "y") == []


def test_times_are_known_by_their_values(panel):
    rng = np.random.default_rng(0)
    assert likely_times(panel) == []
    table = panel.assign(a=rng.integers(1950, 2000, 600), b=2000 + panel.index // 100, c=rng.random(600))
    assert likely_times(table) == ["b"]
    assert likely_times(table, ["c"]) == ["b", "c"]
