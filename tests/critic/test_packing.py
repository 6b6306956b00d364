"""The evidence's arrays come back bit for bit, and take little space."""

import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grd_jupyter.critic import packing

KINDS = st.sampled_from(["f8", "f4", "i8", "u8", "i4", "?"])
SHAPES = st.sampled_from([(0,), (1,), (40,), (40, 1), (40, 2), (10, 4), (0, 2), (5, 0), (4, 5, 2)])


def packed(named):
    file = io.BytesIO()
    packing.write(file, named)
    return file.getvalue()


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(arrays(KINDS, SHAPES), max_size=6))
def test_any_arrays_come_back_as_they_were(some):
    named = {str(at): array for at, array in enumerate([*some, *(array[::-1] for array in some)])}
    back = packing.read(np.load(io.BytesIO(packed(named))))
    for name, array in named.items():
        assert (back[name].dtype, back[name].shape, back[name].tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_leave_one_out_takes_space_in_proportion_to_its_rows():
    def size(rows):
        values = np.random.default_rng(0).random(rows)
        return len(packed({str(row): np.delete(values, row) for row in range(rows)}))

    assert size(1600) < 4.5 * size(400)
