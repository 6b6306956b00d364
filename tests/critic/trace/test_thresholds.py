"""A case on each side of the thresholds that decide what is matched."""

from types import SimpleNamespace

import numpy as np
import pytest

from grd_jupyter.critic.trace import call_matching, datasets, key_matching, overlap
from grd_jupyter.critic.trace.datasets import Dataset, Part
from grd_jupyter.critic.trace.model import Rows, Trace
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.critic.trace.row_matching import RowMatcher
from grd_jupyter.instrument.hashing import digest, hash_rows, sample_positions


class Table:
    """What matching uses of a recorded table. Columns whose names are digits have none."""

    index = index_name = values = None

    def __init__(self, columns):
        self.names, self.matrix = list(columns), np.column_stack(list(columns.values())).astype(float)
        self.width, self.users_names = len(columns), self.names
        self.kept, self.kinds = list(range(self.width)), ["number"] * self.width
        self.row_hashes = hash_rows(self.matrix)
        self.key = self.content = digest(self.row_hashes)

    def __len__(self):
        return len(self.matrix)

    def name(self, at):
        return None if self.names[at].isdigit() else self.names[at]

    def input_name(self, at):
        return self.names[at]

    def column(self, at):
        return self.matrix[:, at]

    def sample(self, size):
        positions = sample_positions(len(self), size)
        return positions, self.matrix[positions]


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def dataset(**columns):
    columns = {name: np.asarray(values, float) for name, values in columns.items()}
    part = Part("data.csv", 0, len(next(iter(columns.values()))), None, columns)
    return Dataset("data.csv", parts=[part], kinds=dict.fromkeys(columns, "number"))


def is_in_file_order(source, columns, labels=None):
    """Whether the guess that the table is the file, row for row, is accepted. A join would have a basis."""
    found = RowMatcher([source]).resolve(Table(columns), labels)
    return (found.origin, found.basis) == (0, 0)


def join(source, *columns):
    offered = [(name, datasets.as_float32(np.asarray(values))) for name, values in columns]
    return key_matching.join(offered, None, source, slice(0, source.rows))


def rows(ids, origin=0, **fields):
    return Rows(origin=origin, ids=np.asarray(ids), row_hashes=np.asarray(ids, np.uint64), **fields)


@pytest.mark.parametrize("length, ones, expected", [(100, 4, False), (100, 5, True), (6, 2, False), (6, 3, True)])
def test_values_are_informative_if_enough_differ_from_the_commonest(length, ones, expected):
    assert datasets.is_informative(np.arange(length) < ones) is expected


@pytest.mark.parametrize(
    "length, categories, expected", [(12, 3, False), (13, 3, True), (101, 42, False), (101, 41, True)]
)
def test_an_arbitrary_mapping_needs_enough_repeats(length, categories, expected):
    column = np.arange(length) % categories
    assert datasets.determines(column[:, None].astype(float), (column % 2).astype(float))[0] == expected


@pytest.mark.parametrize("in_common, repeated, tables", [(7, 0, 1), (6, 0, 2), (10, 98, 1), (10, 99, 2)])
def test_a_second_file_holds_further_rows_if_its_columns_are_known_and_its_rows_are_not(in_common, repeated, tables):
    first = {f"c{at}": noise(100, at) for at in range(10)}
    second = {
        name if at < in_common else f"other{at}": values + (np.arange(100) >= repeated)
        for at, (name, values) in enumerate(first.items())
    }
    sources = []
    for path, columns in (("a.csv", first), ("b.csv", second)):
        datasets.add_read(sources, Table(columns), path, "read_csv", path, None)
    assert len(sources) == tables


@pytest.mark.parametrize("length, expected", [(15, False), (16, True)])
def test_a_side_of_a_split_is_known_by_enough_labels(length, expected):
    labels, matcher = np.arange(40.0) % 2, RowMatcher([])
    matcher.know_split([Table({"y": labels})], RowIds(0, np.arange(40)), [np.arange(length)])
    assert (matcher.by_labels(labels[:length]) is not None) is expected


@pytest.mark.parametrize("length, expected", [(11, False), (12, True)])
def test_a_transformed_column_bears_out_a_guess_on_enough_rows(length, expected):
    assert is_in_file_order(dataset(a=noise(length)), {"a": np.exp(noise(length))}) is expected


@pytest.mark.parametrize("changes, expected", [(7, False), (8, True)])
def test_labels_bear_out_a_guess_if_they_change_often(changes, expected):
    labels = np.repeat(np.arange(changes + 1) % 2, 10).astype(float)
    assert is_in_file_order(dataset(y=labels), {"0": noise(len(labels))}, labels) is expected


