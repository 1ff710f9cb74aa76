import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from crosscut.store import blocks
from crosscut.store.blocks import PART_BYTES, BlockWriter, Span, read_arrays, read_spans
from crosscut.store.tables import Block

DATA = np.random.default_rng(0).bytes(3 * PART_BYTES + 5)
places = st.integers(0, len(DATA)) | st.sampled_from([PART_BYTES - 1, PART_BYTES, PART_BYTES + 1, len(DATA)])


def test_arrays_come_back_whole_and_equal_ones_are_stored_once(store, monkeypatch):
    monkeypatch.setattr(blocks, "TRANSACTION_BYTES", 1000)
    wide = np.random.default_rng(0).normal(size=(700, 100)).astype(np.float32)
    arrays = [wide, np.array([b"001004", b"NA"]), np.asfortranarray(wide)]
    with BlockWriter(store) as writer:
        hashes = [writer.add_array(array) for array in arrays]
    with store.read() as session:
        assert session.scalar(select(func.count(Block.hash))) == 2
        for stored, array in zip(read_arrays(session, hashes), arrays, strict=True):
            np.testing.assert_array_equal(stored, array, strict=True)


@given(st.lists(st.lists(places, min_size=2, max_size=2, unique=True).map(sorted), max_size=4))
def test_any_spans_read_the_same_as_slices(store, ranges):
    with BlockWriter(store) as writer:
        block = writer.add(DATA)
    with store.read() as session:
        read = read_spans(session, [Span(block, *ends) for ends in ranges])
    assert read == b"".join(DATA[start:stop] for start, stop in ranges)