@pytest.mark.parametrize("distinct, expected", [(70, False), (71, True)])
def test_against_a_contradiction_what_agrees_must_tell_the_rows_apart(distinct, expected):
    code = np.arange(100) % distinct
    assert is_in_file_order(dataset(code=code, a=noise(100)), {"code": code, "a": noise(100, 1)}) is expected


@pytest.mark.parametrize("overwritten, changes, expected", [(2, 23, True), (3, 23, False), (3, 24, True)])
def test_irregular_labels_outweigh_overwritten_columns(overwritten, changes, expected):
    at = np.random.default_rng(0).choice(np.arange(1, 100), changes, replace=False)
    labels, names = np.cumsum(np.isin(np.arange(100), at)) % 2.0, "abc"[:overwritten]
    source = dataset(y=labels, **dict.fromkeys(names, noise(100, 1)))
    assert is_in_file_order(source, dict.fromkeys(names, noise(100, 2)), labels) is expected


@pytest.mark.parametrize("length, expected", [(16, False), (17, True)])
def test_enough_found_rows_are_no_coincidence(length, expected):
    half_seen_once = np.r_[np.arange(50), np.full(50, 99)]
    assert key_matching.beyond_coincidence(half_seen_once, length) is expected


@pytest.mark.parametrize("values, expected", [([1, 2, 3, 5], False), ([1, 2, 3, 4, 6], True), ([1001, 1003], True)])
def test_an_unnamed_column_begins_a_key_if_its_values_are_many_or_large(values, expected):
    assert (join(dataset(a=values), (None, values)) is not None) is expected


@pytest.mark.parametrize("distinct, expected", [(9, False), (10, True)])
def test_an_unnamed_column_must_have_a_fair_share_of_the_values(distinct, expected):
    even = 2 * np.arange(40)
    assert (join(dataset(a=even), (None, even[np.arange(40) % distinct])) is not None) is expected


def test_row_numbers_begin_a_key_only_under_their_own_name():
    rows = np.arange(40)
    assert join(dataset(a=rows), (None, rows)) is None
    assert join(dataset(a=rows), ("a", rows)) is not None


@pytest.mark.parametrize("unique, expected", [(19, False), (20, True)])
def test_an_unnamed_key_must_single_out_enough_rows(unique, expected):
    values = np.r_[np.arange(unique), 100 + np.arange(100 - unique) % 40]
    assert (join(dataset(a=values), (None, values)) is not None) is expected


@pytest.mark.parametrize("length, expected", [(7, False), (8, True)])
def test_a_rescaling_is_undone_on_enough_values(length, expected):
    a, b = noise(length), noise(length, 1)
    assert (join(dataset(a=a, b=b), (None, 2 * a + 1), (None, 3 * b)) is not None) is expected


@pytest.mark.parametrize("cut, expected", [(24, True), (25, False)])
def test_a_rescaling_is_undone_if_its_extremes_are_near_those_of_the_data(cut, expected):
    a, b = np.sort(noise(200)), noise(200, 1)
    assert (join(dataset(a=a, b=b), (None, 2 * a[cut:]), (None, 3 * b[cut:])) is not None) is expected


def test_a_filled_value_does_not_pick_out_the_row_that_really_has_it():
    source = dataset(a=[1, 1, 2, 3], b=[np.nan, 0, 0, 5])
    assert list(join(source, ("a", [1, 2, 3]), ("b", [0, 0, 5])).counts == 1) == [False, True, True]


@pytest.mark.parametrize("equal, count", [(8, 0), (9, 9)])
def test_equal_rows_of_two_origins_count_if_well_above_chance(equal, count):
    scored, fitted = rows(np.arange(100) + 100 - equal), rows(np.arange(100), origin=1)
    assert overlap.shared(Trace(), scored, fitted).count == count


@pytest.mark.parametrize("correlation, linked", [(0.49, ()), (0.51, (0,))])
def test_a_score_is_linked_to_a_prediction_that_it_correlates_with(correlation, linked):
    output, unrelated = np.tile([1.0, 1, -1, -1], 10), np.tile([1.0, -1], 20)
    given = correlation * output + np.sqrt(1 - correlation**2) * unrelated
    prediction = SimpleNamespace(rows=0, outputs={"predict": output}, scope="", place="here")
    assert call_matching.link([prediction], [rows(np.arange(40))], noise(40), given, None, 1) == (linked, False)


@pytest.mark.parametrize("distinct, linked", [(1200, ()), (1201, (0, 1))])
def test_calls_are_pooled_if_they_predict_different_rows(distinct, linked):
    tables = [rows(np.arange(1000)), rows(np.arange(distinct - 1000, distinct))]
    calls = [SimpleNamespace(rows=at, scope="", place="loop") for at in range(2)]
    assert call_matching.link(calls, tables, noise(2000), noise(2000, 1), None, 2) == (linked, False)
